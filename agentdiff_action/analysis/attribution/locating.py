"""Points a comparison's causes at lines of the repository, from the origins that runs store."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from operator import attrgetter

from msgspec.structs import replace

from agentdiff_action.model.causes import Cause
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.locations import Location, Origins, TextOrigin, Variation
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.model.run import Run, tool_key

_UNLOCATED = ""  # in place of a path
_SCHEMA_FILES = (".json", ".yaml", ".yml", ".toml")  # they define a tool, and make no result
_MIN_SHARE_OF_GROWTH = 0.25  # for an edited line to count as the place where a file grew
_MIN_NET_SHARE = 0.1  # of what the tools grew by; below it, others shrank by about as much
_MAX_VALUE_CHARS = 64  # within which the same timestamp may first differ in two recordings
_DOLLAR_DECIMALS = 9

_Part = Callable[[Origins], TextOrigin]
_Lines = list[tuple[int, int]]  # the number and the size of each line that was sent, in order


def locate_causes(comparison: Comparison) -> Comparison:
    """Return the comparison with its causes located, and with one cause for each grown tool."""
    if not any(run.origins for run in comparison.runs_of_b):
        return comparison
    uncalled = _uncalled_tools(comparison.runs_of_b)
    suite = _Change(comparison.outcomes, uncalled)
    return replace(
        comparison,
        outcomes=tuple(
            replace(outcome, causes=_Change([outcome], uncalled).locate_all(outcome.causes))
            for outcome in comparison.outcomes
        ),
        causes=suite.locate_all(comparison.causes),
        findings=tuple(
            replace(finding, cause=cause)
            for finding in comparison.findings
            for cause in suite.locate(finding.cause)
        ),
    )


class _Change:
    """How the origins differ from A to B, over some cases."""

    def __init__(self, outcomes: Iterable[Outcome], uncalled_tools: set[str]) -> None:
        self._uncalled_tools = uncalled_tools
        self._of_b: list[Origins] = []
        self._pairs: list[tuple[list[Origins], list[Origins]]] = []  # cases with both sides'
        for sides in filter(None, (outcome.scored_sides for outcome in outcomes)):
            a, b = ([run.origins for run in side.runs if run.origins] for side in sides)
            self._of_b += b
            if a and b:
                self._pairs.append((a, b))
        self._of_a = [origins for a, _ in self._pairs for origins in a]

    def locate_all(self, causes: Sequence[Cause]) -> tuple[Cause, ...]:
        located = [each for cause in causes for each in self.locate(cause)]
        if len(located) > len(causes):
            located.sort(key=lambda cause: (-abs(cause.cost_usd or 0), -abs(cause.tokens)))
        return tuple(located)

    def locate(self, cause: Cause) -> list[Cause]:
        """Return the cause with what is known of its place, or the causes that add up to it."""
        match cause.kind:
            case "instructions" if cause.tokens > 0:
                return [replace(cause, location=self._added_line(attrgetter("instructions")))]
            case "opening-prompt" if cause.tokens > 0:
                return [replace(cause, location=self._added_line(attrgetter("opening_messages")))]
            case "tool-definitions" if cause.tokens > 0:
                return self._split_by_tool(cause)
            case "tool-results":
                place = self._tool_locations.get(tool_key(cause.name))
                if place and not place.path.endswith(_SCHEMA_FILES):
                    return [replace(cause, location=place)]
            case "cache" if (cause.cost_usd or 0) > 0 and (variation := self._new_variation()):
                return [replace(cause, varying_part=variation.part, location=variation.location)]
        return [cause]

    @cached_property
    def _tool_locations(self) -> dict[str, Location]:
        found = {(name, tool) for origins in self._of_b for name, tool in origins.tools.items()}
        places = defaultdict(set)
        for name, tool in found:
            if tool.location:
                places[tool_key(name)].add(tool.location)
        return {key: each.pop() for key, each in places.items() if len(each) == 1}

    def _growth(self, sizes: Callable[[Origins], Iterable[tuple[str, int]]]) -> dict[str, float]:
        """Return by how many characters each name's mean size changed, summed over the cases."""
        growth: dict[str, float] = defaultdict(float)
        for pair in self._pairs:
            for sign, side in zip((-1, 1), pair, strict=True):
                for origins in side:
                    for name, chars in sizes(origins):
                        growth[name] += sign * chars / len(side)
        return {name: chars for name, chars in growth.items() if abs(chars) >= 0.5}

    def _added_line(self, part: _Part) -> Location | None:
        """Return the first added line of the file that grew most, unless other text grew more."""
        growth = self._growth(lambda origins: _sizes_by_path(part(origins)))
        path = max(growth, key=growth.__getitem__, default=_UNLOCATED)
        if path == _UNLOCATED or growth[path] <= 0:
            return None
        files_a, files_b = (_lines_by_path(map(part, side)) for side in (self._of_a, self._of_b))
        gone = sorted(files_a.keys() - files_b.keys(), key=lambda each: growth.get(each, 0))
        earlier_path = path if path in files_a or not gone else gone[0]  # it may have moved
        line = _first_added_line(files_a.get(earlier_path, []), files_b[path])
        return Location(path=path, line=line) if line else None

    def _split_by_tool(self, cause: Cause) -> list[Cause]:
        """Share the cause out by growth. What removed or shorter tools save stays unnamed."""
        growth = self._growth(lambda origins: ((n, t.chars) for n, t in origins.tools.items()))
        grown = sorted((name for name in growth if growth[name] > 0), key=lambda n: (-growth[n], n))
        net = sum(growth.values())
        if not grown or net < _MIN_NET_SHARE * sum(growth[name] for name in grown):
            return [cause]
        defined_by_a = {tool_key(name) for origins in self._of_a for name in origins.tools}
        parts = [
            replace(
                _share_of(cause, growth[name] / net),
                name=name,
                location=self._tool_locations.get(tool_key(name)),
                is_new=tool_key(name) not in defined_by_a,
                never_called=tool_key(name) in self._uncalled_tools,
            )
            for name in grown
        ]
        if saved := sum(chars for chars in growth.values() if chars < 0):
            parts.append(_share_of(cause, saved / net))
        return [_remainder(parts[0], cause, parts[1:]), *parts[1:]]

    def _new_variation(self) -> Variation | None:
        """Return where B's prefix stops repeating, if A's went on for longer."""
        a, b = _earliest_variation(self._of_a), _earliest_variation(self._of_b)
        if a is None or b is None:
            return b
        part, offset_chars = b.position
        return b if (part, offset_chars + _MAX_VALUE_CHARS) < a.position else None


