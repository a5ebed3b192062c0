"""SWE-agent, mini-swe-agent and OpenHands."""

import json
from pathlib import Path

import pytest
from support import cli, compare, save
from support.harness_files import SECRET, at, mini_trajectory, refusal, runs, swe_trajectory

EFFORT = ("model_calls", "tools", "wasted", "tokens", "finished")
USAGE = {"prompt_tokens": 90, "completion_tokens": 10}


def effort(content):
    [found] = runs(save("run.json", content), *EFFORT)
    return found


def test_swe_agent_names_its_own_commands_and_no_word_of_a_shells():
    made = swe_trajectory("open x.py", f"./{SECRET}.sh", "mine 1", "submit\n")
    made["history"].append({"action": "mine 1", "tool_calls": [{"function": {"name": "mine"}}]})
    assert effort(made) == (4, ["open", "bash", "mine", "submit"], 0, 1000, True)
    assert runs("run.json", "cost_usd", "success") == [(0.5, None)]


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (swe_trajectory("", "submit"), (2, ["submit"], 1, 1000, True)),
        (swe_trajectory("submit", api_calls=2), (2, ["submit"], 1, 1000, True)),
        (
            swe_trajectory("ls", "", status="submitted (exit_cost)", api_calls=1),
            (1, ["bash"], 0, 1000, False),
        ),
        (
            swe_trajectory("ls", "exit_context", status="exit_context", api_calls=1),
            (1, ["bash"], 0, 1000, False),
        ),
        (
            swe_trajectory("submit") | {"attempts": [swe_trajectory("submit")] * 2},
            (2, ["submit"] * 2, 0, 2000, True),
        ),
    ],
    ids=["unparsed", "unlisted", "at-a-limit", "older-exit", "attempts"],
)
def test_swe_agents_retries_and_exits(made, expected):
    assert effort(made) == expected


@pytest.mark.parametrize(
    ("entry", "wasted"),
    [
        ({"observation": "", "execution_time": 0.0, "state": {}}, 1),
        ({"observation": "", "execution_time": 0.2, "state": {}}, 0),
        ({"observation": "Your proposed edit has introduced new syntax error(s)."}, 1),
        ({"observation": "No replacement was performed, old_str `x` did not appear"}, 1),
        ({"observation": "The command 'a\nb' was cancelled because it took more than 30"}, 1),
    ],
    ids=["blocked", "silent", "bad-edit", "no-match", "timed-out"],
)
def test_an_action_that_swe_agent_refused_is_wasted(entry, wasted):
    made = swe_trajectory("ls", "submit")
    made["trajectory"][0] |= entry
    assert effort(made) == (2, ["bash", "submit"], wasted, 1000, True)


def test_a_command_that_mini_swe_agents_user_rejected_is_wasted():
    rejected = {"role": "user", "content": SECRET, "extra": {"interrupt_type": "UserRejection"}}
    made = mini_trajectory(ACTS, rejected, ACTS, api_calls=2)
    assert effort(made) == (2, ["bash"] * 2, 1, 200, True)


def reply(**extra):
    return {"role": "assistant", "content": SECRET, "extra": {"response": {"usage": USAGE}} | extra}


ACTS = reply(actions=[{"command": SECRET}])
TAGGED = reply() | {"content": f"<bash_code>{SECRET}</bash_code>"}
FENCED = reply() | {"content": f"Now:\n```bash\n{SECRET}\n```"}


@pytest.mark.parametrize(
    "messages",
    [
        [
            ACTS,
            {"role": "tool", "extra": {"returncode": 1}},
            reply(interrupt_type="FormatError") | {"role": "user"},
            ACTS,
            {"role": "exit", "content": SECRET},
        ],
        [
            FENCED,
            {"role": "user", "content": "<returncode>1</returncode>"},
            reply(),
            {"role": "user", "content": SECRET},
            FENCED,
            {"role": "user", "content": SECRET},
        ],
        [
            TAGGED,
            {"role": "user", "content": "<command>x</command> timed out and has been killed."},
            reply(),
            {"role": "user", "content": SECRET},
            TAGGED,
            {"role": "user", "content": SECRET},
        ],
        [
            {"object": "response", "usage": USAGE, "extra": {"actions": [{"command": SECRET}]}},
            {"type": "function_call_output", "extra": {"exception_info": SECRET}},
            reply(interrupt_type="FormatError") | {"role": "user"},
            ACTS,
        ],
    ],
    ids=["chat", "version-1", "version-1-with-tags", "responses"],
)
def test_mini_swe_agent_in_each_shape(messages):
    assert effort(mini_trajectory(*messages, api_calls=3)) == (3, ["bash"] * 2, 2, 300, True)


