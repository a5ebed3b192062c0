"""Where the team's agent runs: in a virtual environment of its own, with loopback alone."""

import os
import re
import subprocess
import sys

from support import ROOT

OFFLINE = ("unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-")


def listed(variable):
    return re.findall(r"[^\s,]+", os.environ.get(variable, ""))


def agents_environment(folder):
    """Install the agent's packages in the folder, and return the variables that lead to them."""
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    install = [*uv, "pip", "install", "--compile-bytecode", "--python", folder]
    subprocess.run([*install, "openai", "pytest", "pytest-recording"], check=True)
    return {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}", "PYTHONPATH": ROOT / "tests"}
