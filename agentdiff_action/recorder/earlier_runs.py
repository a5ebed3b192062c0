"""Recording again into a folder: an earlier agent's runs must not count as repeats of this one."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from agentdiff_action import runfile
from agentdiff_action.atomic import write_atomically
from agentdiff_action.errors import TraceError
from agentdiff_action.model.formats import RECORDED
from agentdiff_action.model.run import Run, Step
from agentdiff_action.recorder.agent_version import files_digest
from agentdiff_action.recorder.closing import say
from agentdiff_action.reports.wording.phrases import counted

_SET_ASIDE_FOLDER = ".earlier"  # hidden, so that a comparison skips it
_DATE_CHARS = 8  # by which the length of a date or an id in a prompt can vary


class EarlierRuns:
    """The runs that a folder held before the command first ran.

    Evals may write into the repository, so `Run.agent_version` is the digest of its files before
    the recording and, after a space, the digest that the recording left, if that is another.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._digest = files_digest(folder)
        self._runs_by_file = dict(_read_run_files(folder))
        self._same_agent = _digests_that_lead_to(self._digest, self._all())
        self._checked_cases: set[str] = set()

    def make_way_for(self, runs: Sequence[Run]) -> list[Run]:
        """Set aside what these runs supersede, and return them as they are to be saved.

        Raises `OSError`.
        """
        by_case = defaultdict(list)
        for run in runs:
            if run.case not in self._checked_cases:
                by_case[run.case].append(run)
        self._checked_cases.update(by_case)
        earlier = [run for run in self._all() if run.case in by_case]
        changed_cases = _cases_that_open_otherwise(earlier, by_case)
        by_reason = defaultdict(list)
        for run in earlier:
            if self._is_of_other_files(run):
                by_reason["the repository's files have changed"].append(run)
            elif run.case in changed_cases:
                by_reason["the opening request has changed"].append(run)
            elif any(each.source != "live" for each in (run, *by_case[run.case])):
                by_reason["replayed and estimated runs are not repeats"].append(run)
        for reason, superseded in by_reason.items():
            self._set_aside(superseded, reason)
        version = " ".join(dict.fromkeys([self._digest, files_digest(self._folder)]))
        return [replace(run, agent_version=version) for run in runs]

    def warn_of_remaining(self) -> None:
        """Say so if cases that were not recorded again still have an earlier agent's runs."""
        if cases := {run.case for run in self._all() if self._is_of_other_files(run)}:
            say(
                f"Warning: {self._folder} still holds {counted(len(cases), 'case')} from before "
                "the repository's files changed. Record them again too, or empty the folder."
            )

    def _all(self) -> list[Run]:
        return [run for runs in self._runs_by_file.values() for run in runs]

    def _is_of_other_files(self, run: Run) -> bool:
        return bool(run.agent_version) and self._same_agent.isdisjoint(run.agent_version.split())

    def _set_aside(self, runs: Sequence[Run], reason: str) -> None:
        target = self._folder / _SET_ASIDE_FOLDER
        target.mkdir(exist_ok=True)
        ids = set(map(id, runs))
        for path, in_file in self._runs_by_file.items():
            moved = [run for run in in_file if id(run) in ids]
            if not moved:
                continue
            name = f"{path.stem}-{os.urandom(3).hex()}.json"
            write_atomically(target / name, runfile.encode(moved))
            in_file[:] = [run for run in in_file if id(run) not in ids]
            if in_file:
                write_atomically(path, runfile.encode(in_file))
            else:
                path.unlink(missing_ok=True)
        cases = counted(len({run.case for run in runs}), "case")
        say(f"Set aside {counted(len(runs), 'earlier run')} of {cases} in {target}: {reason}.")


def _read_run_files(folder: Path) -> Iterator[tuple[Path, list[Run]]]:
    """Leave alone whatever `record` did not write."""
    for path in sorted(folder.glob("[!.]*.json")):
        with suppress(OSError, TraceError):
            data = path.read_bytes()
            runs = runfile.decode(data) if runfile.is_run_file(data) else []
            if runs and all(run.format == RECORDED for run in runs):
                yield path, runs


def _digests_that_lead_to(digest: str, runs: Iterable[Run]) -> set[str]:
    """Return the states of the repository that differ from this one by what evals wrote."""
    same = {digest}
    links = {frozenset(run.agent_version.split()) for run in runs}
    while linked := {link for link in links if link & same}:
        same.update(*linked)
        links -= linked
    return same


def _cases_that_open_otherwise(earlier: Sequence[Run], new: dict[str, list[Run]]) -> set[str]:
    """Return the cases in which no earlier run opens as a new one does."""
    comparable, unchanged = set(), set()
    for run in earlier:
        before = _opening_calls(run)
        now = [call for new_run in new[run.case] for call in _opening_calls(new_run)]
        if before and now:
            comparable.add(run.case)
        if any(_is_same_request(a, b) for a in before for b in now):
            unchanged.add(run.case)
    return comparable - unchanged


def _opening_calls(run: Run) -> list[Step]:
    """Return the first call and those made alongside it, whose order is a matter of chance."""
    calls = [step for step in run.steps if step.request is not None and not step.failed]
    return calls[:1] + [call for call in calls[1:] if (call.start_ms or 0) < (calls[0].end_ms or 0)]


def _is_same_request(a: Step, b: Step) -> bool:
    """A run keeps a request's model and sizes, and none of its text."""
    parts = ("instructions_chars", "tool_definitions_chars", "other_chars")
    differences = (getattr(a.request, part) - getattr(b.request, part) for part in parts)
    return a.name == b.name and all(abs(chars) <= _DATE_CHARS for chars in differences)
