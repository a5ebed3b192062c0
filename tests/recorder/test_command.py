"""`agentdiff-action record` outside pytest: repeats, cases, exit statuses and signals."""

import json
import os
import pty
import signal
import sys
from pathlib import Path

import pytest
from support import cli, compare, save
from support.recorded import (
    AGENTS,
    RECORD,
    calls_of,
    finish,
    python_agent,
    record,
    saved_runs,
    start,
)

pytestmark = pytest.mark.slow


def test_each_repeat_adds_a_file_and_two_folders_compare(model):
    agent = [sys.executable, AGENTS / "plain_agents.py", "requests", "refund"]
    done = record(model, agent, "--repeat", "2", "--case", "refund")
    assert (done.returncode, done.stdout) == (0, "The order is refunded.\n" * 2)
    assert done.stderr.splitlines() == [
        "Recording 1 of 2",
        "Recording 2 of 2",
        f"Recorded 2 runs of 1 case in runs: 8 model calls to gpt-4o-mini, "
        f"{model.tokens():,} tokens.",
    ]
    assert len(list(Path("runs").iterdir())) == 2
    for run in saved_runs():
        tools = [step.name for step in run.steps if step.kind == "tool"]
        assert tools == ["get_order", "get_order", "issue_refund"]
        assert (run.case, run.wasted, run.finished, run.success) == ("refund", 1, True, None)
        assert run.tokens == model.tokens() / 2
    Path("runs").rename("before")
    record(model, agent, AGENTDIFF_CASE="refund", SHOP_INSTRUCTIONS="Be thorough. " * 99)
    [case] = compare("before", "runs")["cases"]
    assert (case["name"], case["tdi"]) == ("refund", 0)
    assert case["b"]["tokens"] > case["a"]["tokens"]


def test_latency_leaves_out_the_time_before_the_first_call_and_after_the_last(model):
    agent = python_agent("""
        import time, urllib3
        time.sleep(0.2)
        started = time.perf_counter()
        time.time = time.perf_counter = lambda clock=time.perf_counter: clock() * 1e6  # faked
        ask(), time.sleep(0.1), ask()
        print((time.time() / 1e6 - started) * 1000)
        time.sleep(0.2)
    """)
    done = record(model, agent)
    assert 100 <= saved_runs()[0].latency_ms <= float(done.stdout) + 1


def test_ignored_models_are_left_out(model):
    agent = python_agent('ask(), ask(model="judge-large"), ask(model="user-sim")')
    done = record(model, agent, "--ignore-model", "judge-*", "--ignore-model", "user-sim")
    assert "Warning" not in done.stderr
    assert [step.name for step in saved_runs()[0].steps] == ["gpt-4o-mini"]
    done = record(model, agent, "--ignore-model", "*")
    assert done.returncode == 1
    assert "Every call matched --ignore-model" in done.stderr
    done = record(model, agent, "--ignore-model", "judge")
    assert "matched no call. A pattern must fit a whole name: 'gpt-4o-mini', 'judge-" in done.stderr


def test_the_command_gets_its_input_and_only_our_variables_are_added(model):
    agent = python_agent("ask(); print(json.dumps([sys.stdin.read(), dict(os.environ)]))")
    bare, tapped = (
        json.loads(finish(start(model, command), stdin="typed").stdout)
        for command in (agent, [*RECORD, "runs", "--", *agent])
    )
    assert tapped[0] == "typed"
    changed = {name for name, _ in bare[1].items() ^ tapped[1].items()}
    assert changed == {"AGENTDIFF_RECORDER", "PYTHONPATH", "NODE_OPTIONS", "BUN_OPTIONS"}


def test_a_failure_leaves_the_last_case_unfinished_and_the_last_failure_is_the_status(model):
    agent = python_agent("""
        for case in ("first", "second \\udcff"):
            os.environ["AGENTDIFF_CASE"] = case
            ask()
        open("count", "a").write("x")
        if os.path.getsize("count") == 1:
            sys.exit(3)
        if os.path.getsize("count") == 2:
            os.kill(os.getpid(), 9)
    """)
    done = record(model, agent, "--repeat", "3")
    assert done.returncode == 128 + 9
    assert done.stderr.endswith("2 runs did not finish.\n")
    assert sorted((run.case, run.finished) for run in saved_runs()) == [
        *[("first", True)] * 3,
        *[("second ?", False)] * 2,
        ("second ?", True),
    ]


def test_a_crash_before_the_first_call_is_a_run_that_did_not_finish(model):
    done = record(model, python_agent("sys.exit(3)"), "--case", "refund")
    assert done.returncode == 3
    assert "No model call was seen" in done.stderr
    [run] = saved_runs()
    assert (run.case, run.finished, run.tokens) == ("refund", False, None)


