"""`cases`: a YAML list that names each case and its traces."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import yaml
from msgspec.structs import replace

from agentdiff_action.errors import SettingError
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.settings.budget import parse_budget
from agentdiff_action.sources.finding import (
    Finder,
    Matches,
    absolute_paths,
    one_file,
    without_claimed,
    without_paths,
)
from agentdiff_action.sources.loading import Loader
from agentdiff_action.sources.named import NamedCase, NamedRuns, read_named
from agentdiff_action.sources.patterns import is_pattern
from agentdiff_action.sources.sides import no_match
from agentdiff_action.sources.yaml_input import scalar, wrong_at, yaml_nodes

_KEYS = ("name", "agent-a", "agent-b")
_ALL_KEYS = (*_KEYS, "budget")
_SHAPE = "write a list in which each item has name, agent-a and agent-b"
_NO_BASELINE = "No case has a trace for A, so B's are reported as unpaired."


def read_listed(typed: str, root: Path, loader: Loader) -> NamedRuns:
    cases, warnings = _list_cases(typed, root)
    return replace(read_named(cases, loader), warnings=warnings)


def _list_cases(typed: str, root: Path) -> tuple[list[NamedCase], tuple[str, ...]]:
    """The cases with their files, and warnings for the log."""
    items = yaml_nodes("cases", typed, root)
    if not isinstance(items, yaml.SequenceNode) or not items.value:
        raise SettingError(f"cases: {typed[:80]!r} is not a list of cases; {_SHAPE}")
    finder = Finder(root)
    warnings: list[str] = []

    @cache  # every case may name the same large folders
    def side(key: str, ours: tuple[str, ...], theirs: tuple[str, ...]) -> list[Matches]:
        rivals = [finder.find(entry) for entry in theirs]
        owned = [without_claimed(finder.find(entry), by=rivals) for entry in ours]
        return _repeats(key, owned, root, warnings.append)

    cases: dict[str, NamedCase] = {}
    of_a: dict[Matches, None] = {}
    for item in items.value:
        fields = _fields(item)
        name = scalar("cases", fields["name"], "name")
        if name in cases:
            raise wrong_at(
                "cases", item, f"the name {name!r} is used twice; give each case its own"
            )
        typed_a, typed_b = (_texts(fields[key], key) for key in ("agent-a", "agent-b"))
        a, b = side("agent-a", typed_a, typed_b), side("agent-b", typed_b, typed_a)
        budget = _budget(fields["budget"]) if "budget" in fields else {}
        cases[name] = NamedCase(name=name, a=a, b=b, budget=budget)
        of_a |= dict.fromkeys(a)
    if not any(case.b for case in cases.values()):
        raise SettingError(f"cases: no case has a trace for B. {warnings[-1]}")
    paths_a = [file.path for matches in of_a for file in matches.files]
    if paths_a and not any(map(os.path.lexists, paths_a)):  # there is no baseline yet
        warnings.append(f"{no_match('agent-a', str(paths_a[0]), Path())}. {_NO_BASELINE}")
        cases = {name: replace(case, a=None) for name, case in cases.items()}
    return list(cases.values()), tuple(warnings)


def _fields(item: yaml.Node) -> dict[str, yaml.Node]:
    if not isinstance(item, yaml.MappingNode):
        raise wrong_at("cases", item, f"this item is not a case; {_SHAPE}")
    fields: dict[str, yaml.Node] = {}
    for key_node, value in item.value:
        key = scalar("cases", key_node, "a key").lower().replace("_", "-")
        if key not in _ALL_KEYS:
            raise wrong_at(
                "cases", key_node, f"{key_node.value!r} is not allowed; use {', '.join(_ALL_KEYS)}"
            )
        if key in fields:
            raise wrong_at("cases", key_node, f"{key} is given twice; start each case with a dash")
        fields[key] = value
    if missing := [key for key in _KEYS if key not in fields]:
        raise wrong_at("cases", item, f"this case has no {' and no '.join(missing)}; {_SHAPE}")
    return fields


def _texts(node: yaml.Node, key: str) -> tuple[str, ...]:
    """One piece of text, or a list of them."""
    entries = node.value if isinstance(node, yaml.SequenceNode) and node.value else [node]
    return tuple(scalar("cases", entry, key) for entry in entries)


def _budget(node: yaml.Node) -> dict[MeasureName, float]:
    """As the `budget` input is written, or as a YAML mapping or list."""
    if isinstance(node, yaml.MappingNode):
        limits: list[str] = []
        for key, limit in node.value:
            measure = scalar("cases", key, "a measure")
            if limits and measure[0].isdecimal() and not limit.value:
                limits[-1] += f",{measure}"  # YAML splits `{tokens: 50,000}` at the comma
            else:
                limits.append(f"{measure}={scalar('cases', limit, 'a limit')}")
    else:
        limits = list(_texts(node, "budget"))
    try:
        return parse_budget("\n".join(limits))
    except SettingError as fault:
        raise wrong_at("cases", node, str(fault)) from None


def _repeats(
    key: str, entries: Sequence[Matches], root: Path, warn: Callable[[str], None]
) -> list[Matches]:
    """Whatever matches several files gives repeated runs. A file that is named twice is one."""
    kept: list[Matches] = []
    seen: dict[str, set[str]] = defaultdict(set)  # by agent
    for matches in entries:
        if not matches.files:
            if is_pattern(matches.typed) or os.path.isdir(root / matches.typed):
                warn(f"{no_match(key, matches.typed, root)}.")
                continue
            matches = one_file(matches.typed, root)
        if entries[1:]:
            matches = without_paths(matches, seen[matches.agent])
            seen[matches.agent] |= absolute_paths(matches)
        kept.append(matches)
    return kept
