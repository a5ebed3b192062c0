"""A team's pull requests get their wanted verdicts through the README's workflow. Needs unshare.

By default this runs a few scenarios on one seed, without replay.
- TEAM_SEEDS=1,2,3 runs every scenario on each of those seeds, with and without replay and a key.
- TEAM_MODES=live,replay,replay-no-key and TEAM_SCENARIOS=loop,crash run only those.
Each job's comment, log and run files stay under pytest's `--basetemp`.
"""

import json
import re
import subprocess
import sys

import pytest
from support.offline import OFFLINE
from system.team.environment import agents_environment, listed
from system.team.scenarios import QUICK, SCENARIOS

IS_THOROUGH = bool(listed("TEAM_SEEDS"))
SEEDS = listed("TEAM_SEEDS") or ["1"]
MODES = listed("TEAM_MODES") or (list(SCENARIOS) if IS_THOROUGH else ["live"])


def chosen(mode):
    names = listed("TEAM_SCENARIOS") or (SCENARIOS[mode] if IS_THOROUGH else QUICK)
    return [name for name in names if name in SCENARIOS[mode]]


@pytest.fixture(scope="module")
def results_of(tmp_path_factory):
    """Gives a scenario's jobs. A mode's scenarios run together, and share main's recording."""
    environment = agents_environment(tmp_path_factory.mktemp("venv"))

    def results(mode, seed, name):
        folder = tmp_path_factory.getbasetemp() / f"{mode}-{seed}"
        if not folder.exists():
            folder.mkdir()
            workflow = [sys.executable, "-m", "system.team.workflow", mode, seed, *chosen(mode)]
            subprocess.run([*OFFLINE, *workflow], cwd=folder, env=environment, check=True)
        return json.loads((folder / "results" / f"{name}.json").read_text())

    return results


@pytest.mark.parametrize(
    ("mode", "seed", "name"),
    [(mode, seed, name) for seed in SEEDS for mode in MODES for name in chosen(mode)],
)
def test_a_scenario_gets_its_verdict_and_names_its_cause(results_of, mode, seed, name):
    for job, result in zip(SCENARIOS[mode][name], results_of(mode, seed, name), strict=True):
        if job.verdict is None:
            continue
        comment, log = result["comment"], result["log"]
        shown = comment.partition("<details")[0] or log[-2000:]
        assert (result.get("verdict"), result["status"]) == (job.verdict, job.status), shown
        assert result["accepted"] == str(job.is_waived and job.event != "merge").lower()
        assert result.get("long-form-verdict", job.verdict) == job.verdict
        assert [pattern for pattern in job.names if not re.search(pattern, shown)] == [], shown
        assert not job.annotates or f" file={job.annotates},line=" in log
        assert not job.is_free or result["calls"] == 0
        assert "Article 1 comes in" not in comment + log  # no text of a prompt
