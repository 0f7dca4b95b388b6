"""What must not reach a test set or a learner, and what must."""

import numpy as np
import pandas as pd
import pytest
from support import configs

from bench.core.errors import InputError
from bench.core.spec import DataSpec
from bench.data.files import load
from bench.data.scenario import make_scenario

ROWS = 600
SORTED = np.repeat(["ok", "fraud"], [480, 120])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def noise(rng):
    table = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=list("abc"))
    return table.assign(label=rng.choice(["no", "yes"], ROWS, p=[0.8, 0.2]))


@pytest.fixture
def read(tmp_path):
    def saved_and_loaded(table, test=None, **keys):
        table.to_csv(tmp_path / "t.csv", index=False)
        if test is not None:
            test.to_csv(tmp_path / "test.csv", index=False)
        data = load(str(tmp_path / "t.csv"), None if test is None else str(tmp_path / "test.csv"), **keys)
        assert str(tmp_path) not in str(data.notes + data.test_notes)
        return data

    return saved_and_loaded


def sides(data, split, values):
    return [np.asarray(values)[data.rows[ids]] for ids in data.split(split)]


def names(data):
    return [column.name for column in data.inputs.columns]


@pytest.mark.parametrize(("split", "size"), [("test", 120), ("validation", 48)])
def test_the_latest_rows_are_held_out(read, noise, rng, split, size):
    day = rng.permutation(ROWS) // 6
    train, held_out = sides(read(noise.assign(day=day), time="day"), split, day)
    assert train.max() < held_out.min()
    assert len(held_out) == size


@pytest.mark.parametrize("split", ["test", "validation"])
@pytest.mark.parametrize("time", [None, "t"])
@pytest.mark.parametrize("key", ["user", "a"])
def test_groups_and_copies_stay_on_one_side(read, noise, rng, key, time, split):
    table = noise.assign(user=rng.integers(60, size=ROWS)) if key == "user" else pd.concat([noise[:120]] * 5)
    table = table.assign(t=rng.permutation(ROWS))  # as no time, it is an id that hides the copies
    data = read(table, time=time, group="user" if key == "user" else None)
    train, held_out = sides(data, split, table[key])
    assert not set(train) & set(held_out)
    assert len(train) >= ROWS / 8 and len(held_out) >= 10
    assert (pd.factorize(data.groups)[0] == pd.factorize(table[key])[0]).all()
    if time:
        early, late = sides(data, split, table["t"])
        assert early.max() < late.min()


def test_an_oversampled_class_reaches_both_sides_without_its_copies(read, noise):
    table = pd.concat([noise[noise["label"] == "no"], *[noise[noise["label"] == "yes"][:10]] * 40])
    data = read(table)
    assert [np.count_nonzero(side == "yes") for side in sides(data, "test", table["label"])] == [320, 80]
    assert not np.intersect1d(*sides(data, "test", table["a"])).size
    assert np.intersect1d(*sides(read(table, copies="anywhere"), "test", table["a"])).size == 10


@pytest.mark.parametrize("tied", [False, True])
def test_a_table_of_a_few_categories_is_split_row_by_row(read, noise, rng, tied):
    columns = rng.choice(list("wxyz"), (1 if tied else 3, ROWS))
    table = pd.DataFrame({f"c{n}": columns[n % len(columns)] for n in range(6 if tied else 3)})
    data = read(table.assign(label=noise["label"]))
    assert data.groups is None
    assert len(data.split("test")[1]) == ROWS / 5


def test_recurring_events_with_their_own_labels_are_no_copies(read, noise, rng):
    flights = pd.DataFrame(rng.integers(1000, size=(100, 3)), columns=["time", "distance", "gate"])
    assert read(flights.loc[np.arange(ROWS) % 100].assign(label=noise["label"].to_numpy())).groups is None


SPARSE_TABLES = {
    "cents": lambda rng, n: {"amount": rng.normal(50, 8, n).round(2), "shop": rng.choice(["web", "app"], n)},
    "one column": lambda rng, n: {"amount": rng.lognormal(3, 1, n).round(2)},
    "two gauges": lambda rng, n: {"a": rng.normal(20, 4, n).round(1), "b": rng.normal(5, 3, n).round(1)},
    "whole numbers": lambda rng, n: {name: rng.integers(25, size=n) for name in "abc"},
}


