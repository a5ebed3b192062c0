"""OpenAI Responses items, as in the Agents SDK's input list, or whole responses."""

from itertools import groupby

from agentdiff_action.json_values import Json, blocks, text
from agentdiff_action.model.run import Run
from agentdiff_action.providers import openai_responses
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.conversations.message_lists import read_message_list, stream_chunks
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.formats import openai_messages

_CALL_TYPES = ("function_call", "_tool_call", "_search_call")
_RUN_BY_THE_CLIENT = ("function_call", "custom_tool_call")
_NO_STEPS = (
    *("mcp_list_tools", "mcp_approval_request", "mcp_approval_response"),
    *("compaction", "tool_search_output"),
)


def _matches(source: Source) -> bool:
    marks = source.marks
    if "output_text" in marks.content_kinds:
        return True
    if any(kind.endswith(_CALL_TYPES) for kind in marks.row_types):
        return True
    return "object" in marks.row_keys and source.any_row(_is_response)


def _read(source: Source) -> list[Run]:
    return read_message_list(source, _add_row, _with_whole_responses(source.rows))


def _with_whole_responses(items: list[Json]) -> list[Json]:
    """Group a model's items into responses.

    One model call is one unbroken stretch of the model's items.
    """
    rows: list[Json] = []
    for from_model, stretch in groupby(items, key=_is_model_item):
        if from_model:
            output = list(stretch)
            rows.append(
                output[-1] | {"object": "response", "output": output, "id": "", "status": ""}
            )
        else:
            rows += stretch
    return rows


def _add_row(conversation: Conversation, row: Json) -> None:
    kind = text(row.get("type"))
    if _is_response(row):
        conversation.add_reply(openai_responses.read_reply(row))
        if not any(item.get("type") in _RUN_BY_THE_CLIENT for item in blocks(row.get("output"))):
            conversation.expect_no_results()
    elif results := openai_responses.tool_results(row):
        conversation.add_results(results)
    elif "role" in row or "choices" in row:  # agents on two APIs can share one history
        openai_messages.add_message(conversation, row)
    elif kind.startswith("response."):
        raise stream_chunks()
    elif kind not in _NO_STEPS:
        conversation.unread = "unknown-content"


def _is_response(row: Json) -> bool:
    return row.get("object") == "response"


def _is_model_item(item: Json) -> bool:
    return openai_responses.is_model_output(item) and not item.get("tool_calls")


FORMAT = Format("openai-responses", _matches, _read, dialect_of=openai_messages.FORMAT)
