"""Looks texts and tools up in the repository, each of them once."""

import re
import string
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from agentdiff_action.model.locations import TextOrigin, ToolOrigin, Variation
from agentdiff_action.recorder.locations import search
from agentdiff_action.recorder.locations.families import Divergence
from agentdiff_action.recorder.locations.matching import TemplateIndex
from agentdiff_action.recorder.locations.openings import Opening, Tool
from agentdiff_action.recorder.locations.templates import templates_in
from agentdiff_action.recorder.locations.tools import ToolIndex, probes_for_tool

_PROBES_PER_TEXT = 24
_MIN_LABEL_CHARS = 8
_MAX_LABEL_CHARS = 80
_MAX_VARYING_SHARE = 0.1
_WITHOUT_HEX_DIGITS = str.maketrans("", "", string.hexdigits)
_NUMBER_OR_ID = re.compile(r"\b[^\W\d]*+\d\w*")


class Finder:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._templates = TemplateIndex()
        self._tool_index = ToolIndex()
        self._read_paths: set[str] = set()
        self._texts_by_shape: dict[str, str] = {}
        self._sought_texts: set[str] = set()
        self._sought_lines: set[str] = set()
        self._sought_tools: set[str] = set()
        self._sought_probes: set[str] = set()
        self._texts: dict[str, TextOrigin] = {}
        self._tools: dict[Tool, ToolOrigin] = {}
        self._variations: dict[Divergence, Variation] = {}

    def prepare(self, openings: Sequence[Opening], divergences: Iterable[Divergence]) -> None:
        """Read the files that may hold any of these, with at most one search of the repository."""
        groups = [_label_probes(divergence) for divergence in divergences]
        groups += [self._text_probes(opening.instructions) for opening in openings]
        groups += [self._tool_probes(tool) for opening in openings for tool in opening.tools]
        groups += [self._text_probes(opening.messages) for opening in openings]
        # One from each group in turn, so that all get their share if there are too many.
        in_turn = chain.from_iterable(zip_longest(*filter(None, groups), fillvalue=""))
        probes = [
            each for each in dict.fromkeys(in_turn) if each and each not in self._sought_probes
        ]
        if not probes:
            return
        named_files = [] if self._sought_probes else search.instruction_files(self._root)
        self._sought_probes.update(probes)
        self._read([*search.files_with(self._root, probes[: search.MAX_PROBES]), *named_files])

    def text_origin(self, text: str) -> TextOrigin:
        text = self._stand_in_for(text)
        if text not in self._texts:
            self._texts[text] = self._templates.origin_of(text)
        return self._texts[text]

    def tool_origin(self, tool: Tool) -> ToolOrigin:
        if tool not in self._tools:
            found = self._tool_index.locate(tool, self._templates.matches(tool.description))
            chars = len(tool.definition)
            origin = ToolOrigin(chars, found.path, found.line) if found else ToolOrigin(chars)
            self._tools[tool] = origin
        return self._tools[tool]

    def variation(self, divergence: Divergence) -> Variation:
        if divergence not in self._variations:
            if divergence.tool:
                location = self.tool_origin(divergence.tool).location
            else:
                location = self._templates.placeholder_at(divergence.text, divergence.offset_chars)
            self._variations[divergence] = Variation(
                part=divergence.part, offset_chars=divergence.offset_chars, location=location
            )
        return self._variations[divergence]

    def _stand_in_for(self, text: str) -> str:
        """Return an earlier text that differs only by a timestamp or an id, or else this one."""
        earlier = self._texts_by_shape.setdefault(text.translate(_WITHOUT_HEX_DIGITS), text)
        if earlier == text:
            return text
        own_lines = set(text.splitlines()).difference(earlier.splitlines())
        return earlier if sum(map(len, own_lines)) <= _MAX_VARYING_SHARE * len(text) else text

    def _text_probes(self, text: str) -> list[str]:
        """Return probes for the lines that no earlier text had, whatever numbers are in them."""
        if text in self._sought_texts or self._stand_in_for(text) != text:
            return []
        self._sought_texts.add(text)
        lines = dict.fromkeys(_NUMBER_OR_ID.sub("0", text).splitlines())
        new_lines = [line for line in lines if line not in self._sought_lines]
        self._sought_lines.update(new_lines)
        return search.probes_for("\n".join(new_lines), _PROBES_PER_TEXT)

    def _tool_probes(self, tool: Tool) -> list[str]:
        if tool.name in self._sought_tools:
            return []
        self._sought_tools.add(tool.name)
        return probes_for_tool(tool)

    def _read(self, paths: Sequence[str]) -> None:
        unread = [path for path in dict.fromkeys(paths) if path not in self._read_paths]
        self._read_paths.update(unread)
        for path, source in search.read_sources(self._root, unread):
            self._templates.add(templates_in(path, source))
            self._tool_index.add(path, source)


def _label_probes(divergence: Divergence) -> list[str]:
    """Return probes for the words that lead up to a varying value, such as "It is now"."""
    last_line = divergence.text[: divergence.offset_chars].rstrip().rpartition("\n")[2]
    words = _NUMBER_OR_ID.sub("0", last_line[-_MAX_LABEL_CHARS:]).strip()
    # The value may begin with words too, as a date does, so the label's start is sought by itself.
    return search.probes_for(words[:_MIN_LABEL_CHARS], 2) + search.probes_for(words, 3)
