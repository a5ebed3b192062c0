"""Storing a recording of the default branch: once, and over nobody else's write."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agentdiff_action import runfile
from agentdiff_action.analysis.totals.trend import case_figures
from agentdiff_action.github.api_errors import GitHubError, OutageError
from agentdiff_action.github.client import Client
from agentdiff_action.github.git_data import GitData
from agentdiff_action.github.runner import Log
from agentdiff_action.history import HistoryError, layout
from agentdiff_action.history.admission import UnfitRecordingError, not_yet_stored, storable_runs
from agentdiff_action.history.baseline import WriteTarget
from agentdiff_action.history.data_branch import DataBranch, read_data_branch
from agentdiff_action.history.reply_sets import replies_in, store_replies
from agentdiff_action.history.taking_turns import PlannedCommit, commit_in_turn, explain
from agentdiff_action.model.history import StoredHistory
from agentdiff_action.model.run import Run


class _Counts(NamedTuple):
    added: int
    total: int  # of the commit


def store_recording(
    client: Client,
    target: WriteTarget,
    history: StoredHistory,
    recorded: Sequence[Run],
    folder: Path | None,
    log: Log,
) -> None:
    """Store the runs that are fit to be a baseline, and any replies in the recording's folder."""
    if not recorded:
        return
    commit = target.commit[:7]
    baseline_cases = {run.case for run in history.baseline.runs} if history.baseline else set()
    try:
        runs = storable_runs(recorded, baseline_cases)
    except UnfitRecordingError as reason:
        log.annotate(
            "warning",
            f"Commit {commit} is not stored as a baseline, because {reason}. Pull requests are "
            "compared with the last stored commit, if any, until a complete run is stored.",
        )
        return
    added, total = _store_runs(client, target, runs)
    log.write(
        f"Stored on {target.data.branch}. Runs of commit {commit}: {added:,} new, {total:,} in all."
    )
    try:
        if store_replies(client, target, replies_in(folder) if folder else []):
            log.write("The model's replies are stored too, under refs/agentdiff/.")
    except HistoryError as error:  # without replies, pull requests run live
        log.annotate("warning", str(error))


def _store_runs(client: Client, target: WriteTarget, runs: Sequence[Run]) -> _Counts:
    """Add those of the runs that the commit does not have yet."""
    git, loaded = GitData(client), target.data
    counts = _Counts(0, 0)

    def change_at(tip: str | None) -> PlannedCommit:
        nonlocal counts
        data = loaded
        if tip != loaded.tip:
            data = read_data_branch(git, loaded.branch, loaded.key, tip)
        stored = data.read_runs(target.commit)
        new = not_yet_stored(runs, stored)
        # With nothing new after an attempt, that attempt landed and its reply was lost.
        counts = _Counts(len(new) or counts.added, len(stored) + len(new))
        return PlannedCommit(data.tree, _files(data, target, [*stored, *new]) if new else {})

    reference = f"heads/{loaded.branch}"
    message = f"Store runs of {target.commit[:12]} [skip ci]\n"
    try:
        commit_in_turn(git, reference, loaded.tip, change_at, message)
    except OutageError as error:
        raise HistoryError(f"The runs may not have been stored: {error}") from None
    except (GitHubError, HistoryError) as error:
        raise HistoryError(f"The runs were not stored: {explain(error, reference)}") from None
    return counts


def _files(data: DataBranch, target: WriteTarget, runs: list[Run]) -> dict[str, str]:
    entry = layout.IndexEntry(
        commit=target.commit,
        date=target.date,
        previous=target.previous,
        measuring_rules=min(run.measuring_rules for run in runs),
        figures=case_figures(runs),
    )
    files = {
        layout.runs_path(data.key, target.commit): runfile.encode(runs),
        layout.index_path(data.key): layout.index_with(data.indexed, entry),
    }
    if data.tree is None or not data.tree.entries:
        files[layout.README_PATH] = layout.README
    return files
