"""Names for promptfoo's tests and columns. Its `vars` and prompts tell them apart, unquoted."""

import json
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from agentdiff_action.json_values import Json, count, dig, mapping, text
from agentdiff_action.readers.harnesses.common import normal
from agentdiff_action.readers.safe_names import without_account

_SECRETS_IN_ADDRESS = re.compile(r"(?<=://)[^/@]*@|[?#].*", re.DOTALL)


class CaseName(NamedTuple):
    name: str
    is_numbered: bool  # by its place in the suite, for want of a description of its own


def provider_id(row: Json) -> str:
    return without_account(text(dig(row, "provider", "id") or row.get("provider")))


def case_names(rows: list[Json]) -> list[CaseName]:
    """Return each row's case.

    Every repeat takes a new `testIdx`, so a test is known by what it holds.
    """
    places = [count(row.get("testIdx"), "testIdx") for row in rows]
    test_by_place = {place: _test(row) for place, row in zip(places, rows, strict=True)}
    tests = [
        _test(row) if place is None else test_by_place[place]
        for place, row in zip(places, rows, strict=True)
    ]
    in_order = [test for _, test in sorted(zip([p or 0 for p in places], tests, strict=True))]
    numbers = _numbers(in_order)
    names = []
    for test in tests:
        description, number = test[0], numbers[test]
        if not description:
            names.append(CaseName(f"test {number or 1}", is_numbered=True))
        elif number:
            names.append(CaseName(f"{description} ({number})", is_numbered=True))
        else:
            names.append(CaseName(description, is_numbered=False))
    return names


def agent_names(rows: list[Json]) -> list[str]:
    """Return each row's agent.

    A provider that has several columns, as for several prompts, is an agent in each.
    """
    columns = [(_provider_name(row), _column(row)) for row in rows]
    numbers = _numbers(sorted(set(columns)))
    return [
        f"{column[0]}#{numbers[column]}" if numbers[column] else column[0] for column in columns
    ]


def _numbers(named: Iterable[tuple[str, Hashable]]) -> dict[tuple[str, Hashable], int]:
    """Number the items that share a name, from 1. One with a name to itself gets 0."""
    by_name: dict[str, dict[Hashable, None]] = defaultdict(dict)
    for name, identity in named:
        by_name[name][identity] = None
    return {
        (name, identity): number if len(identities) > 1 else 0
        for name, identities in by_name.items()
        for number, identity in enumerate(identities, 1)
    }


def _test(row: Json) -> tuple[str, str]:
    test = mapping(row.get("testCase"))
    variables = mapping(test.get("vars") or row.get("vars"))
    given = {k: v for k, v in variables.items() if not k.startswith("_") and k != "sessionId"}
    description = test.get("description") or row.get("description") or ""
    return normal(str(description).strip()), json.dumps([given, test.get("assert")], sort_keys=True)


def _column(row: Json) -> tuple[int, str]:
    if (index := count(row.get("promptIdx"), "promptIdx")) is not None:
        return index, ""
    return 0, text(dig(row, "prompt", "label") or dig(row, "prompt", "display"))


def _provider_name(row: Json) -> str:
    if label := text(dig(row, "provider", "label")):
        return label
    name = provider_id(row)
    return _SECRETS_IN_ADDRESS.sub("", name) if "://" in name else name
