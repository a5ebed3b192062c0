"""SWE-agent's `.traj` files. Their `history` is only what the model was shown, not the record."""

import re
from pathlib import Path

from msgspec.structs import replace

from agentdiff_action.json_values import (
    Json,
    blocks,
    count,
    dig,
    dollars,
    embedded,
    mapping,
    records,
    text,
)
from agentdiff_action.model.run import Run
from agentdiff_action.readers.conversations.conversation import Conversation
from agentdiff_action.readers.format import Format, Source
from agentdiff_action.readers.harnesses.common import normal, unlisted_calls, with_model
from agentdiff_action.readers.interruptions import HARNESS_ERROR, PROVIDER_ERROR
from agentdiff_action.readers.measure import ReportedTotals

# Any other first word of an action is part of a shell command, and so no name.
_OWN_COMMANDS = frozenset(
    {"create", "edit", "insert", "open", "goto", "scroll_up", "scroll_down", "submit", "filemap"}
    | {"find_file", "search_dir", "search_file", "str_replace_editor"}
)
_REFUSAL = re.compile(
    r"\s*(?:Your proposed edit has introduced new syntax error|No replacement was performed"
    r"|EXECUTION TIMED OUT|The command '.*?' was cancelled because it took more than)",
    re.DOTALL,
)

_INTERRUPTION_BY_EXIT = {"exit_api": PROVIDER_ERROR, "exit_environment_error": HARNESS_ERROR}


def _matches(source: Source) -> bool:
    top = source.top
    if "trajectory" in top:
        acts = all("action" in e or "observation" in e for e in blocks(top["trajectory"])[:1])
        return acts and "info" in top and ("history" in top or "environment" in top)
    return any("trajectory" in attempt for attempt in blocks(top.get("attempts")))


def _read(source: Source) -> list[Run]:
    top = source.top
    # An agent that tries again repeats its best attempt at the top, with its reviewer's cost.
    attempts = records(top.get("attempts"), "attempts") or [top]
    conversation = Conversation()
    tokens, cost_usd = 0, 0.0
    for attempt in attempts:
        stats = mapping(dig(attempt, "info", "model_stats"))
        _add_attempt(conversation, attempt, stats)
        tokens += sum(count(stats.get(key), key) or 0 for key in ("tokens_sent", "tokens_received"))
        cost_usd += dollars(stats.get("instance_cost"), "instance_cost") or 0
    reported = ReportedTotals(
        tokens=tokens or None,
        cost_usd=cost_usd or None,
        cost_basis="sdk-estimate",
        unfinished=not _submitted(top),
        interruption=_INTERRUPTION_BY_EXIT.get(_exit_reason(top)),
    )
    model = text(dig(embedded(attempts[0].get("replay_config")), "agent", "model", "name"))
    run = with_model(conversation.measure(reported), model)
    return [replace(run, case=_instance(source.path), agent=model)]


def _exit_reason(top: Json) -> str:
    """Return `exit_cost`, say, also where the work so far was handed in."""
    status = text(dig(top, "info", "exit_status"))
    return status.removeprefix("submitted (").removesuffix(")")


def _add_attempt(conversation: Conversation, attempt: Json, stats: Json) -> None:
    """Add one attempt's steps.

    An entry without an action is a reply that could not be parsed, or else the run's exit.
    """
    entries = records(attempt.get("trajectory"), "trajectory")
    actions = [text(entry.get("action")).strip() for entry in entries]
    if actions and (not actions[-1] or actions[-1].startswith("exit_")):
        del actions[-1]
    tool_by_action = {
        text(message.get("action")).strip(): dig(call, "function", "name")
        for message in blocks(attempt.get("history"))
        for call in blocks(message.get("tool_calls"))
    }
    # Older versions count such replies without listing them, so their place is not known.
    for _ in range(unlisted_calls(stats.get("api_calls"), "api_calls", len(actions))):
        conversation.model(failed=True)
    for action, entry in zip(actions, entries, strict=False):
        conversation.model(failed=not action)
        if action:
            command = action.split(maxsplit=1)[0]
            name = tool_by_action.get(action) or (command if command in _OWN_COMMANDS else "bash")
            conversation.ask(None, name, action)
            conversation.answer(None, entry.get("observation"), failed=_was_refused(entry))


def _was_refused(entry: Json) -> bool:
    """Return whether the shell refused an entry's command.

    A command that is blocked, or is no valid Bash, never runs and leaves nothing.
    """
    observation = text(entry.get("observation"))
    never_ran = entry.get("execution_time") == 0 and not (observation or entry.get("state"))
    return never_ran or _REFUSAL.match(observation) is not None


def _submitted(top: Json) -> bool:
    """Return whether the agent itself handed in its work.

    `submitted (exit_cost)` is work that was handed in as it stood, at a limit.
    """
    return bool(dig(top, "info", "exit_status") == "submitted")


def _instance(path: Path | None) -> str:
    """Return the instance's id from the file's path.

    The file holds no id. SWE-agent writes `ID/ID.traj`, and any other is named by its place.
    """
    if path and path.name.partition(".traj")[0] == path.parent.name:
        return normal(path.parent.name)
    return ""


FORMAT = Format("swe-agent", _matches, _read, extensions=(".traj",))
