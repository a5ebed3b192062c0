"""A call belongs to the case of its async context, its thread, its process or its test."""

import os

import pytest
from support import save
from support.recorded import PYTEST, python_agent, record, saved_runs

from agentdiff_action.model.case_names import is_free_text, stand_in_key

NAME = "def name(case): os.environ['AGENTDIFF_CASE'] = case\n"
GATEWAY = """
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    class Gateway(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            reply = ask(**request, metadata={"via": "gateway"}).data
            self.send_response(200), self.send_header("content-length", len(reply))
            self.end_headers(), self.wfile.write(reply)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Gateway)
    print(server.server_port, flush=True)
    server.serve_forever()
"""
WITH_GATEWAY = """
import contextlib, subprocess, urllib3
@contextlib.contextmanager
def started_gateway():
    with subprocess.Popen([sys.executable, "gateway.py"], stdout=subprocess.PIPE) as process:
        address = f"http://127.0.0.1:{int(process.stdout.readline())}/v1/chat/completions"
        yield lambda user: urllib3.request("POST", address, json=body(user=user))
        process.terminate()
"""


def calls_by_case(model, command, **variables):
    done = record(model, command, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return {run.case.removeprefix("test_evals.py::"): run.model_calls for run in saved_runs()}


def test_tasks_keep_their_cases_in_threads_and_subprocesses(model):
    source = """
import asyncio
async def task(case, calls):
    name(case)
    await asyncio.sleep(0.01)  # until every task has set its name
    for _ in range(calls):
        await asyncio.to_thread(ask)
    await asyncio.get_running_loop().run_in_executor(None, ask)
    await (await asyncio.create_subprocess_exec(sys.executable, __file__, "child")).wait()
async def main():
    await asyncio.gather(task("a", 1), task("b", 2), task("c", 3))
if not sys.argv[1:]:
    asyncio.run(main())
ask()
"""
    assert calls_by_case(model, python_agent(NAME + source)) == {"a": 3, "b": 4, "c": 5, "main": 1}


def test_threads_keep_the_case_that_they_set_or_were_started_with(model):
    source = """
import threading
all_named = threading.Barrier(4)
def work(case=None):
    if case:
        name(case)
    all_named.wait(), ask()
threads = [threading.Thread(target=work, args=[case]) for case in ("a", "b", None, None)]
for thread, case in zip(threads, "xxcd"):
    name(case), thread.start()
for thread in threads:
    thread.join()
"""
    assert calls_by_case(model, python_agent(NAME + source)) == dict.fromkeys("abcd", 1)


def test_a_long_lived_worker_follows_a_script_that_takes_cases_in_turn(model):
    source = """
import asyncio, queue, threading
jobs = queue.Queue()
def serve():
    while jobs.get():
        ask(), jobs.task_done()
for case in "ab":
    name(case)
    if case == "a":
        threading.Thread(target=serve, daemon=True).start()
    jobs.put(1), jobs.join()
"""
    assert calls_by_case(model, python_agent(NAME + source)) == {"a": 1, "b": 1}


@pytest.mark.parametrize("method", ["forkserver", "spawn", "fork"])
def test_a_multiprocessing_child_has_the_case_of_its_start(model, method):
    source = f"""
import multiprocessing
if __name__ == "__main__":
    for case in "ab":
        name(case)
        child = multiprocessing.get_context({method!r}).Process(target=ask)
        child.start(), child.join()
"""
    assert calls_by_case(model, python_agent(NAME + source)) == {"a": 1, "b": 1}


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_job_in_a_process_pool_has_the_case_that_submitted_it(model, method):
    source = f"""
import concurrent.futures, multiprocessing
def job(_): ask()
if __name__ == "__main__":
    context = multiprocessing.get_context({method!r})
    with context.Pool(1) as pool, concurrent.futures.ProcessPoolExecutor(1, context) as executor:
        for case in "ab":
            name(case)
            pool.apply(job, [0]), pool.map(job, [0]), list(pool.imap(job, [0]))
            executor.submit(job, 0).result(), list(executor.map(job, [0]))
"""
    assert calls_by_case(model, python_agent(NAME + source)) == {"a": 5, "b": 5}


def test_a_case_that_a_test_named_does_not_reach_later_set_up(model):
    source = """
        import unittest
        class First(unittest.TestCase):
            def test_it(self): os.environ["AGENTDIFF_CASE"] = "own"; ask()
        class Second(unittest.TestCase):
            @classmethod
            def setUpClass(cls): ask(), ask()
            def test_it(self): pass
    """
    python, _ = python_agent(source, name="test_evals.py")
    assert calls_by_case(model, [python, "-m", "unittest"]) == {"own": 1, "main": 2}


def test_a_server_that_the_command_starts_serves_the_running_test(model):
    python_agent("for _ in open('in'): ask(), print(flush=True)", name="server.py")
    source = """
        import pytest
        requests, replies = open("in", "w"), open("out")
        @pytest.mark.parametrize("calls", [1, 2])
        def test_it(calls):
            for _ in range(calls):
                print(file=requests, flush=True), replies.readline()
    """
    python_agent(source, name="test_evals.py")
    os.mkfifo("in"), os.mkfifo("out")
    command = ["sh", "-c", '"$0" server.py 1<>out & "$0" "$@"; wait', *PYTEST]
    assert calls_by_case(model, command) == {"test_it[1]": 1, "test_it[2]": 2}


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_shared_fixture_is_a_case_of_its_own_in_any_order(model, order):
    source = """
import pytest
@pytest.fixture(scope="module")
def index():
    yield ask(), ask()
    ask()
""" + "".join(f"def test_{name}(index): ask()\n" for name in order)
    python_agent(source, name="test_evals.py")
    assert calls_by_case(model, PYTEST) == {"index (fixture)": 3, "test_a": 1, "test_b": 1}


def test_a_call_through_a_fixtures_gateway_counts_once(model):
    python_agent(GATEWAY, name="gateway.py")
    source = """
import pytest
@pytest.fixture(scope="session")
def gateway():
    with started_gateway() as post:
        yield post
def test_a(gateway): gateway("a")
def test_b(gateway): gateway("b"), gateway("b again")
"""
    python_agent(WITH_GATEWAY + source, name="test_evals.py")
    assert calls_by_case(model, PYTEST) == {"test_a": 1, "test_b": 2}
    assert sum(run.tokens for run in saved_runs()) == model.tokens()


def test_calls_of_concurrent_cases_through_a_gateway_count_once(model):
    python_agent(GATEWAY, name="gateway.py")
    source = """
from concurrent.futures import ThreadPoolExecutor
with started_gateway() as post, ThreadPoolExecutor() as pool:
    list(pool.map(lambda case: (name(case), post(case * 9)), "abc"))
"""
    agent = python_agent(NAME + WITH_GATEWAY + source)
    assert calls_by_case(model, agent) == dict.fromkeys("abc", 1)


PARAMETRIZED = """
    import pytest
    PROMPT = "Où est my SECRET order?"

    @pytest.mark.parametrize(
        ("value", "expected"),
        [(PROMPT, "SECRET"), ("jo-SECRET@example.com", 1), (b"SECRET bytes", 2), ("refund", 0.5),
         pytest.param(PROMPT, 3, id="my own id")],
    )
    def test_a(value, expected): ask()

    @pytest.mark.parametrize("model", ["x y"], ids=["the fast one"])
    @pytest.mark.parametrize(("name", "prompt"), [("lookup", PROMPT)])
    def test_b(model, name, prompt): ask()

    @pytest.mark.parametrize("name", ["happy path"], ids=str)
    def test_c(name): ask()

    @pytest.fixture(params=[PROMPT])
    def prompt(request): pass

    class TestGroup:
        def test_d(self, prompt): ask()
"""


@pytest.mark.parametrize("options", [(), ("-n", "1")])
def test_generated_free_text_gets_a_stand_in_that_pairs_with_the_node_id(model, options):
    python_agent(PARAMETRIZED, name="test_evals.py")
    listed = record(model, [*PYTEST, "--collect-only"]).stdout.splitlines()
    names = calls_by_case(model, [*PYTEST, *options])
    assert sorted(name.split("text-")[0] for name in names) == [
        "TestGroup::test_d[",
        *["test_a["] * 3,
        "test_a[my own id]",
        "test_a[refund-0.5]",
        "test_b[lookup-the fast one-",
        "test_c[happy path]",
    ]
    old_keys = {stand_in_key(line) for line in listed if "::" in line}
    assert {stand_in_key(run.case) for run in saved_runs()} == old_keys


def test_short_tokens_and_numbers_are_not_free_text():
    plain = ["refund", "0.5", "openai/gpt-4o", "claude-sonnet-4-5-20250929", "llama3:8b", ""]
    free = ["two words", "a@b.c", "https://a.b/c", "123-45-6789", "x" * 33, "注文"]
    assert list(filter(is_free_text, plain + free)) == free


UNITTESTS = """
    import functools, unittest

    class Evals(unittest.IsolatedAsyncioTestCase):
        @classmethod
        def setUpClass(cls): ask()
        async def test_passes(self): ask()
        def test_fails(self): self.assertFalse(ask())
        def test_raises(self): ask(), {}["key"]
        def test_skips(self): ask(), self.skipTest("no")
        def test_calls_no_model(self): pass

        async def test_names_itself(self):
            os.environ["AGENTDIFF_CASE"] = "own name"
            ask()

        @unittest.expectedFailure
        def test_xfails(self): assert not ask()

        def test_subtest(self):
            for fails in (True, False):
                with self.subTest(fails):
                    assert ask() and not fails

        def test_subtest_skips(self):
            for skips in (False, True, False):
                with self.subTest(skips):
                    self.skipTest("no") if skips else ask()

    def test_each(self): ask()
    Evals.test_each_0_my_SECRET_order = functools.wraps(test_each)(lambda self: test_each(self))
"""


def test_unittest_names_cases_and_grades_them(model):
    python, _ = python_agent(UNITTESTS, name="test_evals.py")
    done = record(model, [python, "-m", "unittest"])
    assert "FAILED (failures=2, errors=1, skipped=2, expected failures=1)" in done.stderr
    assert [
        (
            run.case.removeprefix("test_evals.Evals.").split("-")[0],
            run.model_calls,
            run.success,
            run.crash and run.crash.exception,
        )
        for run in saved_runs()
    ] == [
        ("main", 1, None, None),
        ("own name", 1, True, None),
        ("test_each_0_text", 1, True, None),
        ("test_fails", 1, False, None),
        ("test_passes", 1, True, None),
        ("test_raises", 1, False, "KeyError"),
        ("test_subtest", 2, False, None),
        ("test_subtest_skips", 2, True, None),
        ("test_xfails", 1, False, None),
    ]


@pytest.mark.parametrize(
    ("runner", "prefix"), [("pytest", "test_evals.py::Evals::"), ("unittest", "test_evals.Evals.")]
)
def test_a_runner_skips_the_listed_cases(model, runner, prefix):
    source = """
        import unittest
        class Evals(unittest.TestCase):
            def test_unchanged(self): assert not ask()
            def test_changed(self): ask()
    """
    python, _ = python_agent(source, name="test_evals.py")
    only = save("only.json", {"skip": [f"{prefix}test_unchanged"]}).resolve()
    done = record(model, ["env", f"AGENTDIFF_ONLY={only}", python, "-m", runner])
    assert (done.returncode, len(model.ledger)) == (0, 1)
    assert [run.case for run in saved_runs()] == [f"{prefix}test_changed"]
