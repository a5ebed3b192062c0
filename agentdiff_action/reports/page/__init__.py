"""The report as one page that loads nothing from outside.

Verdicts, totals and the table of cases are plain HTML. Each case's detail travels as data, and
the script draws it on demand.
"""

import base64
import gzip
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
from agentdiff_action.reports.page.cases import CaseTable, case_table, sort_keys
from agentdiff_action.reports.page.detail import alerts_by_case, detail_of
from agentdiff_action.reports.page.overview import Overview, overview_of
from agentdiff_action.reports.page.ranking import agent_anchor, ranking_view
from agentdiff_action.reports.page.steps import Steps, steps_of
from agentdiff_action.reports.page.text import Wording
from agentdiff_action.reports.wording.trends import baseline_phrase, short_commit

_STYLES = ("base.css", "overview.css", "cases.css", "detail.css")
_SCRIPTS = ("dom.js", "steps.js", "timeline.js", "table.js", "main.js")
_MAX_PLAIN_BYTES = 200_000  # beyond this, the cases' data is compressed


class _Section(Struct, frozen=True, kw_only=True):
    """One comparison. A ranking has one for each candidate."""

    anchor: str
    overview: Overview
    table: CaseTable


class _CasesData(Struct, frozen=True, kw_only=True):
    """What the script knows of the cases, in the table's order. Like data together packs best."""

    figures: list[list[tuple[float, float] | None]]  # A's and B's in each column, to sort by
    cells: list[str]  # HTML, for the rows that the table leaves bare
    details: list[str]  # HTML
    steps: list[Steps]


def to_html(conclusion: Conclusion, origin: Origin) -> str:
    comparison, ranking = conclusion.comparison, conclusion.ranking
    templates = _templates()
    sections, data = [], []
    for each in conclusion.each_candidate:
        anchor = agent_anchor(each.comparison.labels["b"]) if ranking else ""
        wording = Wording(each, within=anchor)
        table = case_table(each.comparison, wording)
        sections.append(_Section(anchor=anchor, overview=overview_of(wording), table=table))
        data.append(_cases_data(table, wording, templates))

    script = "\n" + _joined("scripts", _SCRIPTS)
    return templates.get_template("page.html").render(
        title=printable(origin.title),
        commit=short_commit(origin.commit),
        baseline=baseline_phrase(comparison.history) if comparison.history else "",
        ranking=ranking_view(ranking, conclusion) if ranking else None,
        sections=sections,
        data=_embedded(data),
        style=Markup(_joined("styles", _STYLES)),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _cases_data(table: CaseTable, wording: Wording, templates: jinja2.Environment) -> _CasesData:
    cells, detail = templates.get_template("cells.html"), templates.get_template("case.html")
    outcomes = [row.outcome for row in table.rows]
    alerts = alerts_by_case(wording)
    return _CasesData(
        figures=[sort_keys(outcome, table) for outcome in outcomes],
        cells=[cells.render(row=row, table=table) if row.is_bare else "" for row in table.rows],
        details=[
            detail.render(case=detail_of(outcome, alerts.get(outcome.name, []), wording))
            for outcome in outcomes
        ],
        steps=[steps_of(outcome) for outcome in outcomes],
    )


def _embedded(data: list[_CasesData]) -> Markup:
    """JSON that cannot end its element: the data itself, or a string of it in gzip and Base64."""
    plain = msgspec.json.encode(data)
    if len(plain) <= _MAX_PLAIN_BYTES:
        return Markup(plain.decode().replace("<", "\\u003c"))
    packed = gzip.compress(plain, mtime=0)
    return Markup(f'"{base64.b64encode(packed).decode()}"')


def _joined(folder: str, names: tuple[str, ...]) -> str:
    return "\n".join((files(__name__) / folder / name).read_text("utf-8") for name in names)
