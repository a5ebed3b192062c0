"""Sorts the replayed cases into those that are unchanged and the rest. In doubt, it is changed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from agentdiff_action.model.run import Run
from agentdiff_action.recorder.execution import Execution
from agentdiff_action.recorder.replay.playback import Played
from agentdiff_action.recorder.replay.store import Fingerprint
from agentdiff_action.recorder.replay.takes import Repeat, Take

_Part = tuple[str, str]  # which part of a request, and its masked digest
_Requests = Mapping[str, Sequence[Fingerprint]]  # of one execution, by case


@dataclass(frozen=True, eq=False, kw_only=True)
class Replay:
    """One execution of the command against one of the baseline's repeats."""

    repeat: Repeat
    execution: Execution
    cases: Mapping[str, Played]

    def runs_of(self, case: str) -> list[Run]:
        runs = self.execution.runs_by_attempt
        return [runs[attempt] for attempt in self.cases[case].attempts if attempt in runs]

    def has_run(self, case: str) -> bool:
        """Return False for a case that only made calls of a kind that is never stored."""
        attempts = self.cases[case].attempts.values()
        return bool(self.runs_of(case)) or any(sent.by_start_ms for sent in attempts)

    def take_of(self, case: str) -> Take | None:
        """Return what the case was answered from, unless that case ran under its own name."""
        take = self.cases[case].take if case in self.cases else None
        return None if take is None or (take.case != case and take.case in self.cases) else take


@dataclass(frozen=True, kw_only=True)
class Sorted:
    unchanged: Mapping[str, Sequence[Take]]  # by the name that the case has now
    changed: frozenset[str]  # and new
    missing: frozenset[str]  # the baseline's cases that did not run


def sort_cases(replays: Sequence[Replay]) -> Sorted:
    """Return which cases sent the same requests and ended the same way in every replay."""
    now_varying = _cases_that_now_vary(replays)
    seen = {case for replay in replays for case in replay.cases if replay.has_run(case)}
    unchanged = {}
    for case in seen - now_varying:
        takes = {replay: take for replay in replays if (take := replay.take_of(case))}
        names = {take.case for take in takes.values()}
        expected = [replay for replay in replays if names & replay.repeat.takes.keys()]
        is_complete = len(names) == 1 and len(takes) == len(expected)
        if is_complete and all(_is_same(replay, case, take) for replay, take in takes.items()):
            unchanged[case] = list(takes.values())
    stored = {case for replay in replays for case in replay.repeat.takes}
    moved = {takes[0].case for takes in unchanged.values()}
    return Sorted(
        unchanged=unchanged,
        changed=frozenset(seen - unchanged.keys()),
        missing=frozenset(stored - seen - moved),
    )


def ending_of(run: Run) -> tuple[object, ...]:
    """Return how a run ended, in a form that can be compared."""
    return run.finished, run.success, run.score, run.crash and run.crash.exception, run.partial


def _is_same(replay: Replay, case: str, take: Take) -> bool:
    played = replay.cases[case]
    if not played.matcher.is_used_up or any(sent.differs for sent in played.attempts.values()):
        return False
    return Counter(map(ending_of, replay.runs_of(case))) == Counter(map(ending_of, take.runs))


def _cases_that_now_vary(replays: Sequence[Replay]) -> set[str]:
    """Return the cases in which a masked value was constant and no longer is.

    That breaks the provider's cache, whether it is within a run, between cases or between repeats.
    """
    before = [
        {case: [call.request for call in take.calls] for case, take in replay.repeat.takes.items()}
        for replay in replays
    ]
    after = [
        {
            case: [request for sent in played.attempts.values() for request in sent.requests]
            for case, played in replay.cases.items()
            if replay.take_of(case)
        }
        for replay in replays
    ]
    parts: set[_Part] = set()
    for old, new in zip(_scopes(before), _scopes(after), strict=True):
        parts |= _varying(new) - _varying(old)
    return {
        case
        for execution in after
        for case, requests in execution.items()
        if any(part in parts for request in requests for part, _ in _parts(request))
    }


def _scopes(executions: Sequence[_Requests]) -> Iterator[Sequence[Sequence[Fingerprint]]]:
    """Yield the requests grouped by run, by execution, and all together."""
    yield [requests for execution in executions for requests in execution.values()]
    by_execution = [[each for case in cases.values() for each in case] for cases in executions]
    yield by_execution
    yield [[request for requests in by_execution for request in requests]]


def _varying(groups: Iterable[Iterable[Fingerprint]]) -> set[_Part]:
    """Return the parts whose masked values differ within any one group."""
    found = set()
    for requests in groups:
        values: dict[_Part, set[str]] = defaultdict(set)
        for request in requests:
            for part, exact in _parts(request):
                values[part].add(exact)
        found |= {part for part, exacts in values.items() if len(exacts) > 1}
    return found


def _parts(request: Fingerprint) -> Iterator[tuple[_Part, str]]:
    yield ("instructions", request.instructions), request.exact_instructions
    yield ("opening", request.opening), request.exact_opening
    yield ("request", request.masked), request.exact
