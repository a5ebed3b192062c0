"""The observer that gives each run its origins."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from agentdiff_action.model.locations import Origins, TextOrigin
from agentdiff_action.model.run import Run
from agentdiff_action.providers.decoding import decode
from agentdiff_action.providers.exchange import Exchange
from agentdiff_action.recorder.hooks import Attempt
from agentdiff_action.recorder.locations.families import Families, Family
from agentdiff_action.recorder.locations.finder import Finder
from agentdiff_action.recorder.locations.openings import Opening, Tool, opening_of
from agentdiff_action.recorder.repository import repository_root

_MAX_FAMILIES_PER_RUN = 16


@dataclass
class _Sent:
    """What one attempt sent: the first opening of each family, and the first form of each tool."""

    openings: dict[Family, Opening] = field(default_factory=dict)
    tools: dict[str, Tool] = field(default_factory=dict)


class Locator:
    """Use one for all executions of a `record`, so that each text is only searched for once."""

    def __init__(self, root: Path | None = None) -> None:
        self._finder = Finder(root or repository_root())
        self._families = Families()
        self._sent: dict[Attempt, _Sent] = {}
        self._unsought: list[Opening] = []
        self._copies: dict[str, str] = {}  # so that all attempts share one copy of a long text

    def observe(self, attempt: Attempt, exchange: Exchange, *, is_counted: bool) -> None:
        decoded = decode(exchange) if is_counted else None
        if decoded is None or decoded.request is None:
            return
        opening = opening_of(decoded.request)
        family = self._families.add(attempt.case, opening)
        sent = self._sent.setdefault(attempt, _Sent())
        new_tools = {tool.name: tool for tool in opening.tools if tool.name not in sent.tools}
        sent.tools |= {name: self._shared_tool(tool) for name, tool in new_tools.items()}
        is_new_family = family not in sent.openings and len(sent.openings) < _MAX_FAMILIES_PER_RUN
        if is_new_family or new_tools:
            kept = Opening(
                tools=tuple(sent.tools[name] for name in new_tools),
                instructions=self._shared(opening.instructions),
                messages=self._shared(opening.messages),
            )
            self._unsought.append(kept)
            if is_new_family:
                sent.openings[family] = kept

    def finish(self, attempt: Attempt, run: Run) -> Run:
        if attempt not in self._sent:
            return run
        try:
            self._search()
            return replace(run, origins=self._origins_of(self._sent.pop(attempt)))
        except Exception:  # a fault here must not cost the user a run that was paid for
            return run

    def _search(self) -> None:
        """Search for all that is new. The command has ended, so this serves all of its runs."""
        unsought, self._unsought = self._unsought, []
        if unsought:
            families = dict.fromkeys(each for sent in self._sent.values() for each in sent.openings)
            divergences = [family.divergence for family in families if family.divergence]
            self._finder.prepare(unsought, divergences)

    def _origins_of(self, sent: _Sent) -> Origins:
        openings = sent.openings.values()
        divergences = (family.divergence for family in sent.openings if family.divergence)
        earliest = min(divergences, key=lambda divergence: divergence.position, default=None)
        return Origins(
            instructions=self._origin_of_all(opening.instructions for opening in openings),
            opening_messages=self._origin_of_all(opening.messages for opening in openings),
            tools={name: self._finder.tool_origin(tool) for name, tool in sent.tools.items()},
            variation=self._finder.variation(earliest) if earliest else None,
        )

    def _origin_of_all(self, texts: Iterable[str]) -> TextOrigin:
        origins = [self._finder.text_origin(text) for text in dict.fromkeys(texts)]
        return TextOrigin(
            passages=tuple(dict.fromkeys(each for origin in origins for each in origin.passages)),
            unlocated_chars=sum(origin.unlocated_chars for origin in origins),
        )

    def _shared(self, text: str) -> str:
        return self._copies.setdefault(text, text)

    def _shared_tool(self, tool: Tool) -> Tool:
        return Tool(*map(self._shared, tool))
