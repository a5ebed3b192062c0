"""Finds which templates a text was made from, line by line."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

from agentdiff_action.model.locations import Location, Passage, TextOrigin
from agentdiff_action.recorder.locations.templates import Fragment, Template, letters_of

_KEY_LETTERS = 12  # a shorter fragment could match by chance, so it needs a neighbour that matches
_MIN_PARTIAL_LETTERS = 60  # for a template of which less than half was sent
_MAX_VALUE_LETTERS = 80  # how much a placeholder's value may put between two fragments
_MIN_LABEL_LETTERS = 4
_MAX_LINES = 3000  # that a run stores for one part of its requests
_MAX_UNSENT_LINES = 8  # within one passage
_QUOTING_PATH = re.compile(r"(?i)(^|/)(docs?/|tests?/|test_|readme|changelog)|[._](test|spec)\.")


@dataclass(frozen=True)
class Match:
    template: Template
    found: dict[int, int]  # where in the text's letters each fragment starts, by its index

    def fragments(self) -> list[Fragment]:
        return [self.template.fragments[index] for index in sorted(self.found)]

    def spans(self) -> list[tuple[int, int]]:
        fragments = self.template.fragments
        return [(at, at + len(fragments[index].letters)) for index, at in self.found.items()]

    @cached_property
    def letters(self) -> int:
        return sum(end - start for start, end in self.spans())

    @cached_property
    def share_sent(self) -> float:
        fixed = (each for each in self.template.fragments if not each.is_placeholder)
        return min(self.letters / sum(len(fragment.letters) for fragment in fixed), 1)

    @property
    def rank(self) -> tuple[bool, int, float]:
        """The higher, the likelier it is the source. Docs and tests tend to quote a prompt."""
        return not _QUOTING_PATH.search(self.template.path), self.letters, self.share_sent


class TemplateIndex:
    def __init__(self) -> None:
        self._by_key: dict[str, list[Template]] = defaultdict(list)
        self._labels: list[tuple[str, Location]] = []  # each placeholder, and the text before it

    def add(self, templates: Iterable[Template]) -> None:
        for template in templates:
            for key in {
                each.letters[:_KEY_LETTERS] for each in template.fragments if _is_key(each)
            }:
                self._by_key[key].append(template)
            for before, fragment in pairwise(template.fragments):
                is_labelled = (
                    not before.is_placeholder and len(before.letters) >= _MIN_LABEL_LETTERS
                )
                if fragment.is_placeholder and is_labelled:
                    location = Location(path=template.path, line=fragment.line)
                    self._labels.append((before.letters, location))

    def matches(self, text: str) -> list[Match]:
        """Return every template that much of the text may come from, the likeliest first."""
        letters = letters_of(text)
        windows = (letters[at : at + _KEY_LETTERS] for at in range(len(letters)))
        keys = self._by_key.keys() & windows
        templates = dict.fromkeys(each for key in sorted(keys) for each in self._by_key[key])
        aligned = (Match(each, _align(each.fragments, letters, keys)) for each in templates)
        plausible = [
            match
            for match in aligned
            if match.share_sent >= 0.5 or match.letters >= min(_MIN_PARTIAL_LETTERS, len(letters))
        ]
        return sorted(plausible, key=lambda match: match.rank, reverse=True)

    def origin_of(self, text: str) -> TextOrigin:
        matches = list(_unrivalled(self.matches(text), len(letters_of(text))))
        passages = [passage for match in matches for passage in _passages_of(match)]
        line_counts = accumulate(len(passage.line_chars) for passage in passages)
        kept = [
            each for each, lines in zip(passages, line_counts, strict=True) if lines <= _MAX_LINES
        ]
        chars = sum(len(line.strip()) for line in text.splitlines())
        located_chars = sum(sum(passage.line_chars) for passage in kept)
        return TextOrigin(passages=tuple(kept), unlocated_chars=max(chars - located_chars, 0))

    def placeholder_at(self, text: str, offset: int) -> Location | None:
        """Return the placeholder whose value is at this offset, if only one can be meant."""
        lines = [letters_of(line) for line in text[:offset].split("\n")]
        before = "".join(lines)
        line_starts = {0, *accumulate(map(len, lines))}
        earliest_end = len(before) - _MAX_VALUE_LETTERS
        by_fit: dict[tuple[int, int], set[Location]] = defaultdict(set)
        for label, location in self._labels:
            start = before.rfind(label, max(earliest_end - len(label), 0))
            if start in line_starts or (start >= 0 and len(label) >= _KEY_LETTERS):
                by_fit[start + len(label), len(label)].add(location)
        if not by_fit:
            return None
        best_fit = max(by_fit)
        value_lines = sum(start > best_fit[0] for start in line_starts - {len(before)})
        is_certain = len(by_fit[best_fit]) == 1 and not value_lines
        return by_fit[best_fit].pop() if is_certain else None


def _is_key(fragment: Fragment) -> bool:
    return len(fragment.letters) >= _KEY_LETTERS and not fragment.is_placeholder


def _align(fragments: tuple[Fragment, ...], letters: str, keys: set[str]) -> dict[int, int]:
    """Return where each fragment that was sent starts in the letters, by the fragment's index."""
    found: dict[int, int] = {}
    cursor = 0
    slack = 0  # how far past the cursor a short fragment may start
    for index, fragment in enumerate(fragments):
        if _is_key(fragment):
            at = _find_long(fragment.letters, letters, cursor, keys)
        elif found and fragment.letters:
            allowed = 0 if fragment.is_placeholder else slack  # braces may be meant as they stand
            at = letters.find(fragment.letters, cursor, cursor + allowed + len(fragment.letters))
        else:
            at = -1
        if at < 0:
            slack = _MAX_VALUE_LETTERS if fragment.is_placeholder else 0
            continue
        found[index] = at
        cursor, slack = at + len(fragment.letters), 0
        _extend_backwards(found, index, fragments, letters)
    return found


