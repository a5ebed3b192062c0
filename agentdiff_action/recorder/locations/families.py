"""Groups openings that come from one prompt, and notes where each group first varies."""

from bisect import bisect_left
from dataclasses import dataclass, field

from agentdiff_action.model.locations import PREFIX_ORDER, RequestPart
from agentdiff_action.recorder.locations.openings import Opening, Tool

_MAX_COMPARED_FAMILIES = 16  # the most recent; a suite may give every case its own prompt


@dataclass(frozen=True)
class Divergence:
    part: RequestPart
    offset_chars: int
    text: str = field(default="", repr=False)  # of the part, unless that is the tools
    tool: Tool | None = field(default=None, repr=False)  # the one whose definition varies

    @property
    def position(self) -> tuple[int, int]:
        return PREFIX_ORDER.index(self.part), self.offset_chars


@dataclass(eq=False)
class Family:
    """The requests of one agent, or of one judge."""

    first: Opening = field(repr=False)
    divergence: Divergence | None = None
    # Messages differ from case to case by design, so they are only compared within a case.
    messages_by_case: dict[str, str] = field(default_factory=dict, repr=False)

    def accepts(self, opening: Opening) -> bool:
        if opening.instructions or self.first.instructions:
            return _are_alike(opening.instructions, self.first.instructions)
        return bool(opening.tools) == bool(self.first.tools)

    def add(self, case: str, opening: Opening) -> None:
        first_messages = self.messages_by_case.setdefault(case, opening.messages)
        if opening.tools != self.first.tools:
            found = _tools_divergence(self.first.tools, opening.tools)
        elif opening.instructions != self.first.instructions:
            found = _text_divergence("instructions", self.first.instructions, opening.instructions)
        elif opening.messages != first_messages and _are_alike(opening.messages, first_messages):
            found = _text_divergence("messages", first_messages, opening.messages)
        else:
            return
        if self.divergence is None or found.position < self.divergence.position:
            self.divergence = found


class Families:
    def __init__(self) -> None:
        self._recent: list[Family] = []  # the last used first

    def add(self, case: str, opening: Opening) -> Family:
        """Put the opening into its family, and return that."""
        family = next((each for each in self._recent if each.accepts(opening)), Family(opening))
        family.add(case, opening)
        others = [each for each in self._recent if each is not family]
        self._recent = [family, *others][:_MAX_COMPARED_FAMILIES]
        return family


def _are_alike(one: str, other: str) -> bool:
    """Return whether most of two texts is the same: at their two ends, or line by line."""
    if one == other:
        return True
    half = max(len(one), len(other)) / 2
    shared_lines = set(one.splitlines()) & set(other.splitlines())
    if sum(map(len, shared_lines)) > half:
        return True
    return _shared_prefix_chars(one, other) + _shared_prefix_chars(one[::-1], other[::-1]) > half


def _shared_prefix_chars(one: str, other: str) -> int:
    return bisect_left(range(len(one)), True, key=lambda at: not other.startswith(one[: at + 1]))


def _text_divergence(part: RequestPart, first: str, other: str) -> Divergence:
    return Divergence(part, _shared_prefix_chars(first, other), text=first)


def _tools_divergence(first: tuple[Tool, ...], other: tuple[Tool, ...]) -> Divergence:
    offset_chars = 0
    for tool, counterpart in zip(first, other, strict=False):
        if tool != counterpart:
            is_same_tool = tool.name == counterpart.name  # else the choice or the order varies
            return Divergence("tool-definitions", offset_chars, tool=tool if is_same_tool else None)
        offset_chars += len(tool.definition)
    return Divergence("tool-definitions", offset_chars)
