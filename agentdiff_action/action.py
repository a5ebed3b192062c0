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
from agentdiff_action.analysis.acceptance.label import decide
from agentdiff_action.errors import SettingError
from agentdiff_action.github import ancestry, decisions, runner, sticky
from agentdiff_action.github.api_errors import GitHubError, RefusedError
from agentdiff_action.github.client import Client
from agentdiff_action.github.event import Event, StaleRunError, find_pull_request, read_event
from agentdiff_action.history import HistoryError
from agentdiff_action.history.baseline import WriteTarget, load
from agentdiff_action.history.storing import store_recording
from agentdiff_action.model.acceptance import ACCEPT_LABEL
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


class _Judged(NamedTuple):
    result: pipeline.Result
    state: str | None = None  # for the comment to keep, in place of what it has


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
        return _run(job._replace(settings=ActionSettings.parse(inputs)), environ)
    except (SettingError, HistoryError) as error:
        log.annotate("error", str(error))
        _withdraw_verdict(job, _cause(error))
        return 2
    except Exception:
        _withdraw_verdict(job, "the step did not finish")
        raise


def _run(job: _Job, environ: Mapping[str, str]) -> int:
    settings, _, client, log = job
    history, target = _load_history(job) if settings.data_branch else (None, None)
    result, state = _apply_waivers(job, _compare(job, history))

    # What needs no network comes first, so that no failure of the API can cost it.
    _report(job, result, environ)

    status = 1 if result.conclusion.failed else 0
    if history and target:
        if any(outcome.problems_b for outcome in result.comparison.outcomes):
            log.annotate("warning", "Those of B's traces that could not be read are not stored.")
        folder = settings.working_directory / settings.agent_b if settings.agent_b else None
        try:
            store_recording(client, target, history, result.runs_of_b, folder, log)
        except HistoryError as error:  # unnoticed, it would leave pull requests an old baseline
            log.annotate("error", str(error))
            status = 2

    may_create = settings.comment == "always" or result.conclusion.blocks
    url = _comment(job, partial(_verdict, result, settings), may_create=may_create, state=state)
    runner.set_outputs(environ, {"comment-url": url}, log)
    return status


def _load_history(job: _Job) -> tuple[StoredHistory, WriteTarget | None]:
    settings = job.settings
    history, target = load(
        job.client,
        job.event,
        branch=settings.data_branch,
        key=settings.comment_key,
        named=settings.baseline,
        needs_baseline=_a_is_stored(settings),
    )
    if _a_is_stored(settings) and history.baseline is None:
        job.log.annotate(
            "notice",
            f"No baseline yet: no earlier commit was found on the branch {settings.data_branch!r} "
            f"under the key {settings.comment_key!r}. Each run on the default branch is stored.",
        )
    return history, target


def _a_is_stored(settings: ActionSettings) -> bool:
    return bool(settings.data_branch) and not (settings.agent_a or settings.cases)


def _compare(job: _Job, history: StoredHistory | None) -> pipeline.Result:
    settings, event = job.settings, job.event
    if history and _a_is_stored(settings):
        label_a = settings.baseline or history.default_branch or "baseline"
        settings = settings.with_default_labels(label_a, _label_of_b(event, history))
    origin = Origin(
        title="" if settings.comment_key == "default" else settings.comment_key,
        commit=event.commit,
        run_url=event.run_url,
        repository_url=event.repository_url,
    )
    return pipeline.compare(settings, history=history).at(origin)


def _label_of_b(event: Event, history: StoredHistory) -> str:
    return "this commit" if ancestry.tests_branch(event, history.default_branch) else "this PR"


