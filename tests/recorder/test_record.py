"""`record`, and the promise that what it stored opens for good."""

import asyncio
import json
import signal
import subprocess
import sys
import time
from collections import namedtuple
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import TRACES, chat, figures, outcome, read, recording, save

from agentdiff_action import record

PATH = Path("runs/new/x.json")


def test_the_clock_stops_when_the_result_is_set():
    started = time.perf_counter()
    with record(PATH) as run:
        time.sleep(0.02)
        run.result = chat("a")
        elapsed_ms = (time.perf_counter() - started) * 1000
        time.sleep(0.05)
        run.success = False
    tools, latency_ms, finished, success = figures(
        PATH, "tools", "latency_ms", "finished", "success"
    )
    assert (tools, finished, success) == (["a"], True, False)
    assert 20 <= latency_ms <= elapsed_ms + 1
    assert list(PATH.parent.iterdir()) == [PATH]


@pytest.mark.parametrize(
    "path",
    sorted(TRACES.glob("outage/*.json")) + sorted(TRACES.glob("parallel/*.json")),
    ids=lambda p: p.stem,
)
def test_a_saved_result_reads_as_the_result_itself(path):
    with record(PATH) as run:
        run.result = json.loads(path.read_bytes())
    keys = ("format", "model_calls", "tools", "wasted", "tokens", "finished")
    assert figures(PATH, *keys) == figures(path, *keys)


def test_frameworks_objects_are_saved_by_their_own_methods():
    messages = [
        SimpleNamespace(model_dump=m.copy) for m in recording("retry/langgraph-model-dump.json")
    ]
    usage = SimpleNamespace(model_dump=lambda: {"total_tokens": 915})
    results = [
        SimpleNamespace(model_dump=lambda: recording("retry/crewai-kickoff.json")),
        {"messages": messages, "client": object(), "seen": {1}},
        namedtuple("StateSnapshot", "values next")({"messages": messages}, ()),
        SimpleNamespace(all_messages_json=(TRACES / "retry/pydantic-ai-messages.json").read_bytes),
        SimpleNamespace(
            to_input_list=lambda: recording("retry/openai-agents-input-list.json"),
            context_wrapper=SimpleNamespace(usage=usage),
        ),
    ]
    for result in results:
        with record(PATH) as run:
            run.result = result
        assert figures(PATH, "model_calls", "wasted", "tokens") == (4, 1, 915)