@pytest.mark.parametrize(("status", "finished"), [("Submitted", True), ("APIError", False)])
def test_mini_swe_agents_calls_that_left_no_message_failed(status, finished):
    made = mini_trajectory(ACTS, api_calls=2, status=status)
    assert effort(made) == (2, ["bash"], 1, 100, finished)


@pytest.mark.parametrize("role", ["Assistant", " assistant ", "agent"])
def test_mini_swe_agents_message_of_an_unknown_role_is_refused(role):
    made = mini_trajectory(ACTS | {"role": role}, api_calls=1)
    assert "`role` is missing or unknown" in refusal(save("run.json", made))


def test_batches_pair_by_instance_and_their_other_files_are_no_errors():
    save("swe/x-1/x-1.traj", swe_trajectory("submit"))
    save("swe/x-1/attempt_0/x-1.traj", swe_trajectory("submit"))
    save("mini/x-1/x-1.traj.json", mini_trajectory(ACTS, api_calls=1, instance_id="x-1"))
    for name in "preds.json run_batch.config.yaml x-1/x-1.pred x-1/x-1.debug.log".split():  # noqa: SIM905
        save(f"swe/{name}", {})
        save(f"mini/{name}", {})
    [case] = compare("swe", "mini")["cases"]
    assert (case["name"], case["a"]["runs"], case["b"]["runs"]) == ("x-1", 1, 1)
    assert cli("inspect", "swe", "mini").stderr == ""


def action(kind, second, tool=None, response=None, source="agent"):
    event = {"source": source, "action": kind, "args": {"x": SECRET}, "timestamp": at(second)}
    if tool:
        stated = {"id": response, "usage": USAGE}
        event["tool_call_metadata"] = {"function_name": tool, "model_response": stated}
    return event


def observation(kind, content=SECRET, **extras):
    return {"source": "agent", "observation": kind, "content": content, "extras": extras}


EVENTS = [
    action("system", 0),
    action("message", 1, source="user"),
    action("recall", 1, source="user"),
    observation("recall"),
    action("run", 2, "execute_bash", "r1"),
    observation("run", metadata={"exit_code": -1}),
    action("edit", 3, "str_replace_editor", "r1"),
    observation("edit", f"ERROR:\n{SECRET}"),
    observation("error"),
    action("message", 4),
    action("finish", 6, "finish", "r3"),
]
TOOLS = ["execute_bash", "str_replace_editor", "finish"]


def test_an_openhands_trajectory_lacks_a_plain_messages_usage():
    assert effort(EVENTS) == (3, TOOLS, 2, None, True)
    assert runs("run.json", "latency_ms") == [(5000,)]
    assert effort(EVENTS[:5])[-1] is False


def test_openhands_output_has_a_run_to_a_line_and_its_folder_no_other():
    usages = [USAGE | {"response_id": name} for name in ("r1", "r2", "r3")]
    line = {
        "instance_id": "x-1",
        "history": EVENTS,
        "metrics": {"token_usages": usages, "accumulated_cost": 0.2},
        "metadata": {"agent_class": "CodeAct", "llm_config": {"model": "m", "api_key": SECRET}},
        "test_result": {},
        "report": {"resolved": True},
    }
    crashed = line | {
        "instance_id": 2,
        "history": None,
        "metrics": None,
        "report": None,
        "error": SECRET,
    }
    for name in "output", "output.critic_attempt_1":
        save(f"out/{name}.jsonl", f"{json.dumps(line)}\n{json.dumps(crashed)}\n")
    save("out/metadata.json", line["metadata"])
    assert runs("out", "case", "agent", "success", "cost_usd", *EFFORT) == [
        ("x-1", "CodeAct/m", True, 0.2, 3, TOOLS, 2, 300, True),
        ("2", "CodeAct/m", None, None, 0, [], 0, None, False),
    ]
    chat = line | {"history": [{"role": "assistant", "content": SECRET}]}
    assert "no OpenHands event" in refusal(save("other.json", chat))


def save_conversation(folder, status="finished"):
    asks = {
        "kind": "ActionEvent",
        "source": "agent",
        "llm_response_id": "r1",
        "tool_name": "terminal",
    }
    answers = {"source": "environment", "tool_name": "terminal"}
    events = [
        {"kind": "SystemPromptEvent", "source": "agent"},
        asks | {"tool_call_id": "1"},
        asks | {"tool_call_id": "2"},
        answers | {"kind": "AgentErrorEvent", "tool_call_id": "2", "error": SECRET},
        answers
        | {"kind": "ObservationEvent", "tool_call_id": "1", "observation": {"exit_code": 0}},
        {"kind": "Condensation", "source": "environment", "llm_response_id": "r2"},
        {"kind": "MessageEvent", "source": "agent", "llm_response_id": "r3"},
    ]
    for number, event in enumerate(events):
        save(f"{folder}/events/event-{number:05}-abcdef12.json", event)
    responses = {"agent": ["r1", "r3"], "condenser": ["r2"], "judge": ["r9"]}
    by_role = {
        role: {
            "token_usages": [USAGE | {"response_id": name} for name in ids],
            "accumulated_token_usage": {key: n * len(ids) for key, n in USAGE.items()},
        }
        for role, ids in responses.items()
    }
    state = {"agent": {}, "execution_status": status, "stats": {"usage_to_metrics": by_role}}
    save(f"{folder}/base_state.json", state)