def sparse_table(kind, rng):
    """The label follows a feature, so that equal rows mostly share it."""
    table = pd.DataFrame(SPARSE_TABLES[kind](rng, 3000))
    return table.assign(label=(table.iloc[:, 0].rank(pct=True) + rng.normal(0, 0.1, 3000) > 0.7).astype(int))


@pytest.mark.parametrize("kind", SPARSE_TABLES)
def test_rows_that_meet_now_and_then_by_chance_are_no_copies(read, rng, kind):
    table = sparse_table(kind, rng)
    assert table.duplicated().sum() > 100
    assert read(table).groups is None


@pytest.mark.parametrize("kind", SPARSE_TABLES)
def test_an_oversampled_class_is_found_among_such_rows(read, rng, kind):
    table = sparse_table(kind, rng)
    groups = read(pd.concat([table, *[table[table["label"] == 1][:20]] * 30])).groups
    assert (groups[3000:].reshape(30, 20) == groups[3000:3020]).all()


def test_a_few_copies_are_found_where_chance_gives_hardly_any(read, noise, rng):
    table = pd.DataFrame(rng.choice(list("wxyz"), (ROWS, 2))).assign(pay=rng.integers(20_000, 90_000, ROWS))
    table = table.assign(label=noise["label"])
    groups = read(pd.concat([table, table[:30]]), keep="pay").groups
    assert groups[:30].tolist() == groups[ROWS:].tolist()


def test_equal_rows_do_not_chain_all_users_into_one_group(read, noise, rng):
    table = pd.concat([noise[:300]] * 2).assign(user=rng.integers(60, size=ROWS))
    train, test = sides(read(table, group="user"), "test", table["user"])
    assert not set(train) & set(test)
    assert len(test) == pytest.approx(ROWS / 5, rel=0.15)


