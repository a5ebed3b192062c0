import gzip
import json
import sys
import zlib

import brotli
import pytest
from genai_prices.data import providers
from msgspec.structs import replace
from support.exchanges import APIS, anthropic, events, exchange, gemini, openai_chat, scripted

from agentdiff_action.providers import bodies, hosts
from agentdiff_action.providers.decoding import could_be_model_call, decode

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHAT = "http://127.0.0.1/v1/chat/completions"
ASKING = {"model": "small", "messages": [{"role": "user", "content": "Hello."}]}
PACKERS = [
    ("gzip", gzip.compress),
    ("", gzip.compress),  # the header was filtered out
    ("gzip", lambda body: body),  # the body was decoded already
    ("br", lambda body: body),
    ("deflate", zlib.compress),
    ("deflate", lambda body: zlib.compress(body, wbits=-15)),
    ("br", brotli.compress),
    ("zstd", zstd.compress),
    ("zstd", lambda body: zstd.compress(body[:50]) + zstd.compress(body[50:])),
    ("GZIP, br", lambda body: brotli.compress(gzip.compress(body))),
]


def reply_to(response, request=ASKING, url=CHAT):
    return decode(exchange(url, request, response)).reply


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("encoding", "pack"), PACKERS)
def test_a_compressed_exchange_reads_like_a_plain_one(encoding, pack, streamed):
    plain = scripted(openai_chat, streamed=streamed)[1]
    packed = replace(
        plain,
        request_body=pack(plain.request_body),
        response_body=pack(plain.response_body),
        request_encoding=encoding,
        response_encoding=encoding,
    )
    assert decode(packed) == decode(plain)


@pytest.mark.parametrize("encoding", ["gzip", "zstd", "br"])
def test_a_compressed_stream_that_is_closed_before_its_trailer(encoding):
    plain = scripted(openai_chat, streamed=True)[0]
    if encoding == "gzip":
        body = gzip.compress(plain.response_body)[:-8]
    elif encoding == "zstd":
        body = zstd.ZstdCompressor().compress(plain.response_body, zstd.ZstdCompressor.FLUSH_BLOCK)
    else:
        packer = brotli.Compressor()
        body = packer.process(plain.response_body) + packer.flush()
    cut = replace(plain, response_body=body, response_encoding=encoding, complete=False)
    assert decode(cut) == decode(plain)


def test_a_body_that_unpacks_past_the_limit_is_a_call_with_no_reply_read():
    plain = scripted(openai_chat)[0]
    padded = gzip.compress(plain.response_body + b" " * bodies.MAX_UNPACKED_BYTES, 1)
    decoded = decode(replace(plain, response_body=padded))
    assert (decoded.kind, decoded.reply) == ("call", None)


@pytest.mark.parametrize(
    "respell",
    [
        lambda body: body.replace(b"\n", b"\r\n"),
        lambda body: body.replace(b"\n\n", b"\n"),
        lambda body: body.replace(b"data: ", b": keep-alive\n\ndata:"),
        lambda body: body.replace(b', "choices"', b',\ndata: "choices"'),
        lambda body: b"\xef\xbb\xbf" + body,
    ],
)
def test_servers_spell_events_in_many_ways(respell):
    plain = scripted(openai_chat, streamed=True)[0]
    assert decode(replace(plain, response_body=respell(plain.response_body))) == decode(plain)


def test_gemini_streams_a_list_where_events_are_not_asked_for():
    plain = scripted(gemini, streamed=True)[0]
    chunks = [json.loads(line[5:]) for line in plain.response_body.splitlines() if line]
    listed = json.dumps(chunks, indent=2).encode()
    assert decode(replace(plain, response_body=listed)) == decode(plain)
    assert decode(replace(plain, response_body=listed[:-40])).reply.unfinished


