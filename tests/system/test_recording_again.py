"""Recording into a folder again adds repeats only while the agent is the same."""

import subprocess

import pytest
from support import compare, save
from support.recorded import python_agent, record, saved_runs

AGENT = """
    for case in sys.argv[1:]:
        os.environ["AGENTDIFF_CASE"] = case
        ask(tools=[{"function": {"name": "t", "description": os.environ.get(f"TOOL_{case}", "")}}])
    for path in ("results.json", f"generated_{os.urandom(4).hex()}.py"):
        open(path, "w").write(os.urandom(4).hex())
"""


def git(*arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def cases_in(folder):
    return "".join(run.case for run in saved_runs(folder))


@pytest.mark.parametrize("has_git", [True, False])
def test_a_changed_file_sets_runs_aside_and_what_evals_write_does_not(model, has_git):
    agent = python_agent(AGENT)
    save("results.json", "")
    if has_git:
        git("init"), git("add", ".")
    for _ in range(2):
        done = record(model, [*agent, "a", "b"], "--repeat", "2")
        save("report.html", "by compare")
        if has_git:
            git("add", "runs", "*.py"), git("commit", "-m", "Keep the runs")
    assert (cases_in("runs"), "Set aside" in done.stderr) == ("aaaabbbb", False)

    python_agent(AGENT + "    # edited")
    done = record(model, [*agent, "a"], "--repeat", "2")
    assert (cases_in("runs"), cases_in("runs/.earlier")) == ("aabbbb", "aaaa")
    assert "Set aside 4 earlier runs of 1 case in runs/.earlier: the repository's" in done.stderr
    assert [case["a"]["runs"] for case in compare("runs", "runs")["cases"]] == [2, 4]


def test_a_changed_opening_request_sets_that_case_aside(model):
    agent = [*python_agent(AGENT), "a", "b", "c"]
    record(model, agent)
    notes = save("runs/notes.json", "not a run file")
    done = record(model, agent, TOOL_a="Looks an order up by its id.", TOOL_c="1")
    assert "the opening request has changed" in done.stderr
    assert notes.read_text() == "not a run file"
    notes.unlink()
    assert (cases_in("runs"), cases_in("runs/.earlier")) == ("abbcc", "a")
