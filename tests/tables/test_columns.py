"""Tables with more than numbers, in every format, and what is read from each kind of column."""

import csv
import json
import re
import zipfile
from datetime import timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest

from bench.core import limits
from bench.core.errors import InputError
from bench.data import public
from bench.data.files import load

MIXED = pd.DataFrame(
    {
        "size": [1.0, None, 3.0, 8.0, None, 5.0],
        "colour": ["red", "blue", None, "red", "green", "blue"],
        "ok": [True, False, True, True, False, False],
        "when": pd.date_range("2024-01-12 06:00", periods=6, freq="D"),
        "label": list("ababab"),
    }
)


def read(folder, columns, **keys):
    table = pd.DataFrame(columns)
    if "label" not in table:
        table["label"] = np.resize(["a", "b"], len(table))
    table.to_csv(folder / "t.csv", index=False)
    return load(str(folder / "t.csv"), **keys)


def test_each_column_is_read_as_what_it_holds(tmp_path):
    table = read(tmp_path, MIXED).in_order().inputs
    assert [column.kind for column in table.columns] == ["number", "category", "category", "timestamp"]
    np.testing.assert_array_equal(table.numbers.T, [[1, np.nan, 3, 8, np.nan, 5]])
    assert table.categories[:, 0].tolist() == ["red", "blue", "", "red", "green", "blue"]
    assert table.categories[:, 1].tolist() == ["yes", "no", "yes", "yes", "no", "no"]
    assert table.timestamps[:, 0].tolist() == [time.timestamp() for time in MIXED["when"]]


def write_keel(file):
    head = "@relation r\n@attribute class{a, b}\n@attribute size real[1.0,8.0]\n@attribute\tcolour {red, green, blue}\n"
    head += "@attribute ok {True, False}\n@attribute when date\n@inputs size, colour, ok, when\n@outputs class\n@data\n"
    table = MIXED[["label", *MIXED.columns[:-1]]]
    rows = table.to_csv(index=False, header=False, na_rep="<null>", date_format="%Y-%m-%dT%H:%M")
    file.write_text(head + rows.replace(",", ", "), newline="\r\n")


def write_workbook(file):
    with pd.ExcelWriter(file) as book:
        pd.DataFrame({"About this file": ["An export"]}).to_excel(book, sheet_name="cover", index=False)
        pd.DataFrame({"field": MIXED.columns[::-1], "meaning": "?"}).to_excel(book, sheet_name="glossary", index=False)
        MIXED.to_excel(book, sheet_name="rows", startrow=3, startcol=1)
        book.sheets["rows"]["A1"] = "Orders of January"


def write_r_table(file, separator):
    MIXED.astype({"when": str}).set_axis(list("123456")).to_csv(
        file, sep=separator, index_label=False, quoting=csv.QUOTE_NONNUMERIC, na_rep="NA"
    )


def write_arff(file):
    head = "@relation r\n@attribute size numeric\n@attribute colour {red,green,blue}\n@attribute ok {True,False}\n"
    head += '@attribute when date "yyyy-MM-dd HH:mm:ss"\n@attribute class {a,b}\n@data\n% a comment\n'
    rows = MIXED.to_csv(index=False, header=False, na_rep="?")
    file.write_text(head + re.sub(r"(2024[^,]*)", r'"\1"', rows).replace("green", "'green'"))


