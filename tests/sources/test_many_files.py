"""A large suite is spread over several processes, and comes out as it does from one."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import chat, compare, save_suite
from support.billed import billed

COMPARE = [sys.executable, "-m", "agentdiff_action", "compare", "a", "b", "--output", "json"]


@pytest.mark.parametrize("tool", ["search", "half a pair \ud800"], ids=["plain", "lone surrogate"])
def test_the_report_is_the_same_as_from_one_process(tool):
    padding = " " * 100_000
    cases = {
        f"c{n:03}": (billed("a", prompt=100 + n), json.dumps(chat("a", tool)) + padding)
        for n in range(120)
    }
    save_suite(cases | {"cut": ("{", chat()), "unknown": (chat(), {"rows": 1})})
    forked = subprocess.run(COMPARE, capture_output=True, text=True)
    assert forked.stderr.count("Failed:") == 1
    assert json.loads(forked.stdout) == compare("a", "b", "--workers", "1")


def test_two_large_files_give_the_same_report_too():
    padding = " " * 6_000_000
    save_suite({"long": (json.dumps(chat("a")) + padding, json.dumps(chat("a", "b")) + padding)})
    forked = subprocess.run(COMPARE, capture_output=True, text=True, check=True)
    assert json.loads(forked.stdout) == compare("a", "b", "--workers", "1")


def test_many_cases_give_the_same_reports_as_from_one_process():
    save_suite({f"c{n:03}": (billed("a"), billed("a", "b", prompt=2000 + n)) for n in range(400)})
    subprocess.run([*COMPARE, "--report-dir", "many"], capture_output=True, check=True)
    assert compare("a", "b", "--workers", "1", "--report-dir", "one")["causes"]
    for name in ("report.md", "report.json", "report.html"):
        assert Path("many", name).read_bytes() == Path("one", name).read_bytes()