def _apply_waivers(job: _Job, result: pipeline.Result) -> _Judged:
    """Keep a result from failing the step, where people have already decided on it."""
    _, event, client, log = job
    conclusion = result.conclusion
    if conclusion.verdict == "pass":
        return _Judged(result)
    if decisions.is_merge_queue(event):
        return _Judged(result.waived("merge-queue") if conclusion.blocks else result)
    subject = f"the label `{ACCEPT_LABEL}` is set"
    try:
        if not ancestry.tests_branch(event, ancestry.default_branch(event, client)):
            return _apply_label(job, result)
        subject = "this commit merged a pull request"
        if conclusion.blocks and decisions.merged_a_pull_request(client, event):
            return _Judged(result.waived("merged"))
    except StaleRunError:
        pass  # the newer commit's run decides
    except GitHubError as error:
        lacks_permission = isinstance(error, RefusedError) and error.is_about_permission
        advice = "give the job `pull-requests: read`." if lacks_permission else error
        if conclusion.blocks:
            log.annotate("warning", f"It could not be checked whether {subject}: {advice}")
    return _Judged(result)


def _apply_label(job: _Job, result: pipeline.Result) -> _Judged:
    settings, event, client, _ = job
    pull = find_pull_request(event, client)
    if pull is None:
        return _Judged(result)
    label_event = decisions.label_event(client, pull, ACCEPT_LABEL)
    kept = ""
    if label_event is not None and settings.comment != "never":
        kept = sticky.read_state(client, pull, settings.comment_key)
    decision = decide(
        result.conclusion,
        pull.commit,
        label_event=label_event,
        kept=kept,
        max_bytes=sticky.MAX_STATE_BYTES,
    )
    if decision.escalation:
        result = result.escalated(decision.escalation)
    elif decision.accepted_commit is not None:
        result = result.waived("accepted", decision.accepted_commit)
    return _Judged(result, decision.state)


def _report(job: _Job, result: pipeline.Result, environ: Mapping[str, str]) -> None:
    """Write the log, the annotations, the outputs, the job summary and the report files."""
    settings, log = job.settings, job.log
    log.write(result.text())
    for annotation in result.annotations:
        if place := annotation.location:
            log.annotate(annotation.level, annotation.text, file=place.path, line=place.line)
        else:
            log.annotate(annotation.level, annotation.text)
    runner.set_outputs(environ, _outputs(result), log)
    if settings.job_summary or result.template:  # a broken template must never pass
        full = result.markdown(_JOB_SUMMARY)
        if settings.job_summary:
            runner.add_summary(environ, full, log)
    runner.give_to_owner_of(Path(), pipeline.write_reports(result, settings))


def _outputs(result: pipeline.Result) -> dict[str, str]:
    conclusion, tally = result.conclusion, result.comparison.tally
    return {
        "verdict": conclusion.verdict,
        "accepted": "true" if conclusion.accepted else "false",
        "winner": tally.winner or "",
        **{name.replace("_", "-"): str(count) for name, count in asdict(tally).items()},
        "regressions": ",".join(conclusion.regressions),
        "best": result.best,
    }


def _comment_settings(inputs: Mapping[str, str]) -> ActionSettings:
    """Parse enough to find the comment, even if other settings are wrong."""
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
    return result.at(replace(result.origin, commit=commit)).markdown(destination)


def _cause(error: SettingError | HistoryError) -> str:
    """Name an input and never its value, since nothing masks a secret in a comment."""
    if isinstance(error, HistoryError):
        return "the baseline could not be loaded"
    if error.setting in ActionSettings.input_names():
        return f"the input `{error.setting}` is wrong, or matches nothing"
    return "a setting is wrong"


def _withdraw_verdict(job: _Job, cause: str) -> None:
    """Replace an earlier run's verdict, which must not stand for a commit that has none."""
    notice = partial(sticky.no_result, job.settings.comment_key, cause, job.event.run_url)
    _comment(job, notice, may_create=False)


def _comment(
    job: _Job, text_for_commit: Callable[[str], str], *, may_create: bool, state: str | None = None
) -> str:
    """Write the comment, and return its address, or "" if there is none."""
    settings, event, client, log = job
    if settings.comment == "never":
        return ""
    url = ""
    try:
        if pull := find_pull_request(event, client):
            text = text_for_commit(pull.commit)
            may_create = may_create and bool(text)
            url = sticky.upsert_comment(
                client, pull, settings.comment_key, text, may_create=may_create, state=state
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