WRITERS = {
    "t.csv.gz": lambda file: MIXED.to_csv(file, index=False),
    "t.csv.zip": lambda file: MIXED.to_csv(file, index=False, na_rep="NA"),
    "german.csv": lambda file: MIXED.to_csv(file, index=False, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"),
    "american.csv": lambda file: MIXED.to_csv(file, index=False, date_format="%m/%d/%Y %H:%M"),
    "t.jsonl.gz": lambda file: MIXED.to_json(file, orient="records", lines=True, date_format="iso", date_unit="s"),
    "python.jsonl": lambda file: file.write_text(  # with NaN for a gap
        "\n\n".join(json.dumps(row, default=str) for row in MIXED.to_dict("records"))
    ),
    "case.csv": lambda file: file.write_text(MIXED.to_csv(index=False).replace("True", "YES", 1)),
    "utf16.txt": lambda file: MIXED.to_csv(file, index=False, sep="\t", encoding="utf-16"),
    "parts.parquet": lambda file: MIXED.to_parquet(file.mkdir() or file / "part-0.parquet"),
    "t.json": lambda file: MIXED.to_json(file, orient="records", date_format="iso"),
    "t.parquet": lambda file: MIXED.astype({"colour": "category"}).to_parquet(file),
    "index.parquet": lambda file: MIXED.set_axis(pd.Index([9, 4, 7, 1, 3, 2], name="id")).to_parquet(file),
    "t.arff": write_arff,
    "keel.dat": write_keel,
    "t.xlsx": lambda file: MIXED.to_excel(file, index=False),
    "typed.xlsx": lambda file: MIXED.assign(size=["1,0", "", "3,0", "8", "NA", "5"]).to_excel(file, index=False),
    "titled.xlsx": write_workbook,
    "r.txt": lambda file: write_r_table(file, " "),
    "r.tsv": lambda file: write_r_table(file, "\t"),
    "t.csv.bz2": lambda file: MIXED.to_csv(file),
    "t.csv.xz": lambda file: MIXED.to_csv(file),
    "headerless.csv": lambda file: MIXED.to_csv(file, index=False, header=False, sep=";", decimal=","),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_data(tmp_path, name):
    WRITERS[name](tmp_path / name)
    has_header = name != "headerless.csv"
    clean = MIXED if has_header else MIXED.set_axis(["column1", "column2", "column3", "column4", "label"], axis=1)
    assert load(str(tmp_path / name), header=has_header).fingerprint == read(tmp_path, clean).fingerprint


SPARSE = {
    "t.arff": "@relation r\n@attribute 1 real\n@attribute 2 real\n@attribute y {-1,1}\n@data\n"
    "{0 1.5, 2 1}\n{1 2}\n{}\n{0 3,1 4,2 1}\n",
    "class first.arff": "@relation r\n@attribute Class integer\n@attribute 1 real % cm\n@attribute 2 real\n@data\n"
    "1\t1.5\t0\n-1 0 '2'\n-1,0,0 % a comment\n1,3,4\n",
    "notepad.txt": "\ufeff1 1:1.5\n-1 2:2\n-1\n1 1:3 2:4\n",
    "t.libsvm": "+1 1:1.5\n-1 2:2\n-1\n+1 1:3 2:4 # a comment\n",
    "a9a": "1 1:1.5 \r\n-1 2:2 \r\n-1 \r\n1 1:3 2:4 \r\n",
}


def test_excel_s_durations_are_seconds(tmp_path):
    book = openpyxl.Workbook()
    for row in [("took", "label"), *((timedelta(hours=20 * n), "ab"[n % 2]) for n in range(4))]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert sorted(load(str(tmp_path / "t.xlsx")).inputs.numbers[:, 0]) == [0, 72_000, 144_000, 216_000]


@pytest.mark.parametrize("name", SPARSE)
def test_a_sparse_file_has_zeros_where_it_is_silent(tmp_path, name):
    (tmp_path / name).write_bytes(SPARSE[name].encode())
    dense = read(tmp_path, {"1": [1.5, 0, 0, 3], "2": [0, 2, 0, 4], "label": [1, -1, -1, 1]})
    assert load(str(tmp_path / name)).fingerprint == dense.fingerprint


def test_a_sparse_test_file_may_have_fewer_or_more_columns(tmp_path):
    (tmp_path / "train").write_text(SPARSE["t.libsvm"])
    for line in ("1 1:7", "1 1:7 5:1"):
        (tmp_path / "test").write_text(line)
        assert load(str(tmp_path / "train"), str(tmp_path / "test")).inputs.numbers[-1].tolist() == [7, 0]


@pytest.mark.parametrize(
    "times",
    [
        [3, 1, 2, 1, 10, 0],
        [1_700_000_000_000_000_000 + step for step in (3, 1, 2, 1, 10, 0)],
        ["3/1/2024", "1/1/2024", "2/1/2024", "1/1/2024", "1/2/2024", "31/12/2023"],
        [
            "2024-01-01T03:00Z",
            "2024-01-01T06:00+05:00",
            "2024-01-01T02:00Z",
            "2024-01-01T01:00Z",
            "2025-01-01",
            "2023-01-01",
        ],
    ],
)
def test_time_orders_the_rows_and_is_no_feature(tmp_path, times):
    data = read(tmp_path, {"x": range(6), "t": times}, time="t")
    assert data.in_order().inputs.numbers.tolist() == [[5], [1], [3], [2], [0], [4]]


def test_file_order_goes_on_into_the_test_file(tmp_path):
    (tmp_path / "test.csv").write_text("x,label\n4,b\n\n5,a\n")
    data = read(tmp_path, {"x": range(4)}, test_path=str(tmp_path / "test.csv")).in_order()
    assert data.inputs.numbers[:, 0].tolist() == data.rows.tolist() == list(range(6))
    assert public.digits().in_order().train_size == 1797


def test_the_fingerprint_knows_the_order_the_groups_and_the_test_rows(tmp_path):
    columns = {"c": list("xxyyxxyy"), "t": range(8), "g": list("ppqqrrss")}
    base = read(tmp_path, columns, time="t", ignore="g")
    others = [
        base.in_order(),
        read(tmp_path, columns, time="t", group="g"),
        read(tmp_path, columns | {"c": list("xxyyxxyz")}, time="t", ignore="g"),
    ]
    assert len({data.fingerprint for data in [base, *others]}) == 4


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([1, 2, "oops", 4], "line 4, column 'v': 'oops' is not a plain number"),
        ([1, 2, *["unknown"] * 8], "'unknown' is not a plain number"),
        (["1,234.5", "2,000.0", "3,100.25", "17.5"], "thousands marks"),
        (["1 234", "2 000", "3 100", "17 000"], "thousands marks"),
        (["$5", "$6", "$7", "$5"], "remove units"),
        ([f"{weight} kg" for weight in range(30)], "remove units"),
        (["01/02/2024", "03/02/2024", "01/01/2024", "05/06/2024"], "dataset.day_first"),
        (["2024-01-01", "2024-02-30", "2024-01-03", "2024-01-04"], "line 3.*'2024-02-30' as a date"),
        (["2024-01-01", "soon", "2024-01-03", "2024-01-04"], "line 3.*'soon' as a date"),
    ],
)
def test_damaged_numbers_and_dates_never_become_categories_unasked(tmp_path, values, reason):
    with pytest.raises(InputError, match=reason):
        read(tmp_path, {"v": values, "w": 0.5})
    assert len(set(read(tmp_path, {"v": values, "w": 0.5}, categorical="v").inputs.categories[:, 0])) == len(
        set(values)
    )