def _find_long(wanted: str, letters: str, cursor: int, keys: set[str]) -> int:
    if wanted[:_KEY_LETTERS] not in keys:
        return -1
    at = letters.find(wanted, cursor)
    return at if at >= 0 else letters.find(wanted)


def _extend_backwards(
    found: dict[int, int], index: int, fragments: tuple[Fragment, ...], letters: str
) -> None:
    """Add the short fragments, such as a heading, that lead up to one that was found."""
    while index > 0 and index - 1 not in found:
        before = fragments[index - 1].letters
        if not before or not letters.endswith(before, 0, found[index]):
            return
        found[index - 1] = found[index] - len(before)
        index -= 1


def _unrivalled(matches: list[Match], length: int) -> Iterator[Match]:
    """Yield the matches whose text no likelier one explains, and no equally likely one."""
    claimed = bytearray(length)
    twins = Counter((match.rank, frozenset(match.spans())) for match in matches)
    for match in matches:
        spans = match.spans()
        if sum(claimed.count(0, start, end) for start, end in spans) * 2 <= match.letters:
            continue
        for start, end in spans:
            claimed[start:end] = b"\1" * (end - start)
        if twins[match.rank, frozenset(spans)] == 1:
            yield match


def _passages_of(match: Match) -> Iterator[Passage]:
    chars_by_line: Counter[int] = Counter()
    for fragment in match.fragments():
        chars_by_line[fragment.line] += fragment.chars
    lines = list(chars_by_line)
    breaks = [pair for pair in pairwise(lines) if pair[1] - pair[0] > _MAX_UNSENT_LINES]
    firsts = [lines[0], *(first for _, first in breaks)]
    lasts = [*(last for last, _ in breaks), lines[-1]]
    for first, last in zip(firsts, lasts, strict=True):
        line_chars = tuple(chars_by_line[line] for line in range(first, last + 1))
        yield Passage(match.template.path, first, line_chars)
