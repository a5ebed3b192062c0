"""Settings → sources → analysis → reports: the one path that every front end takes.

Jinja, YAML and the JSON report's models are imported only by the runs that use them.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from agentdiff_action import runfile
from agentdiff_action.analysis.suite import compare_all
from agentdiff_action.analysis.totals.leaderboard import ranking_of
from agentdiff_action.atomic import write_atomically
from agentdiff_action.errors import SettingError
from agentdiff_action.model.comparison import Comparison
from agentdiff_action.model.history import StoredHistory
from agentdiff_action.model.ranking import Ranking
from agentdiff_action.model.run import Run
from agentdiff_action.reports.context import Destination, Origin, UserTemplate
from agentdiff_action.reports.escaping import plain_quoting
from agentdiff_action.reports.gates import gate_sentence
from agentdiff_action.reports.log import log_text
from agentdiff_action.reports.remarks import remark_text
from agentdiff_action.reports.text import Paint, unpainted
from agentdiff_action.settings import Settings
from agentdiff_action.sources.loading import Loader, Progress
from agentdiff_action.sources.pairings import load_pairings
from agentdiff_action.sources.single_side import load_every_run

UNCUT = Destination(budget_bytes=sys.maxsize, full=True, rest_is_in="report.json")


class Result(Struct, frozen=True, kw_only=True):
    """A comparison, with what its reports need."""

    comparison: Comparison  # among many agents, the baseline against the best candidate
    ranking: Ranking | None  # with three or more agents
    best: str  # the first label of `agents`, once they are in order
    template: UserTemplate | None
    source_warnings: tuple[str, ...]
    origin: Origin = Origin()

    @property
    def warnings(self) -> list[str]:
        """Sentences for the log."""
        worded = [
            remark_text(remark, comparison, plain_quoting(comparison.labels))
            for comparison in self._comparisons
            for remark in comparison.remarks
            if remark.is_warning
        ]
        return list(dict.fromkeys([*self.source_warnings, *worded]))

    @property
    def failures(self) -> list[str]:
        """A sentence for each `fail-on` condition that holds, for any candidate."""
        return [
            gate_sentence(tripped, comparison, plain_quoting(comparison.labels))
            for comparison in self._comparisons
            for tripped in comparison.tripped
        ]

    def text(self, paint: Paint = unpainted) -> str:
        return log_text(self.comparison, self.ranking, paint)

    def markdown(self, destination: Destination) -> str:
        from agentdiff_action.reports.comment import render_comment

        return render_comment(
            self.comparison, self.ranking, self.origin, destination, self.template
        )

    def json(self) -> str:
        from agentdiff_action.reports.json_report import to_json

        return to_json(self.comparison, self.ranking)

    def html(self) -> str:
        from agentdiff_action.reports.page import to_html

        return to_html(self.comparison, self.origin, self.ranking)

    @property
    def _comparisons(self) -> tuple[Comparison, ...]:
        return self.ranking.comparisons if self.ranking else (self.comparison,)


def compare(
    settings: Settings, *, memory: StoredHistory | None = None, progress: Progress | None = None
) -> Result:
    """Load the runs that the settings name, and compare them."""
    with _collector_paused():
        paired = load_pairings(settings, memory, progress)
        comparisons = compare_all(paired, settings.rules, memory)
    template = settings.template
    ranking = ranking_of(comparisons) if settings.agents else None
    return Result(
        comparison=ranking.best_comparison if ranking else comparisons[0],
        ranking=ranking if len(comparisons) > 1 else None,
        best=ranking.standings[0].label if ranking else "",
        template=UserTemplate(path=template.path, source=template.source) if template else None,
        source_warnings=tuple(warning for pairing in paired for warning in pairing.warnings),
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
    reports = {
        folder / "report.md": result.markdown(UNCUT),
        folder / "report.json": result.json(),
        folder / "report.html": result.html(),
    }
    try:
        new_folders = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in reports.items():
            write_atomically(path, text + "\n")
    except OSError as error:
        raise SettingError(
            f"{str(folder)!r} cannot be written ({error.strerror}); use another folder",
            setting="report-dir",
        ) from None
    return [*new_folders, *reports]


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