def _uncalled_tools(runs: Sequence[Run]) -> set[str]:
    if not all(run.tools_recorded and not run.partial for run in runs):
        return set()
    defined = {tool_key(name) for run in runs if run.origins for name in run.origins.tools}
    return defined - {tool_key(step.name) for run in runs for step in run.steps}


def _earliest_variation(side: Iterable[Origins]) -> Variation | None:
    variations = (origins.variation for origins in side if origins.variation)
    return min(variations, key=attrgetter("position"), default=None)


def _share_of(cause: Cause, share: float) -> Cause:
    cost_usd = cause.cost_usd and round(cause.cost_usd * share, _DOLLAR_DECIMALS)
    tokens = round(cause.tokens * share)
    return replace(cause, tokens=tokens, cost_usd=cost_usd, each=cause.each * share)


def _remainder(part: Cause, whole: Cause, others: Sequence[Cause]) -> Cause:
    """Return `part` with the amounts that make it and the others add up to the whole."""
    others_usd = sum(other.cost_usd or 0 for other in others)
    return replace(
        part,
        tokens=whole.tokens - sum(other.tokens for other in others),
        cost_usd=whole.cost_usd and round(whole.cost_usd - others_usd, _DOLLAR_DECIMALS),
    )


def _sizes_by_path(origin: TextOrigin) -> list[tuple[str, int]]:
    located = [(passage.path, sum(passage.line_chars)) for passage in origin.passages]
    return [(_UNLOCATED, origin.unlocated_chars), *located]


def _lines_by_path(origins: Iterable[TextOrigin]) -> dict[str, _Lines]:
    files: dict[str, Counter[int]] = defaultdict(Counter)
    for passage in {passage for origin in origins for passage in origin.passages}:
        files[passage.path] |= Counter(dict(enumerate(passage.line_chars, passage.first_line)))
    return {path: sorted(lines.items()) for path, lines in files.items()}


def _first_added_line(before: _Lines, after: _Lines) -> int | None:
    """Return the first line that was added or made much longer, going by the lines' sizes."""
    old, new = ([chars for _, chars in lines] for lines in (before, after))
    growth = sum(new) - sum(old)
    if growth <= 0:
        return None
    prefix, suffix = _shared_length(old, new), _shared_length(old[::-1], new[::-1])
    if prefix + suffix >= len(old):
        # Lines were only inserted. Among lines of equal size, that may have been further up.
        is_surely_added = prefix + suffix < len(new)
        return after[prefix][0] if is_surely_added else None
    old, new = (sizes[prefix : len(sizes) - suffix] for sizes in (old, new))
    edits = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    for _, old_start, old_end, new_start, new_end in edits:
        gained = sum(new[new_start:new_end]) - sum(old[old_start:old_end])
        has_more_lines = new_end - new_start > old_end - old_start
        if gained > 0 and (has_more_lines or gained >= _MIN_SHARE_OF_GROWTH * growth):
            return after[prefix + new_start][0]
    return None


def _shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    differences = (
        at for at, pair in enumerate(zip(one, other, strict=False)) if len(set(pair)) > 1
    )
    return next(differences, min(len(one), len(other)))
