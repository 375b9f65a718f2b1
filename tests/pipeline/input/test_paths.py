import os
from pathlib import Path

import pytest

from pipeline.input.paths import OUTPUT_MARKER, DirectorySearch, expand_wildcards, read_path_list

pytestmark = pytest.mark.usefixtures("faked")


def create_files(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def test_directories_are_searched_in_natural_order_without_sidecars_or_our_outputs():
    create_files("p/10.jpg", "p/2.JPG", "p/sub/1.heic", "p/2.xmp", "p/._2.JPG", "p/@eaDir/t.jpg", "p/.cache/t.png")
    create_files("p/out/2.png", f"p/out/{OUTPUT_MARKER}", "elsewhere/3.png")
    Path("p/sub/loop").symlink_to("..")
    Path("p/z").symlink_to("../elsewhere")
    assert DirectorySearch().expand_paths(["./p"]) == ["./p/2.JPG", "./p/10.jpg", "./p/sub/1.heic", "./p/z/3.png"]
    assert DirectorySearch().expand_paths(["p/out", "p/2.xmp", "missing"]) == ["p/out/2.png", "p/2.xmp", "missing"]


def test_lists_as_people_save_them():
    create_files(" kept.jpg")
    Path("list").write_bytes('\ufeffé.jpg\r\n\r\n"a b.jpg" \r\n kept.jpg\n-\n'.encode() + b"\xff.jpg")
    assert read_path_list("list") == ["é.jpg", "a b.jpg", " kept.jpg", "./-", os.fsdecode(b"\xff.jpg")]
    Path("list").write_text("a.jpg", "utf-16")
    with pytest.raises(ValueError, match="UTF-8"):
        read_path_list("list")


def test_skipped_files_are_counted_by_suffix():
    create_files("p/a.j2k", "p/b.JPF", "p/c.pdf", "p/d.CR2", "p/sub/e.cr2", "p/notes", "p/.hidden")
    search = DirectorySearch()
    assert search.expand_paths(["p"]) == ["p/a.j2k", "p/b.JPF", "p/c.pdf"]
    assert search.skipped_counts == {".cr2": 2, "": 1}


def test_wildcards_expand_in_natural_order_and_brackets_are_literal():
    create_files("p[1]/10.jpg", "p[1]/2.jpg", "p[1]/2.png")
    assert expand_wildcards(["p[1]/*.jpg", "*.gif", "-"]) == ["p[1]/2.jpg", "p[1]/10.jpg", "*.gif", "-"]
