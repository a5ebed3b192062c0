"""A Mermaid bar chart of the totals. It repeats the table, and holds no result of its own."""

from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.measures import MEASURES


def totals_chart(conclusion: Conclusion) -> str:
    """Mermaid has no escapes, so the chart names the sides A and B, and holds no user's text."""
    spent = {change.measure: change for change in conclusion.spending}
    shown = [spent.get(name) or total for name, total in conclusion.comparison.totals.items()]
    totals = [total for total in shown if total.a and MEASURES[total.measure].is_effort]
    if not totals:
        return ""
    titles = ", ".join(f'"{MEASURES[total.measure].title}"' for total in totals)
    percents = [100 * total.b / total.a for total in totals]
    return "\n".join(
        [
            "```mermaid",
            "---",
            "config:",
            f"  xyChart: {{height: {90 + 36 * len(totals)}}}",
            '  themeVariables: {xyChart: {plotColorPalette: "#d9822b, #3b7dd8"}}',
            "---",
            "xychart-beta horizontal",
            f"  x-axis [{titles}]",
            f'  y-axis "B as a percentage of A (lower is better)" 0 --> {max(110, *percents):.0f}',
            f"  bar [{', '.join(f'{percent:.1f}' for percent in percents)}]",
            f"  line [{', '.join('100' for _ in percents)}]",
            "```",
        ]
    )
