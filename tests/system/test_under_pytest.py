"""Under pytest, each test that calls a model is a case."""

import pytest
from support import save
from support.recorded import AGENTS, PYTEST, calls_of, python_agent, record, saved_runs


def record_tests(model, source, *options, **variables):
    python_agent(source, name="test_evals.py")
    done = record(model, [*PYTEST, "test_evals.py", *options], **variables)
    runs = [
        (run.case.removeprefix("test_evals.py::test_"), run.model_calls, run.success, run.finished)
        for run in saved_runs()
    ]
    return done, runs


@pytest.mark.parametrize("options", [(), ("-n", "2")])
def test_the_example_evals_equal_the_models_ledger(model, options):
    done = record(model, [*PYTEST, AGENTS, *options])
    assert done.returncode == 0, done.stdout + done.stderr
    assert {run.case: (run.tokens, run.success) for run in saved_runs()} == {
        f"test_shop.py::test_task[{case}]": (model.tokens(case), True)
        for case in ("lookup", "refund", "returns", "weather")
    }


def test_outcomes_and_scores(model):
    source = """
        import decimal, pytest, unittest

        @pytest.fixture
        def asking():
            ask()
            yield
            ask()

        @pytest.fixture
        def breaks_at_the_end():
            yield
            raise KeyError

        def test_a_passes(record_property):
            ask()
            record_property("score", 0.1)
            record_property("score", decimal.Decimal("0.75"))

        def test_b_fails(record_property):
            record_property("score", "poor")
            assert not ask()

        def test_c_fixture(asking): pass
        def test_d_teardown_fails(breaks_at_the_end): ask()

        @pytest.mark.xfail
        def test_e_xfails(): assert not ask()

        @pytest.mark.xfail
        def test_f_xpasses(): ask()

        @pytest.mark.flaky(reruns=1)
        def test_g_rerun(attempts=[]):
            attempts.append(ask())
            assert len(attempts) == 2

        def test_h_subtest_fails(subtests):
            with subtests.test():
                assert not ask()

        def test_skips(): ask(), pytest.skip()
        def test_calls_no_model(): assert False
    """
    done, runs = record_tests(model, source)
    assert done.returncode == 1
    assert runs == [
        ("a_passes", 1, True, True),
        ("b_fails", 1, False, True),
        ("c_fixture", 2, True, True),
        ("calls_no_model", 0, False, True),
        ("d_teardown_fails", 1, False, True),
        ("e_xfails", 1, False, True),
        ("f_xpasses", 1, True, True),
        ("g_rerun", 1, False, True),
        ("g_rerun", 1, True, True),
        ("h_subtest_fails", 1, False, True),
    ]
    assert [run.score for run in saved_runs()[:2]] == [0.75, None]
    assert "in 1 test, the score is not a number" in done.stderr


def test_whatever_a_test_starts_belongs_to_the_test_that_is_running(model):
    python_agent("for _ in sys.stdin: print(ask().status, flush=True)", name="server.py")
    python_agent("def test_inner(): ask()", name="inner/test_inner.py")
    source = """
        import httpx, pytest, subprocess, threading
        from unittest import mock

        ask()  # outside any test

        @pytest.fixture(scope="session")
        def server():
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
            with subprocess.Popen([sys.executable, "server.py"], **pipes) as process:
                yield process

        @pytest.mark.parametrize("calls", [1, 2])
        def test_a_server(server, calls):
            for _ in range(calls):
                server.stdin.write(b"\\n"), server.stdout.readline()

        @pytest.mark.anyio
        async def test_b_async():
            async with httpx.AsyncClient() as client:
                await client.post(url(), json=body())

        def test_c_thread_with_an_empty_environment():
            with mock.patch.dict(os.environ, MODEL_URL=os.environ["MODEL_URL"], clear=True):
                thread = threading.Thread(target=ask)
                thread.start(), thread.join()

        def test_d_nested_pytest():
            subprocess.run([sys.executable, "-m", "pytest", "inner"], check=True)
            assert pytest.main(["inner"]) == 0
            untapped = os.environ | {"PYTHONPATH": "elsewhere"}
            subprocess.run([sys.executable, "-m", "pytest", "inner"], check=True, env=untapped)

        def test_fails_and_breaks_nothing_else(): assert False
    """
    save(
        "conftest.py",
        "import pytest\nanyio_backend = pytest.fixture(lambda: 'asyncio', name='anyio_backend')",
    )
    done, runs = record_tests(model, source)
    assert "1 failed, 5 passed" in done.stdout
    assert runs == [
        ("main", 1, None, True),
        ("a_server[1]", 1, True, True),
        ("a_server[2]", 2, True, True),
        ("b_async", 1, True, True),
        ("c_thread_with_an_empty_environment", 1, True, True),
        ("d_nested_pytest", 2, True, True),
        ("fails_and_breaks_nothing_else", 0, False, True),
    ]


@pytest.mark.parametrize("options", [(), ("-n", "1")])
def test_a_test_whose_process_dies_did_not_finish(model, options):
    source = """
        def test_a_passes(): ask()
        def test_b_dies(): ask(), os._exit(1)
    """
    _, runs = record_tests(model, source, *options)
    assert runs == [("a_passes", 1, True, True), ("b_dies", 1, None, False)]


def test_the_users_own_plugins_and_options_hold_without_autoload_and_with_sockets_blocked(model):
    source = """
        import httpx, pytest, pytest_socket, socket

        def test_mocked():
            with pytest.raises(pytest_socket.SocketBlockedError):
                socket.socket(socket.AF_UNIX)
            transport = httpx.MockTransport(lambda _: httpx.Response(429))
            httpx.Client(transport=transport).post(url(), json=body())
    """
    done, _ = record_tests(
        model,
        source,
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        PYTEST_PLUGINS="pytest_socket",
        PYTEST_ADDOPTS="--disable-socket",
    )
    assert done.returncode == 0, done.stdout
    assert [(calls_of(run), run.success) for run in saved_runs()] == [(["failed"], True)]


@pytest.mark.parametrize(("conftest", "status"), [("", 2), ("import not_there", 4)])
def test_an_error_before_the_tests_leaves_no_run(model, conftest, status):
    save("conftest.py", conftest)
    done, runs = record_tests(model, "import not_there")
    assert (done.returncode, runs) == (status, [])
