"""Which cases a replay finds unchanged, and what then runs live."""

import pytest
from msgspec.structs import replace
from support.replaying import record, replay, store

pytestmark = pytest.mark.slow

TWO_TESTS = """
    def test_one(): talk("One?")
    def test_two(): talk("Two?", then={then!r})
"""


def test_unchanged_cases_call_no_model_and_carry_the_baselines_runs(provider):
    source = 'case("one"), talk("One?"), case("two"), talk("Two?")'
    main = store(provider, source, "--repeat", "2")
    job = replay(provider, source, "--repeat", "5")
    assert (job.status, job.calls) == (0, [])
    carried = sorted((replace(run, source="unchanged") for run in main.runs), key=repr)
    assert sorted(job.runs, key=repr) == carried
    assert "4 runs of 2 cases (2 unchanged) in pr, with 0 live model calls" in job.log


def test_only_changed_and_new_tests_run_live(provider):
    store(provider, TWO_TESTS.format(then="Go on."), tests=True)
    new = '    def test_new(): ask("New?")'
    job = replay(provider, TWO_TESTS.format(then="Stop.") + new, "--repeat", "2", tests=True)
    assert job.sources == {
        "test_agent.py::test_one": "unchanged",
        "test_agent.py::test_two": "live",
        "test_agent.py::test_new": "live",
    }
    assert len(job.calls) == 2 * 3


def test_where_the_whole_script_must_run_its_unchanged_cases_still_cost_nothing(provider):
    source = 'case("one"), talk("One?"), case("two"), talk({!r})'
    store(provider, source.format("Two?"))
    job = replay(provider, source.format("Three?"))
    assert job.sources == {"one": "unchanged", "two": "live"}
    assert len(job.calls) == 2


def test_a_case_that_builds_on_a_changed_cases_reply_runs_live_too(provider):
    source = 'case("plan"); plan = ask({!r}); case("act"); ask(plan)'
    store(provider, source.format("Plan it."))
    job = replay(provider, source.format("Plan it well."))
    assert job.sources == {"plan": "live", "act": "live"}


def test_a_moved_test_is_unchanged_but_a_copy_of_a_test_is_new(provider):
    store(provider, TWO_TESTS.format(then="Go on."), tests=True)
    source = TWO_TESTS.format(then="Go on.").replace("test_one", "test_moved")
    job = replay(provider, source + '    def test_copy(): talk("Two?")', tests=True)
    assert job.sources == {
        "test_agent.py::test_moved": "unchanged",
        "test_agent.py::test_two": "unchanged",
        "test_agent.py::test_copy": "live",
    }


def test_each_change_to_a_request_or_to_the_number_of_calls_is_a_change(provider):
    before_and_after = {
        "same": ('ask("Hi")', 'ask("Hi")'),
        "model": ('ask("Hi")', 'ask("Hi", model="gpt-4.1-mini")'),
        "date": ('ask("Hi", model="m-2025-04-14")', 'ask("Hi", model="m-2025-08-07")'),
        "temperature": ('ask("Hi")', 'ask("Hi", temperature=0)'),
        "seed": ('ask("Hi", seed=1798588800)', 'ask("Hi", seed=1798588801)'),
        "address": ('ask("Hi")', 'ask("Hi", path="/eu/v1/chat/completions")'),
        "version": ('ask("Hi", path=at("version=1"))', 'ask("Hi", path=at("version=2"))'),
        "key in the address": ('ask("Hi", path=at("key=1"))', 'ask("Hi", path=at("key=2"))'),
        "tool": ('ask("Hi", tools=["as of 2026-01-01"])', 'ask("Hi", tools=["as of 2026-01-02"])'),
        "number": ('ask("Order 1234")', 'ask("Order 1235")'),
        "fewer": ('talk("Hi")', 'ask("Hi")'),
        "more": ('ask("Hi")', 'talk("Hi")'),
    }

    def script(side):
        lines = ['import contextlib; at = "/v1/chat/completions?{}".format']
        for name, calls in before_and_after.items():
            lines.append(f"with contextlib.suppress(KeyError): case({name!r}), {calls[side]}")
        return "\n".join(lines)

    store(provider, script(0))
    sources = replay(provider, script(1), "--live", "never").sources
    unchanged = [name for name, source in sources.items() if source == "unchanged"]
    assert sorted(unchanged) == ["key in the address", "same"]
    assert sources.keys() == before_and_after.keys()


def test_a_test_that_ends_otherwise_on_the_same_replies_is_changed(provider):
    store(provider, 'def test_it(): assert ask("Hi")', tests=True)
    job = replay(provider, 'def test_it(): assert not ask("Hi")', tests=True)
    assert [(run.source, run.success) for run in job.runs] == [("live", False)]


def test_values_that_always_varied_are_no_change(provider):
    source = """
        import datetime, tempfile, time, uuid
        with tempfile.TemporaryDirectory() as folder:
            now = datetime.datetime.now().isoformat()
            talk(f"{uuid.uuid4()} {time.time()}\\n{folder}/a.txt", system=f"It is\\n{now}.")
    """
    store(provider, source, "--repeat", "2")
    assert replay(provider, source).sources == {"main": "unchanged"}


