"""Pair a recorded test that moved or was renamed with its runs in the baseline.

A test that only A has and one that only B has are the same test if part of their ids is equal, no
other leftover test shares that part, and their runs bear it out. The less of the id is equal, the
more the runs must show. Nothing here looks at the system prompt or at what the runs cost, since
that is what a pull request changes.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from agentdiff_action.model.cases import Case, RunSet
from agentdiff_action.model.formats import RECORDED
from agentdiff_action.model.run import Run, tool_key
from agentdiff_action.sources.case_ids import CaseId, parse_case_id, without_free_text

_SIMILAR_OUTPUT = 0.25


class _Test(NamedTuple):
    """A case that only one side has."""

    case: Case
    id: CaseId
    task_sizes: frozenset[int]  # the characters of the user's opening message, in each run
    tools: frozenset[str]
    output_tokens: float  # of its median run


class _Match(NamedTuple):
    old: _Test
    new: _Test

    @property
    def same_task(self) -> bool | None:
        """Whether the opening messages have one size. None if a side does not record it."""
        if not (self.old.task_sizes and self.new.task_sizes):
            return None
        return not self.old.task_sizes.isdisjoint(self.new.task_sizes)

    @property
    def same_tools(self) -> bool | None:
        """Whether most of the tools that either calls are in common. None if neither calls one."""
        either = self.old.tools | self.new.tools
        return 2 * len(self.old.tools & self.new.tools) > len(either) if either else None

    @property
    def similar_output(self) -> bool:
        outputs = self.old.output_tokens, self.new.output_tokens
        return all(outputs) and math.isclose(*outputs, rel_tol=_SIMILAR_OUTPUT)


def with_renames(cases: Iterable[Case]) -> list[Case]:
    """Return the cases, with the two halves of each moved or renamed test joined into one."""
    kept, old, new = [], {}, {}
    for case in cases:
        if case.b == RunSet() and _are_recorded(case.a.runs):
            old[case.name] = _test(case, case.a.runs)
        elif case.a == RunSet() and _are_recorded(case.b.runs):
            new[case.name] = _test(case, case.b.runs)
        else:
            kept.append(case)
    for equal_parts, is_convincing in _RULES:
        for matches in _unique_matches(old.values(), new.values(), equal_parts):
            if is_convincing(matches):
                for match in matches:
                    kept.append(_joined(old.pop(match.old.case.name), new.pop(match.new.case.name)))
    kept += (_named(test.case, _name_to_show(test.case)) for test in old.values())
    return kept + [test.case for test in new.values()]


def _are_recorded(runs: Sequence[Run]) -> bool:
    return bool(runs) and all(run.format == RECORDED for run in runs)


def _test(case: Case, runs: Sequence[Run]) -> _Test:
    steps = [step for run in runs for step in run.steps]
    openings = (run.steps[0].request for run in runs if run.steps)
    outputs = [sum(step.usage.output_tokens for step in run.steps if step.usage) for run in runs]
    return _Test(
        case=case,
        id=parse_case_id(case.name),
        task_sizes=frozenset(request.other_chars for request in openings if request),
        tools=frozenset(tool_key(step.name) for step in steps if step.kind == "tool"),
        output_tokens=median(outputs),
    )


def _unique_matches(
    old: Iterable[_Test], new: Iterable[_Test], equal_parts: Sequence[str]
) -> list[list[_Match]]:
    """Return the pairs that alone share these parts of the id, grouped by how the rest changed."""
    by_key: dict[Hashable, tuple[list[_Test], list[_Test]]] = defaultdict(lambda: ([], []))
    for side, tests in enumerate((old, new)):
        for test in tests:
            by_key[tuple(getattr(test.id, part) for part in equal_parts)][side].append(test)
    other_parts = [part for part in CaseId._fields if part not in equal_parts]
    by_change: dict[Hashable, list[_Match]] = defaultdict(list)
    for olds, news in by_key.values():
        if len(olds) == len(news) == 1:
            match = _Match(olds[0], news[0])
            change = tuple(getattr(test.id, part) for test in match for part in other_parts)
            by_change[change].append(match)
    return list(by_change.values())


def _are_not_ruled_out(matches: Sequence[_Match]) -> bool:
    """Accept tests that kept their names, unless all of their runs are plainly different."""
    evidence = {found for match in matches for found in (match.same_task, match.same_tools)}
    return True in evidence or False not in evidence or _share_a_template(matches)


def _mostly_agree(matches: Sequence[_Match]) -> bool:
    """Accept a test that kept several parameters, if most of its runs do the same task."""
    if len(matches) == 1:
        return _plainly_agree(matches)
    has_new_template = _share_a_template(matches)
    agreeing = [
        match
        for match in matches
        if match.same_task
        or (match.same_task is None and match.same_tools is not False)
        or (has_new_template and match.same_tools)
    ]
    return 2 * len(agreeing) > len(matches)


def _plainly_agree(matches: Sequence[_Match]) -> bool:
    """Accept tests whose runs show no difference, and agree in at least two ways."""
    for match in matches:
        evidence = [match.same_task, match.same_tools]
        if False in evidence or evidence.count(True) + match.similar_output < 2:
            return False
    return True


def _share_a_template(matches: Sequence[_Match]) -> bool:
    """Return whether the opening messages of several tests all changed by the same amount."""
    if len(matches) < 2 or any(match.same_task is None for match in matches):
        return False
    return len({min(match.new.task_sizes) - min(match.old.task_sizes) for match in matches}) == 1


def _joined(old: _Test, new: _Test) -> Case:
    """Return one case under the new name. Gaining a stand-in for free text is no rename."""
    renamed_from = "" if old.id == new.id else _name_to_show(old.case)
    return replace(new.case, a=_named(old.case, new.case.name).a, renamed_from=renamed_from)


def _name_to_show(old: Case) -> str:
    predates_stand_ins = not any(run.agent_version for run in old.a.runs)
    return without_free_text(old.name) if predates_stand_ins else old.name


def _named(old: Case, name: str) -> Case:
    runs = tuple(replace(run, case=name) for run in old.a.runs)
    return replace(old, name=name, a=replace(old.a, runs=runs))


# The parts of the id that must be equal, and what the runs must then show. The surest is first.
_RULES: Sequence[tuple[Sequence[str], Callable[[Sequence[_Match]], bool]]] = (
    (CaseId._fields, lambda _: True),  # free text and its stand-in
    (("file", "group", "function", "parameters"), _are_not_ruled_out),
    (("group", "function", "parameters"), _are_not_ruled_out),
    (("folder", "file", "function", "parameters"), _are_not_ruled_out),
    (("function", "parameters"), _are_not_ruled_out),
    (("folder", "file", "group", "parameters"), _mostly_agree),
    (("parameters",), _mostly_agree),
    (("folder", "file", "group", "function"), _plainly_agree),
    ((), _plainly_agree),
)
