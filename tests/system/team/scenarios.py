"""Ordinary pull requests, each with its wanted verdict and what its comment must name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from system.team import changes
from system.team.changes import Edit, Fault


@dataclass(frozen=True)
class Job:
    """One run of the workflow, after these edits."""

    # A push to main, a new pull request, a later commit of it, a re-run with the label, its merge.
    event: Literal["push", "open", "update", "label", "merge"]
    verdict: str | None  # None where any will do
    edits: tuple[Edit, ...] = ()
    names: tuple[str, ...] = ()  # patterns that the comment must match above its folded parts
    annotates: str = ""  # a file that must get an annotation
    outage: Callable[[], Fault] | None = None
    has_key: bool = True
    is_waived: bool = False
    is_free: bool = False  # no call reaches the provider

    @property
    def status(self):
        return 0 if self.verdict == "pass" or self.is_waived else 1


def pull(verdict, *edits, **details):
    return Job("open", verdict, edits, **details)


def rate_limits():
    return changes.some_calls_fail(429, 0.3)


def total_outage():
    return changes.all_calls_fail(503)


def outage_for_a_while():
    return changes.calls_fail_between(503, 70, 115)


PROMPT = r"system prompt|prompts/system\.md"
ESTIMATE = "[Ee]stimate"
KEY = r"\bkey\b"
FAILED_RUNS = r"fails|[Bb]ad runs"
LONGER_PROMPT = pull(
    "fail", changes.longer_prompt, names=(PROMPT, "agentdiff-accept"), annotates=changes.PROMPT
)
DOCS_ONLY = pull("pass", changes.docs_only)
FAILS_MORE = pull("fail", changes.cheaper_model_that_fails_more, names=(FAILED_RUNS,))

# Each starts from the same stored commit of main.
LIVE = {
    "docs-only": [DOCS_ONLY],
    "longer-prompt-accepted-and-merged": [
        LONGER_PROMPT,
        Job("label", "fail", names=(PROMPT, "[Aa]ccepted"), is_waived=True),
        Job("merge", "fail", is_waived=True),
        DOCS_ONLY,
    ],
    "longer-prompt-accepted-and-outgrown": [
        LONGER_PROMPT,
        Job("label", "fail", is_waived=True),
        Job("update", "fail", (changes.docs_only,), names=("[Aa]ccepted",), is_waived=True),
        Job("update", "fail", (changes.unused_tools,), names=("worse",)),
    ],
    "timestamp": [pull("fail", changes.timestamp, names=("cache",))],
    "larger-tool-result": [
        pull("fail", changes.larger_tool_result, names=("get_invoice",), annotates=changes.TOOLS)
    ],
    "slightly-larger-tool-result": [pull("pass", changes.slightly_larger_tool_result)],
    "unused-tools": [
        pull("fail", changes.unused_tools, names=changes.UNUSED_TOOLS, annotates=changes.TOOLS)
    ],
    "cheaper-model": [pull("pass", changes.cheaper_model, names=(r"gpt-4\.1-mini",))],
    "cheaper-model-that-fails-more": [FAILS_MORE],
    "loop": [pull("fail", changes.loop, names=("parcel",))],
    "crash": [pull("fail", changes.crash, names=("refund", "KeyError"), annotates=changes.TOOLS)],
    "moved-tests": [pull("pass", changes.moved_tests, names=("moved|renamed", "16"))],
    "new-tests": [pull("pass", changes.new_tests, names=(r"\bnew\b|only",))],
    "moved-tests-and-longer-prompt": [
        pull("fail", changes.moved_tests, changes.longer_prompt, names=(PROMPT,))
    ],
    "prompt-that-saves-turns": [pull("pass", changes.prompt_that_saves_turns)],
    "rate-limits": [pull("pass", outage=rate_limits, names=("429",))],
    "provider-down-for-a-while": [pull("pass", outage=outage_for_a_while, names=("503",))],
    "provider-down-throughout": [pull("inconclusive", outage=total_outage, names=("503",))],
    "outage-on-main-then-worse": [
        Job("push", None, (changes.docs_only,), outage=outage_for_a_while),
        FAILS_MORE,
    ],
    "no-key": [pull("inconclusive", has_key=False, names=(r"\bkey\b|reached the model",))],
    "cassettes-and-longer-prompt": [
        Job("push", None, (changes.cassettes,)),
        pull("fail", changes.longer_prompt, names=(PROMPT, ESTIMATE)),
    ],
    "longer-rubric": [pull("pass", changes.longer_rubric)],
}


def with_prompt_edited(outage, verdict, status):
    """An outage matters only to a pull request that has cases to run live."""
    return [pull(verdict, changes.small_prompt_edit, outage=outage, names=(status,))]


FREE = replace(DOCS_ONLY, is_free=True)
WITH_REPLAY = LIVE | {
    "docs-only": [FREE],
    "moved-tests": [replace(LIVE["moved-tests"][0], is_free=True)],
    "rate-limits": with_prompt_edited(rate_limits, "pass", "429"),
    "provider-down-for-a-while": with_prompt_edited(outage_for_a_while, "pass", "503"),
    "provider-down-throughout": [
        replace(FREE, outage=total_outage),
        *with_prompt_edited(total_outage, "inconclusive", "503"),
    ],
    "no-key": [replace(FREE, has_key=False)],
}


def keyless(verdict, *edits, names=(ESTIMATE,)):
    return [pull(verdict, *edits, names=names, has_key=False, is_free=True)]


# An estimate can fail a change, but cannot clear the bad runs that `recommended` watches.
WITH_NO_KEY = {
    "docs-only": keyless("pass", changes.docs_only, names=()),
    "longer-prompt": keyless("fail", changes.longer_prompt, names=(PROMPT, ESTIMATE)),
    "timestamp": keyless("fail", changes.timestamp, names=("cache", ESTIMATE)),
    "larger-tool-result": keyless("fail", changes.larger_tool_result, names=("get_invoice",)),
    "slightly-larger-tool-result": keyless("inconclusive", changes.slightly_larger_tool_result),
    "unused-tools": keyless("fail", changes.unused_tools, names=changes.UNUSED_TOOLS),
    "cheaper-model": keyless("inconclusive", changes.cheaper_model, names=(KEY,)),
    "loop": keyless("inconclusive", changes.loop, names=(KEY,)),
    "crash": keyless("fail", changes.crash, names=("refund", "KeyError")),
    "moved-tests": keyless("pass", changes.moved_tests, names=("moved|renamed",)),
    "new-tests": keyless("inconclusive", changes.new_tests, names=(KEY,)),
    "moved-tests-and-longer-prompt": keyless(
        "fail", changes.moved_tests, changes.longer_prompt, names=(PROMPT, ESTIMATE)
    ),
    "small-prompt-edit": keyless("inconclusive", changes.small_prompt_edit, names=(KEY,)),
    "longer-rubric": keyless("inconclusive", changes.longer_rubric, names=(KEY,)),
}

SCENARIOS = {"live": LIVE, "replay": WITH_REPLAY, "replay-no-key": WITH_NO_KEY}
QUICK = ("longer-prompt-accepted-and-merged", "crash", "provider-down-throughout")
