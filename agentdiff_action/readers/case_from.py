"""`case-from`: the field that splits a file of several runs, and names each."""

from msgspec.structs import replace

from agentdiff_action.errors import TraceError
from agentdiff_action.json_values import Json, embedded
from agentdiff_action.model.run import Run

_MAX_NAME_CHARS = 200
# Where a conversation's owner, or a framework, keeps fields of its own.
_HOLDERS = ("metadata", "config", "configurable", "info", "state", "values", "payload")
# What a run was given or gave back. A case is never named from these.
_PAYLOAD_FIELDS = frozenset(
    {"content", "contents", "text", "prompt", "prompts", "messages", "instructions", "system"}
    | {"input", "inputs", "output", "outputs", "arguments", "args", "result", "question", "query"}
)
_PAYLOAD_ATTRIBUTES = ("input.value", "output.value", "system_instructions", "system_prompt")


def case_in(fields: Json, field: str) -> str:
    """Return the case that these fields name, or "". `field` is a key, or a path with dots."""
    value = _value_at(fields, field)
    if value is not None:
        return case_name(value, field)
    for key in _HOLDERS:
        inner = embedded(fields.get(key))
        if isinstance(inner, dict) and (name := case_in(inner, field)):
            return name
    return ""


def case_name(value: object, field: str) -> str:
    """Return a case's name from the value of `field`.

    Refuses what may be a prompt, without quoting it.
    """
    if isinstance(value, float) and value.is_integer():  # an id that went through a data frame
        value = int(value)
    name = str(value).strip()
    is_payload = field.rpartition(".")[2] in _PAYLOAD_FIELDS or field.endswith(_PAYLOAD_ATTRIBUTES)
    is_short_line = len(name) <= _MAX_NAME_CHARS and "\n" not in name
    if is_payload or not is_short_line or not isinstance(value, str | int | float):
        raise TraceError(
            "has no id in the field that `case-from` names, but content that may be a prompt; "
            "name a field that holds each case's id"
        )
    return name


def all_named(runs: list[Run]) -> list[Run]:
    """Return the runs of a file that `case-from` was to split. A file of one run may go unnamed."""
    unnamed = [run for run in runs if not run.case]
    if any(map(is_several, unnamed)) or (unnamed and len(runs) > 1):
        who = "none has" if len(unnamed) == len(runs) else f"{len(unnamed)} of {len(runs)} lack"
        raise TraceError(
            f"holds several runs, and {who} the field that `case-from` names; "
            "check its spelling, and set it on every run"
        )
    return runs


def is_several(run: Run) -> bool:
    return any(note.kind == "several-traces" for note in run.notes)


def named(run: Run, case: str) -> Run:
    """Return the run under this case's name, unless it already has one."""
    return replace(run, case=run.case or case)


def _value_at(fields: Json, path: str) -> object:
    """Return the value at a path with dots.

    Keys may hold dots themselves, as a span's attributes do.
    """
    if path in fields:
        return fields[path]
    for key, inner in fields.items():
        if path.startswith(f"{key}.") and isinstance(inner := embedded(inner), dict):
            value = _value_at(inner, path.removeprefix(f"{key}."))
            if value is not None:
                return value
    return None
