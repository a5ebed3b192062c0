"""Whole results of τ-bench and τ²-bench, and Harbor's jobs."""

import json
from pathlib import Path

import pytest
from support import chat, cli, compare, outcome, save
from support.harness_files import SECRET, at, atif, refusal, runs, save_trial, simulation, tau2

TRIAL = ("case", "agent", "model_calls", "tools", "tokens", "latency_ms", "success")


def names(*sides):
    return [case["name"] for case in compare(*sides)["cases"]]


@pytest.mark.parametrize("extension", ["json", "JSON"])
def test_tau_results_take_their_agent_from_the_files_name(extension):
    done = {"task_id": 7, "reward": 1.0, "traj": chat("find!")["messages"]}
    raised = {"task_id": 7, "reward": 0.0, "traj": [], "info": {"error": SECRET}}
    file = save(f"gpt-4.1-airline.{extension}", [done, raised])
    found = runs(file, "case", "agent", "wasted", "finished", "score")
    assert found == [("7", "gpt-4.1", 1, True, 1), ("7", "gpt-4.1", 0, False, 0)]


def test_tau2_results_in_one_file_or_in_a_folder():
    made = [simulation(), simulation("2", 0.0, termination_reason="max_steps")]
    save("folder/results.json", tau2() | {"simulation_index": [{"id": "0"}, {"id": "1"}]})
    for number, each in enumerate(made):
        save(f"folder/simulations/{number}.json", each)
    expected = [
        ("1", "openai/gpt-4.1", 2, ["find"], 200, 2500, True, 0, 0.01, True),
        ("2", "openai/gpt-4.1", 2, ["find"], 200, 2500, False, 0, 0.01, False),
    ]
    for path in save("whole.json", tau2(*made)), "folder", "folder/results.json":
        assert runs(path, *TRIAL, "wasted", "cost_usd", "finished") == expected
    Path("folder/simulations/1.json").unlink()
    assert "missing" in refusal("folder")


def test_a_snapshot_keeps_domains_apart_and_says_who_served_the_model():
    save("a/1.json", tau2(simulation()))
    save("b/1.json", tau2(simulation()))
    save("b/2.json", tau2(simulation(), domain="retail"))
    cli("snapshot", "a", "a.json")
    assert names("a.json", "b") == names("a", "b") == ["airline/1", "retail/1"]
    [run] = json.loads(Path("a.json").read_bytes())["runs"]
    assert (run["steps"][0]["provider"], run["steps"][0]["name"]) == ("openai", "gpt-4.1")
    assert run["cost_basis"] == "sdk-estimate"


@pytest.mark.parametrize("trace", [simulation(), atif("find")])
def test_single_simulations_and_trajectories_pair_by_their_paths(trace):
    for side in "ab":
        save(f"{side}/x/agent/trajectory.json", trace)
        save(f"{side}/simulations/y.json", trace)
    assert names("a", "b") == ["simulations/y", "x/agent/trajectory"]


@pytest.mark.parametrize(
    "path",
    ["job", "job/t", "job/t/result.json", "job/*/agent/trajectory.json", "job/**/*.json", "."],
)
def test_a_trial_is_one_run_however_it_is_named(path):
    save_trial("job/t", trajectory=atif("find"))
    save("job/t/agent/sessions/log.jsonl", chat("other"))
    save("job/t/user-agent/trajectory.json", atif("other"))
    save("job/result.json", {"n_total_trials": 1})
    save("job/config.json", {"job_name": "job"})
    assert runs(path, *TRIAL) == [("org/fix", "codex/gpt-5", 2, ["find"], 200, 30_000, True)]
    assert cli("inspect", path).stderr == ""


def test_a_pattern_may_still_pick_an_agents_own_log():
    save_trial("job/t", trajectory=atif("find"))
    save("job/t/agent/log.jsonl", chat("other"))
    assert runs("job/*/agent/*.jsonl", "tools") == [(["other"],)]


