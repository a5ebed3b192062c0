"""Jobs that store at the same moment, under GitHub's secondary limit and on a simulated clock."""

import heapq
import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.fake_github import WRITES_A_MINUTE
from support.fake_github_jobs import DATA

from agentdiff_action.history import layout

pytestmark = pytest.mark.slow

JOBS = 20
SECONDS_A_REQUEST = {"GET": 0.15, "POST": 0.4, "PATCH": 0.4}


class Clock:
    """Time that moves only when every job is asleep, and then straight to the next one's alarm."""

    def __init__(self, jobs):
        self.seconds = 0.0
        self._awake = jobs
        self._alarms, self._order, self._lock = [], itertools.count(), threading.Lock()

    def sleep(self, seconds):
        alarm = threading.Event()
        with self._lock:
            heapq.heappush(self._alarms, (self.seconds + seconds, next(self._order), alarm))
        self.leave()
        assert alarm.wait(120)

    def leave(self):
        with self._lock:
            self._awake -= 1
            if not self._awake and self._alarms:
                self.seconds, _, alarm = heapq.heappop(self._alarms)
                self._awake += 1
                alarm.set()


@pytest.fixture
def store_at_once(jobs, github, monkeypatch):
    """Start a job for each (key, commit) at the same instant, and return the seconds they took."""
    monkeypatch.setattr("agentdiff_action.github.client._TIMEOUT_SECONDS", 120)

    def run(places, writes_a_minute=WRITES_A_MINUTE, **options):
        clock = Clock(len(places))
        monkeypatch.setattr(random, "uniform", random.Random(0).uniform)
        jobs.sleep = clock.sleep
        github.now, github.write_times = lambda: clock.seconds, []
        github.writes_a_minute = writes_a_minute
        for method, seconds in SECONDS_A_REQUEST.items():
            github.fail(f"^{method} ", lambda handle, s=seconds: clock.sleep(s) or handle(), 10**6)

        def push(number):
            key, commit = places[number]
            try:
                inputs = {"comment-key": key, "report-dir": "", "job-summary": "false"}
                return jobs.push(commit, tokens=100 + number, inputs=inputs, **options)
            finally:
                clock.leave()

        with ThreadPoolExecutor(len(places)) as pool:
            done = list(pool.map(push, range(len(places))))
        assert [(job.status, job.warnings) for job in done] == [(0, [])] * len(places)
        stored = jobs.stored()
        for place in set(places):
            assert sorted(stored[place]) == [100 + n for n, p in enumerate(places) if p == place]
        return clock.seconds

    return run


def test_twenty_jobs_all_land_without_reaching_the_limit(store_at_once, github, repository):
    commits = [repository.commit() for _ in range(3)]
    places = [(f"key{number % 4}", commits[number % 3]) for number in range(JOBS)]
    seconds = store_at_once(places)
    assert (github.rate_limited, seconds < 360) == (0, True)
    assert len(github.requests) < 1000  # the hourly limit of a job's token
    for key, _ in places:
        index = layout.decode_index(repository.read(DATA, layout.index_path(key)).encode())
        assert {entry.commit for entry in index} == set(commits)


def test_jobs_with_replies_wait_out_a_limit_that_others_have_nearly_used(
    store_at_once, github, repository
):
    commit = repository.commit()
    replies = {f"{repeat}.replies": bytes([repeat, 255]) for repeat in range(3)}
    store_at_once([(f"key{number}", commit) for number in range(5)], 10, files=replies)
    assert github.rate_limited > 0
    assert sum(name.startswith("refs/agentdiff/") for name in repository.references()) == 5
