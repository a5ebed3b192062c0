"""The Action, against a GitHub on loopback."""

import os
import ssl
from pathlib import Path

import pytest
import trustme
from support import Rendered, chat, run_action, save, save_suite
from support.fake_github import APP, BOT, FORBIDDEN, PERSON, FakeGitHub

MARKER = "<!-- agentdiff-action:default -->"
OLD = f"{MARKER}\nold"
VERDICT = "B takes 200% more steps"


@pytest.fixture(autouse=True)
def suite():
    save_suite({"ny": (chat(), chat("search"))})


def bodies(github):
    return [comment["body"] for comment in github.comments]


def test_two_runs_keep_one_comment_and_write_the_summary_the_outputs_and_the_log(github):
    first = run_action(github, {"workers": "", "fail-on": " ", "label-a": ""}, as_process=True)
    assert bodies(github)[0].startswith(f"{MARKER}\n### ")
    assert VERDICT in bodies(github)[0]
    save("a/ny.json", chat("search", "search"))
    second = run_action(github)

    [comment] = github.comments
    assert github.writes == ["POST", "PATCH"]
    assert "fewer steps" in comment["body"]
    assert (
        f"Commit {github.head[:7]} · [workflow run]({github.origin}/o/r/actions/runs/42)"
        in comment["body"]
    )
    assert "```mermaid" in second.summary
    assert "Overall: agent B (A 0 - B 1, 0 tied)" in second.log
    assert (first.status, second.status, second.warnings) == (0, 0, [])
    assert second.outputs == {
        "verdict": "pass",
        "accepted": "false",
        "winner": "b",
        "wins-a": "0",
        "wins-b": "1",
        "ties": "0",
        "errors": "0",
        "unpaired": "0",
        "regressions": "",
        "best": "",
        "comment-url": comment["html_url"],
    }


def test_a_tripped_gate_fails_the_step_after_everything_is_reported(github):
    save_suite({f"c{n}": (chat(), chat("x", tokens=200)) for n in range(9)})
    run = run_action(github, {"fail-on": "error\nregression"})
    assert (run.status, run.outputs["regressions"]) == (1, "steps,tokens")
    assert "90%25 more tokens" in run.errors[0]
    assert "❌" in bodies(github)[0].splitlines()[1]


@pytest.mark.parametrize(
    ("name", "value"),
    [("comment", "yes"), ("job-summary", "flase"), ("pr-number", "seven"), ("agent-b", "gone")],
)
def test_a_wrong_input_exits_2_and_names_it(github, name, value):
    run = run_action(github, {name: value})
    assert (run.status, github.writes) == (2, [])
    assert run.errors[0].startswith(f"{name}: '{value}'")


def test_debug_logging_shows_each_file_and_request_as_text_and_without_the_token(github):
    save_suite({"##[error]x\n::error::y": (chat(), chat())})
    echoing = {"Location": f"{github.origin}/api/v3/repositories/1/pulls/7?t={github.token}"}
    github.fail("pulls/7", (301, {}, echoing))
    run = run_action(github, as_process=True, RUNNER_DEBUG="1")
    lines = [line for line in run.log.splitlines() if line.startswith("::debug::")]
    for request in github.requests:
        method, target = request.replace(github.token, "***").split()
        assert any(
            line.startswith(f"::debug::{method} {github.origin}{target}: ") for line in lines
        )
    assert any("b/ny.json is read as openai" in line for line in lines)
    assert any("'ny' pairs 1 run(s) with 1" in line for line in lines)
    assert (run.errors, "##[" in run.log, "t0ken" in run.log) == ([], False, False)
    assert "::debug::" not in run_action(github, as_process=True).log


