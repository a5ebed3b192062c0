"""Ordinary pull requests, each with its wanted verdict and what its comment must name."""

from collections.abc import Callable
from dataclasses import dataclass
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

    @property
    def status(self):
        return 0 if self.verdict == "pass" or self.is_waived else 1


def pull(verdict, *edits, **details):
    return Job("open", verdict, edits, **details)


def outage_for_a_while():
    return changes.calls_fail_between(503, 70, 115)


PROMPT = r"system prompt|prompts/system\.md"
FAILED_RUNS = r"fails|[Bb]ad runs"
LONGER_PROMPT = pull(
    "fail", changes.longer_prompt, names=(PROMPT, "agentdiff-accept"), annotates=changes.PROMPT
)
DOCS_ONLY = pull("pass", changes.docs_only)
FAILS_MORE = pull("fail", changes.cheaper_model_that_fails_more, names=(FAILED_RUNS,))

# Each starts from the same stored commit of main.
SCENARIOS = {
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
    "rate-limits": [pull("pass", outage=lambda: changes.some_calls_fail(429, 0.3), names=("429",))],
    "provider-down-for-a-while": [pull("pass", outage=outage_for_a_while, names=("503",))],
    "provider-down-throughout": [
        pull("inconclusive", outage=lambda: changes.all_calls_fail(503), names=("503",))
    ],
    "outage-on-main-then-worse": [
        Job("push", None, (changes.docs_only,), outage=outage_for_a_while),
        FAILS_MORE,
    ],
    "no-key": [pull("inconclusive", has_key=False, names=(r"\bkey\b|reached the model",))],
    "cassettes-and-longer-prompt": [
        Job("push", None, (changes.cassettes,)),
        pull("fail", changes.longer_prompt, names=(PROMPT, "[Ee]stimate")),
    ],
    "longer-rubric": [pull("pass", changes.longer_rubric)],
}
QUICK = ("longer-prompt-accepted-and-merged", "crash", "provider-down-throughout")
