"""Why a check could not be made, and what to do about it."""

from collections.abc import Mapping
from typing import assert_never

from agentdiff_action.model import obstacles
from agentdiff_action.model.conclusion import Passed
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.model.obstacles import Obstacle
from agentdiff_action.model.rules import GateName
from agentdiff_action.model.run import Hindrance
from agentdiff_action.reports.escaping import Quoting
from agentdiff_action.reports.wording.fact_sentences import (
    cases_named,
    crash_clause,
    interruptions_clause,
    predicate,
)
from agentdiff_action.reports.wording.phrases import (
    counted,
    listing,
    noun_of,
    some_of,
)
from agentdiff_action.reports.wording.run_notes import note_text

_RECORD_THE_CALLS = "Record the runs with `agentdiff-action record`."
_HOW_TO_RECORD: Mapping[MeasureName, str] = {
    "tokens": "Save each call's usage, or record the runs with `agentdiff-action record`.",
    "latency": "Add a top-level `latency_ms`, or record the runs with `agentdiff-action record`.",
    "cost": "It needs each call's model and usage, and `prices` for a model with no list price.",
    "score": 'Give each run a top-level `score`, or under pytest `record_property("score", x)`.',
    "bad-runs": "State `success` in the runs of both sides.",
}
_NOT_LIVE = {
    "no-key": "there is no key to run {cases}",
    "live-never": "{cases} did not run live",
    "stale-usage": "{cases} did not call the model",
}
_WHAT_IS_UNSEEN: Mapping[Hindrance | None, str] = {
    None: "An estimate cannot show how the model would behave now.",
    "other-settings": "The model or its parameters changed, and that cannot be estimated.",
    "no-stored-reply": "A call has no stored reply, so its case cannot be estimated.",
    "other-ending": "A case ends differently on the stored replies, so it cannot be estimated.",
    "implausible-usage": "The reported usage does not fit the requests' sizes, as with a mock's "
    "made-up counts, so nothing can be estimated from it.",
    "near-cache-minimum": "The prompt may now be too short to be cached, so its cost cannot be "
    "estimated.",
}
_HOW_TO_RUN_LIVE = {
    "no-key": "Run the job where the model's key is available, which it is not for a fork.",
    "live-never": "Run the changed cases live, with `live: changed`.",
    "stale-usage": "Record the cassette again, or call the model in place of the mock.",
}
_NEEDS = {
    "more-runs": "more cases or repeated runs",
    "usage-for-each-call": "the usage of each model call",
    "watched-measure": "a measure in `watch` that it looks at and that both sides record",
}


def obstacle_clause(obstacle: Obstacle, quoting: Quoting) -> str:
    """Return the reason, worded to follow "Could not check"."""
    b = quoting.side("b")
    match obstacle:
        case obstacles.NothingCompared():
            return "no case has a run on both sides"
        case obstacles.NoModelCall(crash=crash):
            raised = f", as each raised {crash_clause(crash, quoting)} first" if crash else ""
            return f"no test called a model{raised}"
        case obstacles.LostCases(cases=cases, interruptions=interruptions):
            where = cases_named(cases, quoting)
            return f"{interruptions_clause(interruptions)} in every run of {where}"
        case obstacles.MissingCases(cases=cases, out_of=out_of):
            of_a = f"{quoting.side('a')}'s {counted(out_of, 'case')}"
            return f"{b} has no run for {len(cases):,} of {of_a}"
        case obstacles.IncompleteRecording(side=side):
            return f"the recording of {quoting.side(side)} is incomplete"
        case obstacles.NotMeasured():
            return _not_measured(obstacle, quoting)
        case obstacles.TooFewRuns(change=moved):
            return f"{b} {predicate(moved)}, in too few runs to tell it from noise"
        case obstacles.UnclearGrowth():
            return "fewer turns may or may not repay what grew"
        case obstacles.OnlyEstimated(cases=cases, change=moved):
            which = "changed or new case" if obstacle.some_are_new else "changed case"
            said = _NOT_LIVE[obstacle.reason].format(cases=counted(len(cases), which))
            return f"{said}; {b} {predicate(moved)}" if moved else said
    assert_never(obstacle)


def what_to_do(obstacle: Obstacle, quoting: Quoting) -> str:
    match obstacle:
        case obstacles.NothingCompared():
            return "Check that both sides give their cases the same names."
        case obstacles.NoModelCall():
            return (
                "Check that the job has the model's API key. A pull request from a fork gets "
                "no secrets, and needs the replies that `store-replies` keeps."
            )
        case obstacles.LostCases():
            return _after_interruption(obstacle)
        case obstacles.MissingCases(cases=cases):
            return f"Check why {some_of(cases, quoting.case)} did not run or called no model."
        case obstacles.IncompleteRecording(note=note):
            return note_text(note)
        case obstacles.NotMeasured():
            return _how_to_measure(obstacle, quoting)
        case obstacles.TooFewRuns() | obstacles.UnclearGrowth():
            return "Record more repeats, or add cases."
        case obstacles.OnlyEstimated(reason=reason, hindrance=hindrance):
            return f"{_WHAT_IS_UNSEEN[hindrance]} {_HOW_TO_RUN_LIVE[reason]}"
    assert_never(obstacle)


def idle_gate_sentence(gate: GateName, passed: Passed) -> str:
    assert passed.needs
    return f"`fail-on: {gate}` could not have tripped: it needs {_NEEDS[passed.needs]}."


def _not_measured(obstacle: obstacles.NotMeasured, quoting: Quoting) -> str:
    if not obstacle.sides:
        return "no case has a good run on both sides"
    who = listing([quoting.side(side) for side in obstacle.sides])
    what = "success" if obstacle.measure == "bad-runs" else noun_of(obstacle.measure)
    have = "has" if len(obstacle.sides) == 1 else "have"
    said = f"{who} {have} no record of {what} in {cases_named(obstacle.cases, quoting)}"
    return f"{said} to hold to the limit" if obstacle.for_budget else said


def _how_to_measure(obstacle: obstacles.NotMeasured, quoting: Quoting) -> str:
    if not obstacle.sides:
        return "Effort is compared between good runs, so some case must pass on both sides."
    if obstacle.note:
        return note_text(obstacle.note)
    if models := some_of(obstacle.unpriced_models, quoting.code):
        return f"There is no price for {models}: add it to `prices`."
    return _HOW_TO_RECORD.get(obstacle.measure, _RECORD_THE_CALLS)


def _after_interruption(obstacle: obstacles.LostCases) -> str:
    first = obstacle.interruptions[0]
    if first.reason == "max-cost":
        return "Look for a loop in the agent, or raise `max-cost`."
    if first.reason == "no-credit":
        return "Add credit, and re-run the job."
    if first.status in (401, 403):
        return "Check the model's API key, and re-run the job."
    if first.reason == "no-connection":
        return "Check the provider's address, or record the tests' cassettes again if they use any."
    return "That says nothing about the agent: re-run the job once the fault has passed."
