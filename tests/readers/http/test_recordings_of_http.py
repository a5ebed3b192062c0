import base64
import gzip
import json

import pytest
import yaml
from click.testing import CliRunner
from msgspec.structs import replace
from support.exchanges import (
    bedrock,
    cassette,
    exchange,
    gemini,
    har,
    openai_chat,
    path_of,
    scripted,
)

from agentdiff_action.cli import commands
from agentdiff_action.errors import TraceError
from agentdiff_action.readers.read import read_file

PATH = "M find weigh! M weigh M"
TELEMETRY = exchange("https://example.com/events?key=SECRET", {"event": "SECRET"}, {"ok": True})


def encoded(body):
    return base64.b64encode(body).decode()


def polly(body):
    packed = gzip.compress(body)
    return {"encoding": "base64", "text": json.dumps([encoded(packed[:10]), encoded(packed[10:])])}


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "recording"
    path.write_bytes(text.encode(encoding))
    (run,) = read_file(path)
    return run


def refusal(tmp_path, text):
    with pytest.raises(TraceError) as raised:
        read(tmp_path, text)
    assert "SECRET" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    "content",
    [
        lambda body: {"text": body.decode()},
        lambda body: {"text": encoded(body), "encoding": "base64"},
        polly,
    ],
)
def test_a_har_file(tmp_path, content):
    calls = [TELEMETRY, *reversed(scripted(gemini, streamed=True))]
    run = read(tmp_path, json.dumps(har(calls, content)))
    assert (run.format, path_of(run), run.tokens, run.latency_ms) == ("har", PATH, 321, 2500)


def test_a_browsers_preflight_is_no_call_and_its_status_0_is_no_reply(tmp_path):
    document = har(scripted(openai_chat))
    entries = document["log"]["entries"]
    entries.insert(0, entries[0] | {"response": {"status": 0}, "time": -1})
    entries += har(scripted(openai_chat), method="OPTIONS")["log"]["entries"]
    run = read(tmp_path, json.dumps(document))
    assert (path_of(run), run.latency_ms) == (f"M! {PATH}", 2500)


def test_a_har_files_numbers_may_be_text(tmp_path):
    source = json.dumps(har(scripted(openai_chat)))
    respelled = source.replace('"status": 200', '"status": "200"').replace(": 500,", ': "500",')
    assert respelled != source
    assert read(tmp_path, respelled) == read(tmp_path, source)


@pytest.mark.parametrize(
    ("dump", "reply", "key"),
    [
        (yaml.safe_dump, lambda body: {"body": {"string": gzip.compress(body)}}, "interactions"),
        (yaml.safe_dump, lambda body: {"parsed_body": json.loads(body)}, "interactions"),
        (
            yaml.safe_dump,
            lambda body: {"status": None, "status_code": 200, "content": body.decode()},
            "interactions",
        ),
        (json.dumps, lambda body: {"body": {"string": body.decode()}}, "interactions"),
        (json.dumps, lambda body: {"body": {"base64_string": encoded(body)}}, "http_interactions"),
        (
            lambda document: "---\n" + yaml.safe_dump(document).replace("!!binary", "!binary"),
            lambda body: {"body": {"string": body}},
            "http_interactions",
        ),
    ],
)
def test_a_cassette(tmp_path, dump, reply, key):
    run = read(tmp_path, dump(cassette([TELEMETRY, *scripted(openai_chat)], reply, key)))
    assert (run.format, path_of(run), run.tokens, run.latency_ms) == ("vcr", PATH, 321, None)


def test_a_cassette_of_requests_beside_responses(tmp_path):
    listed = cassette(scripted(openai_chat))["interactions"]
    apart = {f"{key}s": [each[key] for each in listed] for key in ("request", "response")}
    assert path_of(read(tmp_path, yaml.safe_dump(apart))) == PATH
    del apart["responses"][-1]
    assert "cut short" in refusal(tmp_path, yaml.safe_dump(apart))


def test_a_cassette_as_go_writes_it(tmp_path):
    recorded = cassette(
        scripted(openai_chat), lambda body: {"status": "200 OK", "code": 200, "body": body.decode()}
    )
    assert path_of(read(tmp_path, yaml.safe_dump(recorded).replace("uri:", "url:"))) == PATH


def test_a_cassette_of_a_binary_stream(tmp_path):
    document = cassette(scripted(bedrock, streamed=True), lambda body: {"body": {"string": body}})
    assert path_of(read(tmp_path, yaml.safe_dump(document))) == PATH


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_cassette_as_windows_saves_it(tmp_path, encoding):
    text = yaml.safe_dump(cassette(scripted(openai_chat))).replace("\n", "\r\n")
    assert path_of(read(tmp_path, text, encoding)) == PATH


