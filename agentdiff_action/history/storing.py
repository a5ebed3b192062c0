"""Adding runs to the data branch: once, and over nobody else's write."""

from collections.abc import Sequence
from typing import NamedTuple

from agentdiff_action import runfile
from agentdiff_action.analysis.totals.trend import case_figures
from agentdiff_action.github.api_errors import GitHubError, OutageError
from agentdiff_action.github.client import Client
from agentdiff_action.github.git_data import GitData
from agentdiff_action.history import HistoryError, layout
from agentdiff_action.history.admission import not_yet_stored
from agentdiff_action.history.baseline import WriteTarget
from agentdiff_action.history.data_branch import DataBranch, read_data_branch
from agentdiff_action.history.taking_turns import Change, commit_in_turn, explain
from agentdiff_action.model.run import Run


class StoredCounts(NamedTuple):
    added: int
    total: int  # of the commit


def store_runs(client: Client, target: WriteTarget, runs: Sequence[Run]) -> StoredCounts:
    """Add those of the runs that the commit does not have yet."""
    git, loaded = GitData(client), target.data
    counts = StoredCounts(0, 0)

    def change_at(tip: str | None) -> Change:
        nonlocal counts
        data = loaded
        if tip != loaded.tip:
            data = read_data_branch(git, loaded.branch, loaded.key, tip)
        stored = data.read_runs(target.commit)
        new = not_yet_stored(runs, stored)
        # With nothing new after an attempt, that attempt landed and its reply was lost.
        counts = StoredCounts(len(new) or counts.added, len(stored) + len(new))
        return Change(data.tree, _files(data, target, [*stored, *new]) if new else {})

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