class TestOwnership:
    @pytest.mark.parametrize("user", [BOT, APP, PERSON], ids=["job", "app", "personal"])
    def test_ours_is_found_on_any_page_and_all_others_are_left_alone(self, github, user):
        github.user = user
        for stranger in (
            {"login": "eve", "type": "User"},
            {"login": "other[bot]", "type": "Bot"},
            None,
        ):
            github.add(OLD, stranger)
        for body in (
            f"> {MARKER}\nquoted",
            f"see\n{MARKER}",
            "<!-- agentdiff-action:default2 -->",
            None,
        ):
            github.add(body, user)
        for _ in range(250):
            github.add("chatter", user)
        others = bodies(github)
        ours = github.add(f"{MARKER}\r\nedited in a browser", user)

        run_action(github)
        assert (github.writes, bodies(github)[:-1]) == (["PATCH"], others)
        assert VERDICT in ours["body"]

    def test_a_token_that_cannot_name_itself_takes_only_a_bots_comment(self, github):
        github.fail("graphql", (404, {}), times=9)
        persons, bots = github.add(OLD, PERSON), github.add(OLD, BOT)
        run_action(github)
        assert (persons["body"], bots["body"] != OLD) == (OLD, True)

    @pytest.mark.parametrize("reply", [(502, {}), (200, {"errors": [{"type": "RATE_LIMITED"}]})])
    def test_a_fault_in_asking_who_we_are_costs_no_other_bot_its_comment(self, github, reply):
        github.fail("graphql", reply)
        theirs, ours = github.add(OLD, APP), github.add(OLD, BOT)
        run_action(github)
        assert github.comments == [theirs, ours]
        assert (theirs["body"], VERDICT in ours["body"]) == (OLD, True)

    @pytest.mark.parametrize("user", [BOT, PERSON], ids=["job", "personal"])
    @pytest.mark.parametrize("down", ["/user", "/user|graphql"])
    def test_an_outage_in_asking_who_we_are_does_not_cost_the_comment(self, github, user, down):
        github.user = user
        github.fail(down, (502, None), times=99)
        theirs, ours = github.add(OLD, APP), github.add(OLD, user)
        assert run_action(github).warnings == []
        assert github.comments == [theirs, ours]
        assert (theirs["body"], VERDICT in ours["body"]) == (OLD, True)

    def test_each_key_has_its_own_comment_and_shows_as_its_title(self, github):
        for key in ("billing", "billing v2", "billing"):
            run_action(github, {"comment-key": key})
        assert [body.splitlines()[1].partition(":")[0] for body in bodies(github)] == [
            "### billing",
            "### billing v2",
        ]
        assert github.writes == ["POST", "POST"]  # an unchanged body is not written again

    def test_duplicates_are_cleaned_up_and_the_oldest_stays(self, github):
        oldest, _ = github.add(OLD), github.add(OLD)
        assert run_action(github).outputs["comment-url"] == oldest["html_url"]
        assert github.comments == [oldest]

    def test_a_run_that_loses_a_race_to_create_removes_its_own(self, github):
        github.fail("POST .*comments", lambda handle: github.add(OLD) and handle())
        run_action(github)
        assert github.writes == ["POST", "PATCH", "DELETE"]
        assert len(github.comments) == 1

    def test_a_comment_deleted_meanwhile_is_created_again(self, github):
        github.add(OLD)
        github.fail("PATCH", lambda handle: github.comments.clear() or handle())
        run_action(github)
        assert VERDICT in bodies(github)[0]

    def test_a_template_that_renders_nothing_starts_no_comment(self, github):
        save("quiet.j2", "{% if report.regressions %}Look!{% endif %}\n")
        assert run_action(github, {"template": "quiet.j2"}).status == 0
        assert not github.comments

    def test_on_failure_starts_a_comment_only_when_a_gate_trips_and_keeps_it_current(self, github):
        run_action(github, {"comment": "on-failure"})
        assert not github.comments
        run_action(github, {"comment": "on-failure", "fail-on": "a-wins"})
        assert "❌" in bodies(github)[0]
        run_action(github, {"comment": "on-failure"})
        assert "❌" not in bodies(github)[0]

    def test_the_comment_and_the_summary_can_be_turned_off(self, github):
        run = run_action(github, {"comment": "never", "job-summary": "False"})
        assert (github.requests, run.summary, run.outputs["winner"]) == ([], "", "a")