@pytest.mark.parametrize("crash", [RuntimeError("sk-secret"), KeyboardInterrupt()])
@pytest.mark.parametrize(("result", "tools"), [(None, None), ("text", None), (chat("a"), ["a"])])
def test_a_crash_is_saved_and_goes_on_and_never_wins(crash, result, tools):
    def run_and_crash():
        with record(PATH) as run:
            run.result = result
            raise crash

    with pytest.raises(type(crash)):
        run_and_crash()
    assert figures(PATH, "finished", "tools") == (False, tools)
    assert "sk-secret" not in PATH.read_text()
    assert outcome(PATH, chat("a", "b")).winner == "b"


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "set `run.result`"),
        ("The answer.", "a `str`, holds no messages"),
        (iter([]), "a `list_iterator`, is a stream"),
        (SimpleNamespace(is_complete=False, to_input_list=chat()["messages"].copy), "is a stream"),
    ],
)
def test_a_result_that_we_could_not_read_is_refused_and_leaves_no_stale_file(result, message):
    save(PATH, chat())
    with pytest.raises(ValueError, match=message), record(PATH) as run:
        run.result = result
    assert list(PATH.parent.iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_process_that_is_killed_leaves_a_run_that_unfinished_and_not_the_one_before(number):
    save(PATH, chat("a"))
    script = f"""
import os, agentdiff_action
with agentdiff_action.record({str(PATH)!r}):
    os.kill(os.getpid(), {int(number)})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -number
    assert figures(PATH, "finished", "tools", "latency_ms") == (False, None, None)


def test_a_streamed_result_is_timed_to_its_end_and_no_further():
    stream = SimpleNamespace(is_complete=False, to_input_list=chat("a")["messages"].copy)
    started = time.perf_counter()
    with record(PATH) as run:
        run.result = stream
        time.sleep(0.05)
        stream.is_complete = True
        time.sleep(0.5)  # a judge
    elapsed_ms = (time.perf_counter() - started) * 1000
    assert 50 <= read(PATH)["latency_ms"] < elapsed_ms - 100


def test_a_result_that_grows_after_it_is_set_is_timed_to_the_end_of_the_block():
    first, *later = chat("a")["messages"]
    with record(PATH) as run:
        run.result = [first]
        time.sleep(0.05)
        run.result.extend(later)
    assert read(PATH)["latency_ms"] >= 50


def test_async_with_saves_a_result_and_a_crash():
    async def run_agent(crash):
        async with record(PATH) as run:
            run.result = await asyncio.sleep(0.02, chat("a"))
            if crash:
                raise crash

    asyncio.run(run_agent(None))
    assert figures(PATH, "tools", "finished") == (["a"], True)
    with pytest.raises(KeyError):
        asyncio.run(run_agent(KeyError()))
    assert figures(PATH, "tools", "finished") == (["a"], False)


def test_as_a_decorator_it_saves_each_crash():
    @record(PATH)
    def agent():
        raise KeyError

    for _ in range(2):
        with pytest.raises(KeyError):
            agent()
        assert figures(PATH, "finished") == (False,)
        PATH.unlink()


def saved(name):
    return json.loads(PATH.read_bytes()).get(name)


@pytest.mark.parametrize(("score", "expected"), [(0.05, 0.05), (0, 0), (Decimal("2.5"), 2.5)])
def test_a_score_is_saved(score, expected):
    with record(PATH) as run:
        run.result, run.score = chat(), score
    assert (saved("score"), saved("success")) == (expected, None)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("success", 0.05, None),
        ("success", 1, True),
        ("success", [], False),
        ("score", "high", None),
        ("score", float("nan"), None),
    ],
)
def test_a_value_of_the_wrong_kind_gets_a_warning_that_names_the_score(name, value, expected):
    with record(PATH) as run:
        run.result = chat()
        with pytest.warns(UserWarning, match="`run.score`") as caught:
            setattr(run, name, value)
    assert saved(name) is expected
    assert caught[0].filename == __file__


def test_an_error_while_saving_does_not_hide_the_agents_own():
    def run_and_crash():
        with record(PATH) as run:
            run.result = SimpleNamespace(model_dump=lambda: 1 / 0)
            raise KeyError

    with pytest.raises(KeyError):
        run_and_crash()
    assert figures(PATH, "finished") == (False,)

    PATH.unlink()
    PATH.mkdir()
    with pytest.raises(KeyError, match="record could not save"):
        run_and_crash()


def test_pydantic_ais_decimal_cost_and_its_runs_own_usage_are_saved():
    messages = recording("retry/pydantic-ai-messages.json")
    usage = {"requests": 9, "total_tokens": 5000, "cost": Decimal("0.5")}
    with record("x.json") as run:
        run.result = SimpleNamespace(all_messages_json=lambda: json.dumps(messages), usage=usage)
    assert figures(Path("x.json"), "model_calls", "tokens") == (9, 5000)
    assert json.loads(Path("x.json").read_bytes())["usage"]["cost"] == 0.5


def test_a_misspelt_field_raises():
    with pytest.raises(AttributeError), record(PATH) as run:
        run.sucess = True


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("record-1-crewai", (4, 2106, True, True)),
        ("record-1-langgraph", (6, 3522, True, True)),
        ("record-1-crash", (None, None, False, None)),
    ],
)
def test_stored_recordings_still_open(name, expected):
    path = TRACES / "stored" / f"{name}.json"
    assert figures(path, "model_calls", "tokens", "finished", "success") == expected
    assert read(path)["latency_ms"] == recording(f"stored/{name}.json")["latency_ms"]
