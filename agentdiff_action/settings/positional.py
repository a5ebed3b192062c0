"""The command line's `A B [C...]`, as the inputs that they stand for."""

import json
from pathlib import Path

from agentdiff_action.errors import SettingError


def inputs_for_sides(sides: tuple[str, ...], typed: dict[str, str | None]) -> dict[str, str]:
    """Return the inputs that the positional arguments stand for."""
    if len(sides) == 1 and typed["data-branch"]:
        given = {"agent-b": sides[0]}
    elif len(sides) == 2 or (len(sides) == 1 and typed["agent-b"]):
        given = dict(zip(("agent-a", "agent-b"), sides, strict=False))
    elif len(sides) > 2:
        given = {"agents": json.dumps(_labelled(sides), ensure_ascii=False)}
    else:
        given = {"agents": sides[0]} if sides else {}
    if twice := [name for name in given if typed[name]]:
        raise SettingError(
            "given twice; use A and B, or the options, but not both", setting=twice[0]
        )
    return given


def _labelled(sides: tuple[str, ...]) -> dict[str, str]:
    """Give each side a label: the agent that it picks, or what sets its path apart."""
    labels = [side.partition("#")[2] for side in sides]
    if len(set(labels) - {""}) < len(sides):
        paths = [Path(side).parts for side in sides]
        shared = set.intersection(*map(set, paths))
        labels = ["/".join(part for part in path if part not in shared) for path in paths]
    if len(set(labels) - {""}) < len(sides):
        labels = [f"{side} ({number})" for number, side in enumerate(sides, 1)]
    return dict(zip(labels, sides, strict=True))
