"""A large suite is read by several processes, and comes out as it does from one."""

import json
import subprocess
import sys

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
