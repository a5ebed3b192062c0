"""The command line."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from agentdiff_action import __version__, pipeline
from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.console import paint, show_progress, tell
from agentdiff_action.errors import SettingError, TraceError
from agentdiff_action.history import HistoryError
from agentdiff_action.model.history import StoredHistory
from agentdiff_action.recorder.cli import record
from agentdiff_action.reports.escaping import printable
from agentdiff_action.reports.inspection import inspection_json, inspection_text
from agentdiff_action.reports.terminal import verdict_line
from agentdiff_action.reports.wording.phrases import counted
from agentdiff_action.settings import Settings
from agentdiff_action.settings.positional import inputs_for_sides
from agentdiff_action.sources.loading import Loader
from agentdiff_action.sources.single_side import load_by_file

_GATES = """\b
Gates for --fail-on, separated by commas:
  recommended     error, over-budget, regression, growth and spike. It also makes the
                  defaults --watch cost,bad-runs and --tolerance 5%.
  error           A case cannot be read, or a new test fails before it calls a model. It
                  also makes an inconclusive verdict exit with 1.
  over-budget     A run of B is over --budget.
  regression      A watched total or what a suite run spends is worse by more than the
                  tolerance, and not by chance; or a case newly fails in every run.
  growth          The prompt, the tool definitions or a tool's results grew by more than the
                  tolerance, and fewer turns do not repay it.
  spike           One case is far worse than its runs vary.
  worse           A watched total is worse by more than the tolerance, even if by chance.
  broke           A case passes in all of A's runs, and in none of B's.
  unpaired        A case has runs on one side only.
  a-wins, b-wins  That side wins more cases.
  never           No gate.
"""

_Command = Callable[..., None]


def main() -> None:
    # On Windows, click would expand a pattern even in quotes, and the pairing would be lost.
    commands(prog_name="agentdiff-action", windows_expand_args=False)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="agentdiff-action")
def commands() -> None:
    """Which of two agents runs the same tasks more efficiently, is it real, and why?

    Record each agent's runs, or use the traces that your framework saves, and compare them.
    Each command has its own --help.

    \b
    Example:
      agentdiff-action record runs/main --repeat 3 -- pytest evals
      git switch my-change
      agentdiff-action record runs/pr --repeat 3 -- pytest evals
      agentdiff-action compare runs/main runs/pr --fail-on recommended
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows redirects in a legacy code page
            stream.reconfigure(encoding="utf-8", errors="replace")


def _reading_options(command: _Command) -> _Command:
    forced = click.option(
        "--format", metavar="NAME", help="The files' format, such as langgraph. Usually detected."
    )
    split = click.option(
        "--case-from",
        metavar="FIELD",
        help="In a file of several runs, the field or span attribute that names each one's case.",
    )
    return forced(split(command))


@commands.command(short_help="Compare two or more agents' runs, and give a verdict.", epilog=_GATES)
@click.argument("sides", nargs=-1, metavar="[A] B [C...]")
@click.option(
    "--fail-on",
    metavar="GATES",
    multiple=True,
    help="The gates that fail the check, listed below. The default is error,over-budget.",
)
@click.option(
    "--watch",
    metavar="MEASURES",
    help="What the gates look at: any of steps, wasted (failed calls), tokens, latency, bad-runs "
    "(failed or unfinished runs), cost and score. The default is the first five.",
)
@click.option(
    "--tolerance",
    metavar="AMOUNTS",
    help="Ignore differences up to this: 5%, or 'tokens=2%, latency=500ms'. The default is 0%.",
)
@click.option(
    "--budget",
    metavar="LIMITS",
    help="Limits for any one run of B: 'cost=$0.20, tokens=50k, steps=30, latency=1m'.",
)
@click.option(
    "--data-branch",
    metavar="NAME",
    help="Take A from the runs that the Action stored on this branch. It is fetched from origin.",
)
@click.option(
    "--comment-key",
    metavar="KEY",
    default="default",
    help="The Action's comment-key, if that branch holds several suites.",
)
@click.option("--agent-a", metavar="PATH", help="A, given as an option.")
@click.option("--agent-b", metavar="PATH", help="B, given as an option.")
@click.option(
    "--cases",
    metavar="YAML",
    help="In place of A and B, a list of cases, inline or in a file: "
    "'[{name: refund, agent-a: old.json, agent-b: new.json}]'.",
)
@click.option(
    "--agents",
    metavar="YAML",
    help="In place of A and B, labelled agents to rank, the baseline first: "
    "'{now: runs/now, small: runs/small}'.",
)
@click.option(
    "--prices",
    metavar="YAML",
    help="Your own prices in dollars per million tokens, inline or in a file: "
    "'my-model: {input: 0.2, output: 0.8}'.",
)
@_reading_options
@click.option("--working-directory", metavar="DIR", help="Where every relative path starts.")
@click.option("--workers", metavar="N", help="Read at most N files at once.")
@click.option(
    "--output",
    type=click.Choice(["text", "markdown", "json"], case_sensitive=False),
    default="text",
    help="What to print. The default is text.",
)
@click.option("--report-dir", metavar="DIR", help="Write report.md, report.json and report.html.")
@click.option("--label-a", metavar="NAME", help="A's name in those reports.")
@click.option("--label-b", metavar="NAME", help="B's name in those reports.")
@click.option(
    "--template", metavar="FILE", help="A Jinja template for report.md and --output markdown."
)
def compare(
    sides: tuple[str, ...],
    output: str,
    fail_on: tuple[str, ...],
    comment_key: str,
    **options: str | None,
) -> None:
    """Compare agent B with agent A, the baseline, and say what changed and why.

    Each side is a file, a folder or a pattern in quotes. Runs pair by their test's name, or by
    their file's. {case} in a pattern names the case, and its other wildcards match repeated runs.
    PATH#AGENT picks one agent from a harness's results. Three or more sides are ranked.

    \b
    Examples:
      agentdiff-action compare runs/main runs/pr --fail-on recommended
      agentdiff-action compare --data-branch agentdiff-data runs --fail-on recommended
      agentdiff-action compare 'runs/crewai_*.json' 'runs/langgraph_*.json' --report-dir out
      agentdiff-action compare 'main/{case}/*.json' 'pr/{case}/*.json' --budget tokens=50k
      agentdiff-action compare runs/current runs/small runs/large

    The output ends with the verdict: pass, fail if a gate trips, or inconclusive if something
    could not be checked. A fail exits with 1. So does an inconclusive verdict, if the gates include
    error and A has runs. A wrong setting exits with 2.
    """
    typed = _by_input_name(options)
    with _exit_on_wrong_setting():
        settings = Settings.parse(
            typed | inputs_for_sides(sides, typed) | {"fail-on": ",".join(fail_on)}
        )
        history = _stored_history(settings, comment_key)
        if history:
            settings = settings.with_default_labels(history.default_branch, "this change")
        result = pipeline.compare(settings, history=history, progress=show_progress)
        report = _report(result, output)
        pipeline.write_reports(result, settings)
    for annotation in result.annotations:
        if annotation.location is None:
            tell("Failed" if annotation.level == "error" else "Warning", annotation.text)
    click.echo(report)
    if output != "text":  # which ends with the verdict itself
        click.echo(verdict_line(result.conclusion, paint), err=True)
    sys.exit(1 if result.conclusion.failed else 0)


