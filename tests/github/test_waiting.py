"""GitHub's waiting rules. The client is called directly, so that no test really waits."""

import threading
import time

import pytest

from agentdiff_action.github import client
from agentdiff_action.github.api_errors import GitHubError
from agentdiff_action.github.client import Client

SECONDARY = {"message": "You have exceeded a secondary rate limit."}


def get_pull(github, waits):
    api = Client(github.environment["GITHUB_API_URL"], "", "o/r", github.token, sleep=waits.append)
    return api.request("GET", f"{api.repository_url}/pulls/7")


def exhausted(seconds):
    return {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + seconds}


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (lambda _: (403, SECONDARY, exhausted(50) | {"retry-after": 7}), 7),
        (lambda _: (403, {}, exhausted(30)), pytest.approx(30, abs=2)),
        (lambda _: (403, SECONDARY), 60),
        (lambda _: (429, {}), 60),
    ],
)
def test_the_rules_apply_in_their_documented_order(github, reply, seconds):
    github.fail("pulls", reply)
    waits = []
    assert get_pull(github, waits).ok
    assert waits == [seconds]


@pytest.mark.parametrize("reply", [(403, SECONDARY), (429, {}, {"retry-after": 0})])
def test_the_waiting_is_bounded(github, reply):
    github.fail("pulls", reply, times=99)
    waits = []
    with pytest.raises(GitHubError, match="rate limit"):
        get_pull(github, waits)
    assert sum(waits) <= 90
    assert len(github.requests) <= 6


def test_a_server_that_never_answers_times_out(github, monkeypatch):
    monkeypatch.setattr(client, "_TIMEOUT_SECONDS", 0.05)
    release = threading.Event()
    github.fail("pulls", lambda _: release.wait(30) and None, times=99)
    with pytest.raises(GitHubError, match="did not answer in time"):
        get_pull(github, [])
    release.set()
