"""A file of several conversations is counted whole with a note, or split by `case-from`."""

import pytest
from support import TRACES, chat, load, read
from support.agent_logs import ANSWER, codex, reply
from support.messages import ai, opencode_events, said, usage

from agentdiff_action.errors import TraceError
from agentdiff_action.readers.format import ReadOptions
from agentdiff_action.readers.read import read_object


def exchange(question, sent=None, **fields):
    counts = usage(sent, 5) if sent else None
    return [said("user", question, **fields), said("assistant", "Yes.", usage=counts, **fields)]


def split(trace, field="task"):
    return [(run.case, run.model_calls) for run in read_object(trace, ReadOptions(case_from=field))]


SYSTEM = said("system", "Be brief.")
TWO = {
    "one system prompt": [SYSTEM, *exchange("x"), SYSTEM, *exchange("y")],
    "two system prompts": [SYSTEM, *exchange("x"), said("system", "Be kind."), *exchange("y")],
    "one question": [*exchange("x"), *exchange("x")],
    "the input shrinks": [*exchange("x", 100), *exchange("y", 98)],
    "ids": [*exchange("x", session_id=1), *exchange("y", session_id=2)],
    "langchain": [{"type": "human", "content": "x"}, ai()] * 2,
    "threads": load(TRACES / "faults/two-threads.jsonl"),
    "checkpoints": [
        {"channel_values": {"messages": [{"type": "human", "content": task}, ai()]}}
        for task in "xy"
    ],
    "wrapped": [{"id": key, "result": chat()} for key in "xy"],
    "claude code": [reply(key, 1, sessionId=key) for key in "xy"],
    "codex": [codex("session_meta", id="x"), ANSWER, codex("session_meta", id="y"), ANSWER],
    "opencode": opencode_events("x") + opencode_events("y"),
}
ONE = {
    "two turns": [SYSTEM, *exchange("x", 100), *exchange("y", 110)],
    "a reminder": [
        SYSTEM,
        *exchange("x"),
        said("user", "y"),
        said("system", "Hurry."),
        *exchange(""),
    ],
    "resumed": [
        reply("m", 1, sessionId="x", uuid="1"),
        reply("n", 1, sessionId="y", parentUuid="1"),
    ],
}


@pytest.mark.parametrize("name", TWO)
def test_two_conversations_get_the_note(name):
    assert "2 unrelated traces" in read(TWO[name])["notes"][0]


@pytest.mark.parametrize("name", ONE)
def test_one_conversation_does_not(name):
    assert not any("unrelated" in note for note in read(ONE[name])["notes"])


def test_a_history_that_is_logged_again_as_it_grows_is_refused():
    assert "as it grew" in read([*exchange("x"), *exchange("x"), *exchange("y")])["error"]


@pytest.mark.parametrize(
    "trace",
    [
        [chat(task="x"), chat(task="y")],
        [chat(metadata={"task": "x"}), chat(metadata={"task": "y"})],
        [{"task": key, "result": chat()} for key in "xy"],
        [*exchange("?", task="x"), *exchange("?", task="y")],
        [row for key in "xy" for row in (SYSTEM, said("user", "?", task=key), exchange("")[1])],
        [exchange("?", task=key)[turn] for turn in (0, 1) for key in "xy"],
        [reply(key, 1, sessionId=key, task=key) for key in "xy"],
    ],
    ids=["top", "metadata", "wrapped", "rows", "some rows", "interleaved", "sessions"],
)
def test_case_from_gives_a_run_for_each(trace):
    assert split(trace) == [("x", 1), ("y", 1)]


@pytest.mark.parametrize("field", ["thread_id", "config.configurable.thread_id"])
def test_case_from_takes_a_key_or_a_path(field):
    assert split(TWO["threads"], field) == [("thread-oak", 2), ("thread-ash", 1)]


def test_runs_of_one_case_stay_apart_with_their_own_figures():
    trace = [chat(task=7, score=1, latency_ms=10), chat(task=7.0, score=0, latency_ms=20)]
    runs = read_object(trace, ReadOptions(case_from="task"))
    assert [(run.case, run.score, run.latency_ms) for run in runs] == [("7", 1, 10), ("7", 0, 20)]
    assert split([*exchange("?", task="x"), *exchange("?", task="x")]) == [("x", 1), ("x", 1)]


def test_the_field_that_names_whole_runs_wins():
    turns = [said("assistant", key, id=key) for key in "ab"]
    runs = [{"id": key, "result": {"messages": turns}} for key in "xy"]
    assert split(runs, "id") == split({"id": "suite", "runs": runs}, "id") == [("x", 2), ("y", 2)]


def test_a_file_of_one_run_need_not_have_the_field():
    assert split(chat()) == [("", 1)]


@pytest.mark.parametrize(
    ("trace", "who"),
    [
        ([chat(task="x"), chat()], "1 of 2 lack"),
        ([chat(), chat()], "none has"),
        (TWO["ids"], "none"),
    ],
)
def test_several_runs_without_the_field_are_refused(trace, who):
    with pytest.raises(TraceError, match=who):
        split(trace)


@pytest.mark.parametrize(
    ("field", "value"), [("prompt", "SECRET"), ("task", "SECRET\nmore"), ("task", {"SECRET": 1})]
)
def test_a_case_is_never_named_from_a_prompt(field, value):
    with pytest.raises(TraceError, match="may be a prompt") as refusal:
        split([chat(**{field: value})] * 2, field)
    assert "SECRET" not in str(refusal.value)
