"""The `record` command. It imports the recorder only when it runs."""

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentdiff_action.console import tell
from agentdiff_action.errors import SettingError

if TYPE_CHECKING:
    from agentdiff_action.history.fetching import Fetched


@click.command(short_help="Run a command unchanged, and record its model calls.")
@click.argument("folder")
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND...")
@click.option(
    "--repeat",
    metavar="N",
    help="Run the command N times. The default is 1, and 3 helps to tell a change from noise.",
)
@click.option(
    "--case", metavar="NAME", help="The case of the calls that no test makes. The default is main."
)
@click.option(
    "--ignore-model",
    metavar="PATTERN",
    multiple=True,
    help="Leave out calls to this model, such as a judge: 'gpt-5*'. Can be given again.",
)
@click.option(
    "--proxy",
    is_flag=True,
    help="Also record programs that are not Python, Node or Bun, such as Claude Code, Codex or "
    "curl, through a local proxy. It is installed on first use.",
)
@click.option(
    "--proxy-host",
    metavar="HOST",
    multiple=True,
    help="A model host of your own for the proxy to read. Implies --proxy.",
)
@click.option(
    "--store-replies",
    is_flag=True,
    help="Keep the model's replies in FOLDER, for --replay. A reply can quote anything that the "
    "model saw.",
)
@click.option(
    "--replay",
    metavar="FOLDER",
    help="Answer the calls from the replies stored there. A case that sends the same requests "
    "costs nothing. Tools still run for real.",
)
@click.option(
    "--data-branch",
    metavar="NAME",
    help="Like --replay, with the baseline that the Action stored. It is fetched from origin.",
)
@click.option(
    "--comment-key",
    metavar="KEY",
    help="The Action's comment-key, if that branch holds several suites.",
)
@click.option(
    "--live",
    metavar="WHICH",
    help="The cases that call the model when replaying: changed (the default), never or always. "
    "With never, or with no key, changed cases are estimated.",
)
@click.option("--max-cost", metavar="USD", help="Refuse model calls once this much is spent.")
def record(
    folder: str, command: tuple[str, ...], **options: str | bool | tuple[str, ...] | None
) -> None:
    """Run a command unchanged, and add a run file of its model calls to FOLDER.

    Each test is a case under pytest, unittest, vitest, jest, node:test, Inspect and
    pydantic-evals. Any other program can name its cases by setting AGENTDIFF_CASE before each
    task. A run file holds only names and numbers.

    Recording into the same folder again adds repeats, unless the agent has changed: then its
    earlier runs are set aside. Record each agent into its own folder, and give both to `compare`.

    \b
    Examples:
      agentdiff-action record runs --repeat 3 -- pytest evals
      agentdiff-action record runs --case refund -- node agent.js
      agentdiff-action record runs --proxy -- claude -p 'Fix the failing test'
      agentdiff-action record runs/main --repeat 3 --store-replies -- pytest evals
      agentdiff-action record runs/pr --repeat 3 --replay runs/main --max-cost 2 -- pytest evals

    Exits with the command's last non-zero status, with 1 if it called no model, and with 2 on a
    wrong setting.
    """
    from agentdiff_action.recorder import command as recorder
    from agentdiff_action.settings.recording import RecordSettings

    def fetch(into: Path) -> "Fetched":
        from agentdiff_action.history.fetching import through_git

        return through_git(into, branch=settings.data_branch, key=settings.comment_key)

    gc.enable()  # a recording can run for hours
    typed = {name.replace("_", "-"): _as_text(value) for name, value in options.items()}
    try:
        settings = RecordSettings.parse(command, typed | {"path": folder or "."})
        status = recorder.record(settings, fetch).status
    except SettingError as error:
        tell("Error", str(error))
        status = 2
    sys.exit(status)


def _as_text(value: str | bool | tuple[str, ...] | None) -> str | None:
    if isinstance(value, bool):
        return str(value)
    return "\n".join(value) if isinstance(value, tuple) else value
