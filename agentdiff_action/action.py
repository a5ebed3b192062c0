"""The GitHub Action: the runner's environment in; the log, outputs, summary and comment out."""

import os
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec.structs import asdict, replace

from agentdiff_action import pipeline
from agentdiff_action.errors import SettingError
from agentdiff_action.github import runner, sticky
from agentdiff_action.github.api_errors import GitHubError
from agentdiff_action.github.client import Client
from agentdiff_action.github.event import Event, StaleRunError, find_pull_request, read_event
from agentdiff_action.history import HistoryError
from agentdiff_action.history.admission import UnfitRecordingError, storable_runs
from agentdiff_action.history.baseline import WriteTarget, load
from agentdiff_action.history.reply_sets import replies_in, store_replies
from agentdiff_action.history.storing import store_runs
from agentdiff_action.model.history import StoredHistory
from agentdiff_action.reports.context import Destination, Origin
from agentdiff_action.settings import ActionSettings

_IN_REPORT_DIR = "the job log, and in the files that `report-dir` writes"
_JOB_SUMMARY = Destination(
    budget_bytes=runner.SUMMARY_BUDGET_BYTES, full=True, rest_is_in=_IN_REPORT_DIR
)


class _Job(NamedTuple):
    settings: ActionSettings
    event: Event
    client: Client
    log: runner.Log


def main(
    environ: Mapping[str, str] = os.environ,
    stdout: BinaryIO = sys.stdout.buffer,
    sleep: Callable[[float], None] = time.sleep,
) -> int:
    # Or pydantic would search the environment for plugins, and import all that it finds.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    log = runner.open_log(environ, stdout)
    inputs = {name: runner.read_input(environ, name) for name in ActionSettings.input_names()}
    settings = _comment_settings(inputs)
    event = read_event(environ).for_pull_request(settings.pr_number)
    client = Client(
        event.api_url, event.graphql_url, event.repository, settings.github_token, sleep
    )
    job = _Job(settings, event, client, log)
    try:
        runner.enter_workspace(environ)
        return _act(job._replace(settings=ActionSettings.parse(inputs)), environ)
    except (SettingError, HistoryError) as error:
        log.annotate("error", str(error))
        _withdraw_verdict(job, _cause(error))
        return 2
    except Exception:
        _withdraw_verdict(job, "the step did not finish")
        raise


def _act(job: _Job, environ: Mapping[str, str]) -> int:
    settings, event, _, log = job
    history, target = _load_history(job) if settings.data_branch else (None, None)
    result = pipeline.compare(settings, history=history)
    title = "" if settings.comment_key == "default" else settings.comment_key
    result = replace(result, origin=Origin(title=title, commit=event.commit, run_url=event.run_url))

    # What needs no network comes first, so that no fault of the API can cost it.
    log.write(result.text())
    for annotation in result.annotations:
        log.annotate(annotation.level, annotation.text)
    runner.set_outputs(environ, _outputs(result), log)
    if settings.job_summary or result.template:  # a broken template must never pass
        full = result.markdown(_JOB_SUMMARY)
        if settings.job_summary:
            runner.add_summary(environ, full, log)
    runner.give_to_owner_of(Path(), pipeline.write_reports(result, settings))

    status = 1 if result.conclusion.failed else 0
    if history and target:
        try:
            _store(job, result, history, target)
        except HistoryError as error:  # unnoticed, it would leave pull requests an old baseline
            log.annotate("error", str(error))
            status = 2
    may_create = settings.comment == "always" or result.conclusion.blocks
    url = _comment(job, partial(_verdict, result, settings), may_create=may_create)
    runner.set_outputs(environ, {"comment-url": url}, log)
    return status


def _outputs(result: pipeline.Result) -> dict[str, str]:
    comparison = result.comparison
    counts = {name.replace("_", "-"): str(n) for name, n in asdict(comparison.tally).items()}
    return {
        "winner": comparison.tally.winner or "",
        **counts,
        "regressions": ",".join(result.conclusion.regressions),
        "best": result.best,
    }


