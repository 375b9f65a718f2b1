import pytest
from PIL import Image

from pipeline.batch import jobs
from pipeline.cli.main import main


@pytest.fixture(autouse=True)
def fake_reader(monkeypatch):
    monkeypatch.setattr(jobs, "READER", "tests.pipeline.scoring.fake:BrightPatchReader")


@pytest.fixture
def save_image():
    """Return a function that saves a 60 x 40 image with a bright patch from (10, 5) to (40, 15)."""

    def save(path, orientation=1):
        image = Image.new("L", (60, 40))
        image.paste(255, (10, 5, 40, 15))
        exif = Image.Exif()
        exif[0x0112] = orientation
        path.parent.mkdir(parents=True, exist_ok=True)
        image.save(path, exif=exif)

    return save


@pytest.fixture
def run_evaluate(capsys):
    """Return a function that runs the command, and returns its exit status, stdout and stderr."""
    return lambda *arguments: (main(["evaluate", *map(str, arguments), "--workers", "1"]), *capsys.readouterr())
