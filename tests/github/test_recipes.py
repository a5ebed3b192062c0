"""What actionlint cannot know about the example workflows."""

import re

import pytest
import yaml
from support import ROOT

from agentdiff_action.settings import ActionSettings

RECIPES = sorted(ROOT.glob("examples/workflows/*.yml"))
RECORD_INPUTS = yaml.safe_load((ROOT / "record/action.yml").read_bytes())["inputs"]
ON = True  # YAML 1.1 reads the key `on` as a boolean


def load(path):
    return yaml.safe_load(path.read_bytes())


def test_no_recipe_cancels_another_or_a_run_on_main():
    limited = [workflow for workflow in map(load, RECIPES) if "concurrency" in workflow]
    groups = [workflow["concurrency"]["group"] for workflow in limited]
    assert len({group.partition("$")[0] for group in groups}) == len(groups) > 3
    for workflow, group in zip(limited, groups, strict=True):
        assert "push" not in workflow[ON] or "|| github.run_id" in group


@pytest.mark.parametrize("path", RECIPES, ids=lambda path: path.stem)
def test_a_recipe_is_listed_and_has_valid_inputs_and_the_permissions_they_need(path):
    assert path.name in (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
    assert "base.sha" not in path.read_text(encoding="utf-8")
    workflow = load(path)
    for job in workflow["jobs"].values():
        permissions = job.get("permissions", workflow["permissions"])
        stores = comments = False
        for step in job["steps"]:
            inputs = step.get("with", {})
            if step.get("uses") == "org/agentdiff-action/record@v1":
                assert set(inputs) <= set(RECORD_INPUTS)
            elif step.get("uses") == "org/agentdiff-action@v1":
                assert set(inputs) <= set(ActionSettings.input_names())
                settings = ActionSettings.parse(inputs | {"working-directory": "."})
                assert not settings.data_branch or "contents" in permissions
                on_push = "push" in workflow[ON] and "!= 'push'" not in job.get("if", "")
                stores, comments = (
                    on_push and bool(settings.data_branch),
                    settings.comment != "never",
                )
        assert (permissions.get("contents") == "write") == stores
        assert (permissions.get("pull-requests") == "write") == comments


def test_no_two_jobs_share_a_name_since_that_blocks_a_required_check():
    names = [name for path in RECIPES for name in load(path)["jobs"]]
    assert len(names) == len(set(names))


@pytest.mark.parametrize("path", RECIPES, ids=lambda path: path.stem)
def test_a_recipe_that_gates_pull_requests_runs_in_a_merge_queue(path):
    text, triggers = path.read_text(encoding="utf-8"), load(path)[ON]
    if "fail-on" in text and "pull_request" in triggers:
        assert "merge_group" in triggers
    assert text.count("fail-on") == len(re.findall("fail-on:? recommended", text))


def test_a_job_that_waits_for_a_recording_fails_when_that_is_cancelled():
    jobs = [job for path in RECIPES for job in load(path)["jobs"].values()]
    checks = [job for job in jobs if "needs" in job and "== 'push'" not in job["if"]]
    assert checks
    for job in checks:
        assert "always()" in job["if"]
        assert job["steps"][-1]["run"] == "exit 1"
        assert f"always() && needs.{job['needs']}.result != 'success'" in job["steps"][-1]["if"]


def test_only_forks_get_their_comment_from_the_second_workflow():
    commenting = load(ROOT / "examples/workflows/forks-comment.yml")
    followed = load(ROOT / "examples/workflows/forks-run.yml")["name"]
    assert commenting[ON]["workflow_run"]["workflows"] == [followed]
    [for_forks] = commenting["jobs"].values()
    assert "head_repository.full_name != github.repository" in for_forks["if"]


def test_every_recipe_that_uses_artifacts_leads_to_the_advice_for_enterprise_server():
    assert "Enterprise Server" in (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
    for text in (path.read_text(encoding="utf-8") for path in RECIPES):
        assert ("-artifact@" in text) == ("Enterprise Server" in text), text


def test_each_action_has_one_major_version_in_all_workflows_and_docs():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob(".github/workflows/*")]
    text = "".join(path.read_text(encoding="utf-8") for path in (*pages, *RECIPES))
    used = set(re.findall(r"uses: ([\w/-]+)@(v\d+)", text))
    assert len(used) == len(dict(used)), sorted(used)
