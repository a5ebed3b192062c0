"""The wheel holds the whole package. test_quick_start.py installs it and uses it."""

import subprocess
import sys
import zipfile
from pathlib import Path

from support import ROOT


def test_the_wheel_has_every_file_of_the_package_and_no_other_code():
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "dist"]
    subprocess.run([*build, ROOT], check=True)
    [wheel] = Path("dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = (path for path in (ROOT / "agentdiff_action").rglob("*") if path.is_file())
    names = (path.relative_to(ROOT).as_posix() for path in files)
    source = {name for name in names if "/." not in name and "/__pycache__/" not in name}
    assert "agentdiff_action/py.typed" in packed
    assert packed == source
