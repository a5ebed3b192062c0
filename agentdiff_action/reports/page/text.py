"""Names and sentences on their way into the page."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

from markupsafe import Markup, escape

from agentdiff_action.model.cases import SIDES
from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.reports.escaping import Quoting, printable

_LONGEST_NAME = 500  # a harness's ids are long, and may differ anywhere
_LONGEST_ANCHOR = 60
_NOT_IN_ANCHORS = re.compile(r"[^A-Za-z0-9_./:-]+")
# Control characters fence the names in a sentence, since no printable name holds one.
_FENCED = re.compile("\x01(?P<name>.*?)\x03|\x02(?P<code>.*?)\x03|`(?P<ours>[^`\x01\x02]*)`")


def full_name(text: str) -> str:
    return printable(text, _LONGEST_NAME) or "(unnamed)"


def slug(name: str) -> str:
    """The name itself if it can stand in a link, else its plain part and a hash of the whole."""
    plain = _NOT_IN_ANCHORS.sub("-", name)[-_LONGEST_ANCHOR:].strip("-.:")
    if plain == name:
        return name
    return f"{plain}~{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:10]}"


class Wording:
    """Turns the sentences that every report shares into HTML, with links to the cases."""

    def __init__(self, conclusion: Conclusion, within: str = "") -> None:
        """`within` is the anchor of the comparison, where a page has several."""
        self.conclusion = conclusion
        self.comparison = comparison = conclusion.comparison
        self.labels = {side: printable(comparison.labels[side]) for side in SIDES}
        self.quoting = Quoting(
            comparison.labels,
            lambda text: f"\x01{full_name(text)}\x03",
            lambda text: f"\x02{full_name(text)}\x03",
        )
        self._prefix = f"{within}+" if within else ""
        self.table_anchor = f"{self._prefix}cases"
        names = [outcome.name for outcome in comparison.outcomes]
        shown = Counter(map(full_name, [*names, *comparison.labels.values()]))
        self._linked = {full_name(name): name for name in names if shown[full_name(name)] == 1}

    def anchor(self, case: str) -> str:
        return f"{self._prefix}case-{slug(case)}"

    def prose(self, sentence: str) -> Markup:
        """Every character is escaped here, whether it is ours or a name's."""
        pieces, position = [], 0
        for fenced in _FENCED.finditer(sentence):
            pieces += [escape(sentence[position : fenced.start()]), self._quoted(fenced)]
            position = fenced.end()
        return Markup().join([*pieces, sentence[position:]])

    def paragraphs(self, sentences: Iterable[str | None]) -> list[Markup]:
        return [self.prose(sentence) for sentence in sentences if sentence]

    def _quoted(self, fenced: re.Match[str]) -> Markup:
        name = fenced["name"]
        if name is None:
            return Markup("<code>{}</code>").format(fenced["code"] or fenced["ours"])
        if name in self._linked:
            anchor = self.anchor(self._linked[name])
            return Markup('<a href="#{}">{}</a>').format(anchor, printable(name))
        return escape(printable(name))
