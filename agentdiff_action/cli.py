"""The command line."""

import io
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from agentdiff_action import __version__, pipeline
from agentdiff_action.analysis.pricing.price_list import PriceList
from agentdiff_action.errors import SettingError, TraceError
from agentdiff_action.model.cases import RunSet
from agentdiff_action.recorder.cli import record
from agentdiff_action.reports.escaping import printable
from agentdiff_action.reports.inspection import inspection_json, inspection_text
from agentdiff_action.reports.terminal import verdict_line
from agentdiff_action.reports.text import Tone
from agentdiff_action.reports.wording.phrases import counted
from agentdiff_action.settings import Settings
from agentdiff_action.sources.loading import Loader
from agentdiff_action.sources.single_side import load_by_file

_COLOURS = {"a": "blue", "b": "yellow", "error": "red"}
_QUIET_SECONDS = 0.5  # work shorter than this needs no progress
_LONGEST_MESSAGE = 2000

_Command = Callable[..., None]


def main() -> None:
    # On Windows, click would expand a pattern even in quotes, and the pairing would be lost.
    commands(prog_name="agentdiff-action", windows_expand_args=False)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="agentdiff-action")
def commands() -> None:
    """Which of two agents runs the same tasks more efficiently, is it real, and why?

    \b
    Example:
      agentdiff-action compare runs/main runs/pr
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows redirects in a legacy code page
            stream.reconfigure(encoding="utf-8", errors="replace")


def _reading_options(command: _Command) -> _Command:
    forced = click.option("--format", metavar="NAME", help="The reader, where detection is wrong.")
    split = click.option(
        "--case-from", metavar="FIELD", help="Split a file of several runs, named by this field."
    )
    return forced(split(command))


@commands.command()
@click.argument("sides", nargs=-1, metavar="[A B [C...]]")
@click.option("--agent-a", metavar="PATH", help="A, given as an option.")
@click.option("--agent-b", metavar="PATH", help="B, given as an option.")
@click.option(
    "--cases",
    metavar="YAML",
    help="Instead of A and B: a list of name, agent-a and agent-b, inline or in a file.",
)
@click.option(
    "--agents",
    metavar="YAML",
    help="Instead of A and B: each agent's label and traces, the baseline first.",
)
@click.option("--label-a", metavar="NAME", help="A's name in the reports of --report-dir.")
@click.option("--label-b", metavar="NAME", help="B's name in the reports of --report-dir.")
@click.option("--working-directory", metavar="DIR", help="Where every relative path starts.")
@_reading_options
@click.option(
    "--watch",
    metavar="LIST",
    help="The measures that the gates look at: steps, wasted, tokens, latency and bad-runs (the "
    "default), cost, score.",
)
@click.option(
    "--budget", metavar="LIMITS", help="For any one run of B: 'cost=$0.20, tokens=50k, latency=1m'."
)
@click.option(
    "--tolerance", metavar="SHARE", help="Near values are equal: 5%, or 'tokens=2%, latency=500ms'."
)
@click.option(
    "--fail-on",
    metavar="LIST",
    multiple=True,
    help="Exit 1 on any of: error and over-budget (the default), unpaired, a-wins, b-wins, broke, "
    "worse, regression, growth, spike. Or never.",
)
@click.option(
    "--prices",
    metavar="YAML",
    help="Models' prices, in dollars a million tokens, inline or in a file.",
)
@click.option("--workers", metavar="N", help="Read with a pool of N threads.")
@click.option(
    "--template", metavar="FILE", help="A Jinja template for report.md and --output markdown."
)
@click.option("--report-dir", metavar="DIR", help="Write report.md, report.json and report.html.")
@click.option(
    "--output",
    type=click.Choice(["text", "markdown", "json"], case_sensitive=False),
    default="text",
    show_default=True,
    help="What to print.",
)
def compare(
    sides: tuple[str, ...], output: str, fail_on: tuple[str, ...], **options: str | None
) -> None:
    """Score agent A against agent B. Each is a file, a folder or a pattern in quotes.

    Three or more are ranked, and so are the agents of one harness file.

    \b
    Examples:
      agentdiff-action compare old.json new.json
      agentdiff-action compare 'runs/crewai_*.json' 'runs/langgraph_*.json'
      agentdiff-action compare 'main/{case}/*.json' 'pr/{case}/*.json' --fail-on regression
      agentdiff-action compare runs/current runs/small runs/large

    Exits with 0 when done, 1 when --fail-on trips, and 2 on a wrong setting.
    """
    typed = _by_input_name(options)
    with _exit_on_wrong_setting():
        settings = Settings.parse(typed | _sides(sides, typed) | {"fail-on": ",".join(fail_on)})
        result = pipeline.compare(settings, progress=_show_progress)
        report = _report(result, output)
        pipeline.write_reports(result, settings)
    for annotation in result.annotations:
        if annotation.location is None:
            _tell("Failed" if annotation.level == "error" else "Warning", annotation.text)
    click.echo(report)
    if output != "text":  # which ends with the verdict itself
        click.echo(verdict_line(result.conclusion, _paint), err=True)
    sys.exit(1 if result.conclusion.failed else 0)


@commands.command()
@click.argument("files", nargs=-1, required=True, metavar="PATH...")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each run.")
@_reading_options
def inspect(files: tuple[str, ...], as_json: bool, **options: str | None) -> None:
    """Show how each file is read: its format, steps, totals and notes.

    A PATH is a file, a folder or a pattern in quotes.

    \b
    Example:
      agentdiff-action inspect runs/crewai_ny.json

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
                    _tell("Error", f"{file} {problem.reason}")
            for run in map(PriceList({}, content.runs).priced, content.runs):
                if as_json:
                    click.echo(inspection_json(file, run))
                else:
                    click.echo(gap + inspection_text(file, run, _paint))
                    gap = "\n"
        if skipped:
            _tell("Warning", f"Skipped {counted(skipped, 'file')} in {typed}.")
    sys.exit(status)


