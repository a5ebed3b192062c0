"""What `--store-replies` writes, and what becomes of a set that cannot be used."""

import gzip
import json
import shutil
from pathlib import Path

import pytest
from support import cli, save
from support.exchanges import APIS, events, frame, scripted
from support.replaying import record, replay, store, stored_bytes

from agentdiff_action.recorder.replay.echoes import without_echo

pytestmark = pytest.mark.slow

VERSION_1 = Path(__file__).with_name("version_1")
# Sends each request of a file, and notes what comes back.
SEND_ALL = """
    replies = []
    for name, path, request in json.load(open("requests.json")):
        case(name)
        replies.append(post(path, request).data.hex())
    print(replies, file=open("replies.txt", "a"))
"""


def test_every_api_is_replayed_byte_for_byte_plain_and_streamed(provider):
    requests = []
    for api in APIS:
        for streamed in (False, True):
            for each in scripted(api, streamed=streamed):
                path = "/" + each.url.split("/", 3)[3]
                requests.append((f"{api.__name__} {streamed}", path, json.loads(each.request_body)))
                provider.script.append((200, each.response_body))
    save("requests.json", json.dumps(requests))
    store(provider, SEND_ALL)
    job = replay(provider, SEND_ALL)
    recorded, replayed = Path("replies.txt").read_text().splitlines()
    assert (job.calls, replayed) == ([], recorded)
    assert list(job.sources.values()) == ["unchanged"] * 2 * len(APIS)


def test_a_background_response_is_finished_at_its_first_poll(provider):
    source = """
        reply = post("/v1/responses", {"model": "o3", "input": "Hi", "background": True}).json()
        while reply["status"] != "completed":
            open("polls", "a").write("x")
            headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
            url = os.environ["PROVIDER"] + "/v1/responses/" + reply["id"]
            reply = urllib3.request("GET", url, headers=headers).json()
    """
    head = {"id": "resp_1", "object": "response", "model": "o3", "output": []}
    statuses = ("queued", "in_progress", "in_progress", "completed")
    provider.script += [(200, head | {"status": status}) for status in statuses]
    store(provider, source)
    job = replay(provider, source)
    assert (job.sources, job.calls) == ({"main": "unchanged"}, [])
    assert Path("polls").read_text() == "xxx" + "x"


def test_without_the_option_no_reply_is_written(provider):
    record(provider, "main", 'talk("A SECRET?")')
    assert [path.suffix for path in Path("main").iterdir()] == [".json"]
    assert b"REPLY" not in stored_bytes()


def test_replies_are_stored_without_the_request_a_header_or_the_key(provider):
    error = {"error": {"code": "context_length_exceeded", "message": "Too long: SECRET"}}
    provider.script.append((400, error))
    source = """
        request = {"model": "gpt-4.1", "messages": [{"role": "user", "content": "Long SECRET"}]}
        code = post("/v1/chat/completions", request).json()["error"]["code"]
        talk(code + " SECRET", path="/v1/chat/completions?key=SECRET", user="SECRET")
    """
    main = store(provider, source)
    assert b"REPLY" in stored_bytes()
    assert b"SECRET" not in stored_bytes()
    job = replay(provider, source)
    assert job.sources == {"main": "unchanged"}
    assert "REPLY" not in main.log + job.log + stored_bytes("pr").decode()


RESPONSE = {
    "id": "resp_1",
    "object": "response",
    "output": [{"type": "message", "role": "assistant", "content": "KEPT"}],
    "instructions": "SECRET",
    "tools": [{"description": "SECRET"}],
    "tool_choice": {"name": "SECRET"},
    "text": {"format": {"type": "json_schema", "schema": {"title": "SECRET"}}},
    "prompt": {"variables": {"name": "SECRET"}},
    "metadata": {"user": "SECRET"},
    "a_later_parameter": "SECRET",
}
STREAM = events(
    {"type": "response.created", "response": RESPONSE},
    {"type": "response.completed", "response": RESPONSE},
)
OLLAMA = json.dumps({"response": "KEPT", "done": True, "context": ["SECRET"]}).encode()


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(json.dumps(RESPONSE).encode(), id="a response"),
        pytest.param(STREAM, id="a stream"),
        pytest.param(STREAM.replace(b"\n", b"\r\n"), id="a stream with CRLF"),
        pytest.param(STREAM[:-20], id="a stream that was cut"),
        pytest.param(b'{"response": ""}\n' + OLLAMA + b"\n", id="a prompt's tokens"),
        pytest.param(b'{"response": "KEPT"}\n{"response": ""}\n' + OLLAMA[:-1], id="cut lines"),
        pytest.param(b'{"embeddings": ["KEPT"], "texts": ["SECRET"]}', id="embedded texts"),
        pytest.param(
            json.dumps(
                {
                    "object": "response.compaction",
                    "output": [{"role": "user", "content": "SECRET"}, *RESPONSE["output"]],
                }
            ).encode(),
            id="a compacted conversation",
        ),
    ],
)
def test_an_echo_of_the_request_is_taken_out(body):
    cleaned = without_echo(body)
    assert b"KEPT" in cleaned
    assert b"SECRET" not in cleaned


def test_a_binary_stream_with_an_echo_is_not_stored():
    assert without_echo(frame("metadata", {"trace": {"guardrail": "SECRET"}})) is None


def rewrite(change):
    def damage(path):
        path.write_bytes(gzip.compress(change(gzip.decompress(path.read_bytes()))))

    return damage


@pytest.mark.parametrize(
    ("damage", "note"),
    [
        (Path.unlink, "has no stored replies"),
        (lambda path: shutil.rmtree(path.parent), "is not a folder"),
        (lambda path: path.with_suffix(".json").unlink(), "belong to none of its runs"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4]), "is damaged or cut short"),
        (lambda path: path.write_text("version https://git-lfs"), "is damaged or cut short"),
        (rewrite(lambda data: data.replace(b"200", b'"REPLY"')), "is damaged"),
        (rewrite(lambda data: data.replace(b"OPENAI_API_KEY", b"LD_PRELOAD")), "is damaged"),
        (rewrite(lambda data: data.replace(b"/json", rb"/json\r\nx: y")), "is damaged"),
        (rewrite(lambda data: data.replace(b":1,", b":2,", 1)), "version 2, which is newer"),
    ],
)
def test_a_set_that_cannot_be_used_means_a_live_run_with_a_note(provider, damage, note):
    store(provider, 'ask("Hi")')
    damage(next(Path("main").glob("*.replies")))
    job = replay(provider, 'ask("Hi")')
    assert (job.status, job.sources) == (0, {"main": "live"})
    assert "Note: there is nothing to replay, so every case runs live" in job.log
    assert note in job.log
    assert "REPLY" not in job.log


def test_replies_of_version_1_still_replay(provider):
    shutil.copytree(VERSION_1, "main")
    job = replay(provider, 'talk("Is it 2026-12-30?", system="Be kind.", temperature=0)')
    assert (job.sources, job.calls) == ({"main": "unchanged"}, [])


def test_a_folder_with_replies_compares_with_no_word_of_them(provider):
    store(provider, 'talk("Hi")')
    replay(provider, 'talk("Hi")')
    done = cli("compare", "main", "pr")
    assert (done.exit_code, done.stderr) == (0, "")
