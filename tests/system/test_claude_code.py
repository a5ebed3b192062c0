"""The Claude Code example, with the real program where loopback is the only network.

Needs npm and unshare.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support import ROOT
from support.offline import OFFLINE

from agentdiff_action.recorder.proxy.installation import proxy_python

EXAMPLE = ROOT / "examples" / "claude-code"


def test_a_longer_claude_md_fails_the_check_at_its_first_added_line(workspace):
    shutil.copy(EXAMPLE / "package.json", workspace)
    subprocess.run(["npm", "install", "--no-audit", "--no-fund"], check=True)
    proxy_python(print)
    programs = [
        workspace / "node_modules" / ".bin",
        Path(sys.executable).parent,
        os.environ["PATH"],
    ]

    done = subprocess.run(
        [*OFFLINE, EXAMPLE / "demo.sh", "--fail-on", "recommended", "--report-dir", workspace],
        env=os.environ | {"PATH": os.pathsep.join(map(str, programs))},
        check=False,
    )

    report = json.loads((workspace / "report.json").read_bytes())
    first_added_line = len((EXAMPLE / "CLAUDE.md").read_text(encoding="utf-8").splitlines()) + 1
    assert (done.returncode, report["verdict"]) == (1, "fail")
    assert [case["name"] for case in report["cases"]] == ["returns", "shipping"]
    assert report["causes"][0]["location"] == {"path": "CLAUDE.md", "line": first_added_line}