def test_attempts_are_repeats_and_the_library_takes_a_job():
    for trial in "a/fix__1", "b/fix__2", "b/fix__3":
        save_trial(trial, trajectory=atif() if trial < "b" else atif("find"))
    [case] = compare("a", "b")["cases"]
    assert (case["name"], case["b"]["runs"]) == ("org/fix", 2)
    assert outcome("a", "b").winner == "a"


def test_a_trial_without_a_trajectory_has_only_its_totals():
    totals = {"n_input_tokens": 90, "n_cache_tokens": 80, "n_output_tokens": 5, "cost_usd": 0.1}
    save_trial("t", agent_result=totals, exception_info={"exception_message": SECRET})
    found = runs("t", "model_calls", "tools", "tokens", "cost_usd", "finished", "success")
    assert found == [(None, None, 95, 0.1, False, True)]


def test_a_trial_of_several_steps_one_of_which_is_continued():
    timed = {"agent_execution": {"started_at": at(0), "finished_at": at(2)}}
    save_trial("t", step_results=[{"step_name": name} | timed for name in ("z", "a")])
    save("t/steps/z/agent/trajectory.json", atif("one", continued_trajectory_ref="more.json"))
    save("t/steps/z/agent/more.json", atif("two", continued_trajectory_ref="trajectory.json"))
    save("t/steps/a/agent/trajectory.json", atif("three"))
    assert runs("t", "tools", "tokens", "latency_ms") == [(["one", "two", "three"], 600, 4000)]


def test_a_damaged_trial_is_an_error_and_an_unfinished_one_is_counted():
    save_trial("job/t", trajectory="{")
    assert "has a trajectory that is cut short" in refusal("job")
    save_trial("job/t", trajectory=atif())
    save_trial("job/killed", trajectory=atif())
    save("job/killed/result.json", "")
    assert "job/killed/result.json is empty" in cli("inspect", "job").stderr
    Path("job/killed/result.json").unlink()
    assert "Skipped 1 file" in cli("inspect", "job").stderr


def test_a_jobs_summary_points_to_its_folder():
    assert "job's folder" in refusal(save("result.json", {"n_total_trials": 1}))


@pytest.mark.parametrize(
    ("on_result", "on_step", "wasted"),
    [
        ({"is_error": True}, {}, 1),
        ({"tool_result_is_error": True}, {}, 1),
        ({"error": SECRET}, {}, 1),
        ({"status": "error"}, {}, 1),
        ({"status": "success"}, {"status": "completed"}, 0),
        ({}, {"tool_result_is_error": True}, 1),
        ({"is_error": False}, {"tool_result_is_error": False}, 0),
    ],
)
def test_a_failure_that_a_trajectory_marks_under_extra(on_result, on_step, wasted):
    made = atif("find")
    result = {"source_call_id": "find", "content": SECRET, "extra": on_result}
    made["steps"][1] |= {"observation": {"results": [result]}, "extra": on_step}
    assert runs(save("run.json", made), "wasted") == [(wasted,)]


def test_a_list_of_one_tau_simulation_is_named_by_its_place():
    listed = [{"task_id": 7, "reward": 1.0, "traj": chat()["messages"]}]
    for file in "a/refund/1.json", "a/refund/2.json", "b/refund/1.json":
        save(file, listed)
    assert names("a/{case}/*.json", "b/{case}/*.json") == ["refund"]
    assert runs(save("gpt-4o-retail.json", listed), "case") == [("7",)]


def test_a_trajectorys_step_that_was_written_twice_counts_once():
    made = atif()
    made["steps"] = [made["steps"][-1] | {"step_id": number} for number in (1, 1, 2)]
    assert runs(save("run.json", made), "model_calls") == [(2,)]


def test_a_tau_run_that_was_never_graded_ran_out_of_steps():
    run = {"task_id": 7, "reward": 0.0, "traj": chat()["messages"]}
    made = [run | {"info": {"reward_info": graded}} for graded in (None, {"reward": 0.0})]
    assert runs(save("run.json", made), "finished") == [(False,), (True,)]


def test_a_tool_that_tau_does_not_have_is_wasted():
    traj = chat("find")["messages"]
    next(message for message in traj if message["role"] == "tool")["content"] = "Unknown action x"
    assert runs(save("run.json", {"reward": 0.0, "traj": traj}), "wasted") == [(1,)]


