import pytest
from serving import serving


@pytest.fixture(scope="session")
def server():
    with serving() as client:
        yield client
