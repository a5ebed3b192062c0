"""Ollama's own API. Its messages are OpenAI Chat's, and it streams a JSON object a line."""

import re

from msgspec.structs import replace

from agentdiff_action.json_values import Json, blocks, dig, text
from agentdiff_action.providers import openai_chat
from agentdiff_action.providers.messages import Api, Reply, Request
from agentdiff_action.providers.usage import read_usage


def _read_request(body: Json) -> Request:
    request = openai_chat.read_request(body)
    return replace(request, instructions=body.get("system"), usage_not_requested=False)


def _read_stream(chunks: list[Json]) -> Reply:
    said = [text(dig(chunk, "message", "content") or chunk.get("response")) for chunk in chunks]
    calls = [call for chunk in chunks for call in blocks(dig(chunk, "message", "tool_calls"))]
    message = {"content": "".join(said), "tool_calls": calls}
    last = chunks[-1]
    counts = {key: last.get(key) for key in ("prompt_eval_count", "eval_count")}
    reply = Reply(
        model=text(last.get("model")),
        usage=read_usage(counts),
        content=message,
        calls=openai_chat.tool_calls(message),
        unfinished=not last.get("done"),
    )
    return reply.ended_by(last.get("done_reason"))


def _is_reply(response: Json) -> bool:
    return "done" in response and "model" in response and "created_at" in response


API = Api(
    path=re.compile(r"/api/(chat|generate)$"),
    prompt_keys=("messages", "prompt"),
    is_reply=_is_reply,
    read_request=_read_request,
    read_reply=lambda response: _read_stream([response]),
    read_stream=_read_stream,
)
