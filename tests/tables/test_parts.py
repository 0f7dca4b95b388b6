"""The parts that read and encode a table, each against worked values."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bench
from bench.tables import images
from bench.tables.encode.calendar import DAY, Calendar
from bench.tables.encode.categories import OneHot
from bench.tables.encode.gaps import GapFlags
from bench.tables.encode.lifetimes import Lifetimes
from bench.tables.encode.scaling import Scaler
from bench.tables.formats import text


def scaler_of(values):
    (scaler := Scaler(1)).learn(np.array(values, float)[:, None])
    return scaler


def test_an_outlier_counts_as_five_typical_deviations():
    scaler, pulled_in = scaler_of([1, 2, 3, 4, 1000]), np.array([1, 2, 3, 4, 3 + 5 * 1.5])
    assert (scaler.centre[0], scaler.spread[0]) == pytest.approx((pulled_in.mean(), pulled_in.std()))


def test_scaling_is_linear_to_three_spreads_then_logarithmic_and_then_flat():
    found = scaler_of([-1, 1] * 5).transform(np.array([[2.5], [-4], [1e9]]))
    np.testing.assert_allclose(found.ravel(), [2.5, -3 - np.log(2), 3 + np.log(51)])


@pytest.mark.parametrize(
    ("far", "count", "others", "is_placeholder"),
    [(-999, 5, 95, True), (999, 5, 95, True), (-999, 4, 96, False), (-90, 5, 95, False), (-999, 5, 19, False)],
)
def test_a_placeholder_is_common_and_further_off_than_the_other_values_are_wide(far, count, others, is_placeholder):
    assert (scaler_of([far] * count + [*range(others)]).placeholder[0] == far) == is_placeholder


@pytest.mark.parametrize(("factor", "is_renewed"), [(2.2, False), (3.2, True)])
def test_a_settled_scale_changes_once_it_is_off_by_a_factor_of_two(factor, is_renewed):
    scaler = scaler_of([-1, 1] * 150)
    scaler.learn(factor * np.array([[-1.0], [1]] * 150))
    assert (scaler.spread[0] != 1) == is_renewed


def test_a_phase_is_given_once_its_period_has_passed():
    (calendar := Calendar(1)).learn(DAY * np.array([[0.0], [10]]))
    np.testing.assert_allclose(calendar.phases(DAY * np.array([[8.25]])), [[0.25, 1.25 / 7, np.nan]])


def test_shared_flags_weight_a_gap_by_how_far_it_tells_the_classes_apart():
    flags, labels = GapFlags(columns=2, width=1, classes=2), np.repeat([0, 1], 10)
    is_gap = np.column_stack([labels == 1, np.arange(20) % 2 == 0])
    flags.admit(is_gap)
    flags.count(is_gap, labels)
    np.testing.assert_allclose(flags.transform(np.eye(2, dtype=bool)), [[15 / 20 - 5 / 20], [0]])


def test_a_category_without_a_slot_is_encoded_by_its_earlier_labels():
    one_hot, cells = OneHot(["user"], classes=2, slots=0), np.array([["ann"]] * 3, object)
    surprises = np.array([0, 1 / 2, 1 / 2 + 1 / 3]) / [1, 2, 3]
    np.testing.assert_allclose(one_hot.transform(cells, np.ones(3, int))[:, 1], 2 * surprises, rtol=1e-6)


@pytest.mark.parametrize(("absent", "moves_on"), [(20, False), (21, True)])
def test_a_category_has_ended_once_it_is_absent_twice_as_long_as_it_was_present(absent, moves_on):
    (lifetimes := Lifetimes(1)).begin(slot=0, column=0)
    lifetimes.note(np.zeros(5, int), rows=10)
    lifetimes.note(np.zeros(0, int), rows=absent)
    assert lifetimes.moves_on(0) == moves_on


PIXELS = np.arange(2 * 3 * 5 * 6, dtype=np.uint8).reshape(2, 3, 5, 6)


@pytest.mark.parametrize("given", [PIXELS, PIXELS.reshape(2, -1), PIXELS.transpose(0, 2, 3, 1)])
def test_images_come_in_any_layout(given):
    np.testing.assert_array_equal(images.in_shape(given, (3, 5, 6)), PIXELS)


def test_three_equal_channels_are_grey_and_others_are_not():
    np.testing.assert_array_equal(images.in_shape(PIXELS[:, [0, 0, 0]], (1, 5, 6)), PIXELS[:, :1])
    with pytest.raises(bench.InputError, match=r"shape \(2, 3, 5, 6\)"):
        images.in_shape(PIXELS, (1, 5, 6))


@pytest.mark.parametrize("channels", [1, 3])
def test_pixels_survive_the_way_through_photos(channels):
    photos = images.as_photos(images.scaled(PIXELS[:, :channels], 255))
    np.testing.assert_array_equal(images.pixels_of(photos, channels == 1, None), PIXELS[:, :channels])


@pytest.mark.parametrize("pixels", [PIXELS[:, :2] / 255, PIXELS / 100, PIXELS / 255 - 0.01])
def test_only_grey_or_rgb_fractions_become_photos(pixels):
    with pytest.raises(bench.InputError, match="grey or RGB"):
        images.as_photos(pixels)


def test_a_transparent_image_lies_on_white():
    assert images.open_image(Image.new("RGBA", (4, 2)), size=2).getcolors() == [(4, (255, 255, 255))]


@pytest.mark.parametrize(
    ("source", "reason"), [(Image.new("I;16", (2, 2)), "more than 8 bits"), (io.BytesIO(b"text"), "cannot be read")]
)
def test_an_unusable_image_is_named(source, reason):
    with pytest.raises(bench.InputError, match=reason):
        images.open_image(source)


ROWS = np.arange(120)
LABELS = np.random.default_rng(0).choice(["a", "b"], 120)


def words(count, distinct):
    return [" ".join([f"w{at % distinct}x"] * count) for at in ROWS]


@pytest.mark.parametrize(
    ("name", "cells", "wanted"),
    [
        ("x", ROWS % 2, "feature number"),
        ("x", ROWS % 3, "feature number and category"),
        ("x", 1000 * (ROWS % 60) ** 2, "feature number and category"),
        ("x", 1000 * (ROWS % 61) ** 2, "feature number"),
        ("x", ROWS % 3 / 2, "feature number"),
        ("x", ROWS, "id number"),
        ("x", 1000 * ROWS**2, "feature number"),
        ("order_no", 1000 * ROWS**2, "id number"),
        ("order_no", 1000 * (ROWS % 114) ** 2, "id number"),
        ("order_no", 1000 * (ROWS % 113) ** 2, "feature number"),
        ("user_id", 2.0**60 + 2**20 * (ROWS % 2), "id number"),
        ("x", words(1, 120), "id category"),
        ("x", words(1, 100), "feature category"),
        ("x", words(2, 100), "feature category"),
        ("x", words(3, 61), "feature text"),
        ("x", words(3, 60), "feature category"),
        ("x", [f"{at % 20} kg" for at in ROWS], "feature category"),
        ("x", [f"10.0.{at % 7}.1" for at in ROWS], "feature category"),
        ("x", [f"{month}-24" for month in ["Jan", "Feb", "Mar"] * 40], "feature timestamp"),
        ("x", [f"May-{day}" for day in [11, 12, 13] * 40], "feature category"),
        ("x", pd.to_timedelta(ROWS % 2, "h"), "feature number"),
        ("x", [None] * 120, "ignored number"),
    ],
)
def test_a_column_s_role_and_kind_on_each_side_of_a_limit(name, cells, wanted):
    frame = pd.DataFrame({name: cells, "other": np.random.default_rng(1).random(120), "label": LABELS})
    column = bench.Schema.infer(frame)[name]
    assert f"{column.role} {column.kind}{' and category' * column.also_category}" == wanted


def test_a_table_s_only_feature_is_text_if_it_seldom_repeats():
    assert bench.Schema.infer(pd.DataFrame({"x": words(1, 100), "label": LABELS}))["x"].kind == "text"


@pytest.mark.parametrize(
    ("cells", "keys", "reason"),
    [
        ([f"{at % 21} kg" for at in ROWS], {}, "remove units"),
        ([b"bytes"] * 120, {}, "Save it as text or numbers"),
        ([[1.0] * (1 + at % 2) for at in ROWS], {}, "length differs"),
        (["soon"] * 120, {"time": "x"}, "A time is a number, or a date"),
        (ROWS, {"time": "label", "label": "label"}, "both as the label and as the time"),
    ],
)
def test_a_column_that_cannot_be_read_is_named(cells, keys, reason):
    with pytest.raises(bench.InputError, match=reason):
        bench.Schema.infer(pd.DataFrame({"x": cells, "other": ROWS % 2, "label": LABELS}), **keys)


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("a.csv", "x,label\n", "a header but no rows"),
        ("a.csv", "x,,label\n1,2,a\n", "column 2 has values but no name"),
        ("a.csv", "x,label\n1,a\nx,label\n2,b\n", "line 3 repeats the header"),
        ("a.pkl", "", "not read as tables"),
        ("a.jsonl", '{"label": 1}\n\n{"label"\n', "line 3 is not JSON"),
        ("a.json", "[1, 2]", "no list of objects"),
        ("a.xlsx", "text", "as an Excel workbook"),
        ("a.arff", "@relation r\n@attribute x real\n@attribute y real\n@outputs x, y\n@data\n1,2\n", "2 outputs"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(name, text, reason, tmp_path):
    (tmp_path / name).write_text(text or "text")
    with pytest.raises(bench.InputError, match=reason):
        bench.Schema.infer(tmp_path / name, label="label")


@pytest.mark.parametrize(
    "text",
    [
        ",x,label\n0,5.5,u\n1,6.5,v\n",
        "x label\n1 5.5 u\n2 6.5 v\n",
        "Sales, 2024\nx;label\n5,5;u\n6,5;v\n",
        ",x,y\n0,5.5,u\n1,6.5,v\n",
    ],
)
def test_the_header_is_found_though_no_label_is_named(text, tmp_path):
    (file := tmp_path / "a.csv").write_text(text)
    assert bench.Schema.infer(file).read(file).numbers.tolist() == [[5.5], [6.5]]


def test_a_workbook_with_two_tables_needs_its_sheet_named(tmp_path):
    with pd.ExcelWriter(file := tmp_path / "two.xlsx") as writer:
        for sheet in ("first", "second"):
            pd.DataFrame({sheet: [1.5, 2.5], "label": ["a", "b"]}).to_excel(writer, sheet_name=sheet, index=False)
    assert [column.name for column in bench.Schema.infer(file, sheet="second").features] == ["second"]
    with pytest.raises(bench.InputError, match="several worksheets: 'first', 'second'"):
        bench.Schema.infer(file)
    with pytest.raises(bench.InputError, match="no worksheet 'third'"):
        bench.Schema.infer(file, sheet="third")


def test_a_cell_of_several_lines_adds_no_row_where_a_block_of_the_file_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 256)
    table = pd.DataFrame({"note": ["one\ntwo\nthree\nfour"] * 100, "x": range(100), "label": ["a", "b"] * 50})
    table.to_csv(file := tmp_path / "notes.csv", index=False)
    assert len(bench.Schema.infer(file).read(file)) == len(table)
