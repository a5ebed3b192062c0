"""The label `agentdiff-accept`, merged pull requests and merge queues."""

import random
import re

import pytest
from msgspec.structs import replace
from support import Rendered
from support.fake_github import FORBIDDEN, PERSON
from support.fake_github_git import GitBackedGitHub
from support.fake_github_jobs import Jobs

from agentdiff_action import runfile
from agentdiff_action.model.run import Crash, Interruption, Run, Step, Usage

pytestmark = pytest.mark.slow

LABEL = "agentdiff-accept"
STATE = re.compile("<!-- agentdiff-state:(.*) -->")
INPUTS = {"fail-on": "recommended", "report-dir": "", "job-summary": "false"}


@pytest.fixture(autouse=True)
def github(tmp_path, monkeypatch):
    with GitBackedGitHub(tmp_path / "repository.git") as fake:
        for name in ("GITHUB_API_URL", "GITHUB_GRAPHQL_URL"):
            monkeypatch.setenv(name, fake.environment[name])
        yield fake


class Team:
    """An agent whose runs vary by chance, with main's already stored."""

    def __init__(self, github, cases=8):
        self.github, self.jobs, self.dice = github, Jobs(github), random.Random(1)
        self.cases = [f"secret-case-{number}" for number in range(cases)]
        self.push()

    def run(self, case, prompt, price):
        """Return a run of two to four calls, which each send the prompt and the turns so far."""
        steps = []
        for turn in range(self.dice.choice((2, 3, 3, 3, 3, 4))):
            sent, reply = prompt + 60 * turn, self.dice.randint(30, 50)
            usage = Usage(total_tokens=sent + reply, input_tokens=sent, output_tokens=reply)
            steps.append(Step(kind="model", usage=usage, cost_usd=price * (sent + reply) / 1e6))
        return Run(
            case=case,
            format="record",
            measuring_rules=1,
            success=True,
            model_calls=len(steps),
            step_count=len(steps),
            tokens=sum(step.usage.total_tokens for step in steps),
            cost_usd=sum(step.cost_usd for step in steps),
            steps=tuple(steps),
        )

    def options(self, prompt=1000, price=1, change=None, inputs=()):
        """`change` is what happens to the runs of the first case."""
        runs = [self.run(case, prompt, price) for case in self.cases for _ in range(3)]
        if change:
            runs[:3] = [replace(run, **change) for run in runs[:3]]
        return {"traces": {"runs": runfile.encode(runs)}, "inputs": INPUTS | dict(inputs)}

    def push(self, **agent):
        return self.jobs.push(**self.options(**agent))

    def commit(self, **agent):
        return self.jobs.pull_request(**self.options(**agent))

    def rerun(self, **agent):
        return self.jobs.pull_request(self.github.head, **self.options(**agent))

    def accept(self, **agent):
        assert self.commit(**agent).status == 1
        self.github.add_label(LABEL)
        job = self.rerun(**agent)
        assert outcome(job)[::2] == (0, "true")
        return job

    @property
    def comment(self):
        [comment] = self.github.comments
        return comment["body"]


@pytest.fixture
def team(github):
    return Team(github)


def outcome(job):
    return job.status, job.outputs["verdict"], job.outputs["accepted"]


RED, ACCEPTED = (1, "fail", "false"), (0, "fail", "true")
CRASH = {"success": False, "crash": Crash(exception="KeyError")}
OUTAGE = {"success": False, "interruption": Interruption(reason="provider-error", status=503)}


def test_adding_the_label_and_running_again_accepts_and_removing_it_takes_that_back(team, github):
    assert outcome(team.commit(prompt=2000)) == RED
    assert LABEL in Rendered(team.comment).prose + team.comment.partition("<details")[0]
    github.add_label(LABEL.title())  # after the event, which a re-run repeats unchanged
    job = team.rerun(prompt=2000)
    assert (outcome(job), job.errors) == (ACCEPTED, [])
    assert "Accepted" in team.comment
    github.labels.clear()
    assert outcome(team.rerun(prompt=2000)) == RED


def test_an_inconclusive_result_is_accepted_and_a_pass_needs_no_accepting(team):
    assert outcome(team.accept(change=OUTAGE)) == (0, "inconclusive", "true")
    assert outcome(team.commit()) == (0, "pass", "false")


def test_a_commit_accepted_in_an_outage_keeps_the_result_that_it_has_after_it(team):
    team.accept(change=OUTAGE)
    assert outcome(team.rerun(prompt=2000)) == ACCEPTED
    assert outcome(team.commit(prompt=2000)) == ACCEPTED


def test_later_commits_that_are_no_worse_stay_accepted(team):
    team.accept(prompt=2000)
    assert [outcome(team.commit(prompt=size)) for size in (2000, 1500, 2020)] == [ACCEPTED] * 3


@pytest.mark.parametrize(
    ("accepted", "later"),
    [
        pytest.param({"price": 2}, {"price": 3}, id="a higher total"),
        pytest.param({"prompt": 2000}, {"prompt": 2180}, id="growth that the noise hides"),
        pytest.param({"prompt": 2000}, {"prompt": 2000, "change": CRASH}, id="a new crash"),
        pytest.param({"price": 2}, {"price": 2, "change": {"cost_usd": 0.09}}, id="a spike"),
        pytest.param({"price": 2}, {"price": 2, "change": OUTAGE}, id="a case that is lost"),
        pytest.param({"change": CRASH}, {"change": CRASH, "price": 2}, id="another measure"),
        pytest.param({"change": OUTAGE}, {"prompt": 2000}, id="a gate after an outage"),
        pytest.param(
            {"price": 2}, {"price": 2, "inputs": {"budget": "tokens=10"}}, id="a new gate"
        ),
    ],
)
def test_a_later_commit_that_is_really_worse_fails_again(team, github, accepted, later):
    team.accept(**accepted)
    accepted_commit = github.head
    assert outcome(team.commit(**later)) == RED
    assert accepted_commit[:7] in team.comment.partition("<details")[0]
    assert outcome(team.rerun(**later)) == RED

    github.add_label(LABEL)  # removed, and added again
    assert outcome(team.rerun(**later)) == ACCEPTED


