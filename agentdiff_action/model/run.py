"""All that the rest of the program knows about a run.

Run files store these very types, so a field's name and meaning never change, and a new
field needs a default. A suite can hold a million steps, so those stay out of the cycle collector.
The bounds in the annotations are checked when a run file is read.
"""

import unicodedata
from functools import lru_cache
from typing import Annotated, Literal

from msgspec import Meta, Struct

from agentdiff_action.model.locations import Location, Origins
from agentdiff_action.model.notes import FieldName, Note

# Raised whenever a change to the readers would give an old trace other figures.
MEASURING_RULES = 2

Count = Annotated[int, Meta(ge=0, le=10**18)]
Amount = Annotated[float, Meta(ge=0, le=1e20)]
StepKind = Literal["model", "tool", "other"]
ServiceTier = Literal["standard", "flex", "priority", "batch", "fast", "ultrafast"]
# The bill as the file states it, an SDK's own estimate, or ours from list prices.
CostBasis = Literal["stated", "sdk-estimate", "list-prices"]
# Whether a run called the model, is the baseline's own carried forward, or was worked out from it.
RunSource = Literal["live", "unchanged", "estimated"]
EstimateReason = Literal["no-key", "live-never", "stale-usage"]
# Why a changed case could not be estimated.
Hindrance = Literal[
    "other-settings", "no-stored-reply", "other-ending", "implausible-usage", "near-cache-minimum"
]


class Usage(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """Token counts. The input includes the cache counts, and the output includes reasoning.

    Where a file states a total alone, the other counts are 0.
    """

    total_tokens: Count
    input_tokens: Count = 0
    output_tokens: Count = 0
    cached_tokens: Count = 0
    cache_write_tokens: Count = 0
    cache_write_1h_tokens: Count = 0  # those of the writes that are kept for an hour
    service_tier: ServiceTier = "standard"
    iterations: tuple["Iteration", ...] = ()  # what the counts add up, where each is billed apart
    # What has a rate of its own, by genai-prices' names, such as `output_image_tokens`.
    units: tuple[tuple[FieldName, Count], ...] = ()
    special_rate: FieldName = ""  # the field that chose rates which no price list has
    unread: FieldName = ""  # a field that was not understood and may be billed
    has_all_tokens: bool = True  # False if that field may count tokens that are missing here
    cache_was_apart: bool = False  # the numbers showed that the reported input left the cache out

    @property
    def fresh_tokens(self) -> int:
        return max(self.input_tokens - self.cached_tokens - self.cache_write_tokens, 0)


class Iteration(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One of several passes that a server makes within one call, such as an advisor's turn."""

    model: str = ""  # empty for the call's own
    usage: Usage


class RequestSizes(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a model call was sent, in characters. History that the server stores is included."""

    instructions_chars: Count = 0
    tool_definitions_chars: Count = 0
    tool_results_chars: dict[str, Count] = {}  # by the tool's name
    replies_chars: Count = 0  # the model's own earlier turns
    other_chars: Count = 0  # the user's messages, and all else


class Interruption(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What ended a run or a call from outside, so that it says nothing about the agent."""

    reason: Literal["provider-error", "no-connection", "no-credit", "harness-error", "max-cost"]
    status: Annotated[int, Meta(ge=100, le=599)] | None = None  # the provider's HTTP status


class Step(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """A model call or a tool call."""

    kind: StepKind
    name: str = ""  # the tool's or the model's; empty where the file does not give it
    failed: bool = False
    outage: Interruption | None = None  # of a failed model call, if the provider is to blame
    start_ms: Amount | None = None  # since the Unix epoch
    end_ms: Amount | None = None
    arguments_id: int | None = None  # an ordinal within the run, equal for equal arguments
    usage: Usage | None = None
    cost_usd: Amount | None = None
    provider: str = ""  # who served the call, where the file says, such as `groq`
    request: RequestSizes | None = None

    @property
    def duration_ms(self) -> float | None:
        if self.start_ms is None or self.end_ms is None or self.end_ms < self.start_ms:
            return None
        return self.end_ms - self.start_ms


class Crash(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An exception that ended a test or a script, other than a failed assertion."""

    exception: str  # the name of its class
    location: Location | None = None  # the innermost line that is in the repository


class Estimation(Struct, frozen=True, kw_only=True):
    """Why a run's usage was worked out from its requests' sizes, and how far off it may be."""

    reason: EstimateReason
    # The true change from the baseline is within this share of the estimated change, either way.
    # None if the run could not be estimated, in which case its figures are not recorded.
    uncertainty: Amount | None
    hindrance: Hindrance | None = None


class Run(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One agent's attempt at one case. A figure that was not recorded is None, never 0."""

    case: str = ""  # empty until its file, or the file's place, has named it
    lone: bool = False  # a whole side by itself, which pairs with the other's only case by any name
    agent: str = ""  # empty unless the file names it
    variant: str = ""  # tells apart set-ups of one agent, such as an Inspect log's solvers
    task_set: str = ""  # where a harness's ids are unique: an Inspect task, or a τ-bench domain
    format: str
    model_calls: Count | None = None
    step_count: Count | None = None  # None unless `steps` is the whole path
    wasted: Count | None = None
    tokens: Count | None = None
    latency_ms: Count | None = None
    cost_usd: Amount | None = None
    cost_basis: CostBasis = "stated"
    cold_start_usd: Amount = 0  # of that cost, for filling the cache that its repeats read
    finished: bool = True
    success: bool | None = None
    score: Annotated[float, Meta(ge=-1e15, le=1e15)] | None = None  # higher is better
    tools_recorded: bool = True
    partial: bool = False  # some of its calls are missing, so the counts are too low
    interruption: Interruption | None = None
    retried: tuple[Interruption, ...] = ()  # one for each call that a check took out of `steps`
    crash: Crash | None = None
    source: RunSource = "live"
    estimation: Estimation | None = None  # set exactly when `source` is "estimated"
    origins: Origins | None = None
    agent_version: str = ""  # a digest of the repository's files when it was recorded
    measuring_rules: int  # the `MEASURING_RULES` that these figures were worked out by
    notes: tuple[Note, ...] = ()
    steps: tuple[Step, ...] = ()

    @property
    def is_good(self) -> bool:
        return self.finished and self.success is not False

    @property
    def failed_before_first_call(self) -> bool:
        may_have_calls = self.steps or self.model_calls or self.tokens or self.partial
        return not self.is_good and not may_have_calls


@lru_cache(maxsize=4096)  # asked for every step, and a suite has few names
def tool_key(name: str) -> str:
    """Return one key for `get_user`, `getUser` and `Get User`, as frameworks respell names."""
    folded = unicodedata.normalize("NFC", name).casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] not in "PZC") or name
