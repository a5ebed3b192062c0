"""promptfoo's results, as JSON or JSON Lines. Each row is one provider's run of one test."""

import re

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import (
    Json,
    amount,
    blocks,
    count,
    dig,
    dollars,
    embedded,
    fingerprint,
    first,
    is_set,
    mapping,
    records,
    text,
)
from agentdiff_action.model.notes import Note
from agentdiff_action.model.provider_names import canonical_provider
from agentdiff_action.model.run import Interruption, Run, Step, Usage
from agentdiff_action.providers import openai_responses
from agentdiff_action.providers.messages import ToolCall
from agentdiff_action.providers.usage import read_usage
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.harnesses.promptfoo_names import agent_names, case_names, provider_id
from agentdiff_action.readers.interruptions import interrupted, outage_of_call, outage_of_run
from agentdiff_action.readers.measure import MissingData, ReportedTotals, measure
from agentdiff_action.readers.top_level import read_score

_REAL_ERROR = 2  # a `failureReason`; 1 is a wrong answer
# Endpoints of a model's provider behind which an agent works.
_AGENT_ENDPOINT = re.compile(
    r"agent|assistant|chatkit|claude-code|\Acodex(?:-sdk|-app.*)?\Z|\Akb\Z"
)
_API_KINDS = ("chat", "completion", "converse", "messages", "responses")
_MAKER_AND_MODEL = re.compile(r"[\w-]+/[\w.:-]+(?<!\.js)(?<!\.ts)(?<!\.py)(?<!\.[cm]js)")


def _is_row(row: Json) -> bool:
    return "promptIdx" in row and "provider" in row


def _summary(top: Json) -> Json:
    """Return the object that holds the rows.

    The Node library's summary comes without the file's envelope.
    """
    summary = mapping(top.get("results")) or top
    return summary if "results" in summary and "successes" in mapping(summary.get("stats")) else {}


def _matches(source: Source) -> bool:
    return bool(_summary(source.top)) or source.opens_with(_is_row)


def _read(source: Source) -> list[Run]:
    summary = _summary(source.top)
    rows = records(summary["results"], "results") if summary else source.rows
    if not rows:
        raise TraceError("is a promptfoo eval without results; check that its tests ran")
    runs = []
    for row, case, agent in zip(rows, case_names(rows), agent_names(rows), strict=True):
        run = replace(interrupted(_measure(row), _interruption(row)), case=case.name, agent=agent)
        if case.is_numbered:
            run = replace(run, notes=(*run.notes, Note(kind="case-numbered")))
        runs.append(run)
    return runs


def _has_real_error(row: Json) -> bool:
    """Return whether the provider failed. A failed assertion fills `error` too."""
    response = mapping(row.get("response"))
    reason = count(row.get("failureReason"), "failureReason")
    return reason == _REAL_ERROR or is_set(response.get("error")) or not response


def _interruption(row: Json) -> Interruption | None:
    if not _has_real_error(row):
        return None
    error = dig(row, "response", "error") or row.get("error")
    _, model = _model_of(provider_id(row))
    return outage_of_call(error) if model else outage_of_run(error)


def _measure(row: Json) -> Run:
    response = mapping(row.get("response"))
    failed = _has_real_error(row)
    cached = is_set(response.get("cached"))
    usage = _usage(mapping(response.get("tokenUsage")), cached=cached)
    reported = ReportedTotals(
        tokens=usage.total_tokens if usage else None,
        latency_ms=None if cached else amount(row.get("latencyMs"), "latencyMs"),
        cost_usd=dollars(row.get("cost"), "cost") or dollars(response.get("cost"), "cost"),
        cost_basis="sdk-estimate",
        unfinished=failed,
        success=None if row.get("success") is None else is_set(row["success"]),
        score=read_score(row.get("score")),
    )
    missing = MissingData(clock="cached-reply" if cached else None, tools_hint="inner-calls")
    # promptfoo itself writes 1 for a provider that does not count its requests.
    requests = count(dig(response, "tokenUsage", "numRequests"), "numRequests") or 1
    provider, model = _model_of(provider_id(row))
    if not model or requests > 1:
        reported = replace(reported, model_calls=requests if requests > 1 else None)
        return measure(
            [], reported=reported, missing=replace(missing, model_calls=True, tool_calls=True)
        )
    call = Step(kind="model", name=model, provider=provider, failed=failed, usage=usage)
    return measure([call, *_tools(response)], reported=reported, missing=missing)


def _model_of(provider: str) -> tuple[str, str]:
    """Return the provider and the model.

    The model is empty for a script, an endpoint or an agent.
    """
    prefix, _, rest = provider.partition(":")
    kind, _, after_kind = rest.partition(":")
    if not canonical_provider(prefix):
        return "", provider if _MAKER_AND_MODEL.fullmatch(provider) else ""
    if _AGENT_ENDPOINT.search(kind):
        return "", ""
    return canonical_provider(prefix), after_kind if kind in _API_KINDS else rest


def _usage(reported: Json, *, cached: bool) -> Usage | None:
    """Return a response's usage.

    In a reply from promptfoo's own cache, `cached` is all of it, and not the provider's.
    """
    if cached:
        return read_usage({"total_tokens": reported.get("total")})
    details = mapping(reported.get("completionDetails"))
    return read_usage(
        {
            "total_tokens": reported.get("total"),
            "prompt_tokens": reported.get("prompt"),
            "completion_tokens": reported.get("completion"),
            "cache_read_tokens": details.get("cacheReadInputTokens") or reported.get("cached"),
            "cache_write_tokens": details.get("cacheCreationInputTokens"),
        }
    )


def _tools(response: Json) -> list[Step]:
    if dig(response, "raw", "object") == "response":  # only this lists the hosted tools
        calls = openai_responses.read_reply(response["raw"]).calls
    else:
        calls = _calls_in(response.get("output"))
    return [
        Step(
            kind="tool",
            name=call.name,
            failed=call.failed,
            arguments_id=fingerprint(call.arguments),
        )
        for call in calls
    ]


def _calls_in(output: object) -> list[ToolCall]:
    """Return the tool calls in a response's output.

    OpenAI Chat's are kept as data, and others' as lines of JSON among the text.
    """
    listed = dig(output, "tool_calls") or output
    if isinstance(listed, str):
        listed = [embedded(line) for line in listed.split("\n")]
    calls = []
    for call in blocks(listed):
        fields = mapping(call.get("function") or call.get("functionCall")) or call
        if "functionCall" in call or call.get("type") in ("function", "function_call", "tool_use"):
            arguments = first(fields, "arguments", "input", "args")
            calls.append(ToolCall(name=text(fields.get("name")), arguments=arguments))
    return calls


FORMAT = Format("promptfoo", _matches, _read)