@pytest.mark.parametrize("option", ["-I", "-E", "-S"])
def test_what_cannot_be_tapped_is_explained(model, option):
    python, script = python_agent(f"sys.path += {sys.path!r}; print(ask().status)")
    done = record(model, [python, option, script])
    assert (done.returncode, done.stdout, saved_runs()) == (1, "200\n", [])
    assert done.stderr.splitlines()[1:] == [
        f"No model call was seen. Python was started with {option}, which turns the tap off. "
        "Leave the option out."
    ]


def test_a_wrong_command_or_folder_is_named_before_anything_runs():
    result = cli("record", "runs", "--", "pytest evals")
    assert result.exit_code == 2
    assert "cannot start 'pytest evals'" in result.stderr
    result = cli("record", save("file", "") / "runs", "--", "touch", "ran")
    assert (result.exit_code, Path("ran").exists()) == (2, False)
    assert "cannot write to the folder" in result.stderr


STALLS_THE_SECOND_TIME = """
    import signal
    if os.environ.get("STUBBORN"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    ask()
    if os.path.exists("pid"):
        open("pid", "w").write(str(os.getpid()))
        ask("silent")
    open("pid", "w").close()
"""


def stalled_recording(model, **variables):
    """Its agent is the child of a shell, as in a workflow."""
    python, script = python_agent(STALLS_THE_SECOND_TIME)
    Path("temp").mkdir()
    command = [*RECORD, "runs", "--repeat", "3", "--", "sh", "-c", f"'{python}' {script}; true"]
    process = start(model, command, TMPDIR="temp", **variables)
    assert model.stalled.wait(60)
    return process


def check_the_runs_so_far_are_kept():
    runs = sorted((run.finished, calls_of(run)) for run in saved_runs())
    assert runs == [(False, ["ok", "failed"]), (True, ["ok"])]


@pytest.mark.parametrize(
    ("number", "stubborn"), [(signal.SIGINT, ""), (signal.SIGTERM, ""), (signal.SIGTERM, "yes")]
)
def test_a_signal_stops_the_whole_command_and_keeps_the_runs_so_far(model, number, stubborn):
    process = stalled_recording(model, STUBBORN=stubborn)
    process.send_signal(number)
    done = finish(process)  # which waits for all that hold the pipes, the agent too
    assert done.returncode == 128 + number
    assert "Recording 3" not in done.stderr
    check_the_runs_so_far_are_kept()
    assert list(Path("temp").iterdir()) == []


def test_no_payload_is_on_disk_when_the_recorder_is_killed_and_the_agent_goes_on(model):
    process = stalled_recording(model)
    process.kill()
    process.wait()
    files = [path for path in Path().rglob("*") if path.is_file() and path.name != "agent.py"]
    assert [path for path in files if b"SECRET" in path.read_bytes()] == []
    assert [run.finished for run in saved_runs()] == [True]
    model.may_go_on.release()
    assert "Remote end closed connection" in finish(process).stderr.splitlines()[-1]


def test_a_process_that_outlives_the_command_goes_on_and_is_warned_of(model):
    python, script = python_agent("""
        try:
            ask("silent")
        except Exception:
            print(ask().status)
    """)
    command = ["sh", "-c", f"'{python}' {script} & read line"]
    process = start(model, [*RECORD, "runs", "--", *command])
    assert model.stalled.wait(60)
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.wait(60) == 0
    model.may_go_on.release()
    done = finish(process)
    assert done.stdout == "200\n"
    assert "the command ended during a model call" in done.stderr
    assert [run.partial for run in saved_runs()] == [True]


def test_in_a_terminal_the_command_reads_the_keyboard_and_gets_ctrl_c_once(model):
    agent = python_agent("""
        import time
        try:
            ask(), input(), ask("silent")
        except KeyboardInterrupt:
            time.sleep(0.3)  # a second Ctrl-C would end this
            open("cleaned up", "w").close()
    """)
    keyboard, terminal = pty.openpty()
    in_terminal = (
        f"import os, sys; os.login_tty(os.open({os.ttyname(terminal)!r}, os.O_RDWR));"
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    process = start(model, [sys.executable, "-c", in_terminal, *RECORD, "runs", "--", *agent])
    os.write(keyboard, b"typed\n")
    assert model.stalled.wait(60)
    os.write(keyboard, b"\x03")
    process.wait(60)
    assert finish(process).returncode == 130
    os.close(keyboard)
    os.close(terminal)
    assert Path("cleaned up").exists()
    assert [run.finished for run in saved_runs()] == [False]