@commands.command(short_help="Show how a trace or a run file is read.")
@click.argument("files", nargs=-1, required=True, metavar="PATH...")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each run.")
@_reading_options
def inspect(files: tuple[str, ...], as_json: bool, **options: str | None) -> None:
    """Show how each file is read: its format, steps, totals and notes.

    A PATH is a file, a folder or a pattern in quotes. It may hold a recording, the traces of an
    agent framework, OpenTelemetry spans, an eval harness's results, a HAR file or a cassette.

    \b
    Examples:
      agentdiff-action inspect runs/crewai_ny.json
      agentdiff-action inspect runs --json

    Exits with 1 if any file cannot be read.
    """
    loader = _loader(options)
    status, gap = 0, ""
    for typed in files:
        with _exit_on_wrong_setting():
            by_file, skipped = load_by_file(typed, loader)
        for file, content in by_file.items():
            for problem in content.problems:
                status = 1
                if as_json:
                    click.echo(inspection_json(file, problem.reason))
                else:
                    tell("Error", f"{file} {problem.reason}")
            for run in map(PriceList({}, content.runs).priced, content.runs):
                if as_json:
                    click.echo(inspection_json(file, run))
                else:
                    click.echo(gap + inspection_text(file, run, paint))
                    gap = "\n"
        if skipped:
            tell("Warning", f"Skipped {counted(skipped, 'file')} in {typed}.")
    sys.exit(status)


commands.add_command(record)


@commands.command(short_help="Save traces as one run file, to use as a baseline.")
@click.argument("traces")
@click.argument("file", type=click.Path(path_type=Path))
@_reading_options
def snapshot(traces: str, file: Path, **options: str | None) -> None:
    """Save a side's traces as one run file, which holds only names and numbers.

    TRACES is a file, a folder or a pattern in quotes. FILE then compares exactly as they do.

    \b
    Example:
      agentdiff-action snapshot 'runs/{case}/*.json' baseline.json
      agentdiff-action compare baseline.json 'runs/{case}/*.json'

    Exits with 1, and writes nothing, if any trace cannot be read.
    """
    loader = _loader(options)
    try:
        with _exit_on_wrong_setting():
            runs = pipeline.snapshot(traces, file, loader)
    except TraceError as error:
        tell("Error", f"{error}. Nothing was written.")
        sys.exit(1)
    cases = counted(len({run.case for run in runs}), "case")
    click.echo(f"Saved {counted(len(runs), 'run')} of {cases} to {printable(str(file))}.")


@contextmanager
def _exit_on_wrong_setting() -> Iterator[None]:
    try:
        yield
    except (SettingError, HistoryError) as error:
        tell("Error", str(error))
        sys.exit(2)


def _by_input_name(options: dict[str, str | None]) -> dict[str, str | None]:
    # Or pydantic would search the environment for plugins, and import all that it finds.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    return {name.replace("_", "-"): value for name, value in options.items()}


def _loader(options: dict[str, str | None]) -> Loader:
    with _exit_on_wrong_setting():
        return Loader(Settings.parse_each(_by_input_name(options)), show_progress)


def _stored_history(settings: Settings, key: str) -> StoredHistory | None:
    if not settings.data_branch:
        return None
    if settings.agent_a or settings.cases:
        raise SettingError("it gives A, so give B alone", setting="data-branch")
    from agentdiff_action.history.fetching import history_through_git

    branch = settings.data_branch
    history = history_through_git(branch=branch, key=key, cwd=settings.working_directory)
    if history.baseline is None:
        tell("Warning", f"The branch {branch!r} has no baseline yet under the key {key!r}.")
    return history


def _report(result: pipeline.Result, output: str) -> str:
    # Rendered even if it is not printed, so that a broken template never passes unnoticed.
    templated = result.markdown(pipeline.UNCUT) if result.template else None
    if output == "text":
        return result.text(paint)
    if output == "json":
        return result.json()
    if result.conclusion.ranking:  # the case table alone would show only two of the agents
        return result.markdown(pipeline.UNCUT)
    from agentdiff_action.reports.comment.ab_table import to_markdown

    return to_markdown(result.comparison) if templated is None else templated
