"""Node's own HTTP clients: the agent cannot tell, and `record` can answer in the model's place."""

import shutil
import ssl

import pytest
import trustme
from support import save
from support.clients import check_against_untapped, node_agent
from support.node_clients import (
    CLIENTS,
    agent_with,
    check_answered,
    check_let_go_on,
    meets_faults,
    model_with_http2,
    record_with_hooks,
)
from support.recorded import FaultyModel, calls_of, finish, record, saved_runs, start

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")

REPLY = {"object": "chat.completion", "choices": [{"message": {"content": "Stored."}}]}


@pytest.fixture
def model():
    with model_with_http2() as started:
        yield started


@pytest.mark.parametrize("client", ["http", "http2"])
def test_recording_changes_no_reply_and_no_error(model, client):
    check_against_untapped(model, meets_faults(client))


@pytest.mark.parametrize("client", CLIENTS)
def test_a_call_that_record_lets_go_on_is_unchanged(model, client):
    check_let_go_on(model, meets_faults(client))


@pytest.mark.parametrize("client", CLIENTS)
def test_an_answered_call_needs_no_network(model, client):
    check_answered(model, client)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_call_fails_if_record_cannot_be_asked(model, client):
    agent = agent_with(
        client, "await open(url(), PLAIN).catch((e) => console.log((e.cause ?? e).code));"
    )
    gone = 'AGENTDIFF_RECORDER="key /nowhere/taps" exec "$@"'
    done = record_with_hooks(model, ["sh", "-c", gone, "sh", *agent])
    assert (done.stdout, model.bodies) == ("ECONNREFUSED\n", []), done.stderr


@pytest.mark.parametrize("client", ["http", "http2"])
def test_a_reply_that_is_not_read_is_not_downloaded(model, client):
    source = """
        const { body } = await open(url("download"), PLAIN);
        await new Promise((resolve) => setTimeout(resolve, 300));
        console.log(body.readableLength < 2 ** 20);
        body.destroy();
    """
    assert record(model, agent_with(client, source)).stdout == "true\n"


def test_https_is_recorded_and_an_untrusted_certificate_still_fails():
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    model = FaultyModel()
    model.socket = context.wrap_socket(model.socket, server_side=True)
    source = """
        const address = url().replace("http", "https");
        await open(address, PLAIN).then(({ body }) => body.resume(), (e) => console.log(e.code));
    """
    with model:
        untrusted = record(model, agent_with("http", source), "--case", "untrusted")
        record(model, agent_with("http", source), "--case", "trusted", NODE_EXTRA_CA_CERTS="ca.pem")
    assert untrusted.stdout == "UNABLE_TO_VERIFY_LEAF_SIGNATURE\n"
    assert [calls_of(run) for run in saved_runs()] == [["ok"], ["failed"]]


_AWKWARD_REQUESTS = """
    import http from "node:http";
    import net from "node:net";
    import { once } from "node:events";
    import { Readable } from "node:stream";
    import { json } from "node:stream/consumers";

    const text = JSON.stringify({ ...PLAIN, user: "x".repeat(300_000) });
    async function send(write, options) {
      const headers = { "content-length": text.length };
      const request = http.request(url(), { method: "POST", headers, ...options });
      write(request);
      const [response] = await once(request, "response");
      console.log((await json(response)).choices[0].message.content);
    }
    await send((request) => Readable.from(text.match(/.{1,50000}/g)).pipe(request));
    await send((request) => request.once("socket", () => request.end(text)));
    const hex = Buffer.from(text).toString("hex");
    await send((request) => request.end(hex, "hex"), { agent: false });
    const createConnection = ({ host, port }) => net.connect(port, host);
    await send((request) => request.end(text), { createConnection });
"""


def test_bodies_that_are_piped_or_written_late_are_recorded(model):
    done = record_with_hooks(model, node_agent(_AWKWARD_REQUESTS))
    assert done.stdout == "Kim lives in New York.\n" * 4, done.stderr
    assert saved_runs()[0].tokens == model.tokens()


def test_bodies_that_are_piped_or_written_late_are_answered(model):
    done = record_with_hooks(model, node_agent(_AWKWARD_REQUESTS), ANSWER=str(save("a", REPLY)))
    assert (done.stdout, model.bodies) == ("Stored.\n" * 4, []), done.stderr


def test_options_that_change_while_record_is_asked_do_not_change_the_call(model):
    agent = node_agent("""
        const init = { method: "POST", body: JSON.stringify(PLAIN) };
        const pending = fetch(url(), init);
        init.body = "changed";
        console.log((await (await pending).json()).model);
    """)
    assert record_with_hooks(model, agent).stdout == "gpt-4o-mini\n"


def test_a_fetch_that_is_built_on_http_counts_once(model):
    source = """
        import { text } from "node:stream/consumers";
        globalThis.fetch = async (address, init) =>
          new Response(await text((await open(address, JSON.parse(init.body))).body));
        await (await post(url(), PLAIN)).json();
    """
    record(model, agent_with("http", source))
    assert calls_of(saved_runs()[0]) == ["ok"]


def test_a_crash_prints_the_same_stack_and_keeps_its_exit_status(model):
    save("tool.cjs", "process.exitCode = 7; null.field;")
    command = ["node", save("agent.cjs", "require('./tool.cjs');")]
    bare, tapped = finish(start(model, command)), record(model, command)
    assert "tool.cjs:1" in bare.stderr
    assert bare.stderr in tapped.stderr
    assert tapped.returncode == bare.returncode
    [run] = saved_runs()
    assert (run.crash.exception, run.crash.location.path) == ("TypeError", "tool.cjs")


@pytest.mark.parametrize("client", CLIENTS)
def test_an_upload_that_is_no_json_is_asked_about_and_goes_on_whole(model, client):
    source = """
        const { status, body } = await open(url("unknown"), "text ".repeat(100_000));
        console.log(status, (await body.toArray()).length > 0);
    """
    done = record_with_hooks(model, agent_with(client, source))
    assert (done.stdout, [len(body) for body in model.bodies]) == ("200 true\n", [500_002])
    done = record_with_hooks(model, agent_with(client, source), ANSWER=str(save("a", REPLY)))
    assert (done.stdout, len(model.bodies)) == ("200 true\n", 1), done.stderr
