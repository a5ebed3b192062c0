"""Installs mitmproxy into a private environment in the user's cache, on first use."""

import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from agentdiff_action.errors import SettingError

_REQUIREMENTS = Path(__file__).with_name("requirements.txt")
_PYTHON = Path("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
_PIP_OPTIONS = (
    "--quiet",
    "--disable-pip-version-check",
    "--no-compile",
    "--no-deps",
    "--only-binary=:all:",
    "--require-hashes",
)
# The user's settings for where to fetch packages apply, but not those for where to put them.
_IGNORED_PIP_VARIABLES = ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_CONSTRAINT")


def proxy_python(say: Callable[[str], None]) -> Path:
    """Return the path of a Python that has mitmproxy. Raises `SettingError`."""
    home = _cache_folder() / f"proxy-{_installation_id()}"
    if not (home / _PYTHON).exists():
        say(f"Installing the proxy (mitmproxy) in {home}. This happens once.")
        try:
            _install(home)
        except OSError as error:
            raise SettingError(
                f"cannot install the proxy in {str(home)!r}: {error.strerror}. "
                "Set XDG_CACHE_HOME to a folder that can be written."
            ) from None
    return home / _PYTHON


def _cache_folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(cache, "agentdiff-action").absolute()


def _installation_id() -> str:
    """Return an id that changes with the pins, and with the interpreter that is linked to."""
    interpreter = os.fsencode(f"{sys.base_prefix} {sys.version}")
    return hashlib.sha256(_REQUIREMENTS.read_bytes() + interpreter).hexdigest()[:16]


def _install(home: Path) -> None:
    """Build the environment beside `home` and rename it, so that it is never half there."""
    home.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="installing-", dir=home.parent) as folder:
        built = Path(folder, "environment")
        _run(
            [sys.executable, "-I", "-m", "venv", str(built)],
            hint="On Debian or Ubuntu, install the package python3-venv.",
        )
        pip = [str(built / _PYTHON), "-I", "-m", "pip", "install", *_PIP_OPTIONS]
        _run(
            [*pip, "--requirement", str(_REQUIREMENTS)],
            hint="It is fetched with pip, so run `record FOLDER --proxy -- true` once where "
            "the package index can be reached.",
        )
        try:
            built.rename(home)
        except OSError:
            if not (home / _PYTHON).exists():  # else another `record` has just installed it
                raise


def _run(command: list[str], *, hint: str) -> None:
    environment = {
        name: value for name, value in os.environ.items() if name not in _IGNORED_PIP_VARIABLES
    }
    finished = subprocess.run(
        command,
        env=environment | {"PIP_USER": "false"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    if finished.returncode:
        last_line = finished.stdout.strip().rpartition("\n")[2]
        raise SettingError(f"cannot install the proxy ({last_line}). {hint}")