class TestFindingThePullRequest:
    def numbers(self, github, name, event, inputs=(), **variables):
        run = run_action(github, inputs, event, GITHUB_EVENT_NAME=name, **variables)
        assert (run.status, run.warnings, bool(run.summary)) == (0, [], True)
        assert all(f"Commit {github.head[:7]}" in body for body in bodies(github))
        return [comment["pr"] for comment in github.comments]

    def test_pull_request_target(self, github):
        assert self.numbers(github, "pull_request_target", {"pull_request": github.pull(3)}) == [3]

    def test_issue_comment(self, github):
        assert self.numbers(github, "issue_comment", {"issue": {"number": 4}}) == []
        assert self.numbers(
            github, "issue_comment", {"issue": {"number": 4, "pull_request": {}}}
        ) == [4]

    def test_push_takes_the_open_pull_request_of_this_repository_at_that_commit(self, github):
        github.pulls = [
            github.pull(1, "closed"),
            github.pull(2, head="0"),
            github.pull(3, base="x/r"),
        ]
        assert self.numbers(github, "push", {}, GITHUB_SHA=github.head) == []
        github.pulls.append(github.pull(5))
        assert self.numbers(github, "push", {}, GITHUB_SHA=github.head) == [5]

    def test_workflow_run_skips_another_repositorys_pull_request(self, github):
        pulls = [github.pull(n) | {"base": {"repo": {"id": repo}}} for n, repo in ((2, 99), (6, 1))]
        event = {
            "workflow_run": {"head_sha": github.head, "pull_requests": pulls},
            "repository": {"id": 1},
        }
        assert self.numbers(github, "workflow_run", event) == [6]

    @pytest.mark.parametrize("same_branch_name_upstream", [False, True])
    def test_workflow_run_from_a_fork(self, github, same_branch_name_upstream):
        github.pulls = [github.pull(1, head="0"), github.pull(8)]
        fork = {
            "head_repository": {"owner": {"login": "kim"}},
            "head_branch": "a&b",
            "pull_requests": github.pulls[:same_branch_name_upstream],
        }
        assert self.numbers(
            github, "workflow_run", {"workflow_run": fork | {"head_sha": github.head}}
        ) == [8]
        assert "head=kim%3Aa%26b" in github.requests[0]

    def test_pr_number_overrides_the_event(self, github):
        inputs = {"pr-number": "9"}
        assert self.numbers(github, "workflow_dispatch", {}, inputs, GITHUB_SHA=github.head) == [9]

    def test_a_merge_queue_has_none(self, github):
        assert self.numbers(github, "merge_group", {"merge_group": {"head_sha": "1"}}) == []
        assert github.requests == []


