import pytest

from tests.pipeline.service.client import start_server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with start_server(tmp_path_factory.mktemp("server"), "--workers=2", "--max-size=1") as server:
        yield server
