"""OpenAI's Images API. Only a reply that reports its tokens shows that a call is one of these."""

import re

from agentdiff_action.json_values import Json, blocks, mapping, text
from agentdiff_action.providers.messages import Api, Reply, Request, Turn
from agentdiff_action.providers.usage import read_api_usage

_LAST_EVENTS = ("image_generation.completed", "image_edit.completed")


def _is_reply(response: Json) -> bool:
    images = [response] if text(response.get("type")) in _LAST_EVENTS else response.get("data")
    has_image = any("b64_json" in image for image in blocks(images))
    return has_image and "output_tokens" in mapping(response.get("usage"))


def _read_reply(response: Json) -> Reply:
    return Reply(usage=read_api_usage(response.get("usage")))


API = Api(
    path=re.compile(r"/images/edits$"),  # its request is a form, so only the address can tell
    prompt_keys=("prompt",),
    is_reply=_is_reply,
    read_request=lambda body: Request(turns=[Turn(author="user", content=body.get("prompt"))]),
    read_reply=_read_reply,
    read_stream=lambda events: _read_reply(events[-1]),
)
