import pytest

from pipeline.output.overwrite import OverwritePolicy, open_locked


def test_an_input_is_refused_under_any_name(tmp_path):
    source = tmp_path / "results.json"
    source.write_text("rows")
    (tmp_path / "symbolic").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for name in ("results.json", "symbolic", "hard"):
        with pytest.raises(ValueError, match="is an input"):
            OverwritePolicy([source], overwrite=True).write_file(tmp_path / name, b"report")
    assert source.read_text() == "rows"


def test_existing_data_needs_overwrite(tmp_path):
    path = tmp_path / "model" / "weights"
    OverwritePolicy().check_path(tmp_path)
    OverwritePolicy().write_file(path, b"old")
    path.chmod(0o600)
    for existing_path in (path, path.parent):
        with pytest.raises(ValueError, match="already exists"):
            OverwritePolicy().check_path(existing_path)
    OverwritePolicy(overwrite=True).write_file(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777, list(path.parent.iterdir())) == (b"new", 0o600, [path])


def test_a_lock_lasts_until_its_file_is_closed(tmp_path):
    path = tmp_path / "rows"
    path.write_text("kept")
    with open_locked(path), pytest.raises(ValueError, match="another command"):
        open_locked(path)
    with open_locked(path) as file:
        assert file.read() == b"kept"