@pytest.mark.parametrize(
    ("before", "after", "repeat"),
    [
        ('for c in "ab": case(c), ask(c, system=FIXED)', "now()", "1"),
        ("ask('Hi', system=FIXED)", "now()", "2"),
        ("FIXED = now(); ask('a', system=FIXED), ask('b', system=FIXED)", "now()", "2"),
    ],
    ids=["between cases", "between repeats", "within a run"],
)
def test_a_value_that_was_constant_and_now_varies_is_a_change(provider, before, after, repeat):
    clock = "import datetime as d; now = lambda: str(d.datetime.now())\n"
    clock += "FIXED = '2026-01-01 09:00:00.5'\n"
    store(provider, clock + before, "--repeat", repeat)
    job = replay(provider, clock + before.replace("system=FIXED", f"system={after}"))
    assert set(job.sources.values()) == {"live"}


def test_concurrent_sub_agents_get_their_own_replies_in_any_order(provider):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        names = sorted("abcdefgh", reverse={})
        with ThreadPoolExecutor(8) as pool:
            found = dict(zip(names, pool.map(talk, names)))
        ask(str(sorted(found.items())))
    """
    store(provider, source.format(False))
    job = replay(provider, source.format(True))
    assert (job.sources, job.calls) == ({"main": "unchanged"}, [])


def test_a_call_that_the_provider_failed_is_answered_at_its_first_try(provider):
    source = """
        request = {"model": "gpt-4.1", "messages": [{"role": "user", "content": "Hi"}]}
        while post("/v1/chat/completions", request).status != 200:
            open("waits", "a").write("x")
    """
    provider.script += [(429, {"error": {}}), (503, {"error": {}})]
    store(provider, source)
    assert replay(provider, source).sources == {"main": "unchanged"}
    with open("waits") as waits:
        assert waits.read() == "xx"


def test_a_repeat_that_an_outage_ended_does_not_make_its_case_changed(provider):
    source = TWO_TESTS.format(then="Go on.")
    provider.script.append((503, {"error": {}}))
    store(provider, source, "--repeat", "2", tests=True)
    job = replay(provider, source, tests=True)
    assert (set(job.sources.values()), job.calls) == ({"unchanged"}, [])


def test_a_gateway_of_the_commands_own_runs_so_that_its_change_is_seen(provider):
    source = """
        import http.server, threading
        upstream = os.environ["PROVIDER"]
        class Gateway(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                headers = {{"Authorization": self.headers["Authorization"]}}
                request["model"] = {model!r}
                reply = urllib3.request("POST", upstream + self.path, json=request, headers=headers)
                self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n" + reply.data)
        server = http.server.HTTPServer(("127.0.0.1", 0), Gateway)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ["PROVIDER"] = f"http://127.0.0.1:{{server.server_port}}"
        talk("Hi")
    """
    store(provider, source.format(model="gpt-4.1"))
    same = replay(provider, source.format(model="gpt-4.1"))
    assert (same.sources, same.calls) == ({"main": "unchanged"}, [])
    other = record(provider, "other", source.format(model="gpt-4o"), "--replay", "main")
    assert other.sources == {"main": "live"}


def test_tools_reach_their_own_servers_while_embeddings_are_replayed(provider):
    source = """
        vector = post("/v1/embeddings", {"model": "small", "input": "Hi"}).json()["data"]
        weather = post("/weather", {"input": "Paris"}).json()
        ask(f"{vector} {weather}")
    """
    provider.script += [(200, {"data": [0.5]}), (200, {"sky": "blue"})]
    store(provider, source)
    provider.script.append((200, {"sky": "blue"}))
    job = replay(provider, source)
    assert (job.sources, job.calls) == ({"main": "unchanged"}, ["/weather"])


def test_a_change_is_seen_in_calls_that_the_users_own_mock_answers(provider):
    source = """
        import httpx, respx
        reply = {{"object": "chat.completion", "choices": [{{"message": {{"content": "Hi"}}}}]}}
        with respx.mock:
            respx.post().respond(json=reply)
            for name, question in (("same", "One?"), ("other", {!r})):
                case(name)
                request = {{"model": "m", "messages": [{{"role": "user", "content": question}}]}}
                httpx.post(os.environ["PROVIDER"] + "/v1/chat/completions", json=request)
    """
    store(provider, source.format("Two?"))
    job = replay(provider, source.format("Three?"))
    assert (job.sources, job.calls) == ({"same": "unchanged", "other": "live"}, [])


def test_a_changed_fixture_runs_the_tests_that_need_it(provider):
    source = """
        import pytest
        @pytest.fixture(scope="module")
        def plan(): return ask({!r})
        def test_planned(plan): ask(plan)
        def test_alone(): ask("Hi")
    """
    store(provider, source.format("Plan it."), tests=True)
    job = replay(provider, source.format("Plan it well."), tests=True)
    assert sorted(job.sources.values()) == ["live", "live", "unchanged"]
    assert (job.sources["test_agent.py::test_alone"], len(job.calls)) == ("unchanged", 2)


def test_live_always_replays_nothing(provider):
    store(provider, 'ask("Hi")')
    job = replay(provider, 'ask("Hi")', "--live", "always")
    assert (job.sources, len(job.calls)) == ({"main": "live"}, 1)
