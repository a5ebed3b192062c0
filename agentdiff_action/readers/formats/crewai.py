"""A CrewAI kickoff result: a chat per task, and one token total for the crew."""

import re

from msgspec import structs

from agentdiff_action.json_values import Json, count, dig, fingerprint, records, text
from agentdiff_action.model.notes import Note
from agentdiff_action.model.run import Run, Step, tool_key
from agentdiff_action.providers.usage import total_tokens
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.formats import anthropic_messages, openai_messages
from agentdiff_action.readers.measure import (
    MissingData,
    ReportedTotals,
    measure,
)

_ACTION = re.compile(
    r"^[ \t*]*Action[ \t*]*:(?P<name>.*)\n\s*+[*]*Action Input[ \t*]*:", re.MULTILINE
)
_NO_SUCH_TOOL = re.compile(r"\s*(?:Action '.*' don't exist|You tried to use the tool )")
_TOOL_NAME = re.compile(r"[\w .'/-]{1,80}")


def _read(source: Source) -> list[Run]:
    tasks = records(source.top["tasks_output"], "tasks_output")
    usage = source.top.get("token_usage")
    requests = count(dig(usage, "successful_requests"), "successful_requests")
    tokens = total_tokens(usage)
    steps = _steps(tasks)
    turns = sum(1 for step in steps if step.kind == "model")
    agents = len({text(task.get("agent")) for task in tasks})

    missing = MissingData(usage_hint="crewai-usage-empty", tools_hint="crewai-version")
    notes = []
    if not turns:
        missing = structs.replace(missing, model_calls=True, tool_calls=True)
        if agents > 1:
            notes.append(Note(kind="crewai-totals-may-be-multiplied"))
    elif tokens and requests and requests != turns:
        if requests == turns * agents:  # CrewAI added the one shared counter once for each agent
            tokens //= agents
            notes.append(Note(kind="crewai-total-divided"))
        else:
            tokens = None
            missing = MissingData(usage_hint="crewai-counter-reused")
    reported = ReportedTotals(tokens=tokens, model_calls=requests or None)
    return [measure(steps, reported=reported, missing=missing, notes=notes)]


def _steps(tasks: list[Json]) -> list[Step]:
    steps: list[Step] = []
    history: dict[str, list[Json]] = {}
    for task in tasks:
        messages = records(task.get("messages"), "messages")
        earlier = history.get(text(task.get("agent")), [])
        history[text(task.get("agent"))] = messages
        carried_over = len(messages) > len(earlier) and messages[: len(earlier)] == earlier
        conversation = Conversation()
        for message in messages[len(earlier) :] if carried_over else messages:
            _add_message(conversation, message)
        steps += _with_listed_failures(conversation.steps, task)
    return steps


def _add_message(conversation: Conversation, message: Json) -> None:
    content = message.get("content")
    if isinstance(content, list):
        anthropic_messages.add_message(conversation, message)
        return
    openai_messages.add_message(conversation, message)
    if message.get("role") == "assistant" and not message.get("tool_calls"):
        _add_react_call(conversation, text(content))


def _add_react_call(conversation: Conversation, reply: str) -> None:
    """Add the tool call that a reply writes as text.

    Only the first `Action:` counts: an observation may end with a reminder of the format.
    """
    action = _ACTION.search(reply)
    if not action or "Final Answer:" in reply[: action.start()]:
        return
    arguments, _, observation = reply[action.end() :].partition("\nObservation:")
    name = action["name"].strip(' \t\r*`"')
    unproven = " " in name and not observation.strip()
    if unproven or _NO_SUCH_TOOL.match(observation) or not _TOOL_NAME.fullmatch(name):
        name = ""  # the model's free text, which must not reach a report
    conversation.ask(None, name, arguments.strip())
    conversation.answer(None, observation)


def _with_listed_failures(steps: list[Step], task: Json) -> list[Step]:
    """Mark the steps that a task lists as failed.

    `tool_failures` mostly repeats the messages, but a tool can report one in its own words.
    """
    listed = {
        (tool_key(text(failure.get("tool_name"))), fingerprint(failure.get("tool_args")))
        for failure in records(task.get("tool_failures"), "tool_failures")
    }
    listed -= {(tool_key(step.name), step.arguments_id) for step in steps if step.failed}
    for index, step in enumerate(steps):
        if step.kind == "tool" and (call := (tool_key(step.name), step.arguments_id)) in listed:
            listed.remove(call)
            steps[index] = structs.replace(step, failed=True)
    return steps


FORMAT = Format("crewai", lambda source: source.top.get("tasks_output") is not None, _read)