def test_a_few_copies_stay_on_one_side_across_users_too(read, noise):
    table = pd.concat([noise[:590], noise[:10]]).assign(user=np.arange(ROWS) // 2)
    groups = read(table, group="user").groups
    assert groups[:10].tolist() == groups[590:].tolist()


def test_whole_labels_that_a_gap_turned_into_floats_stay_whole(read, noise):
    labels = pd.Series([0, 1] * (ROWS // 2)).mask(noise.index > 590)
    assert read(noise.assign(label=labels)).class_names == ["0", "1"]


WHEN = pd.Series(pd.date_range("2024-01-01 00:30", periods=ROWS, freq="h"))


@pytest.mark.parametrize(("days_later", "hours_after_midnight"), [(0, 24), (1, 24), (3, 72)])
def test_a_label_with_a_date_alone_never_arrives_before_its_row(read, noise, days_later, hours_after_midnight):
    midnight = WHEN.dt.normalize()
    table = noise.assign(when=WHEN, arrived=midnight + pd.Timedelta(days=days_later))
    arrived = read(table, time="when", label_time="arrived").label_times
    assert set((arrived - midnight).dt.round("s")) == {pd.Timedelta(hours=hours_after_midnight)}


def test_swapped_times_of_rows_and_labels_are_refused(read, noise):
    with pytest.raises(InputError, match=r"line 2.*before their own rows"):
        read(noise.assign(when=WHEN, arrived=WHEN + pd.Timedelta(days=3)), time="arrived", label_time="when")


def test_training_copies_of_a_test_file_s_rows_are_left_out_but_stay_in_a_stream(read, noise):
    data = read(noise[:500], test=noise[450:])
    train, test = sides(data, "test", pd.concat([noise[:500], noise[450:]])["a"])
    assert (train.tolist(), test.tolist()) == (noise["a"][:450].tolist(), noise["a"][450:].tolist())
    assert len(data.in_order().split("test")[0]) == 650


def test_too_few_groups_are_refused(read, noise):
    with pytest.raises(InputError, match=r"too few groups.*dataset\.group"):
        read(noise.assign(user="one"), group="user")


COUNTERS = {
    "counter": lambda rng: np.arange(ROWS) + 1,
    "falling": lambda rng: -np.arange(ROWS),
    "anew": lambda rng: np.r_[0:480, 0:120],
}
CLOCKS = {
    "gaps": lambda rng: rng.integers(1, 5000, ROWS).cumsum(),
    "clock": lambda rng: rng.exponential(3, ROWS).cumsum(),
    "pairs": lambda rng: np.arange(ROWS) // 2,
    "created": lambda rng: pd.date_range("2024-01-01", periods=ROWS, freq="-1h"),
}
IDS = {
    "id": lambda rng: np.arange(ROWS) + 1,
    "shuffled": lambda rng: 3 * rng.permutation(ROWS) + 10_000,
    "code": lambda rng: [f"{rng.integers(10_000):04}-{''.join(rng.choice(list('CWQTM'), 5))}" for _ in range(ROWS)],
    "InvoiceNo": lambda rng: [f"C{n}" if n % 9 == 0 else n for n in range(ROWS)],
    "order_number": lambda rng: rng.integers(10**9, size=ROWS),
    "customerid": lambda rng: rng.integers(10**9, size=ROWS),
    "Unnamed: 0": lambda rng: rng.integers(10**9, size=ROWS),
    "tweet_id": lambda rng: 10**18 + rng.permutation(ROWS),
    "case_id": lambda rng: np.where(rng.random(ROWS) < 0.3, np.arange(ROWS), np.nan),
    "user_id": lambda rng: rng.integers(10**9, size=ROWS),
}


@pytest.mark.parametrize("name", IDS)
def test_an_id_is_left_out_unless_it_is_kept(read, noise, rng, name):
    table = noise.assign(**{name: IDS[name](rng)}, label=SORTED)
    data = read(table)
    assert names(data) == list("abc")
    assert f"{name!r} counts the rows or identifies them" in data.notes[0]
    assert names(read(table, keep=name)) == [*"abc", name]


@pytest.mark.parametrize("name", COUNTERS | CLOCKS)
def test_a_column_that_may_count_the_rows_and_tells_the_label_is_asked_about(read, noise, rng, name):
    table = noise.assign(**{name: (COUNTERS | CLOCKS)[name](rng)}, label=SORTED)
    with pytest.raises(InputError, match=rf"'{name}' in dataset.ignore.*'{name}' in dataset.keep"):
        read(table).split("test")
    assert len(read(table, keep=name).split("test")[1]) == ROWS / 5
    assert names(read(table, ignore=name)) == list("abc")


def test_a_file_that_is_sorted_by_a_feature_keeps_it(read, noise, rng):
    income = np.sort(rng.integers(10_000, 200_000, ROWS))
    data = read(noise.assign(income=income, label=income + rng.normal(0, 30_000, ROWS) > 150_000))
    assert names(data) == [*"abc", "income"]
    assert data.split_refusal is None


def test_an_id_is_found_where_rows_are_repeated_with_it(read, noise):
    assert names(read(pd.concat([noise.assign(n=range(ROWS))] * 2))) == list("abc")


def test_measurements_are_no_ids(read, noise, rng):
    columns = {
        "salary": rng.integers(20_000, 150_000, ROWS),
        "bytes": rng.lognormal(15, 2, ROWS).astype(int),
        "year": np.sort(rng.integers(1990, 2020, ROWS)),
        "day": np.arange(ROWS) % 365,
        "depth": np.sort(rng.random(ROWS)),
        "store_id": rng.integers(200, size=ROWS),
    }
    assert names(read(noise.assign(**columns))) == [*"abc", *columns]


@pytest.mark.parametrize(
    "leak",
    [
        lambda label: {"x": label.map({"no": "kept", "yes": "lost", "odd": "other"})},
        lambda label: {"x": label.map({"no": 7, "yes": 0.5, "odd": 3}).where(label.index % 50 > 0)},
        lambda label: {"x": label.where(label != "yes", np.resize(["refund", "chargeback"], ROWS))},
        lambda label: {"x": label == "yes", "y": (label == "odd").astype(int)},
    ],
)
def test_the_label_under_other_names_stops_the_run_unless_it_is_kept(read, noise, leak):
    noise.loc[::7, "label"] = "odd"
    columns = leak(noise["label"])
    with pytest.raises(InputError, match=r"column .*'x'.* fixes the label in every row"):
        read(noise.assign(**columns))
    assert names(read(noise.assign(**columns), keep=list(columns))) == [*"abc", *columns]


def test_a_merely_strong_feature_stays_with_a_note(read, rng):
    shop = rng.integers(400, size=3000)
    label = (shop % 2 == 0) != (rng.random(3000) < 0.03)
    columns = {
        "shop": [f"s{n}" for n in shop],
        "gap": rng.random(3000) + 2 * label,
        "flag": label != (rng.random(3000) < 0.01),
    }
    data = read(pd.DataFrame({**columns, "useful": rng.normal(label), "same": 1, "label": label}))
    assert names(data) == [*columns, "useful", "same"]
    assert data.notes[0].startswith("Column 'shop', 'gap', 'flag' alone gives the label away")
    assert read(pd.DataFrame({"shop": columns["shop"], "label": label})).groups is None


def test_an_empty_column_and_a_file_that_starts_with_its_newest_row_are_noted(read, noise):
    table = noise.assign(sum=np.nan, at=pd.date_range("2024-01-01", periods=ROWS, freq="-1h"))
    assert [note.split(".")[0] for note in read(table).notes] == [
        "Column 'sum' has no values",
        "The newest row comes first",
    ]
    assert len(read(table, time="at").notes) == 1


def test_keep_must_name_something(read, noise):
    with pytest.raises(InputError, match=r"neither a feature column nor a class 'z'"):
        read(noise, keep="z")


@pytest.mark.parametrize("stream", ["shuffled", "by_class"])
def test_a_class_that_training_lacks_is_scored(read, noise, tmp_path, stream):
    read(noise[:500], test=noise[500:].replace("yes", "novel"))
    line = f"experiment=own_data dataset.path={tmp_path}/t.csv dataset.test_path={tmp_path}/test.csv stream={stream}"
    one = make_scenario(DataSpec.of(configs(line)[0]), 0)
    novel = one.class_names.index("novel")
    assert novel in one.true_labels(one.held_out) and novel not in one.labels[one.stream]
    assert (np.diff(one.checkpoints, prepend=0) > 0).all()


@pytest.mark.parametrize(
    ("known", "new", "is_slip"),
    [
        (["calm", "burst"], "Burst", True),
        (["calm", "burst"], "brust", True),
        (["calm", "burst"], "clam", True),
        (["0", "1"], "01", True),
        (["normal", "rare"], "abnormal", False),
        (["class1", "other"], "class10", False),
        (["groupA", "groupB"], "groupC", False),
    ],
)
def test_a_misspelt_test_class_is_refused(read, noise, known, new, is_slip):
    train, test = noise[:50].assign(label=known * 25), noise[50:60].assign(label=[known[0], new] * 5)
    if is_slip:
        with pytest.raises(InputError, match=r"Correct its spelling|may be one class or two"):
            read(train, test)
    assert new in read(train, test, keep=new if is_slip else None).class_names


@pytest.mark.parametrize("mark", ["", "NA", "?", "null"])
def test_a_mark_on_the_newest_rows_is_a_label_to_come(read, noise, rng, mark):
    day = rng.permutation(ROWS)
    is_pending = (day > 500) & (rng.random(ROWS) < 0.6)
    data = read(noise.assign(day=day, label=noise["label"].mask(is_pending, mark)), time="day")
    assert data.class_names == ["no", "yes"]
    assert sorted(data.rows[data.subclasses < 0]) == np.flatnonzero(is_pending).tolist()


@pytest.mark.parametrize("mark", ["NULL", "?", "NA", "\\N"])
def test_a_mark_of_a_gap_is_no_class_wherever_it_stands(read, noise, mark):
    assert read(noise.assign(label=np.resize(["no", mark, "yes"], ROWS))).class_names == ["no", "yes"]


def test_na_among_initials_is_asked_about(read, noise):
    table = noise.assign(label=["EU", "AS", "NA"] * 200)
    with pytest.raises(InputError, match=r"dataset\.keep.*dataset\.pending"):
        read(table)
    assert read(table, keep="NA").class_names == ["AS", "EU", "NA"]
    assert read(table, pending="NA").class_names == ["AS", "EU"]


def test_the_known_spellings_of_one_label_are_one_class(read, noise):
    labels = np.resize(["no", "no", "No", "1", "1", "1.0", "1.1", "1.10"], ROWS)
    assert read(noise.assign(label=labels)).class_names == ["1", "1.1", "1.10", "no"]


def test_other_labels_that_differ_in_case_are_asked_about(read, noise):
    table = noise.assign(label=np.resize(["AA", "Aa", "aa", "aa", "b"], ROWS))
    with pytest.raises(InputError, match=r"label_case=any.*label_case=exact"):
        read(table)
    assert read(table, label_case="exact").class_names == ["AA", "Aa", "aa", "b"]
    assert read(table, label_case="any").class_names == ["aa", "b"]


@pytest.mark.parametrize("seed", range(30))
def test_each_class_keeps_about_its_share_whatever_the_groups_or_the_split_is_refused(read, noise, seed):
    rng = np.random.default_rng(seed)
    user = rng.choice(150, ROWS, p=rng.dirichlet(np.full(150, rng.choice([0.03, 0.2, 2]))))
    label = np.where(rng.random(ROWS) < np.where(user == user[0], 0.02, 0.15), "rare", "usual")
    data = read(noise.assign(user=user, label=label), group="user")
    if data.split_refusal:
        assert pd.crosstab(user, label, normalize="columns").max().max() > 0.25  # only a giant may be in the way
    else:
        shares = pd.Series(sides(data, "test", label)[1]).value_counts() / pd.Series(label).value_counts()
        assert shares.between(0.1, 0.4).all()


def test_a_class_in_one_group_stops_a_split_but_no_stream(read, noise):
    data = read(noise.assign(user=np.where(SORTED == "fraud", -1, np.arange(ROWS)), label=SORTED), group="user")
    with pytest.raises(InputError, match="class 'fraud' lie in too few groups"):
        data.split("test")
    assert len(data.in_order().split("test")[0]) == ROWS


EXPORTS = {
    "overlapping": lambda table: pd.concat([table[start : start + 200] for start in range(0, 500, 100)]),
    "sent twice": lambda table: table.loc[np.repeat(table.index, 1 + (table.index % 7 == 0))],
    "shuffled": lambda table: pd.concat([table, table[::3]]).sample(frac=1, random_state=0),
}


def scored_rows(tmp_path, keys=""):
    line = f"experiment=prequential dataset.path={tmp_path}/t.csv evaluation.unscored=0 {keys}"
    one = make_scenario(DataSpec.of(configs(line)[0]), 0)
    return one.data.rows[np.concatenate([event.ids for event in one.schedule(10).predictions])]


@pytest.mark.parametrize("export", EXPORTS)
def test_a_stream_scores_each_exported_row_once(read, noise, tmp_path, export):
    read(table := EXPORTS[export](noise))
    assert sorted(table.index[[0, *scored_rows(tmp_path)]].unique()) == list(range(ROWS))
    assert table.index[scored_rows(tmp_path)].is_unique


def test_a_copy_that_brings_the_label_is_scored(read, noise, tmp_path):
    read(pd.concat([noise[:300].assign(label=noise["label"][:250]), noise[200:]]))
    assert np.intersect1d(scored_rows(tmp_path), np.arange(300, 400)).tolist() == list(range(350, 400))


def test_one_copy_with_its_original_s_time_is_not_scored(read, noise, tmp_path):
    table = noise.assign(t=np.arange(ROWS))
    read(pd.concat([table, table[100:101], table[200:201].assign(t=ROWS)]), time="t")
    assert {ROWS, ROWS + 1}.intersection(scored_rows(tmp_path, "dataset.time=t")) == {ROWS + 1}


def test_a_timetable_that_repeats_each_day_is_scored_each_day(read, noise, tmp_path):
    read(pd.concat([noise[:100]] * 3).assign(t=np.arange(300)), time="t")
    assert len(scored_rows(tmp_path, "dataset.time=t")) == 299


@pytest.mark.parametrize("kind", SPARSE_TABLES)
def test_a_stream_scores_rows_that_are_equal_by_chance(read, rng, tmp_path, kind):
    read(sparse_table(kind, rng))
    assert len(scored_rows(tmp_path)) == 2999
