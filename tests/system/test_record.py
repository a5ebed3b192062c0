"""`record` on real SDKs, and on the oldest Python and Node. Needs micromamba, npm and unshare.

The agents' environments do not hold the product. Each recording runs with its scripted model in
a network namespace that has loopback alone, so no SDK can reach anything else.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, compare, save
from support.clients import (
    PYTHON_CLIENTS,
    check_against_untapped,
    node_meets_faults,
    python_meets_faults,
)
from support.offline import OFFLINE, run_offline
from support.recorded import (
    AGENTS,
    RECORD,
    TASKS,
    calls_of,
    finish,
    python_agent,
    record,
    saved_runs,
    start,
)

SDKS = ("openai", "anthropic", "boto3", "pytest")


def install(*command):
    subprocess.run(list(map(str, command)), check=True)


def install_packages(python, *packages):
    install(sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", python, *packages)
    return python


@pytest.fixture(scope="module")
def new_python(tmp_path_factory):
    home = tmp_path_factory.mktemp("new")
    install(sys.executable, "-m", "venv", "--without-pip", home)
    return install_packages(home / "bin" / "python", *SDKS)


@pytest.fixture(scope="module")
def old_tools():
    """Python 3.9, where botocore holds urllib3 at 1.26, and Node 18. Kept between runs."""
    home = ROOT / ".cache" / "oldest"
    if not (home / "bin" / "node").exists():
        options = ("--yes", "--quiet", "--prefix", home, "-c", "conda-forge")
        install("micromamba", "create", *options, "python=3.9", "nodejs=18")
    install_packages(home / "bin" / "python", *SDKS, "aiohttp", "requests", "urllib3<2")
    return home / "bin"


@pytest.fixture(scope="module")
def node_agent(tmp_path_factory):
    home = tmp_path_factory.mktemp("node")
    install("npm", "install", "--silent", "--prefix", home, "openai@6")
    return shutil.copy(AGENTS / "plain_agent.mjs", home)


def record_offline(folder, *arguments):
    """The ledger of the calls that were made."""
    run_offline(*RECORD, folder, *arguments)
    return json.loads(Path("ledger.json").read_bytes())


def check_against_ledger(run, ledger, case):
    replies = [reply for reply in ledger if reply["case"] == case]
    assert run.model_calls == len(replies)
    assert run.tokens == sum(reply["input_tokens"] + reply["output_tokens"] for reply in replies)
    tools = [name for reply in replies for _, name, _ in reply["calls"]]
    assert [step.name for step in run.steps if step.kind == "tool"] == tools
    assert run.wasted == (1 if case == "refund" else 0)
    assert run.finished


@pytest.mark.parametrize("version", ["new", "3.9"])
def test_the_same_evals_through_three_sdks_equal_the_ledger_and_take_one_path(version, request):
    if version == "new":
        python = request.getfixturevalue("new_python")
    else:
        python = request.getfixturevalue("old_tools") / "python"
    for sdk in ("openai", "anthropic", "bedrock"):
        evals = [python, "-m", "pytest", "-p", "no:cacheprovider", AGENTS]
        ledger = record_offline(sdk, "--", "env", f"SHOP_AGENT={sdk}", *evals)
        for run, case in zip(saved_runs(sdk), sorted(TASKS), strict=True):
            assert (run.case, run.success) == (f"test_shop.py::test_task[{case}]", True)
            check_against_ledger(run, ledger, case)
        assert [case["tdi"] for case in compare("openai", sdk)["cases"]] == [0] * len(TASKS)


def test_a_converse_stream_on_both_versions_of_urllib3(new_python, old_tools):
    source = f"""
import boto3
messages = [{{"role": "user", "content": [{{"text": {TASKS["weather"][0]!r}}}]}}]
reply = boto3.client("bedrock-runtime").converse_stream(modelId="nova", messages=messages)
assert "metadata" in list(reply["stream"])[-1]
"""
    for folder, python in (("new", new_python), ("old", old_tools / "python")):
        ledger = record_offline(folder, "--", python, save("agent.py", source))
        [run] = saved_runs(folder)
        assert run.tokens == ledger[0]["input_tokens"] + ledger[0]["output_tokens"]
        assert [step.name for step in run.steps] == ["nova", *["get_weather"] * 3]


def test_the_node_agent_equals_the_ledger(node_agent, old_tools):
    for folder, node in (("new", "node"), ("old", old_tools / "node")):
        ledger = record_offline(folder, "--", node, node_agent, TASKS["refund"][0])
        check_against_ledger(*saved_runs(folder), ledger, "refund")


@pytest.mark.parametrize("client", [name for name in PYTHON_CLIENTS if "httpx2" not in name])
def test_python_3_9_has_the_same_http_errors_when_recorded(model, old_tools, client):
    check_against_untapped(model, python_meets_faults(client, python=old_tools / "python"))


def test_an_early_urllib3_1_26_has_the_same_http_errors_when_recorded(model):
    install(sys.executable, "-m", "venv", "--without-pip", "early")
    python = install_packages(Path("early/bin/python").absolute(), "requests", "urllib3==1.26.5")
    check_against_untapped(model, python_meets_faults("requests", python=python))


def test_node_18_has_the_same_http_errors_when_recorded(model, old_tools):
    check_against_untapped(model, node_meets_faults(node=old_tools / "node"))


def test_an_agent_in_a_network_namespace_of_its_own_is_recorded(model):
    agent = [AGENTS / "scripted_model.py", "evals", sys.executable, AGENTS / "plain_agents.py"]
    record(model, [*OFFLINE, sys.executable, *agent, "requests", "lookup"])
    assert calls_of(saved_runs()[0]) == ["ok", "ok"]


def test_the_action_installs_itself_beside_an_old_python_and_leaves_the_job_that_one(
    model, old_tools
):
    python_agent("import requests; requests.post(url(), json=body()); print(sys.version_info[:2])")
    cached = Path("tool cache/Python/3.99.0/x64/bin")
    cached.mkdir(parents=True)
    (cached / "python").symlink_to(Path(sys.executable).resolve())
    done = start_action(model, f"{old_tools}:{tools('bash cmp cp env')}", "tool cache")
    assert (done.returncode, done.stdout) == (0, "(3, 9)\n"), done.stderr
    assert calls_of(saved_runs("agentdiff-runs")[0]) == ["ok"]


def test_the_action_says_what_to_do_where_no_python_is_new_enough(model, old_tools):
    done = start_action(model, f"{old_tools}:{tools('bash cmp cp env')}", "nothing")
    assert done.returncode == 2
    assert done.stdout.startswith("::error::The recorder needs Python 3.11 or later")
    assert "actions/setup-python" in done.stdout


def tools(names):
    """A folder for PATH with these programs alone."""
    Path("tools").mkdir()
    for name in names.split():
        Path("tools", name).symlink_to(shutil.which(name))
    return Path("tools").resolve()


def start_action(model, path, tool_cache):
    return finish(
        start(
            model,
            ["bash", ROOT / "record" / "start.sh"],
            PATH=path,
            RUNNER_TEMP=os.path.abspath("runner temp"),
            RUNNER_TOOL_CACHE=os.path.abspath(tool_cache),
            AGENTDIFF_ACTION_PATH=str(ROOT / "record"),
            AGENTDIFF_INPUT_RUN="python agent.py",
        )
    )