def test_an_sdk_conversation_is_one_run_named_by_its_folder():
    save_conversation("a/refund")
    save_conversation("b/refund", "stuck")
    assert runs("a", *EFFORT) == [(3, ["terminal"] * 2, 1, 300, True)]
    assert runs("b", "finished") == [(False,)]
    for sides in ("a", "b"), ("a/refund", "b/refund/base_state.json"):
        assert [case["name"] for case in compare(*sides)["cases"]] == ["refund"]
    Path("a/refund/events/event-00003-abcdef12.json").unlink()
    assert "is missing events" in refusal("a")


def test_openhands_events_that_stop_on_a_result_or_were_logged_twice():
    assert effort(EVENTS[:6])[-1] is False
    numbered = [event | {"id": number} for number, event in enumerate(EVENTS, 1)]
    assert effort([event for event in numbered for _ in range(2)]) == effort(EVENTS)


def sdk_event(kind, **fields):
    return {"kind": kind, "source": "agent" if kind == "ActionEvent" else "environment"} | fields


def sdk_turn(tool, result="ObservationEvent"):
    return [sdk_event(kind, tool_name=tool, tool_call_id=tool) for kind in ("ActionEvent", result)]


def sdk_status(value):
    return sdk_event("ConversationStateUpdateEvent", key="execution_status", value=value)


@pytest.mark.parametrize(
    ("events", "wasted", "finished"),
    [
        (sdk_turn("terminal"), 0, False),
        ([*sdk_turn("mine"), sdk_status("finished")], 0, True),
        ([*[sdk_status("running")] * 5, *sdk_turn("finish")], 0, True),
        ([sdk_event("MessageEvent", source="agent"), sdk_status("stuck")], 0, False),
        ([*sdk_turn("terminal", "UserRejectObservation"), *sdk_turn("finish")], 1, True),
    ],
    ids=["stops-on-a-result", "own-last-tool", "opens-with-states", "stuck", "denied"],
)
def test_how_the_sdks_events_end(events, wasted, finished):
    assert runs(save("run.json", events), "wasted", "finished") == [(wasted, finished)]


def test_older_openhands_output_pairs_a_stray_observation_with_an_action_of_no_ones():
    history = [
        [action("run", 1), observation("run", exit_code=0)],
        [action("finish", 2), observation("null")],
        [{"action": "null", "args": {}}, observation("run", exit_code=0)],
    ]
    line = {"instance_id": "x", "history": history, "test_result": {}}
    assert effort(line) == (2, ["run", "finish"], 0, None, True)


@pytest.mark.parametrize("response", ["same", None])
def test_openhands_responses_are_told_apart_without_ids_of_their_own(response):
    events = []
    for tool, calls in ("a", 2), ("b", 2), ("finish", 1):
        events.append(action(tool, 1, tool, response))
        events[-1]["tool_call_metadata"]["total_calls_in_response"] = calls
    assert effort(events) == (2, ["a", "b", "finish"], 0, 200, True)


@pytest.mark.parametrize(
    "failure", [observation("browse", error=True), observation("user_rejected")]
)
def test_openhands_failures_and_its_own_request_to_condense(failure):
    events = [action("browse", 1, "browser", "r1"), failure, action("condensation_request", 2)]
    assert effort([*events, EVENTS[-1]]) == (2, ["browser", "finish"], 1, 200, True)


def test_other_traces_under_a_harnesss_file_names_are_all_runs():
    for name in "x.traj.json", "results.json", "base_state.json", "other.json":
        save(f"runs/{name}", {"agent": "mine", "messages": [{"role": "assistant", "content": "."}]})
    assert len(runs("runs", "format")) == 4


def test_an_openhands_action_of_an_unknown_source_does_not_count_as_nothing():
    events = [*EVENTS[:4], action("run", 2, source="Agent"), EVENTS[-1]]
    assert "no OpenHands event" in refusal(save("run.json", events))


def test_openhands_conversations_one_after_another_get_a_note():
    def numbered(second):
        return [action("message", second, source="user") | {"id": 0}, action("finish", second + 1)]

    assert "holds 2" in str(runs(save("run.json", numbered(1) + numbered(5)), "notes"))
    assert "holds 2" not in str(runs(save("run.json", numbered(1)[:1] + numbered(1)), "notes"))
