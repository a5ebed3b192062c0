"""What the record action runs: `python -I entrypoint.py`."""

import os
import sys
from pathlib import Path

# The step's token, under our own name and those that some runners give a composite action's input.
TOKEN_VARIABLES = ("AGENTDIFF_INPUT_GITHUB_TOKEN", "INPUT_GITHUB-TOKEN", "INPUT_GITHUB_TOKEN")


def take_token() -> str:
    """Return the token, and leave it where the recorded command cannot find it.

    A process's first environment stays readable in /proc, so this one starts again without the
    token, and gets it through a pipe.
    """
    if len(sys.argv) > 1:
        with open(int(sys.argv[1]), "rb") as pipe:
            return os.fsdecode(pipe.read())
    token, *_ = [os.environ.pop(name, "") for name in TOKEN_VARIABLES]
    if token and os.name == "posix":
        reading, writing = os.pipe()
        os.write(writing, os.fsencode(token)[:4096])  # more would block, and is no token
        os.set_inheritable(reading, True)
        os.execv(sys.executable, [sys.executable, "-I", __file__, str(reading)])
    return token


def run() -> int:
    token = take_token()
    # -I keeps the user's workspace off the import path, and this checkout with it.
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    from agentdiff_action.recorder.action import main

    return main(token)


sys.exit(run())
