"""Render the comment, or its full version, within a budget of bytes."""

from typing import Any

from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.rules import TemplateFile
from agentdiff_action.reports.comment.templating import render, render_user_template
from agentdiff_action.reports.comment.view import shrinking_views
from agentdiff_action.reports.context import Destination, Origin


def render_comment(
    conclusion: Conclusion, origin: Origin, destination: Destination, template: TemplateFile | None
) -> str:
    budget = destination.budget_bytes
    report = _report_variable(conclusion) if template else None
    body = ""
    for view in shrinking_views(conclusion, origin, destination):
        previous = body
        if template:
            body = render_user_template(template, {"report": report, "view": view}, budget)
        else:
            body = render("comment.md", {"view": view})
        if len(encoded := body.encode(errors="replace")) <= budget:
            return encoded.decode()
        if body == previous and template and "extends" not in template.source:
            break  # it does not use the view, so shrinking that is no help
    return _cut(body, destination)


def _cut(body: str, destination: Destination) -> str:
    """The notice goes on top, where no fence or fold that the cut leaves open can hide it."""
    notice = f"> This report was cut to fit. The rest is in {destination.rest_is_in}.\n\n"
    kept = (notice + body).encode(errors="replace")[: destination.budget_bytes]
    return kept.decode(errors="ignore").rpartition("\n")[0]  # half a line could end in a code span


def _report_variable(conclusion: Conclusion) -> dict[str, Any]:
    from agentdiff_action.reports.json_report import build_report  # its models are slow to build

    return build_report(conclusion, for_markdown=True).model_dump()