def _load_history(job: _Job) -> tuple[StoredHistory, WriteTarget | None]:
    settings = job.settings
    needs_baseline = not (settings.agent_a or settings.cases)
    history, target = load(
        job.client,
        job.event,
        branch=settings.data_branch,
        key=settings.comment_key,
        named=settings.baseline,
        needs_baseline=needs_baseline,
    )
    if needs_baseline and history.baseline is None:
        job.log.annotate(
            "notice",
            f"No baseline yet: no earlier commit was found on the branch {settings.data_branch!r} "
            f"under the key {settings.comment_key!r}. Each run on the default branch is stored.",
        )
    return history, target


def _store(job: _Job, result: pipeline.Result, history: StoredHistory, target: WriteTarget) -> None:
    log, commit = job.log, target.commit[:7]
    if any(outcome.problems_b for outcome in result.comparison.outcomes):
        log.annotate("warning", "Those of B's traces that could not be read are not stored.")
    recorded = result.runs_of_b
    if not recorded:
        return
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
    added, total = store_runs(job.client, target, runs)
    log.write(
        f"Stored on {target.data.branch}. Runs of commit {commit}: {added:,} new, {total:,} in all."
    )
    try:
        replies = replies_in(job.settings.working_directory / job.settings.agent_b)
        if store_replies(job.client, target, replies):
            log.write("The model's replies are stored too, under refs/agentdiff/.")
    except HistoryError as error:  # without replies, pull requests run live
        log.annotate("warning", str(error))


def _comment_settings(inputs: Mapping[str, str]) -> ActionSettings:
    """Enough to find the comment, even if other settings are wrong."""
    typed = {name: inputs[name] for name in ("comment", "comment-key", "pr-number", "github-token")}
    while True:
        try:
            return ActionSettings.parse_each(typed)
        except SettingError as error:
            del typed[error.setting]
            if error.setting in ("comment-key", "github-token"):  # then no comment is ours
                typed["comment"] = "never"


def _verdict(result: pipeline.Result, settings: ActionSettings, commit: str) -> str:
    destination = Destination(
        budget_bytes=sticky.body_budget_bytes(settings.comment_key),
        full=False,
        rest_is_in="the job summary" if settings.job_summary else _IN_REPORT_DIR,
    )
    return replace(result, origin=replace(result.origin, commit=commit)).markdown(destination)


def _cause(error: SettingError | HistoryError) -> str:
    """Nothing masks a secret in a comment, so this names an input and never its value."""
    if isinstance(error, HistoryError):
        return "the baseline could not be loaded"
    name = str(error).partition(":")[0]
    if name in ActionSettings.input_names():
        return f"the input `{name}` is wrong, or matches nothing"
    return "a setting is wrong"


def _withdraw_verdict(job: _Job, cause: str) -> None:
    """An earlier run's verdict must not stand for a commit that has none."""
    notice = partial(sticky.no_result, job.settings.comment_key, cause, job.event.run_url)
    _comment(job, notice, may_create=False)


def _comment(job: _Job, text_for_commit: Callable[[str], str], *, may_create: bool) -> str:
    """Returns the comment's address, or nothing if there is none."""
    settings, event, client, log = job
    if settings.comment == "never":
        return ""
    url = ""
    try:
        if pull := find_pull_request(event, client):
            text = text_for_commit(pull.commit)
            may_create = may_create and bool(text)
            url = sticky.upsert_comment(
                client, pull, settings.comment_key, text, may_create=may_create
            )
        else:
            log.write("This run belongs to no open pull request, so there is no comment.")
    except StaleRunError as stale:
        log.annotate("notice", str(stale))
    except GitHubError as error:
        log.annotate("warning", f"The comment was not posted: {sticky.explain(error)}")
    if url:
        log.write(f"Comment: {url}")
    return url