def test_a_trajectorys_step_may_stand_for_several_model_calls():
    made = atif("find")
    made["steps"][1]["llm_call_count"] = 3
    assert runs(save("run.json", made), "model_calls", "tokens") == [(4, 200)]


@pytest.mark.parametrize("stated", [0, 180, 450], ids=["no-total", "the-parents", "everyones"])
def test_sub_agents_within_a_trajectory_count(stated):
    inner = atif("read", trajectory_id="1", subagent_trajectories=[atif(trajectory_id="2")])
    totals = {"total_prompt_tokens": stated, "total_completion_tokens": stated // 9}
    made = atif("spawn", subagent_trajectories=[inner], final_metrics=totals)
    result = {"subagent_trajectory_ref": [{"trajectory_id": "1"}]}
    made["steps"][1]["observation"] = {"results": [result]}
    [(*found, notes)] = runs(save("run.json", made), "model_calls", "tools", "tokens", "notes")
    assert found == [5, ["spawn", "read"], 500]
    assert "Sub-agents" not in str(notes)


@pytest.mark.parametrize(("session", "expected"), [("s", (4, 400)), ("other", (6, 600))])
def test_a_trials_step_that_resumes_a_session_repeats_it(session, expected):
    first = atif("find", session_id="s")
    second = atif(session_id=session, steps=first["steps"] + atif("book")["steps"])
    save("trial/steps/one/agent/trajectory.json", first)
    save("trial/steps/two/agent/trajectory.json", second)
    save_trial("trial", step_results=[{"step_name": "one"}, {"step_name": "two"}])
    assert runs("trial", "model_calls", "tokens") == [expected]


def test_tau_results_under_a_key_and_from_a_data_frame():
    run = {"task_id": 7, "reward": 1.0, "traj": chat()["messages"], "info": {"error": float("nan")}}
    assert runs(save("run.json", {"results": [run, run]}), "case", "finished") == [("7", True)] * 2


def test_an_empty_cell_is_no_exception_of_a_trials():
    save_trial("trial", trajectory=atif(), exception_info=float("nan"))
    assert runs("trial", "finished") == [(True,)]


def test_a_turn_of_an_unknown_source_does_not_count_as_nothing():
    made = atif("find")
    made["steps"][1]["source"] = "planner"
    assert "`source` is unknown" in refusal(save("run.json", made))


def in_pieces(agent, *usages):
    """Some text, two parallel calls and then the answer, with a step for each."""
    _, find, book, answer = atif("find", "book")["steps"]
    steps = [
        step | {"metrics": usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1]}}
        for step, usage in zip([answer, find, book, answer], usages, strict=True)
    ]
    sent, received = map(sum, zip((0, 0), *filter(None, usages), strict=True))
    totals = {"total_prompt_tokens": sent, "total_completion_tokens": received}
    return atif(steps=steps, agent={"name": agent}, final_metrics=totals)


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (in_pieces("claude-code", (90, 1), (90, 5), (90, 10), (190, 10)), (2, 300)),
        (in_pieces("claude-code", (90, 10), None, None, (190, 10)), (2, 300)),
        (in_pieces("codex", None, None, None, None), (3, None)),
        (in_pieces("mine", *[(90, 10)] * 4), (4, 400)),
    ],
    ids=["usage-repeated", "usage-once", "no-usage", "another-agent"],
)
def test_a_reply_that_older_harbor_cut_into_steps_is_one_call(made, expected):
    assert runs(save("run.json", made), "model_calls", "tokens") == [expected]


@pytest.mark.parametrize("sent", [60, 1060], ids=["left-out", "taken-in"])
def test_a_trajectorys_cache_writes_count_once(sent):
    made = atif(final_metrics={"total_prompt_tokens": sent, "total_completion_tokens": 10})
    written = {"extra": {"cache_creation_input_tokens": 1000}}
    made["steps"][1]["metrics"] |= {"prompt_tokens": sent, "cached_tokens": 50} | written
    assert runs(save("run.json", made), "tokens") == [(1070,)]
