"""What becomes a baseline, and what is kept out of it."""

import pytest
from msgspec.structs import replace
from support import EPOCH_MS, chat
from support.fake_github_jobs import DATA

from agentdiff_action import runfile
from agentdiff_action.model.run import Estimation, Interruption, Run, Step


def run(case, tokens=100, second=0):
    start = EPOCH_MS + 1000 * second
    step = Step(kind="model", start_ms=start, end_ms=start + 5)
    figures = {"model_calls": 1, "step_count": 1, "tokens": tokens, "success": True}
    return Run(case=case, format="record", measuring_rules=1, steps=(step,), **figures)


def interrupted(case, reason="provider-error"):
    return replace(run(case, 7, 9), success=False, interruption=Interruption(reason=reason))


def without_a_call(case):
    return Run(case=case, format="record", measuring_rules=1, model_calls=0, success=False)


def recording(*runs):
    return {"traces": {"recording": runfile.encode(runs)}}


def test_running_the_storing_job_again_stores_nothing(jobs, repository):
    runs = recording(run("a"), run("a", second=1))
    commit = jobs.push(**runs).commit
    tip = repository.find(DATA)
    again = jobs.push(commit, **runs)
    assert (again.status, repository.find(DATA)) == (0, tip)
    assert "0 new, 2 in all" in again.log


def test_traces_without_times_are_not_stored_twice_but_a_new_recording_is_stored_whole(jobs):
    first = {"a": chat(tokens=1), "b": chat(tokens=2)}
    commit = jobs.push(traces=first).commit
    jobs.push(commit, traces=first)
    assert jobs.stored_for(commit) == [1, 2]
    jobs.push(commit, traces=first | {"b": chat(tokens=3)})
    assert jobs.stored_for(commit) == [1, 2, 1, 3]


def test_a_folder_that_was_recorded_into_again_adds_only_its_new_runs(jobs):
    commit = jobs.push(**recording(run("a"))).commit
    jobs.push(commit, **recording(run("a"), run("a", second=1)))
    assert jobs.stored_for(commit) == [100, 100]


def test_lost_runs_and_a_failing_unit_test_are_left_out(jobs):
    runs = (run("a"), interrupted("a"), without_a_call("a"), without_a_call("unit"))
    assert jobs.stored_for(jobs.push(**recording(*runs)).commit) == [100]


def test_a_failure_from_a_harness_that_counts_no_calls_is_stored(jobs):
    failed = replace(without_a_call("a"), model_calls=None)
    assert jobs.stored_for(jobs.push(**recording(run("a"), failed)).commit) == [100, None]


ESTIMATE = Estimation(reason="no-key", uncertainty=0.5)


@pytest.mark.parametrize(
    ("runs", "reason"),
    [
        ((run("a"), interrupted("b")), "ended the runs of the case 'b'"),
        ((run("a"), interrupted("b", "max-cost")), "ended the runs of the case 'b'"),
        ((interrupted("a"), interrupted("b")), "ended the runs of the case 'a'"),
        ((run("a"), replace(run("b"), source="unchanged")), "did not run live"),
        ((run("a"), replace(run("b"), source="estimated", estimation=ESTIMATE)), "not run live"),
        ((run("a"), without_a_call("b")), "'b' failed before its first model call"),
        ((without_a_call("a"), without_a_call("b")), "no test reached the model"),
    ],
)
def test_a_commit_that_lost_a_case_leaves_the_last_complete_one_as_the_baseline(jobs, runs, reason):
    complete = recording(run("a"), run("b"))
    healthy = jobs.push(**complete).commit
    job = jobs.push(**recording(*runs), files={"1.replies": b"replies"})
    assert reason in job.warnings[-1]
    assert list(jobs.stored()) == [("default", healthy)]
    assert not any("agentdiff/" in name for name in jobs.repository.references())