class TestApiFailures:
    @pytest.mark.parametrize(
        ("request_line", "reply", "advice"),
        [
            ("POST", FORBIDDEN, "pull-requests: write"),
            (
                "POST",
                (403, {"message": "Unable to create comment because issue is locked."}),
                "locked",
            ),
            (
                "POST",
                (403, {"message": "secondary rate limit"}, {"retry-after": 3600}),
                "rate limit",
            ),
            ("", (401, {"message": "Bad credentials"}), "github-token"),
            ("", (404, {}), "pr-number"),
            ("GET .*comments", (502, None), "again later"),
            ("GET .*comments", (200, "a proxy's page"), "proxy"),
            ("", None, "could not be reached"),
        ],
    )
    def test_a_refusal_or_an_outage_is_one_warning(self, github, request_line, reply, advice):
        github.fail(request_line, reply, times=99)
        run = run_action(github)
        [warning] = run.warnings
        assert advice in warning
        assert (run.status, run.outputs["winner"], run.outputs["comment-url"]) == (0, "a", "")
        assert run.summary
        assert github.writes == ["POST"] * (request_line == "POST")

    @pytest.mark.parametrize(
        "reason",
        [
            "User is blocked",
            "Resource protected by organization SAML enforcement.",
            "The organization has an IP allow list enabled, and your IP address is not permitted.",
        ],
    )
    def test_a_403_of_another_kind_is_given_in_githubs_words(self, github, reason):
        github.fail("POST", (403, {"message": reason}))
        assert run_action(github).warnings == [
            f"The comment was not posted: GitHub refused it (403): {reason}"
        ]

    @pytest.mark.parametrize("known", ["2022-11-28", "2026-03-10", "2030-01-01"])
    def test_a_server_that_knows_one_api_version_is_enough(self, github, known):
        github.versions = [known]
        assert run_action(github).warnings == []
        assert (github.writes, len(github.comments)) == (["POST"], 1)

    @pytest.mark.parametrize("reply", [(500, {}), None], ids=["500", "dropped"])
    def test_a_create_whose_reply_was_lost_is_not_repeated(self, github, reply):
        github.fail("POST .*comments", lambda handle: handle() and reply)
        run = run_action(github)
        assert (github.writes, run.outputs["comment-url"]) == (
            ["POST"],
            github.comments[0]["html_url"],
        )

    def test_a_temporary_failure_is_retried(self, github):
        github.fail("GET .*comments", (503, {}))
        github.fail("POST .*comments", (429, {}, {"retry-after": 0}))
        github.fail("POST .*comments", (502, {}))
        assert run_action(github).warnings == []
        assert len(github.comments) == 1

    def test_a_renamed_repository_keeps_the_method_and_the_body(self, github):
        moved = {"Location": f"{github.origin}/api/v3/repositories/1/issues/7/comments"}
        github.fail("repos/o/r/issues", (301, {}, moved), times=9)
        run_action(github)
        assert len(github.comments) == 1

    @pytest.mark.parametrize("header", ["Location", "Link"])
    def test_the_token_goes_to_no_other_origin(self, github, header):
        with FakeGitHub() as other:
            replies = {
                "Location": (307, {}, {"Location": other.origin}),
                "Link": (200, [], {"Link": f'<{other.origin}>; rel="next"'}),
            }
            github.fail("GET .*comments", replies[header])
            run = run_action(github)
        assert (other.requests, github.writes, len(run.warnings)) == ([], [], 1)

    def test_the_token_never_shows_and_netrc_does_not_replace_it(self, github, workspace):
        save(".netrc", "machine 127.0.0.1 login x password y")
        github.fail("POST", (422, {"message": f"no good: {github.token}"}))
        echoed = run_action(
            github, {"github-token": f"{github.token}\n"}, as_process=True, HOME=str(workspace)
        )
        mangled = run_action(github, {"github-token": f"{github.token}\nmore"})
        assert "no good: ***" in echoed.warnings[0]
        assert mangled.status == 2
        assert "t0ken" not in echoed.log + mangled.log

    def test_a_private_certificate_authority_is_explained_and_then_works(self):
        authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(tls)
        authority.cert_pem.write_to_path("ca.pem")
        with FakeGitHub(tls) as server:
            assert "REQUESTS_CA_BUNDLE" in run_action(server).warnings[0]
            assert tls.session_stats()["accept"] == 1  # trying again would not help
            assert run_action(server, as_process=True, REQUESTS_CA_BUNDLE="ca.pem").warnings == []
        assert len(server.comments) == 1


class TestLimits:
    def test_the_marker_and_the_limit_hold_whatever_a_template_does(self, github):
        save(
            "t.j2",
            "```\n" + "{% for _ in range(99999) %}" * 2 + "é\n" + "{% endfor %}" * 2,
        )
        run = run_action(github, {"template": "t.j2"})
        [body] = bodies(github)
        assert body.startswith(f"{MARKER}\n")
        assert len(body.encode()) <= 60_000
        assert len(run.summary.encode()) <= 2**20
        assert "cut to fit" in Rendered(body).prose


def test_nothing_in_the_workspace_is_imported_in_our_place(github, workspace):
    for module in ("requests", "json", "sitecustomize", "agentdiff_action/__init__"):
        save(f"{module}.py", "raise SystemExit(99)")
    assert run_action(github, as_process=True, PYTHONPATH=str(workspace)).status == 0


def test_a_link_planted_in_the_report_folder_is_not_written_through(github):
    Path("out").mkdir()
    Path("out/report.md").symlink_to(save("../precious", "kept").resolve())
    run_action(github, {"report-dir": "out"})
    assert Path("../precious").read_text() == "kept"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_files_belong_to_the_workspaces_owner(github, workspace):
    os.chown(workspace, 1001, 1002)
    run_action(github, {"report-dir": "deep/out"})
    made = [Path("deep"), *Path("deep").rglob("*")]
    assert len(made) == 5
    assert {(path.stat().st_uid, path.stat().st_gid) for path in made} == {(1001, 1002)}
