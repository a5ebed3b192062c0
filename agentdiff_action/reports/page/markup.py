"""Names and sentences on their way into the page."""

import hashlib
import html
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from markupsafe import Markup

from agentdiff_action.model.cases import SIDES
from agentdiff_action.model.causes import CauseKind
from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.reports.context import Origin
from agentdiff_action.reports.escaping import plain_quoting, printable
from agentdiff_action.reports.wording.cause_sentences import cause_label

_MAX_NAME_CHARS = 500  # a harness's ids are long, and may differ anywhere
_MAX_ANCHOR_CHARS = 60
_NOT_IN_ANCHORS = re.compile(r"[^A-Za-z0-9_./:-]+")
# Control characters enclose the names in a sentence, since no printable name holds one.
_QUOTED = re.compile(
    "\x01(?P<name>[^\x03]*)\x03"
    "|\\[\x02(?P<location>[^\x03]*)\x03\\]\\((?P<url>[^)]*)\\)"
    "|\x02(?P<code>[^\x03]*)\x03"
    "|`(?P<setting>[^`\x01\x02]*)`"
)


@lru_cache(maxsize=4096)  # the labels and the tools' names are in every case's sentences
def full_name(text: str) -> str:
    return printable(text, _MAX_NAME_CHARS) or "(unnamed)"


def agent_anchor(label: str) -> str:
    return f"agent-{_slug(label)}"


class HtmlWriter:
    """Turns the sentences that every report shares into HTML, with links to cases and files."""

    def __init__(self, conclusion: Conclusion, origin: Origin, within: str = "") -> None:
        """`within` is the anchor of the comparison, where a page has several."""
        self.conclusion = conclusion
        self.comparison = comparison = conclusion.comparison
        self.labels = {side: printable(comparison.labels[side]) for side in SIDES}
        self.quoting = plain_quoting(comparison.labels, comparison)._replace(
            name=lambda text: f"\x01{full_name(text)}\x03",
            code=lambda text: f"\x02{full_name(text)}\x03",
            source_url=origin.source_url,
        )
        self._cause_labels: dict[tuple[CauseKind, str], Markup] = {}
        self._prefix = f"{within}+" if within else ""
        self.table_anchor = f"{self._prefix}cases"

        shown = {
            outcome.name: full_name(outcome.name.removeprefix(self.quoting.case_prefix))
            for outcome in comparison.outcomes
        }
        uses = Counter([*shown.values(), *map(full_name, comparison.labels.values())])
        self._case_by_shown_name = {name: case for case, name in shown.items() if uses[name] == 1}

    def anchor(self, case: str) -> str:
        return f"{self._prefix}case-{_slug(case)}"

    def prose(self, sentence: str) -> Markup:
        """Return a sentence as HTML. Every character is escaped here, be it ours or a name's."""
        pieces, position = [], 0
        for quoted in _QUOTED.finditer(sentence):
            pieces += [html.escape(sentence[position : quoted.start()]), self._element(quoted)]
            position = quoted.end()
        return Markup("".join([*pieces, html.escape(sentence[position:])]))

    def paragraphs(self, sentences: Iterable[str]) -> list[Markup]:
        return [self.prose(sentence) for sentence in sentences if sentence]

    def cause_label(self, kind: CauseKind, name: str) -> Markup:
        """Return the title of a cause's row. Every case's chart has the same few."""
        if (kind, name) not in self._cause_labels:
            self._cause_labels[kind, name] = self.prose(cause_label(kind, name, self.quoting))
        return self._cause_labels[kind, name]

    def _element(self, quoted: re.Match[str]) -> str:
        if location := quoted["location"]:
            code = f"<code>{html.escape(location)}</code>"
            return f'<a href="{html.escape(quoted["url"])}">{code}</a>'
        name = quoted["name"]
        if name is None:
            return f"<code>{html.escape(quoted['code'] or quoted['setting'])}</code>"
        text = html.escape(printable(name))
        case = self._case_by_shown_name.get(name)
        return text if case is None else f'<a href="#{self.anchor(case)}">{text}</a>'


def _slug(name: str) -> str:
    """Return the name if it can stand in a link, else its plain part and a hash of the whole."""
    plain = _NOT_IN_ANCHORS.sub("-", name)[-_MAX_ANCHOR_CHARS:].strip("-.:")
    if plain == name:
        return name
    return f"{plain}~{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:10]}"
