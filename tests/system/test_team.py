"""A team's pull requests get their wanted verdicts through the README's workflow. Needs unshare.

By default this runs a few scenarios on one seed.
- TEAM_SEEDS=1,2,3 runs every scenario on each of those seeds.
- TEAM_SCENARIOS=loop,crash runs only those.
- TEAM_COMMENTS=FOLDER, an absolute path, saves each job's comment and log there.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, save
from system.team.scenarios import QUICK, SCENARIOS


def listed(variable):
    return re.findall(r"[^\s,]+", os.environ.get(variable, ""))


SEEDS = listed("TEAM_SEEDS") or ["1"]
CHOSEN = listed("TEAM_SCENARIOS") or (list(SCENARIOS) if listed("TEAM_SEEDS") else QUICK)
OFFLINE = ("unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-")


@pytest.fixture(scope="module")
def agents_bin():
    """The `bin` folder of the agent's own environment, which is kept between runs."""
    venv = ROOT / ".cache" / "team"
    if not (venv / "bin" / "pytest").exists():
        uv = Path(sys.executable).with_name("uv")
        subprocess.run([uv, "venv", "--quiet", "--clear", "-p", sys.executable, venv], check=True)
        install = [uv, "pip", "install", "--quiet", "--compile-bytecode", "-p", venv]
        subprocess.run([*install, "openai", "pytest", "pytest-recording"], check=True)
    return venv / "bin"


@pytest.fixture(scope="module", params=SEEDS, ids="seed {}".format)
def results(request, agents_bin, tmp_path_factory):
    """Each chosen scenario's jobs. They run together, since they share main's recording."""
    seed, folder = request.param, tmp_path_factory.mktemp("team")
    environment = {"PATH": f"{agents_bin}:{os.environ['PATH']}", "PYTHONPATH": ROOT / "tests"}
    command = [*OFFLINE, sys.executable, "-m", "system.team.workflow", seed, *CHOSEN]
    subprocess.run(command, cwd=folder, env=environment, check=True)
    found = {name: json.loads((folder / "results" / f"{name}.json").read_text()) for name in CHOSEN}
    if kept := os.environ.get("TEAM_COMMENTS"):
        for name, jobs in found.items():
            for number, job in enumerate(jobs, 1):
                save(Path(kept, f"seed-{seed}", "logs", f"{name}-{number}.log"), job["log"])
                if job["comment"]:
                    save(Path(kept, f"seed-{seed}", f"{name}-{number}.md"), job["comment"])
    return found


@pytest.mark.parametrize("name", CHOSEN)
def test_a_scenario_gets_its_verdict_and_names_its_cause(results, name):
    for job, result in zip(SCENARIOS[name], results[name], strict=True):
        if job.verdict is None:
            continue
        comment, log = result["comment"], result["log"]
        shown = comment.partition("<details")[0] or log[-2000:]
        assert (result.get("verdict"), result["status"]) == (job.verdict, job.status), shown
        assert result["accepted"] == str(job.is_waived and job.event != "merge").lower()
        assert result.get("long-form-verdict", job.verdict) == job.verdict
        assert [pattern for pattern in job.names if not re.search(pattern, shown)] == [], shown
        assert not job.annotates or f" file={job.annotates},line=" in log
        assert "Article 1 comes in" not in comment + log  # no text of a prompt
