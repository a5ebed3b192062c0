"""`record` on Node's HTTP packages and on Bun, against the scripted model. Needs npm."""

import subprocess
from pathlib import Path

import pytest
from support import save
from support.clients import NODE_PRELUDE, check_against_untapped, node_agent
from support.node_clients import (
    CLIENTS,
    PACKAGE_CLIENTS,
    check_answered,
    check_let_go_on,
    install_packages,
    meets_faults,
    model_with_http2,
    record_with_hooks,
)
from support.recorded import calls_of, record, saved_runs

from agentdiff_action.recorder.proxy.installation import proxy_python

BUN = "node_modules/.bin/bun"
AGENTS = [(client, "node") for client in PACKAGE_CLIENTS] + [(client, BUN) for client in CLIENTS]


@pytest.fixture
def model():
    packages = install_packages("axios", "undici@6", "ws", "bun", "@aws-sdk/client-bedrock-runtime")
    Path("node_modules").symlink_to(packages)
    with model_with_http2() as started:
        yield started


@pytest.mark.parametrize(("client", "node"), AGENTS)
def test_recording_changes_no_reply_and_no_error(model, client, node):
    check_against_untapped(model, meets_faults(client, node))


@pytest.mark.parametrize(("client", "node"), AGENTS)
def test_a_call_that_record_lets_go_on_is_unchanged(model, client, node):
    check_let_go_on(model, meets_faults(client, node))


@pytest.mark.parametrize(("client", "node"), AGENTS)
def test_an_answered_call_needs_no_network(model, client, node):
    check_answered(model, client, node)


def test_the_aws_sdk_is_answered_over_http2(model):
    agent = node_agent("""
        import { BedrockRuntimeClient, ConverseCommand } from "@aws-sdk/client-bedrock-runtime";
        const client = new BedrockRuntimeClient({ region: "us-east-1" });
        const input = { modelId: "m", messages: [{ role: "user", content: [{ text: "Hi" }] }] };
        for (const _ of [1, 2]) {
          const reply = await client.send(new ConverseCommand(input));
          console.log(reply.output.message.content[0].text);
        }
    """)
    message = {"role": "assistant", "content": [{"text": "Stored."}]}
    usage = {"inputTokens": 5, "outputTokens": 2, "totalTokens": 7}
    reply = {"output": {"message": message}, "stopReason": "end_turn", "usage": usage}
    done = record_with_hooks(model, agent, ANSWER=str(save("answer.json", reply)))
    assert (done.stdout, done.returncode) == ("Stored.\n" * 2, 0), done.stderr
    assert saved_runs()[0].tokens == 14


@pytest.mark.parametrize(
    ("node", "package"), [("node", "ws"), ("node", "undici"), (BUN, "ws"), (BUN, None)]
)
def test_a_models_websocket_makes_the_recording_incomplete(model, node, package):
    source = """
        await (await post(url(), PLAIN)).text();
        const socket = new WebSocket(process.env.MODEL_URL.replace("http", "ws") + "/v1/realtime");
        await new Promise((resolve) => socket.addEventListener("error", resolve));
    """
    imports = f'import {{ WebSocket }} from "{package}";' if package else ""
    record(model, node_agent(imports + source, node))
    assert "recording-incomplete" in [note.kind for note in saved_runs()[0].notes]


def test_buns_concurrent_tasks_keep_their_cases_and_its_commands_still_work(model):
    save("child.mjs", f"{NODE_PRELUDE}await (await post(url(), PLAIN)).text(); process.exit(0);")
    source = """
        await Promise.all(["a", "b"].map(async (name) => {
          process.env.AGENTDIFF_CASE = name;
          await (await post(url(), PLAIN)).text();
          await Bun.spawn([process.execPath, "child.mjs"]).exited;
        }));
    """
    node_agent(source)
    save("package.json", {"scripts": {"evals": f"{BUN} agent.mjs"}})
    done = record(model, [BUN, "run", "evals"])
    assert done.returncode == 0, done.stderr
    assert {run.case: calls_of(run) for run in saved_runs()} == {name: ["ok"] * 2 for name in "ab"}


def test_an_agent_program_that_bun_compiled_is_complete_behind_the_proxy(model):
    _, source = node_agent("await (await post(url(), PLAIN)).text();")
    subprocess.run([BUN, "build", "--compile", source, "--outfile", "opencode"], check=True)
    proxy_python(print)
    record(model, ["./opencode", "run"], "--proxy")
    assert [run.tokens for run in saved_runs()] == [model.tokens()]
