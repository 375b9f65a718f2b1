from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.output.paths import OutputNames


def test_a_stem_is_used_only_where_it_is_unique():
    names = OutputNames(["p/a/1.jpg", "p/b/1.jpg", "p/a/1.png", "p/a/2.jpg", "p/a/2.jpg", "p/3-page1.png", "p/3.tif"])
    assert [names[index] for index in range(5)] == ["a/1.jpg", "b/1.jpg", "a/1.png", "2", "2~2"]
    assert names.reserve_page_name(6, 1) == "3-page1~2"


PARTS = st.sampled_from(["a", "A", "..", "a.jpg", "a.png", "a.jpg.png", "a~2", "...", "...jpg", "é" * 125])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(PARTS, min_size=1, max_size=3).map("/".join), max_size=8))
def test_names_are_distinct_and_stay_inside_their_directory(paths):
    names = OutputNames(paths)
    output_paths = [Path(names[index].casefold()) for index in range(len(paths))]
    assert len(set(output_paths)) == len(paths)
    assert not any(name.is_absolute() or ".." in name.parts or len(name.name.encode()) > 240 for name in output_paths)