commands.add_command(record)


@commands.command()
@click.argument("traces")
@click.argument("file", type=click.Path(path_type=Path))
@_reading_options
def snapshot(traces: str, file: Path, **options: str | None) -> None:
    """Save a side's traces as one run file, which holds only names and numbers.

    TRACES is a file, a folder or a pattern in quotes. FILE then compares exactly as they do.

    \b
    Example:
      agentdiff-action snapshot 'runs/{case}/*.json' baseline.json

    Exits with 1, and writes nothing, if any trace cannot be read.
    """
    loader = _loader(options)
    try:
        with _exit_on_wrong_setting():
            runs = pipeline.snapshot(traces, file, loader)
    except TraceError as error:
        _tell("Error", f"{error}. Nothing was written.")
        sys.exit(1)
    cases = counted(len({run.case for run in runs}), "case")
    click.echo(f"Saved {counted(len(runs), 'run')} of {cases} to {printable(str(file))}.")


@contextmanager
def _exit_on_wrong_setting() -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        _tell("Error", str(error))
        sys.exit(2)


def _by_input_name(options: dict[str, str | None]) -> dict[str, str | None]:
    # Or pydantic would search the environment for plugins, and import all that it finds.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    return {name.replace("_", "-"): value for name, value in options.items()}


def _loader(options: dict[str, str | None]) -> Loader:
    with _exit_on_wrong_setting():
        return Loader(Settings.parse_each(_by_input_name(options)), _show_progress)


def _sides(sides: tuple[str, ...], typed: dict[str, str | None]) -> dict[str, str]:
    if len(sides) == 2 or (len(sides) == 1 and typed["agent-b"]):
        given = dict(zip(("agent-a", "agent-b"), sides, strict=False))
    elif len(sides) > 2:
        given = {"agents": json.dumps(_labelled(sides), ensure_ascii=False)}
    else:
        given = {"agents": sides[0]} if sides else {}
    if twice := [name for name in given if typed[name]]:
        raise SettingError(
            "given twice; use A and B, or the options, but not both", setting=twice[0]
        )
    return given


def _labelled(sides: tuple[str, ...]) -> dict[str, str]:
    """Give each side a label: the agent that it picks, or what sets its path apart."""
    labels = [side.partition("#")[2] for side in sides]
    if len(set(labels) - {""}) < len(sides):
        paths = [Path(side).parts for side in sides]
        shared = set.intersection(*map(set, paths))
        labels = ["/".join(part for part in path if part not in shared) for path in paths]
    if len(set(labels) - {""}) < len(sides):
        labels = [f"{side} ({number})" for number, side in enumerate(sides, 1)]
    return dict(zip(labels, sides, strict=True))


def _report(result: pipeline.Result, output: str) -> str:
    # Rendered even if it is not printed, so that a broken template never passes unnoticed.
    templated = result.markdown(pipeline.UNCUT) if result.template else None
    if output == "text":
        return result.text(_paint)
    if output == "json":
        return result.json()
    if result.conclusion.ranking:  # the case table alone would show only two of the agents
        return result.markdown(pipeline.UNCUT)
    from agentdiff_action.reports.comment.ab_table import to_markdown

    return to_markdown(result.comparison) if templated is None else templated


def _show_progress(files: Iterator[RunSet], total: int) -> Iterator[RunSet]:
    if not sys.stderr.isatty():
        yield from files
        return
    next_update, line = time.monotonic() + _QUIET_SECONDS, ""
    for done, file in enumerate(files, 1):
        if time.monotonic() >= next_update:
            next_update, line = time.monotonic() + 0.1, f"Read {done:,} of {total:,} files"
            click.echo(f"\r{line}", err=True, nl=False)
        yield file
    if line:
        click.echo(f"\r{' ' * len(line)}\r", err=True, nl=False)


def _paint(text: str, tone: Tone) -> str:
    """`click.echo` takes the colours out again where the output is no terminal."""
    if os.environ.get("NO_COLOR"):
        return text
    return click.style(
        text, fg=_COLOURS.get(tone), bold=tone == "strong" or None, dim=tone == "faint" or None
    )


def _tell(level: str, message: str) -> None:
    tone: Tone = "strong" if level == "Warning" else "error"
    click.echo(f"{_paint(f'{level}:', tone)} {printable(message, _LONGEST_MESSAGE)}", err=True)
