"""Dates in the forms that programs export, as features and as dataset.time."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from bench.core.errors import InputError
from bench.data.files import load
from bench.tables.cells import Cells, FileFormat
from bench.tables.schema import Schema

HOURS = pd.date_range("2022-12-20", periods=60, freq="19h")
DAYS = pd.date_range("2022-06-01", periods=600)
MONTHS = pd.date_range("2019-08-01", periods=20, freq="MS")


def in_a_file(cells):
    values = [pa.chunked_array([list(cells)])]
    return Cells("t.csv", ["t"], values, np.arange(len(cells)) + 2, "line", FileFormat(separator="comma"))


def as_feature(cells):
    return Schema.infer(in_a_file(cells), keep="t")


def seconds(cells, schema=None):
    return (schema or as_feature(cells)).read(in_a_file(cells)).timestamps[:, 0].tolist()


def as_time(cells, **keys):
    return Schema.infer(in_a_file(cells), time="t", **keys).times(in_a_file(cells))


@pytest.mark.parametrize(
    "form",
    [
        "%m/%d/%Y %I:%M:%S %p",
        "%-m/%-d/%y %-I:%M\u202f%p",
        "%d.%m.%y %H:%M",
        "%d-%m-%Y, %H:%M:%S.000",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y/%m/%d %I:%M %p",
        "%d-%b-%y %H:%M",
        "%B %-d, %Y at %-I %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a %b %e %H:%M:%S UTC %Y",
        "%d%b%Y %H:%M",
        "%Y%m%dT%H%M%S",
        "%Y-%m-%d %H:%M:%S,000",
        "%d%b%Y:%H:%M:%S",
        "%d/%b/%Y:%H:%M:%S +0000",
    ],
)
def test_a_form_is_read_whichever_row_comes_first(form):
    for first in (0, 12, 17):  # midnight, noon, and a day that could be a month
        times = HOURS[np.roll(np.arange(len(HOURS)), -first)]
        assert seconds(times.strftime(form)) == [time.timestamp() for time in times]


@pytest.mark.parametrize("form", ["%b-%y", "%b '%y", "%B %Y", "%m/%Y"])
def test_months_are_dates_also_as_a_feature_and_one_at_a_time(form):
    assert seconds(MONTHS.strftime(form)) == [month.timestamp() for month in MONTHS]
    assert seconds(MONTHS[:1].strftime(form), as_feature(MONTHS.strftime(form))) == [MONTHS[0].timestamp()]


@pytest.mark.parametrize("cells", [HOURS.strftime("%b-%d"), [f"10.0.{n}.7" for n in range(60)], ["1.2.3", "1.10.0"]])
def test_days_without_a_year_addresses_and_versions_are_categories(cells):
    assert Schema.infer(in_a_file([*cells] * 2))["t"].kind == "category"


def test_zones_are_converted():
    cells = ["13/01/2024 12:00 +01:00", "13/01/2024 06:00 AM -0500", "2024-01-13 13:00 UTC+02:00", "13 Jan 2024 11:00Z"]
    assert set(as_time(cells)) == {np.datetime64("2024-01-13T11:00")}


@pytest.mark.parametrize(
    ("times", "write"),
    [
        (MONTHS, lambda time: time.strftime("%m.%Y")),
        (MONTHS, lambda time: str(float(time.strftime("%m.%Y")))),
        (MONTHS, lambda time: time.strftime("%Y.%m")),
        (MONTHS, lambda time: str(float(time.strftime("%Y.%m")))),
        (MONTHS, lambda time: time.strftime("%m/%Y")),
        (MONTHS, lambda time: time.strftime("%m%Y")),
        (MONTHS, lambda time: time.strftime("%b %Y")),
        (MONTHS, lambda time: time.strftime("%b-%y")),
        (MONTHS, lambda time: str(time.year + (time.month - 1) / 12)),
        *(
            (HOURS.normalize().unique(), lambda time, form=form: time.strftime(form))
            for form in ("%d%m%Y", "%-d%m%Y", "%m%d%Y", "%Y%m%d", "%y%m%d", "%-d.%-m.%y")
        ),
        (HOURS, lambda time: time.strftime("%d%m%Y%H%M")),
    ],
)
def test_times_that_look_like_numbers_are_ordered_as_times(times, write):
    order = np.random.default_rng(0).permutation(len(times))
    moments = as_time([write(time) for time in times[order]])
    assert np.argsort(np.argsort(moments)).tolist() == order.tolist()


@pytest.mark.parametrize(("times", "written"), [(MONTHS, "%Y.%-m"), (MONTHS, "%m.%y"), (HOURS.normalize(), "%d%m%y")])
def test_the_format_that_a_question_offers_reads_the_dates(times, written):
    with pytest.raises(InputError) as question:
        as_time(times.strftime(written))
    assert (as_time(times.strftime(written), time_format=question.value.settings[0].value) == times).all()


@pytest.mark.parametrize("start", [0, 10_100, 11_990, 101_000, 1_011_990, 1_700_000_000])
def test_a_counter_stays_a_number(start):
    assert as_time([str(start + step) for step in range(300)]).tolist() == list(range(start, start + 300))


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (["01022023", "02012023", "03012023"], "day_first=True"),
        (MONTHS.strftime("%m.%y"), "a date that does not sort"),
        (HOURS.strftime("%V.%G"), "a date that does not sort"),
        (DAYS.strftime("%W.%Y"), "a date that does not sort"),
        ([f"{day.year}.{day.strftime('%W').removeprefix('0')}" for day in DAYS], "a date that does not sort"),
        ([f"{day:%Y-%d-%m}" if day.day <= 12 else f"{day:%d/%m/%Y}" for day in DAYS], "swapped day and month"),
        (["2023.1", "2023.9", "2023.11"], "a date that does not sort"),
        (["23/01/13", "23/01/14", "23/02/20"], "the year may come first"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "line 4.*cannot read '01/15/2024'"),
        (["13/01/2024 10:00", "13/01/2024 25:00"], "line 3.*cannot read"),
        (["2024-01-13 10:00 EST", "2024-01-14 10:00 EST"], "line 2.*cannot read"),
    ],
)
def test_an_order_that_the_column_does_not_settle_is_asked_for(cells, reason):
    with pytest.raises(InputError, match=reason):
        as_time(cells)


def test_months_with_a_point_do_not_set_the_decimal_mark_and_are_read_again_in_use(tmp_path):
    (tmp_path / "t.csv").write_text("t;x;label\n1.2024;1,5;a\n11.2023;2,5;a\n12.2023;3,5;b\n2.2024;4,5;b\n")
    data = load(str(tmp_path / "t.csv"), time="t").in_order()
    assert data.inputs.numbers[:, 0].tolist() == [2.5, 3.5, 1.5, 4.5]
    assert data.schema.times(in_a_file(["3.2024"])) == np.datetime64("2024-03-01")
