"""A data branch that release 1.0.0 wrote goes on working.

That release recorded examples/agents/test_shop.py for the sample, and stored it for two commits.
The report is its own of a pull request with a longer prompt.
"""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support.fake_github_jobs import DATA
from support.json_fields import fields
from support.recorded import AGENTS, FaultyModel, record

from agentdiff_action import runfile
from agentdiff_action.history import layout

SAMPLE = Path(__file__).with_name("branch-of-1.0.0")
FILES = {str(p.relative_to(SAMPLE)): p.read_text() for p in SAMPLE.rglob("*") if p.is_file()}


@pytest.fixture
def stored(repository):
    """The sample's two commits, whose ids are always the same."""
    commits = [repository.commit(), repository.commit()]
    repository.commit(DATA, FILES)
    return commits


def recorded_now(prompts_end="and kind."):
    """Return the inputs that compare a new recording of the same evals."""
    for name in ("test_shop.py", "shop.py"):
        shutil.copy(AGENTS / name, name)
    source = (AGENTS / "plain_agents.py").read_text()
    Path("plain_agents.py").write_text(source.replace("and kind.", prompts_end))
    with FaultyModel() as model:
        assert record(model, [sys.executable, "-m", "pytest", "test_shop.py"]).returncode == 0
    return {"agent-b": str(Path("runs").resolve()), "fail-on": "recommended"}


def test_its_run_files_lose_nothing_when_read(stored):
    for commit in stored:
        text = FILES[layout.runs_path("default", commit)]
        assert json.loads(runfile.encode(runfile.decode(text.encode()))) == json.loads(text)


def test_the_same_agent_passes_against_it_and_is_added_to_it(stored, jobs, repository):
    job = jobs.push(inputs=recorded_now())
    assert (job.outputs["verdict"], job.outputs["ties"]) == ("pass", "4")
    assert job.report["baseline"]["commit"] == stored[-1]
    index = layout.decode_index(repository.read(DATA, layout.index_path("default")).encode())
    assert [entry.commit for entry in index] == [*stored, job.commit]
    assert index[:2] == layout.decode_index(FILES[layout.index_path("default")].encode())
    assert [sum(jobs.stored_for(entry.commit)) for entry in index] == [2913, 3 * 2913, 2913]


def test_a_longer_prompt_fails_against_it_with_every_field_of_that_releases_report(stored, jobs):
    job = jobs.pull_request(inputs=recorded_now("and kind. " * 80))
    assert (job.outputs["verdict"], job.status) == ("fail", 1)
    assert "system prompt" in job.summary.partition("<details")[0]
    released = json.loads(SAMPLE.with_name("report-of-1.0.0.json").read_bytes())
    del released["history"]  # the trend starts again, since the rules of measuring have changed
    assert fields(released) - fields(job.report) == set()
    assert job.report["schema_version"] == released["schema_version"]
