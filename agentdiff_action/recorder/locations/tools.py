"""Finds a tool's function, by its name and its description."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from agentdiff_action.model.locations import Location
from agentdiff_action.model.run import tool_key
from agentdiff_action.recorder.locations.matching import Match
from agentdiff_action.recorder.locations.openings import Tool
from agentdiff_action.recorder.locations.search import probes_for
from agentdiff_action.recorder.locations.templates import CODE_SUFFIXES

_FUNCTION = re.compile(
    r"^[ \t]*(?:(?:export|default|async|pub)[ \t]+)*(?:(?:def|function|func|fn)[ \t]+(\w+)"
    r"|(?:const|let)[ \t]+(\w+)[^=\n]*=[ \t]*(?:async\b|function\b|\(.*=>))",
    re.MULTILINE,
)
# As in `name: "get_user"`, `server.tool("get_user"` and `getUser: tool({`.
_DECLARATION = re.compile(
    r"""(?:\bname["']?\s*(?::\s*str\s*)?[:=]|[tT]ool\()\s*["'`]([\w.-]+)["'`]"""
    r"|\b(\w+)[ \t]*[:=][ \t]*\w*[tT]ool\("
)
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")
_NEARBY_LINES = 12


def probes_for_tool(tool: Tool) -> list[str]:
    name = _own_name(tool)
    words = [word.lower() for word in _WORD.findall(name)]
    if len(words) > 1:
        spellings = [name, "_".join(words), words[0] + "".join(map(str.title, words[1:]))]
    else:
        spellings = [f"def {name}(", f"function {name}("]
    return [*dict.fromkeys(spellings), *probes_for(tool.description, 2)]


class ToolIndex:
    def __init__(self) -> None:
        self._functions: dict[str, list[Location]] = defaultdict(list)
        self._declarations: dict[str, list[Location]] = defaultdict(list)
        self._any_function: set[Location] = set()

    def add(self, path: str, source: str) -> None:
        for key, location in _named_places(_DECLARATION, path, source):
            self._declarations[key].append(location)
        if path.endswith(CODE_SUFFIXES):
            for key, location in _named_places(_FUNCTION, path, source):
                self._functions[key].append(location)
                self._any_function.add(location)

    def locate(self, tool: Tool, descriptions: list[Match]) -> Location | None:
        """Return the tool's function, or else its declaration, if only one can be meant.

        `descriptions` are the places that hold its description, the likeliest first.
        """
        name = _own_name(tool)
        functions = self._functions.get(tool_key(name), [])
        declarations = self._declarations.get(tool_key(name), [])
        described_at = [
            Location(path=match.template.path, line=match.fragments()[0].line)
            for match in descriptions
            if match.rank[:2] == descriptions[0].rank[:2]
        ]
        if not described_at:
            # A library's tool `search` is not the repository's function of that name.
            is_distinctive = len(_WORD.findall(name)) > 1
            return _only(functions or declarations) if is_distinctive else None
        described_paths = {location.path for location in described_at}
        in_code = {path.endswith(".py") for path in described_paths if path.endswith(CODE_SUFFIXES)}
        if len(in_code) > 1:  # two agents in two languages, and either may be this one
            return None
        lines_above = (replace(place, line=place.line - 1) for place in described_at)
        return (
            _only(_near(functions, described_at))
            or _only([place for place in lines_above if place in self._any_function])  # a docstring
            or _only([each for each in functions if each.path in described_paths])
            or _only(functions)
            or _only(_near(declarations, described_at))
            or _only(described_at)
        )


def _own_name(tool: Tool) -> str:
    """Return the name without the server's, which MCP clients put before it."""
    return tool.name.rpartition("__")[2] or tool.name


def _named_places(
    pattern: re.Pattern[str], path: str, source: str
) -> Iterator[tuple[str, Location]]:
    line, counted_to = 1, 0
    for found in pattern.finditer(source):
        line += source.count("\n", counted_to, found.start())
        counted_to = found.start()
        yield tool_key(found[1] or found[2]), Location(path=path, line=line)


def _near(places: list[Location], others: list[Location]) -> list[Location]:
    def is_near(place: Location, other: Location) -> bool:
        return place.path == other.path and abs(place.line - other.line) <= _NEARBY_LINES

    return [place for place in places if any(is_near(place, other) for other in others)]


def _only(places: list[Location]) -> Location | None:
    return places[0] if len(places) == 1 else None
