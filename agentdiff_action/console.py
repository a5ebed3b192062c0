"""What the command line writes beside its reports: progress, colour and messages."""

import os
import sys
import time
from collections.abc import Iterator

import click

from agentdiff_action.model.cases import RunSet
from agentdiff_action.reports.escaping import printable
from agentdiff_action.reports.text import Tone

_COLOURS = {"a": "blue", "b": "yellow", "error": "red"}
_QUIET_SECONDS = 0.5  # work shorter than this needs no progress
_MAX_MESSAGE_CHARS = 2000


def show_progress(files: Iterator[RunSet], total: int) -> Iterator[RunSet]:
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


def paint(text: str, tone: Tone) -> str:
    """Colour the text. `click.echo` takes the colour out again unless it writes to a terminal."""
    if os.environ.get("NO_COLOR"):
        return text
    return click.style(
        text, fg=_COLOURS.get(tone), bold=tone == "strong" or None, dim=tone == "faint" or None
    )


def tell(level: str, message: str) -> None:
    tone: Tone = "strong" if level == "Warning" else "error"
    click.echo(f"{paint(f'{level}:', tone)} {printable(message, _MAX_MESSAGE_CHARS)}", err=True)
