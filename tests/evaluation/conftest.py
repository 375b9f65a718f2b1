import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def write_files(tmp_path):
    """Return a function that writes files by relative name: text, bytes, an image array, or None (a blank image)."""

    def write_all(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str | bytes):
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            else:
                Image.fromarray(np.zeros((8, 8), np.uint8) if content is None else content).save(path)
        return tmp_path

    return write_all
