"""What a conclusion opens with: the verdict, its headline and what to do, as in the comment."""

from markupsafe import Markup
from msgspec import Struct

from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.rules import GateName, Verdict
from agentdiff_action.reports.page.markup import HtmlWriter
from agentdiff_action.reports.wording import verdict_sentences


class VerdictBanner(Struct, frozen=True, kw_only=True):
    verdict: Verdict | None
    is_waived: bool
    has_warning: bool  # it passed, with bad news that no gate minds
    headline: Markup
    advice: Markup
    details: list[Markup]
    gates: dict[GateName, Markup]  # those that tripped


def verdict_banner(writer: HtmlWriter, *, is_candidate: bool = False) -> VerdictBanner:
    """Return the banner. A candidate's does not say how to accept, since the ranking's does."""
    conclusion, quoting = writer.conclusion, writer.quoting
    advice = [verdict_sentences.advice(conclusion, quoting)]
    if not is_candidate:
        advice.append(verdict_sentences.acceptance(conclusion, quoting))
    details = [] if conclusion.ranking else verdict_sentences.detail_sentences(conclusion, quoting)
    tripped = () if conclusion.ranking else conclusion.tripped
    has_bad_news = any(each.has_bad_news for each in conclusion.each_candidate)
    return VerdictBanner(
        verdict=shown_verdict(conclusion),
        is_waived=conclusion.blocks and not conclusion.failed,
        has_warning=conclusion.verdict == "pass" and has_bad_news,
        headline=writer.prose(verdict_sentences.headline(conclusion, quoting).text),
        advice=writer.prose(" ".join(filter(None, advice))),
        details=writer.paragraphs(details),
        gates={
            each.gate: writer.prose(verdict_sentences.gate_sentence(each, quoting))
            for each in tripped
        },
    )


def shown_verdict(conclusion: Conclusion) -> Verdict | None:
    """Return the verdict wherever the comment has an icon for it."""
    return conclusion.verdict if verdict_sentences.icon(conclusion) else None
