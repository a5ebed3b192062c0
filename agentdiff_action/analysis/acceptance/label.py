"""What the label means for a result that did not pass, given what the comment has kept."""

import msgspec
from msgspec import Struct

from agentdiff_action.analysis.acceptance.escalation import escalation_since
from agentdiff_action.analysis.acceptance.snapshots import commit_result
from agentdiff_action.model.acceptance import AcceptanceState, Escalation
from agentdiff_action.model.conclusion import Conclusion

_FRAME_BYTES = 400  # of the state's JSON around the snapshots


class Decision(Struct, frozen=True, kw_only=True):
    state: str  # for the comment to keep
    # Set if the result is accepted. It is empty if no comment has kept anything, as for a fork.
    accepted_commit: str | None = None
    escalation: Escalation | None = None  # set if it is not, although the label is there


def decide(
    conclusion: Conclusion, commit: str, *, label_event: int | None, kept: str, max_bytes: int
) -> Decision:
    """Decide on a result. `label_event` is None without the label, and 0 if its event is unknown.

    A new label accepts the result that the comment showed when it was added. So it does not
    also accept a worse commit that was pushed before the job ran again.
    """
    current = commit_result(conclusion, commit, (max_bytes - _FRAME_BYTES) // 2)
    if label_event is None:
        return Decision(state=_encode(AcceptanceState(shown=current), max_bytes))

    before = _decode(kept)
    is_same_label = label_event in (0, before.label_event)
    accepted = before.accepted if is_same_label else None
    if accepted is None:
        accepted = before.shown if before.shown and before.shown.commit != commit else current
    elif accepted.commit == commit and not any(each.gates for each in accepted.candidates.values()):
        accepted = current  # it could not be checked then, as in an outage
    state = AcceptanceState(
        shown=current, accepted=accepted, label_event=label_event or before.label_event
    )
    escalation = None if accepted.commit == commit else escalation_since(accepted, conclusion)
    if escalation:
        return Decision(state=_encode(state, max_bytes), escalation=escalation)
    return Decision(
        state=_encode(state, max_bytes), accepted_commit=accepted.commit if kept else ""
    )


def _decode(kept: str) -> AcceptanceState:
    """Parse the kept state. Damaged state counts as none, as when the comment was deleted."""
    try:
        return msgspec.json.decode(kept.encode(errors="replace"), type=AcceptanceState)
    except (msgspec.MsgspecError, RecursionError):
        return AcceptanceState()


def _encode(state: AcceptanceState, max_bytes: int) -> str:
    """Return the state's JSON, or nothing if there are too many candidates to fit."""
    encoded = msgspec.json.encode(state)
    return encoded.decode() if len(encoded) <= max_bytes else ""