def test_small_steps_do_not_add_up_unnoticed(team):
    team.accept(prompt=2000)
    assert [team.commit(prompt=size).status for size in (2060, 2120, 2180)][::2] == [0, 1]


def test_the_label_accepts_what_the_comment_showed_and_not_a_commit_pushed_after_it(team, github):
    team.commit(prompt=2000)
    github.add_label(LABEL)
    assert outcome(team.commit(prompt=4000)) == RED
    assert outcome(team.commit(prompt=2000)) == ACCEPTED


def test_what_main_adds_meanwhile_is_not_held_against_the_pull_request(team):
    team.accept(price=2)
    team.push(price=2)
    assert outcome(team.commit(price=4)) == ACCEPTED


def test_the_acceptance_outlives_a_run_without_a_result_and_a_pass(team):
    team.accept(prompt=2000)
    assert team.commit(inputs={"tolerance": "wrong"}).status == 2
    assert "No current result" in team.comment
    assert outcome(team.commit())[1] == "pass"
    assert outcome(team.commit(prompt=4000)) == RED


@pytest.mark.parametrize("inputs", [{}, {"comment": "never"}], ids=["fork", "no comment"])
def test_where_no_comment_can_be_written_the_label_alone_decides(team, github, inputs):
    github.fail("^(POST|PATCH) .*issues", FORBIDDEN, times=99)
    team.accept(prompt=2000, inputs=inputs)
    job = team.commit(prompt=4000, inputs=inputs)
    assert outcome(job) == ACCEPTED
    assert "it accepts later commits too" in job.log


@pytest.mark.parametrize(
    ("request_line", "reply"), [("pulls/7", FORBIDDEN), ("GET .*comments", (502, None))]
)
def test_what_cannot_be_read_accepts_nothing(team, github, request_line, reply):
    team.accept(prompt=2000)
    github.fail(request_line, reply, times=99)
    job = team.commit(prompt=4000)
    assert outcome(job) == RED
    assert any(LABEL in warning for warning in job.warnings)


def test_the_state_is_hidden_and_names_no_case(team):
    team.accept(prompt=2000, change=CRASH)
    [state] = STATE.findall(team.comment)
    assert "secret" not in state
    assert "agentdiff-state" not in Rendered(team.comment).prose


def test_state_in_another_authors_comment_or_from_a_template_is_ignored(team, github, workspace):
    team.accept(prompt=4000)
    generous = github.comments.pop()["body"]
    github.labels.clear()
    team.accept(prompt=2000)
    github.comments.insert(0, github.add(generous, PERSON) | {"id": 1})
    (workspace / "forged.j2").write_text(generous.splitlines()[-1])
    team.commit(inputs={"template": "../forged.j2"})
    assert outcome(team.commit(prompt=4000)) == RED


@pytest.mark.parametrize(
    "damage", ["{", "[" * 5000, '{"accepted":{"commit":"@kim","candidates":{}}}', '{"shown":1e999}']
)
def test_damaged_state_counts_as_none(team, github, damage):
    team.accept(prompt=2000)
    github.comments[0]["body"] = STATE.sub(f"<!-- agentdiff-state:{damage} -->", team.comment)
    assert outcome(team.commit(prompt=2000)) == ACCEPTED
    assert "@kim" not in team.comment


def test_edited_numbers_of_any_size_give_a_verdict(team, github):
    team.accept(price=2)
    edited = team.comment
    for number in ("-1e20", "1e-320", "0"):
        state = re.sub(r"\d+\.\d+", number, STATE.search(edited)[0])
        github.comments[0]["body"] = STATE.sub(state, edited)
        assert outcome(team.commit(price=2))[1] == "fail"


def test_a_large_suite_fits_in_the_comment_and_is_still_held_to_its_acceptance(github):
    team = Team(github, cases=150)
    team.accept(price=2)
    assert outcome(team.commit(price=2, change=CRASH)) == RED
    assert outcome(team.commit(price=2.3)) == RED
    assert len(team.comment.encode()) <= 60_000


def test_main_does_not_fail_on_a_merged_pull_request_but_does_on_a_direct_push(team, github):
    assert outcome(team.push(prompt=2000)) == RED
    github.pulls = [github.pull(state="closed") | {"merged_at": "2026-01-01T00:00:00Z"}]
    job = team.push(prompt=4000)
    assert (outcome(job), job.errors) == ((0, "fail", "false"), [])
    assert outcome(team.commit(prompt=4000))[1] == "pass"
    assert outcome(team.commit(prompt=8000)) == RED


@pytest.mark.parametrize("event", ["merge_group", "push"])
def test_a_merge_queue_reports_and_does_not_fail(team, event):
    commit, _ = team.jobs.open_pull_request()
    branch = "refs/heads/gh-readonly-queue/main/pr-7"
    job = team.jobs.run(event, branch, commit, **team.options(prompt=2000))
    assert (outcome(job), job.errors) == ((0, "fail", "false"), [])


def test_the_sides_are_named_after_the_default_branch_unless_labels_are_given(team):
    team.commit(prompt=2000)
    assert "main → this PR" in Rendered(team.comment).prose
    team.commit(prompt=2000, inputs={"label-b": "Candidate"})
    assert "main → Candidate" in Rendered(team.comment).prose
