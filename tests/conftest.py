import gc
import signal

import pytest
from support.fake_github import FakeGitHub

pytest.register_assert_rewrite("support.clients")  # so that its failures show what differed

# A shell's background job ignores Ctrl-C, and so would every command that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    gc.freeze()  # or every full collection searches thousands of collected tests


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Every test runs in an empty folder of its own."""
    folder = tmp_path / "workspace"
    folder.mkdir()
    monkeypatch.chdir(folder)
    # A pytest that a test starts would otherwise spend minutes deleting earlier sessions' folders.
    monkeypatch.setenv("PYTEST_DEBUG_TEMPROOT", str(tmp_path))
    return folder


@pytest.fixture(autouse=True)
def github(monkeypatch):
    """Every test has a GitHub of its own, so that none can reach the real one."""
    with FakeGitHub() as fake:
        for name in ("GITHUB_API_URL", "GITHUB_GRAPHQL_URL"):
            monkeypatch.setenv(name, fake.environment[name])
        yield fake
