"""The virtual environment that the team's agent runs in, and the choice of scenarios."""

import os
import re
import subprocess
import sys

from support import ROOT

MODEL_PORT = 8400  # the same in every job, since cassettes match by address


def listed(variable):
    return re.findall(r"[^\s,]+", os.environ.get(variable, ""))


def agents_environment(folder):
    """Install the agent's packages in the folder, and return the variables that lead to them."""
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    install = [*uv, "pip", "install", "--compile-bytecode", "--python", folder]
    subprocess.run([*install, "openai", "pytest", "pytest-recording"], check=True)
    return {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}", "PYTHONPATH": ROOT / "tests"}
