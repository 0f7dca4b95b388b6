"""What is inferred and read from several hundred odd columns and files, or which question is asked."""

import numpy as np
import pandas as pd
import pytest
from recorded import checksums, digest, outcome, recorded

import bench
from bench.tables.formats.frames import as_cells
from bench.tables.infer.label_copies import check_no_copy


def days(at, step=1, start="2023-11-20"):
    return pd.Timestamp(start) + pd.Timedelta(hours=24.37) * step * at


def dated(form, step=1, start="2023-11-20"):
    return lambda at, label: days(at, step, start).strftime(form)


NUMBERS = {
    "counter": lambda at, label: at + 1,
    "counter with holes": lambda at, label: 7 + 3 * at,
    "sparse counter": lambda at, label: 100 + 9 * at,
    "counter with repeats": lambda at, label: at - (at % 23 == 1),
    "counter by class": lambda at, label: at // 2 + 1,
    "rank": lambda at, label: at + 25 * label * (at % 4 > 0) * (at < 50),
    "codes": lambda at, label: f"{at * 7 % 11:03}",
    "long codes": lambda at, label: 2**53 + 2 * (at % 30) - 8,
    "fractions": lambda at, label: f"{np.sin(at):.3f}",
    "commas": lambda at, label: f"{np.sin(at):.2f}".replace(".", ","),
    "thousands": lambda at, label: f"{1001 + 37 * at:,}",
    "dotted thousands": lambda at, label: f"{1001 + 37_003 * at:,}".replace(",", "."),
    "percent": lambda at, label: f"{at % 9}.5 %",
    "comma percent": lambda at, label: f"{at % 9},5%",
    "clock": lambda at, label: f"{at % 13}:{at % 60:02}" + ":30.5" * (at % 2),
    "money": lambda at, label: f"${at % 30}.50",
    "units": lambda at, label: f"{at % 40} {'abcdefghi'[at % 8]}g",
    "many units": lambda at, label: f"{at % 40} {'abcdefghi'[at % 9]}g",
    "exponents": lambda at, label: f"−{at % 5}e{at % 3}",
    "huge": lambda at, label: f"{at}e38",
}
WORDS = {
    "truth": lambda at, label: ["yes", "No", "TRUE", "f"][at % 4],
    "letters": lambda at, label: "yn"[at % 3 == 0],
    "one letter": lambda at, label: "y",
    "ones and words": lambda at, label: ["1", "true", "0"][at % 3],
    "case": lambda at, label: ["Red", "red", "None", "7.0"][at % 4],
    "equal codes": lambda at, label: ["7", "007", "x", "1.10"][at % 4],
    "keys": lambda at, label: f"k{at}x",
    "tickets": lambda at, label: f"{1000 + at}-CCW{'ABC'[at % 3]}",
    "phrases": lambda at, label: f"a b{at % 30} c",
    "sentences": lambda at, label: f"a b c d e{at % 110}",
    "versions": lambda at, label: f"1.{at % 7}.{at % 30}",
    "copy": lambda at, label: "uv"[label],
    "copy in parts": lambda at, label: f"p{2 * (at % 5) + label}",
    "copy with a slip": lambda at, label: "uv"[label ^ (at == 3)],
    "copy with gaps": lambda at, label: "" if at % 3 == 0 else "uv"[label],
    "flag": lambda at, label: label,
}
DATES = {
    form: dated(form) for form in ["%Y-%m-%d %H:%M:%S", "%Y%m%dT%H%M", "%Y/%m/%d", "%d/%m/%Y", "%m-%d-%y %I:%M %p"]
}
DATES |= {form: dated(form) for form in ["%d.%m.%Y", "%d.%m.%y", "%y/%m/%d", "%a, %d %b %Y %H:%M GMT", "%B %d, %Y"]}
DATES |= {form: dated(form, 31) for form in ["%b-%y", "%m/%Y", "%Y-%m", "%m.%Y", "%m%Y", "%m.%y", "%B %Y"]}
DATES |= {form: dated(form, 3) for form in ["%d%m%Y", "%m%d%Y%H%M", "%d%m%Y%H%M%S", "%d%m%y", "%Y%m%d"]}
DATES |= {
    "zones": lambda at, label: f"{days(at):%d %b %Y %H:%M:%S},25 {'+-'[at % 2]}0{at % 9}:30",
    "early days": dated("%d/%m/%Y", 0.1, "2024-03-01"),
    "same either way": lambda at, label: f"{at % 12 + 1}/{at % 12 + 1}/2024",
    "half swapped": lambda at, label: f"{days(at, 5):{'%d/%m/%Y' if days(at, 5).day > 12 else '%Y-%d-%m'}}",
    "weeks": lambda at, label: f"2023.{at % 52 + 1}",
    "noon": lambda at, label: f"2024-01-{at % 28 + 1:02} {at % 12 + 1}{'ap'[at % 5 > 1]}m",
    "nanoseconds": lambda at, label: 1_700_000_000_000_000_001 + at,
    "counts": lambda at, label: 9_990 + at,
}
SPOILED = {
    "gaps": lambda cells: [["", "NA", "-"][at % 3] if at % 5 == 2 else cell for at, cell in enumerate(cells)],
    "mostly gaps": lambda cells: [cell if at % 5 < 2 else "" for at, cell in enumerate(cells)],
    "a stray": lambda cells: [*cells[:-1], "soon"],
}


