import os
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bench.core import limits
from bench.core.errors import InputError
from bench.data.files import images, load
from bench.tables.labels import in_order, likeness

CLEAN = "a,b,label\n1.5,2,ant\n-0.25,4,ant\n3,1e2,ant\n7,8,cat\n9,10.125,cat\n"
LINES = CLEAN.splitlines()


def read(folder, text, **keys):
    (folder / "data.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load(str(folder / "data.csv"), **keys)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("1.5", '"1,5"').replace("-0.25", '"-0,25"').replace("10.125", '"10,125"'),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        ("Größen in €\n" + CLEAN).encode("cp1252"),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace("a,b,label", " A , b , LABEL "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        'Export of 3 March, "final"\n\n' + CLEAN,
        "sep=,\n" + CLEAN,
        "\n".join(f"{number - 1 if number else ''},{line}" for number, line in enumerate(LINES)),
        "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in LINES),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, text):
    clean = read(tmp_path, CLEAN, scale="none")
    assert clean.class_names == ["ant", "cat"] and clean.inputs.numbers.sum(axis=0).tolist() == [20.25, 124.125]
    saved = read(tmp_path, text)
    assert saved.inputs.numbers.tolist() == clean.inputs.numbers.tolist()
    assert (saved.class_names, saved.subclasses.tolist()) == (clean.class_names, clean.subclasses.tolist())


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("title\n\n" + CLEAN.replace("\n7,8", "\n \n7,x"), "line 8, column 'b': 'x' is not"),
        (CLEAN.replace("7,8", "7,inf"), "line 5, column 'b': the value is infinite"),
        (CLEAN + "20.25,124.125,Total\n", "line 7 looks like a total"),
        (CLEAN + "Total,124.125,\n", "line 7 looks like a total"),
        (CLEAN + CLEAN, "line 7 repeats the header"),
        (CLEAN.partition("\n")[2], "dataset.header=false"),
        (CLEAN.replace("7,8", "7,1e99"), "too large"),
        (CLEAN.replace("7,8", "red,8"), "line 5, column 'a': 'red'.*dataset.ignore"),
        (CLEAN + "1,2,3,4\n", "line 7 has 4 cells"),
        ("a,label\n1,x\n2,y\n", "no class has two samples"),
        (CLEAN.replace("label", "kind"), "'kind'.*dataset.label"),
        (CLEAN.replace("a,b", "a,a"), "2 columns named 'a'"),
        (CLEAN.replace("cat", "ant"), "only the class"),
        ("a;label\n1,234;x\n5;x\n6;y\n7;y\n", "line 2.*dataset.decimal"),
        ("a;label\n1.234,5;x\n5,5;x\n6;y\n7;y\n", "line 2.*not a plain number"),
        (CLEAN.encode() + b"1,2,\x81\n", "not text in the encoding"),
        ("", "empty"),
        ("a,label\n", "no rows"),
        ("a,label", "no rows"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, reason):
    with pytest.raises(InputError, match=reason):
        read(tmp_path, text)


def test_both_encodings_of_an_accent_are_one_class(tmp_path):
    assert read(tmp_path, "a,label\n1,\u00e9\n2,e\u0301\n3,x\n4,x\n").class_names == ["x", "é"]


words = st.text(st.characters(categories="LNPS"), min_size=1, max_size=6).map(lambda w: unicodedata.normalize("NFC", w))


@given(st.lists(words, min_size=2, max_size=5, unique=True))
def test_any_labels_survive_every_table_format(tmp_path_factory, names):
    folder, labels = tmp_path_factory.mktemp("labels"), names * 3
    table = pd.DataFrame({"x": [0.5 + names.index(label) for label in labels], "label": labels})
    table.to_csv(folder / "t.csv")
    table.set_axis(table.index[::-1].tolist()).to_parquet(folder / "t.parquet")
    np.savez(folder / "t.npz", x=table[["x"]].to_numpy(), y=np.array(labels))
    first, *others = (load(str(folder / f"t.{kind}"), keep=names) for kind in ("csv", "parquet", "npz"))
    assert [names[int(x)] for x in first.inputs.numbers[:, 0]] == [first.class_names[i] for i in first.subclasses]
    assert {other.fingerprint for other in others} == {first.fingerprint}


def test_a_test_file_is_matched_by_column_name(tmp_path):
    (tmp_path / "test.csv").write_text("Label,kind,b,a\n10,x,0,1000\n")
    train = "a,b,kind,label\n1,5,x,10\n3,5,y,10\n1,5,x,9\n3,5,x,9\n"
    data = read(tmp_path, train, subclass="kind", test_path=str(tmp_path / "test.csv"))
    assert data.inputs.numbers.tolist() == [[1, 5], [3, 5], [1, 5], [3, 5], [1000, 0]]
    assert data.subclass_names == ["9/x", "10/x", "10/y"] and data.class_of.tolist() == [0, 1, 1]


def test_embeddings_in_one_parquet_column(tmp_path):
    pd.DataFrame({"e": [[1.0, 2.0]] * 4, "label": [5, 5, 70, 70]}).to_parquet(tmp_path / "e.parquet")
    data = load(str(tmp_path / "e.parquet"), scale="none")
    assert data.inputs.numbers.tolist() == [[1, 2]] * 4 and data.class_names == ["5", "70"]


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "o.npz", x=np.zeros((4, 2)), label=np.array(["a", "a", "b", "b"], dtype=object))
    with pytest.raises(InputError, match="never loaded"):
        load(str(tmp_path / "o.npz"))