@pytest.mark.parametrize(("day_first", "days"), [(True, 1), (False, 31)])
def test_the_user_settles_an_ambiguous_date(tmp_path, day_first, days):
    data = read(tmp_path, {"v": ["01/01/2024", "02/01/2024"] * 2}, day_first=day_first)
    assert np.diff(data.in_order().inputs.timestamps[:2, 0]) == days * 86_400


def test_a_time_of_day_is_a_number(tmp_path):
    data = read(tmp_path, {"v": ["0:30", "10:00:05", None, "23:59"]})
    np.testing.assert_array_equal(data.in_order().inputs.numbers[:, 0], [1800, 36_005, np.nan, 86_340])


def test_one_message_lists_every_column_s_problem(tmp_path):
    columns = {"s": [["k"]] * 4, "b": [b"\xff"] * 4, "n": ["1", "2", "x", "4"], "label": ["a", "a", None, "b"]}
    pd.DataFrame(columns).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match=r"(?s)3 problems.*'s'.*'k' is not.*'b'.*binary.*row 3, column 'n'"):
        load(str(tmp_path / "t.parquet"))


def test_an_archive_must_be_whole_small_and_hold_one_table(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        for name in ("a.csv", "b.csv", "__MACOSX/._a.csv", "README.md"):
            archive.writestr(name, "x,label\n")
    with pytest.raises(InputError, match=r"holds 'a\.csv', 'b\.csv'\. Unpack"):
        load(str(tmp_path / "two.zip"))
    pd.concat([MIXED] * 100).to_csv(tmp_path / "t.csv.gz", index=False)
    (tmp_path / "cut.csv.gz").write_bytes((tmp_path / "t.csv.gz").read_bytes()[:-20])
    with pytest.raises(InputError, match="Cannot unpack"):
        load(str(tmp_path / "cut.csv.gz"))
    monkeypatch.setattr(limits, "MOST_FILE_BYTES", 5000)
    with pytest.raises(InputError, match=r"Unpacked.*the limit is"):
        load(str(tmp_path / "t.csv.gz"))


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("t.jsonl", '{"x": 1, "label": "a"}\n\n{"x": \n', "line 3 is not JSON"),
        ("t.json", '[\n{"x": 1, "label": "a"},\n{x}]', "line 3 is not JSON"),
        ("t.jsonl", "1\n2\n", "one object a line"),
        ("t.jsonl", "\n", "empty"),
        ("t.jsonl", '{"x": [{"y": 1}], "label": "a"}', "column 'x': the cell holds a list"),
        ("t.arff", "@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n1,a\n2,c\n", "line 6 does not fit"),
        ("t.xlsx", "x,label\n", "as an Excel workbook"),
        ("t.xls", "x,label\n", "as an Excel workbook"),
        ("t.libsvm", "1,2 1:3\n", "one number as its label"),
        ("t.libsvm", "1 2000000000:3\n", "the limit is"),
        ("t.arff", "x,label\n", "save it as CSV"),
        ("t.parquet", "x,label\n", "Cannot read"),
    ],
)
def test_a_file_that_is_not_what_its_name_says_gets_a_message(tmp_path, name, text, reason):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=reason):
        load(str(tmp_path / name))
