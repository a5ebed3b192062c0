"""Settings → sources → analysis → reports: the one path that every front end takes.

Jinja, YAML and the JSON report's models are imported only by the runs that use them.
"""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from agentdiff_action import runfile
from agentdiff_action.analysis.concluding import conclude, conclude_ranking
from agentdiff_action.analysis.suite import compare_all
from agentdiff_action.analysis.totals.leaderboard import ranking_of
from agentdiff_action.atomic import write_atomically
from agentdiff_action.errors import SettingError
from agentdiff_action.model.acceptance import Escalation
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.conclusion import Conclusion
from agentdiff_action.model.history import StoredHistory
from agentdiff_action.model.rules import TemplateFile, Waiver
from agentdiff_action.model.run import Run
from agentdiff_action.processes import Processes
from agentdiff_action.reports.annotations import Annotation, annotations_of
from agentdiff_action.reports.context import Destination, Origin
from agentdiff_action.reports.terminal import terminal_text
from agentdiff_action.reports.text import Paint, unpainted
from agentdiff_action.settings import Settings
from agentdiff_action.sources.loading import Loader, Progress
from agentdiff_action.sources.pairings import load_pairings
from agentdiff_action.sources.single_side import load_every_run

UNCUT = Destination(budget_bytes=sys.maxsize, full=True, rest_is_in="report.json")

_MIN_CASES_PER_PROCESS = 200  # fewer are done sooner than a pool starts


class Result(Struct, frozen=True, kw_only=True):
    """A conclusion, with what its reports need."""

    conclusion: Conclusion
    best: str  # the first label of `agents`, once they are in order
    template: TemplateFile | None
    source_warnings: tuple[str, ...]
    origin: Origin = Origin()

    @property
    def comparison(self) -> Comparison:
        """Among many agents, the baseline against the best candidate."""
        return self.conclusion.comparison

    @property
    def runs_of_b(self) -> list[Run]:
        """All of them, those that were set aside too."""
        set_aside = (run for outcome in self.comparison.outcomes for run in outcome.set_aside_b)
        return [*self.comparison.runs_of_b, *set_aside]

    @property
    def annotations(self) -> list[Annotation]:
        warnings = dict.fromkeys(self.source_warnings)
        on_sources = [Annotation(level="warning", text=text) for text in warnings]
        return [*annotations_of(self.conclusion), *on_sources]

    def waived(self, waiver: Waiver, since_commit: str = "") -> Self:
        conclusion = replace(self.conclusion, waiver=waiver, accepted_commit=since_commit)
        return replace(self, conclusion=conclusion)

    def escalated(self, escalation: Escalation) -> Self:
        return replace(self, conclusion=replace(self.conclusion, escalation=escalation))

    def at(self, origin: Origin) -> Self:
        return replace(self, origin=origin)

    def text(self, paint: Paint = unpainted) -> str:
        return terminal_text(self.conclusion, paint)

    def markdown(self, destination: Destination) -> str:
        from agentdiff_action.reports.comment.fitting import render_comment

        return render_comment(self.conclusion, self.origin, destination, self.template)

    def json(self) -> str:
        from agentdiff_action.reports.json_report import to_json

        return to_json(self.conclusion)

    def html(self) -> str:
        from agentdiff_action.reports.page import to_html

        return to_html(self.conclusion, self.origin)


def compare(
    settings: Settings, *, history: StoredHistory | None = None, progress: Progress | None = None
) -> Result:
    """Load the runs that the settings name, and compare them."""
    with _collector_paused():
        pairings = load_pairings(settings, history, progress)
        processes = _processes_for(max(len(pairing.cases) for pairing in pairings), settings)
        comparisons = compare_all(pairings, settings.rules, history, processes.map)
    ranking = ranking_of(comparisons) if settings.agents else None
    is_ranked = len(comparisons) > 1
    return Result(
        conclusion=conclude_ranking(ranking) if ranking and is_ranked else conclude(comparisons[0]),
        best=ranking.standings[0].label if ranking else "",
        template=settings.template,
        source_warnings=tuple(warning for pairing in pairings for warning in pairing.warnings),
    )


def snapshot(side: str, file: Path, loader: Loader) -> list[Run]:
    """Save a side's runs to one run file, and return them.

    A trace that cannot be read raises `TraceError`: without it, the file would compare otherwise.
    """
    with _collector_paused():
        runs = load_every_run(side, loader, leave_out=file)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, runfile.encode(runs))
    except OSError as error:
        raise SettingError(
            f"{str(file)!r} cannot be written ({error.strerror})", setting="FILE"
        ) from None
    return runs


def write_reports(result: Result, settings: Settings) -> list[Path]:
    """Fill `report-dir`, if there is one. Returns every folder and file that this made."""
    if settings.report_dir is None:
        return []
    folder = settings.working_directory / settings.report_dir
    renderers: dict[Path, Callable[[], str]] = {
        folder / "report.html": result.html,  # the slowest first, so the others are made beside it
        folder / "report.md": partial(result.markdown, UNCUT),
        folder / "report.json": result.json,
    }
    processes = _processes_for(len(result.comparison.outcomes), settings)
    with _collector_paused():
        texts = list(processes.map(lambda render: render(), list(renderers.values()), str))
    try:
        new_folders = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in zip(renderers, texts, strict=True):
            write_atomically(path, text + "\n")
    except OSError as error:
        raise SettingError(
            f"{str(folder)!r} cannot be written ({error.strerror}); use another folder",
            setting="report-dir",
        ) from None
    return [*new_folders, *renderers]


def _processes_for(cases: int, settings: Settings) -> Processes:
    return settings.processes().at_most(cases // _MIN_CASES_PER_PROCESS)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large trace makes millions of objects and no cycle.

    Searching them takes about a quarter of the time on Python 3.11, and up to a tenth on 3.13.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
