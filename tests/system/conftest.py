import pytest
from support.recorded import FaultyModel


@pytest.fixture
def model():
    with FaultyModel() as started:
        yield started