def test_image_folders(tmp_path):
    for name, mode in [("b/1.PNG", "L"), ("b/2.png", "RGB"), ("a/1.png", "RGBA"), ("a/deep/2.bmp", "L")]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 3), 51).convert(mode).save(tmp_path / name)
    for stray in (".DS_Store", "a/._1.png", "a/Thumbs.db", "a/notes.txt"):
        (tmp_path / stray).write_text("x")
    data = load(str(tmp_path))
    assert data.inputs.shape == (4, 1, 3, 4) and data.take(np.arange(4)) == pytest.approx(0.2)
    assert data.notes == ["Files that are no image in a class's folder are left out: 1, such as a/notes.txt."]
    Image.new("L", (5, 5), 255).save(tmp_path / "b" / "3.png")
    for size, side in [(None, 64), (2, 2)]:
        mixed = load(str(tmp_path), size=size).in_order()
        assert mixed.shape == (1, side, side) and mixed.inputs.mean(axis=(1, 2, 3)).tolist() == [51] * 4 + [255]
    (tmp_path / "b" / "4.ppm").write_bytes(b"P6 x y 255 ")  # Pillow raises ValueError
    with pytest.raises(InputError, match=r"4\.ppm cannot be read"):
        load(str(tmp_path))


@pytest.mark.parametrize("limit", ["MOST_FILE_BYTES", "MOST_VALUES", "MOST_CLASSES"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="the limit is"):
        read(tmp_path, CLEAN)


@pytest.mark.parametrize(("brightest", "kind"), [(255, float), (4095, np.uint16), (65535, np.uint16), (1, float)])
def test_images_of_any_depth_are_scaled_to_one(tmp_path, brightest, kind):
    np.savez(tmp_path / "i.npz", x=np.linspace(0, brightest, 64).reshape(4, 4, 4).astype(kind), y=list("abab"))
    assert load(str(tmp_path / "i.npz")).take(np.arange(4)).max() == pytest.approx(1)


def test_a_class_that_the_test_file_lacks_is_noted(tmp_path):
    (tmp_path / "test.csv").write_text("a,b,label\n0,0,ant\n")
    assert "no sample of 'cat'" in read(tmp_path, CLEAN, test_path=str(tmp_path / "test.csv")).test_notes[0]


def test_a_class_of_one_sample_is_trained_on(tmp_path):
    data = read(tmp_path, CLEAN + "1,2,dog\n")
    assert 5 in data.rows[: data.train_size]
    assert data.test_notes == ["The test set has no sample of 'dog', so that class cannot be tested."]


def test_a_large_folder_is_decoded_once_until_a_file_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("SKEWBENCH_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setattr(images, "WORTH_CACHING_FILES", 1)
    for name in ("a/1.bmp", "a/2.bmp", "b/1.bmp", "b/2.bmp"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("L", (2, 2), 1).save(tmp_path / name)
    first = load(str(tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(images, "open_image", None)
        assert load(str(tmp_path)).fingerprint == first.fingerprint
    before = (tmp_path / "b/2.bmp").stat()
    Image.new("L", (2, 2), 9).save(tmp_path / "b/2.bmp")
    os.utime(tmp_path / "b/2.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load(str(tmp_path)).inputs.max() == 9


def test_long_integer_labels_are_told_apart_and_sorted_exactly():
    labels = ["99999999999999999", "100000000000000000", "100000000000000001"]
    assert in_order(labels[::-1]) == labels
    assert len(set(map(likeness, [*labels, "1e17"]))) == 3