def read(frame, **keys):
    schema = bench.Schema.infer(frame, **keys)
    table, column = schema.read(frame), schema.columns[0]
    if column.role == "time":
        values = digest(schema.times(as_cells(frame)).astype(np.int64).tolist())
    else:
        check_no_copy(table, frame["label"].to_numpy(), "here")
        values = digest([table.numbers.round(6).tolist(), table.categories.tolist(), table.timestamps.tolist()])
    return f"{column.role} {column.kind}{'+' * column.also_category} {column.format}: {column.why} {values}"


def brief(text):
    return text if len(text) < 80 else f"{text[:70]} {digest(text)}"


def table_of(make, rows, name="x", spoil=list):
    labels = (np.random.default_rng(rows).random(rows) < 0.4).astype(int).tolist()
    cells = spoil([str(make(at, label)) for at, label in enumerate(labels)])
    return pd.DataFrame({name: cells, "other": np.arange(rows) % 3 / 2, "label": labels})


@pytest.mark.parametrize(("family", "makers"), [("numbers", NUMBERS), ("words", WORDS), ("dates", DATES)])
def test_a_column_is_read_as_it_was(family, makers):
    found = {}
    for at, (name, make) in enumerate(makers.items()):
        tables = [table_of(make, rows) for rows in (19, 24, 230)] + [table_of(make, 50, "item_no")]
        tables.append(table_of(make, 70, spoil=list(SPOILED.values())[at % 3]))
        found[name] = [brief(outcome(read, table)) for table in tables]
    assert found == recorded(f"schemas/{family}", found)


def test_a_time_is_read_as_it_was():
    found = {}
    for at, (name, make) in enumerate((DATES | {key: NUMBERS[key] for key in ("counter", "commas", "clock")}).items()):
        cases = [
            (7, {}),
            (70, {}),
            (30, {"day_first": at % 2 == 0}),
            (7, {"time_format": ["number", "%d%m%y"][at % 2]}),
        ]
        found[name] = [brief(outcome(read, table_of(make, rows), time="x", **keys)) for rows, keys in cases]
    assert found == recorded("schemas/times", found)


ARFF = "@RELATION r % note\n@attribute 'a b' real [0,9]\n@attribute c {p,q}\n"
FILES = {
    "title.csv": "Sales, 2024\n\nx;y;label\n1,5;a;u\n;;\n2,5;b;v\n",
    "rows.csv": "x label\n1 5.5 u\n2 6.5 v\n",
    "named rows.csv": "x,label\nann,5.5,u\nbob,6.5,v\n",
    "ragged.csv": "x,label\n0.5,5.5,u\n0.7,6.5,v\n",
    "trailing.csv": "x,label\n5.5,u,\n6.5,v,\n",
    "index.csv": ",x,label\n0,5.5,u\n1,6.5,v\n",
    "repeated index.csv": "Unnamed: 0,x,label\n0,5.5,u\n0,6.5,v\n",
    "bars.txt": "x|y|label\n'1,5'|2|u\n3|4|v\n",
    "quoted.csv": 'x\tlabel\n"a;b\nc"\tu\n d \tv\n',
    "total.csv": "x,label\n1.5,u\n2.5,v\n4,Total:\n",
    "total beside.csv": "x,y,label\na,1.5,u\nb,2.5,v\nSum,4,\n",
    "totals.csv": "x,label\n1.5,total\n2.5,v\n4,total\n",
    "no header.csv": "1.5,2,label\n2.5,3,label\n3.5,4,v\n",
    "ends.csv": "1.5;2;u;\n2.5;3;v;\n",
    "one column.csv": "label\nu\nv\n",
    "twice.csv": "x,x,label\n1,2,u\n",
    "case.csv": "t,T,Label\n1.5,2.5,u\n",
    "spellings.csv": "x,label\n1,Yes\n2,yes\n3,1.0\n4,True\n5,NULL\n",
    "regions.csv": "x,label\n1,EU\n2,NA\n3,APAC\n",
    "not regions.csv": "x,label\n1,E\n2,NA\n3,EUROPE\n",
    "cases.csv": "x,label\n1,Cat\n2,cat.\n",
    "nested.jsonl": '{"u": {"a": 1.5}, "label": "u"}\n\n[{"v": [1, 2], "label": "v"}]\n',
    "array.json": ' [{"x": true, "label": 1},\n {"x": null, "label": 0}]',
    "dense.arff": ARFF + "@attribute y {u,v}\n@data\n1.5,p,u,\n<null>\tq\tv\n",
    "class.data": ARFF.replace("c {p,q}", "Class {p,q}") + "@attribute y real\n@data\n1,p,2\n",
    "keel.dat": ARFF + "@attribute y {u,v}\n@inputs 'a b'\n@output c\n@data\n1.5,p,u\n",
    "bad.arff": ARFF + "@attribute y {u,v}\n@data\n1.5,z,u\n",
    "sparse": "# note\n1 1:0.5 3:2\n0\n-1 2:1e2\n",
    "zero.svm": "\ufeff1 0:0.5\n0 1:1\n",
    "unsorted.svm": "1 3:0.5 1:2\n",
}