@pytest.mark.parametrize(
    "marks",
    [
        [{"index": 0, "id": "a"}, {"index": 0, "id": "b"}],
        [{"id": "a"}, {"id": "b"}],
        [{"index": 0, "id": ""}, {"index": 0, "id": ""}],
        [{}, {}],
    ],
)
def test_streamed_calls_are_told_apart_without_a_proper_index(marks):
    pieces = [mark | {"function": {"name": "find", "arguments": "{}"}} for mark in marks]
    chunks = [{"choices": [{"delta": {"tool_calls": [piece]}}]} for piece in pieces]
    assert [call.arguments for call in reply_to(events(*chunks)).calls] == ["{}", "{}"]


def test_a_name_that_every_piece_repeats_is_one_call_and_other_choices_are_none():
    def chunk(choice, arguments):
        piece = {"index": 0, "id": "a", "function": {"name": "find", "arguments": arguments}}
        return {"choices": [{"index": choice, "delta": {"tool_calls": [piece]}}]}

    reply = reply_to(events(chunk(0, '{"a"'), chunk(1, "{}"), chunk(0, ": 1}")), ASKING | {"n": 2})
    assert [(call.name, call.arguments) for call in reply.calls] == [("find", '{"a": 1}')]


@pytest.mark.parametrize("status", [200, 500, None])
@pytest.mark.parametrize(
    ("path", "request_body", "response"),
    [
        ("/v1/embeddings", {"model": "m", "input": "a"}, {"data": [], "usage": {}}),
        ("/v1/moderations", {"model": "m", "input": "a"}, {"results": []}),
        ("/v1/messages/count_tokens", ASKING, {"input_tokens": 9}),
        ("/v1/responses/input_tokens", {"model": "m", "input": "a"}, {"input_tokens": 9}),
        ("/v1/models/count-tokens:rawPredict", ASKING, {"input_tokens": 9}),
        ("/v1beta/models/m:countTokens", {"contents": []}, {"totalTokens": 9}),
        ("/model/titan-embed/invoke", {"inputText": "a"}, {"embedding": []}),
        ("/mcp/messages", {"jsonrpc": "2.0", "params": ASKING}, {"result": {}}),
        ("/sessions/1/messages", {"messages": [{"role": "user"}]}, {"ok": True}),
        ("/telemetry", ASKING, {"ok": True}),
        ("/v1/responses/resp_1/input_items", b"", {"object": "list"}),
        ("/v1/chat/completions", b"", {"object": "list", "data": []}),
    ],
)
def test_what_is_no_model_call(path, request_body, response, status):
    decoded = decode(exchange(f"https://example.com{path}", request_body, response, status))
    assert decoded is None or decoded.kind == "attempt"


@pytest.mark.parametrize("api", APIS)
def test_an_api_is_known_at_any_address(api):
    usual = scripted(api)[1]
    elsewhere = replace(usual, url="http://[::1]:9/gateway")
    assert could_be_model_call(elsewhere.url, elsewhere.request_body)
    assert decode(elsewhere).reply == decode(usual).reply
    assert decode(elsewhere).request == decode(usual).request


def test_the_quick_test_skips_other_requests():
    assert not could_be_model_call("https://example.com/search", b'{"query": "parcel"}')
    assert not could_be_model_call("http://[broken", b"")


@pytest.mark.parametrize(
    ("origin", "provider"),
    [
        ("https://api.groq.com", "groq"),
        ("https://team.openai.azure.com", "azure"),
        ("https://europe-west1-aiplatform.googleapis.com", "google"),
        ("https://bedrock-runtime.us-east-1.amazonaws.com", "aws"),
        ("https://abc.execute-api.us-east-1.amazonaws.com", ""),
        ("http://localhost:11434", "ollama"),
        ("http://127.0.0.1:4000", ""),
        ("https://api.openai.com.example.com", ""),
    ],
)
def test_the_provider(origin, provider):
    call = replace(scripted(anthropic)[0], url=f"{origin}/v1/messages")
    assert decode(call).provider == provider


def test_providers_bear_the_price_lists_ids():
    named = set(hosts._LISTED_BY_DOMAIN.values())
    assert named <= {provider.id for provider in providers}


def test_an_exchange_does_not_show_its_payloads():
    assert "SECRET" not in repr(scripted(gemini)[0])
