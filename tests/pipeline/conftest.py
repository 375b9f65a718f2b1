import pytest

from pipeline.batch import jobs
from pipeline.cli.main import main
from tests.pipeline import fake


@pytest.fixture
def faked(tmp_path_factory, tmp_path, monkeypatch):
    """An empty working directory, and batches that use the fake reader."""
    monkeypatch.setattr(jobs, "READER", fake.NAME)
    monkeypatch.setenv("FAKE_STATE", str(tmp_path_factory.mktemp("state")))
    monkeypatch.setenv("PYTHONPATH", str(fake.ROOT))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(faked, capsys):
    """Return a function that runs a command in this process and returns its status, stdout and stderr."""

    def run_command(*argv):
        return main([*argv, "--workers", "1"]), *capsys.readouterr()

    return run_command
