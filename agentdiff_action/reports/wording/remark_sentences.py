"""A comparison's remarks and errors, in words."""

from collections.abc import Iterable, Mapping

from agentdiff_action.model.comparison import Comparison, Remark, RemarkKind
from agentdiff_action.model.notes import Note
from agentdiff_action.model.outcome import Outcome
from agentdiff_action.reports.escaping import Quoting
from agentdiff_action.reports.wording.phrases import counted, listing, some_of
from agentdiff_action.reports.wording.run_notes import note_text

ABOUT_COST = ("no-price", "cost-bases-differ", "cold-cache")

_CASES_NAMED = 2
_FIXED_SENTENCES: Mapping[RemarkKind, str] = {
    "looks-repeated": "These files look like repeated runs, but each is scored as a case of its "
    "own: to group them, use a pattern such as `runs/{case}/*.json`.",
    "one-states-success": "A run says that it failed its task, but only one side states "
    "`success`, so it is not used.",
    "unequal-runs": "The sides have unequal numbers of runs, so the shares of bad runs are "
    "compared.",
    "cost-bases-differ": "One side states its cost and the other's is from list prices, so a "
    "difference may come from that: give the real ones in `prices`.",
    "cold-cache": "Some runs paid to fill the cache that their repeats then read. That is part of "
    "the cost, and is left out of its test.",
    "older-measuring-rules": "Some runs were measured under older measuring rules, so a small "
    "difference may come from those: record or snapshot them again.",
    "latency-from-another-day": "The baseline's latency is from another day and machine, so it "
    "neither votes nor gates unless `watch` names it.",
}


def remark_texts(remarks: Iterable[Remark], comparison: Comparison, quoting: Quoting) -> list[str]:
    return list(dict.fromkeys(remark_text(remark, comparison, quoting) for remark in remarks))


def remarks_on_dimensions(comparison: Comparison, quoting: Quoting) -> list[str]:
    """Return the notes of `summary()` and `to_markdown()`, which show no cost."""
    remarks = [remark for remark in comparison.remarks if remark.about not in ABOUT_COST]
    return remark_texts(remarks, comparison, quoting)


def remark_text(remark: Remark, comparison: Comparison, quoting: Quoting) -> str:
    match remark.about:
        case Note() as note:
            sentence = note_text(note)
        case "mixed-evidence":
            return (
                f"The evidence on {remark.measure} is mixed: run for run, "
                f"{quoting.side(remark.sides[0])} is better beyond noise, but the totals do not "
                "show it. Look for one very large case or erratic runs."
            )
        case "no-price":
            models = some_of(remark.names, quoting.code)
            sentence = f"There is no price for {models}, and so no cost: add it to `prices`."
        case "files-skipped":
            files = counted(remark.count, "file")
            sentence = f"Skipped {files} with no run to read: the debug log names them."
        case kind:
            sentence = _FIXED_SENTENCES[kind]
    scope = _scope(remark, len(comparison.outcomes), quoting)
    return f"{sentence.removesuffix('.')} ({scope})." if scope else sentence


def _scope(remark: Remark, all_cases: int, quoting: Quoting) -> str:
    """Whom and where a remark is about, as in "A, 3 cases"."""
    who = listing([quoting.side(side) for side in remark.sides])
    if len(remark.cases) == all_cases:
        where = "every case" if all_cases > 1 else ""
    elif len(remark.cases) <= _CASES_NAMED:
        where = listing([quoting.case(name) for name in remark.cases])
    else:
        where = counted(len(remark.cases), "case")
    return ", ".join(filter(None, (who, where)))


def error_lines(outcomes: Iterable[Outcome], quoting: Quoting) -> list[str]:
    return [
        f"Error in {quoting.case(outcome.name)}: {sentence}"
        for outcome in outcomes
        for sentence in error_sentences(outcome, quoting)
    ]


def error_sentences(outcome: Outcome, quoting: Quoting) -> list[str]:
    return [f"{quoting.code(problem.file)} {problem.reason}." for problem in outcome.problems]
