"""What the YAML of `cases`, `agents` and `prices` may hold."""

import re
from collections import Counter
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from agentdiff_action.model.causes import Rates
from agentdiff_action.model.measures import MeasureName
from agentdiff_action.settings.budget import parse_budget
from agentdiff_action.settings.inputs import input_name
from agentdiff_action.settings.yaml_input import YamlInput

_PRICE = re.compile(
    r"\$?\s*((?:[0-9]{1,6}\.?[0-9]*|\.[0-9]+)(?:e-[0-9]{1,2})?)\s*(?:usd)?", re.IGNORECASE
)
_MIN_PRICE = 0.001  # anything lower is surely the price of one token
_AGENTS_SHAPE = "each agent's label with its traces, such as small: runs/small, the baseline first"


def _parse_price(typed: object) -> float:
    if not isinstance(typed, str):
        raise ValueError("a price must be one number, such as 0.2")
    number = _PRICE.fullmatch(typed.strip())
    if not number or 0 < float(number[1]) < _MIN_PRICE:
        raise ValueError(
            f"{typed!r} is not allowed; write dollars for a million tokens, with a point, as in 0.2"
        )
    return float(number[1])


def _as_list(value: object) -> object:
    return value if isinstance(value, list) and value else [value]


def _parse_case_budget(value: object) -> object:
    """Parse a budget that is written as the `budget` input is, or as a YAML mapping or list."""
    if isinstance(value, dict):
        # YAML splits `{tokens: 50,000}` at the comma, into a second key with no value.
        value = ",".join(f"{key}={limit}" if limit else key for key, limit in value.items())
    if isinstance(value, list) and all(isinstance(limit, str) for limit in value):
        value = "\n".join(value)
    return parse_budget(value) if isinstance(value, str) else value


_Text = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00]+$")]
_Paths = Annotated[tuple[_Text, ...], BeforeValidator(_as_list)]
_Price = Annotated[float, BeforeValidator(_parse_price)]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", alias_generator=input_name, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _respell_keys(cls, entry: object) -> object:
        if isinstance(entry, dict):
            return {input_name(key): value for key, value in entry.items()}
        return entry


class CaseEntry(_Entry):
    name: _Text
    agent_a: _Paths
    agent_b: _Paths
    budget: Annotated[dict[MeasureName, int | float], BeforeValidator(_parse_case_budget)] = {}


class PriceEntry(_Entry):
    """One model's prices, in US dollars per million tokens."""

    input: _Price
    output: _Price
    cached: _Price | None = None
    cache_write: _Price | None = None
    cache_write_1h: _Price | None = None

    @property
    def rates(self) -> Rates:
        cache_write = self.input if self.cache_write is None else self.cache_write
        return Rates(
            input=self.input,
            cached=self.input if self.cached is None else self.cached,
            cache_write=cache_write,
            cache_write_1h=cache_write if self.cache_write_1h is None else self.cache_write_1h,
            output=self.output,
        )


def _with_distinct_names(cases: list[CaseEntry]) -> list[CaseEntry]:
    [(name, count)] = Counter(case.name for case in cases).most_common(1)
    if count > 1:
        raise ValueError(f"the name {name!r} is used twice in this list; give each case its own")
    return cases


def _at_least_two(agents: dict[str, str]) -> dict[str, str]:
    if len(agents) < 2:
        raise ValueError(f"there is only one; write {_AGENTS_SHAPE}")
    return agents


CASES = YamlInput[list[CaseEntry]](
    Annotated[list[CaseEntry], Field(min_length=1), AfterValidator(_with_distinct_names)],
    "a list of cases, each with name, agent-a and agent-b, and perhaps a budget",
)
AGENTS = YamlInput[dict[str, str]](
    Annotated[dict[_Text, _Text], Field(min_length=1), AfterValidator(_at_least_two)],
    _AGENTS_SHAPE,
    key_identity=str,  # labels are shown as typed, so `a` and `A` are two agents
)
PRICES = YamlInput[dict[str, PriceEntry]](
    Annotated[dict[_Text, PriceEntry], Field(min_length=1)],
    "each model with its prices, such as my-model: {input: 0.2, cached: 0.02, output: 0.8}, "
    "and perhaps cache-write and cache-write-1h",
    value_noun="price",
)