def test_a_python_tag_builds_nothing(tmp_path):
    folder = tmp_path / "made"
    text = yaml.safe_dump(cassette(scripted(openai_chat)))
    text += f"extra: !!python/object/apply:os.mkdir [{json.dumps(str(folder))}]\n"
    assert path_of(read(tmp_path, text)) == PATH
    assert not folder.exists()


def _doubling(line):
    return "a0: &a0 {k: x}\n" + "".join(line.format(n=n + 1, m=n) for n in range(60))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (_doubling("a{n}: &a{n} [*a{m}, *a{m}]\n"), "aliases"),
        (_doubling("a{n}: &a{n} {{<<: [*a{m}, *a{m}]}}\n"), "aliases"),
        ("a: &a [*a]", "aliases"),
        ("a: " + "[" * 500 + "]" * 500, "nested too deeply"),
        ("a: 'SECRET", "not valid YAML at line 2"),
        ("a: !!int SECRET", "not valid YAML"),
        ("a: !!bool SECRET", "not valid YAML"),
        ("a: !binary [SECRET]", "not valid YAML"),
        ("a: SECRET\0", "not valid YAML"),
        ("version: 1", "no call to a model"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_yaml_is_refused_without_quoting_it(tmp_path, text, words):
    assert words in refusal(tmp_path, f"interactions: []\n{text}")


def test_a_cassette_that_is_cut_short_is_refused(tmp_path):
    text = yaml.safe_dump(cassette(scripted(openai_chat)))
    assert "cut short" in refusal(tmp_path, text[: text.rindex("    status:")])


def test_a_recording_of_other_traffic_is_refused(tmp_path):
    assert "no call to a model" in refusal(tmp_path, json.dumps(har([TELEMETRY])))


def test_no_key_cookie_or_payload_reaches_an_output(tmp_path):
    a, b, saved = tmp_path / "a.har", tmp_path / "b.yaml", tmp_path / "runs.json"
    a.write_text(json.dumps(har([TELEMETRY, *scripted(gemini)])))
    b.write_text(yaml.safe_dump(cassette([TELEMETRY, *scripted(bedrock)])))
    for arguments in (
        ["inspect", a, b],
        ["inspect", "--json", a, b],
        ["compare", a, b],
        ["snapshot", b, saved],
    ):
        result = CliRunner().invoke(commands, list(map(str, arguments)))
        assert result.exit_code == 0
        assert "SECRET" not in result.output
    assert "weigh" in saved.read_text()
    assert "SECRET" not in saved.read_text()


def read_har(tmp_path, archive):
    path = tmp_path / "calls.har"
    path.write_text(json.dumps(archive))
    [run] = read_file(path)
    return run


def test_a_recording_whose_last_reply_is_cut_short_unfinished(tmp_path):
    *before, last = scripted(openai_chat, streamed=True)
    cut = replace(last, response_body=last.response_body[: len(last.response_body) // 2])
    assert read_har(tmp_path, har([last, *before])).finished
    assert not read_har(tmp_path, har([cut, *before])).finished


def test_entries_that_two_merged_exports_share_count_once(tmp_path):
    calls = scripted(openai_chat)
    assert read_har(tmp_path, har([*calls, *calls])) == read_har(tmp_path, har(calls))


def test_calls_over_a_websocket_are_not_passed_over(tmp_path):
    archive = har(scripted(openai_chat))
    socket = {"request": {"url": "wss://example.com/chat"}, "response": {"status": 101}}
    archive["log"]["entries"].append(socket)
    assert read_har(tmp_path, archive).finished
    socket["request"]["url"] = "wss://example.com/v1/responses"
    assert "WebSocket" in refusal(tmp_path, json.dumps(archive))


@pytest.mark.parametrize("status", [200, "200", "200 OK", {"status_code": "200"}])
@pytest.mark.parametrize("streamed", [False, True])
def test_a_cassette_with_a_bare_status(tmp_path, status, streamed):
    calls = scripted(openai_chat, streamed=streamed)
    document = cassette(calls, lambda body: {"status": status, "body": body.decode()})
    assert path_of(read(tmp_path, yaml.safe_dump(document))) == PATH


@pytest.mark.parametrize(
    "tag", ["apply:multidict._multidict.istr", "new:multidict._multidict.istr"]
)
@pytest.mark.parametrize("streamed", [False, True])
def test_a_cassette_with_tagged_header_names(tmp_path, tag, streamed):
    served = {"x-ms-served-model": "big-2"}
    calls = [replace(c, response_headers=served) for c in scripted(openai_chat, streamed=streamed)]
    tagged = f"? !!python/object/{tag} [X-Ms-Served-Model]\n      :"
    run = read(tmp_path, yaml.safe_dump(cassette(calls)).replace("X-Ms-Served-Model:", tagged))
    assert (path_of(run), run.steps[0].name) == (PATH, "big-2")
