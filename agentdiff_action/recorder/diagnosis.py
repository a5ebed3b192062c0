"""What went wrong with one execution of the command, in words."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from agentdiff_action.model.run import Run
from agentdiff_action.recorder.case_logs import CaseLogs
from agentdiff_action.recorder.protocol import RunnerStart
from agentdiff_action.reports.escaping import printable
from agentdiff_action.reports.wording.phrases import counted

_MAX_NAME_CHARS = 100
_KEY_VARIABLE = re.compile(
    r"[A-Z0-9_]+_API_KEY|ANTHROPIC_AUTH_TOKEN|CLAUDE_CODE_OAUTH_TOKEN|HF_TOKEN"
    r"|AWS_ACCESS_KEY_ID|AWS_BEARER_TOKEN_BEDROCK"
)
_NAME_CASES_YOURSELF = "To name cases, set AGENTDIFF_CASE inside each test."
_ADVICE_BY_RUNNER = {
    "promptfoo": (
        "Record each test by itself (`record --case NAME -- promptfoo eval --no-cache "
        "--filter-pattern NAME`), or compare the JSON files of its `--output`. A reply from its "
        "cache is not recorded."
    ),
}
_WORD_START = r"(?:^|[\s;&|(/])"
# What in a command line keeps the taps out, and what to say of it.
_CAUSES_IN_COMMAND = {
    r"\bpython[\d.]*\s+(?:-\w+\s+)*?-[a-zA-Z]*?(?P<name>[ISE])": (
        "Python was started with -{name}, which turns the tap off. Leave the option out."
    ),
    r"\b(?P<name>PYTHONPATH|NODE_OPTIONS)=(?!.*\$\{?(?P=name))": (
        "The command replaces {name}, which loads the tap. Add to it instead: keep ${name} in its "
        "value."
    ),
    rf"{_WORD_START}(?P<name>docker|podman|sudo|ssh|tox|env -i|opentelemetry-instrument)(?!\S)": (
        "`{name}` drops the variables that load the taps. Run `record` inside it, or do without it."
    ),
    r"\bpromptfoo\S*\s+eval\b(?!.*--no-cache)": (
        "promptfoo answers from its cache what it has asked before. Give it --no-cache."
    ),
    r"(?<![&>])&\s*$": (
        "The command leaves the agent in the background. Let it wait, as a shell's `wait` does."
    ),
}
_CAUSES_WITHOUT_PROXY = {
    rf"{_WORD_START}(?P<name>curl|deno|ruby|php|(?:go|cargo)(?= (?:run|test)\b))(?!\S)": (
        "`{name}` is not Python, Node or Bun, so no tap reaches it. Add --proxy."
    ),
}
_UNREACHED = (
    "If it did call a model, no tap reached its client: the taps see HTTP from Python, Node and "
    "Bun. Add --proxy for any other program. A server must be started by the command."
)
_UNREACHED_BY_PROXY = (
    "If it did call a model, that went round the proxy, or to a host that it does not read: name "
    "that with --proxy-host. A server must be started by the command, and gRPC is not recorded."
)


def empty_key_variables(environment: Mapping[str, str]) -> list[str]:
    """Return the variables for keys that are set to nothing, as a fork's secrets are."""
    empty = (name for name, value in environment.items() if not value.strip())
    return sorted(filter(_KEY_VARIABLE.fullmatch, empty))


def warnings_of(cases: CaseLogs, runs: Sequence[Run], ignored: Sequence[str]) -> Iterator[str]:
    problems = (runner for runner in cases.timeline.runners.values() if runner.problem)
    yield from dict.fromkeys(map(_runner_warning, problems))
    if count := cases.unreadable_calls:
        yield f"Warning: {counted(count, 'call')} could not be read."
    if count := cases.unassigned_calls:
        yield (
            f"Warning: a server made {counted(count, 'call')} while several tests were running, "
            "so they belong to no test. Run the tests one at a time."
        )
    results = [test.result for test in cases.timeline.tests.values() if test.result]
    if count := sum(result.score_is_no_number for result in results):
        yield f"Warning: in {counted(count, 'test')}, the score is not a number, so it is left out."
    models = {step.name for run in runs for step in run.steps if step.kind == "model"}
    if ignored and models and not cases.uncounted_calls:
        names = ", ".join(map(repr, sorted(models)))
        yield f"Warning: --ignore-model matched no call. A pattern must fit a whole name: {names}."


def likely_cause(
    cases: CaseLogs, command: Sequence[str], *, status: int, ignores_models: bool, has_proxy: bool
) -> str:
    """Return why this command may have left no model call, and what to do."""
    if any(log.gaps for log in cases.logs.values()):
        return "No model call was seen, though the command may have made some."
    if ignores_models and cases.uncounted_calls:
        cause = "Every call matched --ignore-model. Narrow the pattern."
    else:
        cause = (
            _cause_of_failure(status)
            or _cause_in(command, has_proxy=has_proxy)
            or _cause_in_skipped_tests(cases)
            or (_UNREACHED_BY_PROXY if has_proxy else _UNREACHED)
        )
    return f"No model call was seen. {cause}"


def _runner_warning(runner: RunnerStart) -> str:
    name = printable(runner.name, _MAX_NAME_CHARS)
    is_unknown = runner.problem == "unknown-version"
    problem = (
        f"this version of {name} is not understood" if is_unknown else f"{name} names no cases"
    )
    advice = _ADVICE_BY_RUNNER.get(name, _NAME_CASES_YOURSELF)
    return f"Warning: {problem}, so the suite became one case, with no pass or fail. {advice}"


def _cause_of_failure(status: int) -> str | None:
    if not status:
        return None
    if names := empty_key_variables(os.environ):
        return (
            f"The command failed, and {names[0]} is empty, as secrets are for a fork. Set the key."
        )
    return f"The command failed before its first one, with status {status}. See its output above."


def _cause_in(command: Sequence[str], *, has_proxy: bool) -> str | None:
    causes = _CAUSES_IN_COMMAND if has_proxy else _CAUSES_IN_COMMAND | _CAUSES_WITHOUT_PROXY
    for pattern, cause in causes.items():
        if found := re.search(pattern, " ".join(command)):
            return cause.format_map(found.groupdict())
    return None


def _cause_in_skipped_tests(cases: CaseLogs) -> str | None:
    tests = [test for test in cases.timeline.tests.values() if not test.start.shared]
    skipped = sum(test.result is not None and test.result.outcome == "skipped" for test in tests)
    if skipped * 2 <= len(tests):  # most suites skip a few
        return None
    return (
        f"The runner skipped {skipped} of {counted(len(tests), 'test')}, as evals do when their "
        "key is missing. Set the key."
    )
