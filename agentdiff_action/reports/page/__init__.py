"""The report as one page that loads nothing from outside.

The verdict, the totals and the table of cases are plain HTML. Each case's runs and steps are JSON,
which the script draws when the case is opened.
"""

import base64
import hashlib
from functools import cache
from importlib.resources import files

import jinja2
import msgspec
from markupsafe import Markup
from msgspec import Struct

from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.reports.context import Origin
from agentdiff_action.reports.escaping import printable
from agentdiff_action.reports.page.case_detail import CaseDetails, case_details
from agentdiff_action.reports.page.case_table import CaseTable, case_table
from agentdiff_action.reports.page.markup import HtmlWriter, agent_anchor
from agentdiff_action.reports.page.overview import Overview, overview_of
from agentdiff_action.reports.page.ranking_table import ranking_view
from agentdiff_action.reports.wording.trends import baseline_phrase, short_commit

_STYLES = ("base.css", "overview.css", "ranking.css", "cases.css", "detail.css")
_SCRIPTS = (
    *("dom.js", "address.js", "steps.js", "timeline.js", "landmarks.js", "measures.js"),
    *("detail.js", "list.js", "sheet.js", "main.js"),
)


class _Section(Struct, frozen=True, kw_only=True):
    """One comparison. A ranking has one for each candidate."""

    anchor: str
    overview: Overview
    table: CaseTable
    details: CaseDetails


def to_html(conclusion: Conclusion, origin: Origin) -> str:
    """Return the whole page."""
    history = conclusion.comparison.history
    is_ranked = conclusion.ranking is not None
    sections = [_section(each, origin, is_ranked=is_ranked) for each in conclusion.each_candidate]
    script = "\n" + _joined("scripts", _SCRIPTS)
    return _page_template().render(
        title=printable(origin.title),
        commit=short_commit(origin.commit),
        baseline=baseline_phrase(history) if history else "",
        ranking=ranking_view(conclusion, origin),
        sections=sections,
        data=_embedded([section.details for section in sections]),
        style=Markup(_joined("styles", _STYLES)),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _section(conclusion: Conclusion, origin: Origin, *, is_ranked: bool) -> _Section:
    anchor = agent_anchor(conclusion.comparison.labels["b"]) if is_ranked else ""
    writer = HtmlWriter(conclusion, origin, within=anchor)
    details = case_details(writer)
    return _Section(
        anchor=anchor,
        overview=overview_of(writer, is_candidate=is_ranked),
        table=case_table(details.cases, writer),
        details=details,
    )


@cache
def _page_template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")


def _embedded(details: list[CaseDetails]) -> Markup:
    """Return JSON that cannot end its script element."""
    document = msgspec.json.encode(details, enc_hook=str)  # which is how to encode Markup
    return Markup(document.replace(b"<", rb"\u003c").decode())


def _joined(folder: str, names: tuple[str, ...]) -> str:
    return "\n".join((files(__name__) / folder / name).read_text("utf-8") for name in names)