def read_file(name, **keys):
    schema = bench.Schema.infer(name, **keys)
    table = (again := bench.Schema.of_yaml(schema.yaml(), "saved")).read(name)
    roles = [f"{one.name}: {one.role} {one.kind}" for one in again.columns]
    return [str(again.file), *roles, checksums(table.numbers), table.categories.ravel().tolist()]


def test_a_file_is_read_as_it_was(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = {}
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
        found[name] = outcome(read_file, name)
        if name.endswith(".csv"):
            found[f"{name}, label"] = digest(outcome(read_file, name, label="label"))
            found[f"{name}, no header"] = digest(outcome(read_file, name, header=False))
    assert found == recorded("schemas/files", found)


SAVED = pd.DataFrame(
    {"when": ["31/01/2024", "01/02/2024"], "x": ["1.5", "2"], "cut": ["5%", "7%"], "t": [1, 2], "label": list("uv")}
)
KEYS = [{"ignore": "x"}, {"time": "t"}, {"categorical": "x"}, {"text": "cut"}, {"keep": "t"}, {"decimal": "comma"}]
KEYS += [{"day_first": False}, {"time_format": "number"}, {"time_format": "%d-%m-%Y"}, {"label": "cut"}, {"id": "x"}]
KEYS += [{"pending": "v", "label_case": "any"}, {"keep": [None]}, {"colour": 1}, {"group": 2024}, {"header": "no"}]
EDITS = [("kind: number", "kind: category"), ("kind: number", "kind: text"), ("kind: timestamp", "kind: number")]
EDITS += [("format: percent", "format: words"), ("format: percent", "format: odd"), ("format: percent", "width: 0")]
EDITS += [("format: percent", "width: 2"), ("format: percent", "mixed: [text]"), ("role: feature", "role: label")]
EDITS += [("role: feature", "role: id"), ("role: time", "role: boss"), ("schema: 1", "schema: 2"), ("file:", "flie:")]
EDITS += [("format: percent", "optional: true"), ("format: percent", "mixed: [timestamp, number, category]")]
ROWS = [{"x": 1, "cut": "1%"}, {"X ": 1, "CUT": "1%", "new": 1}, {"other": 1}, {"x": [1]}, {"x": "soon", "cut": "high"}]
ROWS += [{"x": [1, 2], "cut": ["1%"]}, SAVED[["x"]], SAVED[:0], 7]


def test_a_saved_schema_is_overruled_edited_and_applied_as_it_was():
    saved = bench.Schema.infer(SAVED, time="when", ignore="t")

    def overruled(keys):
        return bench.Schema.infer(SAVED.assign(new=[0.5, 1.5]), schema=saved, **keys).yaml()

    def edited(old, new):
        schema = bench.Schema.of_yaml(saved.yaml().replace(old, new), "edited")
        return schema.yaml(), repr(schema), outcome(lambda: schema.read(SAVED).digest())

    found = {str(keys): digest(outcome(overruled, keys)) for keys in KEYS}
    found |= {" to ".join(edit): digest(outcome(edited, *edit)) for edit in EDITS}
    found |= {
        f"rows {at}": outcome(lambda rows: checksums(saved.read(rows).numbers), rows) for at, rows in enumerate(ROWS)
    }
    assert found == recorded("schemas/saved", found)
