import os

import pytest
from support.replaying import Provider


@pytest.fixture
def provider(monkeypatch):
    for name in [name for name in os.environ if "KEY" in name or "TOKEN" in name]:
        monkeypatch.delenv(name)
    with Provider() as server:
        yield server
        server.shutdown()
