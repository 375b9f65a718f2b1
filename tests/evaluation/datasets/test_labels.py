import pytest

from evaluation.datasets import DatasetError, read_labels


@pytest.mark.parametrize(
    "content",
    [
        'a.png, "x, \\"y\\""\r\nsub\\b.JPG, "007"\r\nc.png, ""\r\n',
        '\ufeffimage,text\na.png,"x, ""y"""\n\nsub/b.JPG,007\nc.png,\n',
        'Shop signs;;\nfile;label;\n"a.png";"x, ""y""";\nsub/b.JPG;007;\nc.png;;\n',
        'a.png\tx, "y"\nsub/b.JPG\t007\nc.png\t\n',
        'text\tfile\n"x, ""y"""\ta.png\n007\tsub/b.JPG\n\tc.png\n',
        'id,file,text,note\n1,a.png,"x, ""y""",ok\n2,sub/b.JPG,007,ok\n3,c.png,,ok\n',
    ],
)
def test_label_formats_are_equivalent(write_files, content):
    root = write_files({"labels.csv": content})
    assert read_labels(root / "labels.csv") == [
        (root / "a.png", 'x, "y"'),
        (root / "sub/b.JPG", "007"),
        (root / "c.png", ""),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a.png,x\nb,y\n", "line 2: expected an image"),
        ('word_1.pn, "x"\nword_2.png, "y"\n', "line 1: expected an image"),
        ("x,a.png\n", "line 1: expected an image"),
        ("a.png,x,ok\nb.png,y,ok\nc.png,z,ok\n", "more than two columns"),
        ("text,file\nx,y,a.png\n", "line 2: expected 2 columns"),
        ("image,text\n", "no row names an image"),
    ],
)
def test_ambiguous_list_is_rejected(write_files, content, message):
    with pytest.raises(DatasetError, match=message):
        read_labels(write_files({"labels.csv": content}) / "labels.csv")
