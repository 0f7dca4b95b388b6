"""What is benchmarked is what is deployed. Every learner in conf/ is found here by itself."""

import io
import json
import pkgutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from support import configs, predictor_of, records, run_on, trial

import bench
from bench.core import tags
from bench.core.codec import LAYOUT, Storable
from bench.sweep.catalogue import CONF, options

SMALL = "experiment=prequential memory.size=20 model.hidden=[8] trainer.steps_per_batch=2 trainer.lr=0.01"
LIGHT = {
    "randumb": "learner.width=30",
    "river": "+learner.estimator.n_models=2",
    "rebalanced": "+learner.estimator.n_models=2",
    "refit": "learner.every=90",
    "nightly": "learner.trees=2",
}
LEARNERS = [f"learner={name} {LIGHT.get(name, '')}" for name in options("learner", [CONF]) if name != "logged"]
NETWORKS = [
    "loss=derpp memory=dcbrs",
    "loss=logit_adjusted loss.window=9 memory=cover trainer.average=5",
    "trainer.optimizer=rmsprop retrieval=mir trainer.head=ncm",
]
PICKLED = ("learner=sklearn", "learner=river", "learner=rebalanced")


def orders(count=200, seed=0):
    rng = np.random.default_rng(seed)
    kind = np.append([0, 1, 2], rng.integers(3, size=count - 3))
    shop = np.where(rng.random(count) < 0.5, np.array(["north", "South", "None"])[kind], "east")
    return pd.DataFrame(
        {
            "amount": np.where(rng.random(count) < 0.1, np.nan, rng.normal(100 * kind, 60).round(2)),
            "shop": np.where(np.arange(count) > 150, np.char.add(shop, "x"), shop),
            "paid": rng.choice(["yes", "no"], count),
            "born": pd.Timestamp("1980-01-01") + pd.to_timedelta(rng.integers(9000, size=count), "D"),
            "label": np.array(["ok", "late", "fraud"])[kind],
        }
    )


CONTINUE = """
import sys, bench, pandas as pd
rows = pd.read_csv("all.csv")
for name in sys.argv[1:]:
    predictor = bench.Predictor.load(f"{name}.skew", trusted=name.startswith("pickled"))
    predictor.learn(rows[100:200], rows["label"][100:200])
    has_scores = hasattr(predictor.estimator, "predict_proba")
    answers = predictor.predict_proba(rows[200:]) if has_scores else pd.Series(predictor.predict(rows[200:]))
    answers.to_pickle(f"{name}.answers")
"""


@pytest.fixture(scope="module")
def continued(tmp_path_factory):
    """Each learner's answers for the last ten rows, after it was saved at row 100 and went on in a new process."""
    folder, names = tmp_path_factory.mktemp("continued"), {}
    orders(210).to_csv(folder / "all.csv", index=False)
    for number, keys in enumerate(LEARNERS + NETWORKS):
        names[keys] = f"pickled{number}" if keys.startswith(PICKLED) else f"plain{number}"
        predictor_of(run_on(orders(210)[:100], folder, f"{SMALL} {keys}", ["model"])).save(
            folder / f"{names[keys]}.skew"
        )
    subprocess.run([sys.executable, "-c", CONTINUE, *names.values()], cwd=folder, check=True)
    return {keys: pd.read_pickle(folder / f"{name}.answers").to_numpy() for keys, name in names.items()}


@pytest.mark.parametrize("keys", LEARNERS + NETWORKS)
def test_to_save_load_and_continue_equals_never_stopping(keys, continued, tmp_path):
    record = run_on(orders(210), tmp_path, f"{SMALL} {keys}")
    log, names = record.saved["predictions"], np.array(record.facts["class_names"])
    expected = log["probabilities"] if continued[keys].ndim == 2 else names[log["prediction"]]
    np.testing.assert_array_equal(continued[keys], expected[-10:])


@pytest.mark.parametrize("keys", LEARNERS)
def test_changing_a_later_row_changes_no_earlier_prediction(keys, tmp_path):
    table, other = orders(160), orders(160)
    other.loc[100:, ["amount", "born", "label"]] = [-1e6, pd.Timestamp("2100-01-01"), "late"]
    other.loc[100:, "shop"] = [f"shop{row // 2}" for row in range(60)]
    keys += " dataset.copies=anywhere"  # so that the equal later rows are predicted too
    first, second = (run_on(rows, tmp_path, f"{SMALL} {keys}").saved["predictions"] for rows in (table, other))
    answers = "probabilities" if "probabilities" in first else "prediction"
    np.testing.assert_array_equal(first[answers][first["row"] < 100], second[answers][first["row"] < 100])
    assert not np.array_equal(first[answers], second[answers])


@pytest.mark.parametrize(
    "keys", ["learner=lwf", "learner=ewc", "augment=crop_flip augment.padding=1", "trainer.shift=1"]
)
def test_a_learner_of_images_goes_on_after_its_tasks_as_if_it_had_never_been_saved(keys, tmp_path):
    from bench.engine import loop
    from bench.engine.scoring import Scorecard
    from bench.engine.trial import session

    line = f"dataset=digits diversity=none imbalance.factors=[0.05] memory=cbrs memory.size=20 model.hidden=[8] {keys}"
    live, (images, labels) = trial(line), load_digits(return_X_y=True)
    with session(live.spec):
        for _ in loop.run([live], [Scorecard(live)], lambda rows: None):
            live.predictor.save(tmp_path / "saved")
            never_saved = live.predictor.learn(images[:50], labels[:50]).predict_proba(images[50:60])
    loaded = bench.Predictor.load(tmp_path / "saved").learn(images[:50], labels[:50])
    pd.testing.assert_frame_equal(loaded.predict_proba(images[50:60]), never_saved, rtol=1e-5)


@pytest.mark.parametrize("keys", ["learner=network", "learner=grove", "learner=slda stream=file_order"])
def test_a_run_s_predictor_gives_the_run_s_answers_for_raw_held_out_rows(keys, tmp_path):
    record = run_on(orders(), tmp_path, f"experiment=own_data model.hidden=[8] {keys}", ["model", "predictions"])
    log, raw = record.saved["predictions"], pd.read_csv(tmp_path / "rows.csv")
    np.testing.assert_allclose(
        predictor_of(record).predict_proba(raw.iloc[log["row"]]), log["probabilities"], atol=1e-6
    )


@pytest.mark.parametrize("keys", ["learner=network", "learner=prototypes encoder=edges"])
def test_it_does_so_for_raw_images_in_every_layout(keys):
    (record,) = records(configs(f"imbalance.factors=[0.005] model.hidden=[8] {keys}"), ["model", "predictions"])
    images, log = trial("learner=slda").scenario.data.inputs[60_000:60_020], record.saved["predictions"]
    photos = [Image.fromarray(image[0]) for image in images]
    for rows in (images, images[:, 0], images.transpose(0, 2, 3, 1), images.reshape(20, -1), images / 255, photos):
        np.testing.assert_allclose(predictor_of(record).predict_proba(rows), log["probabilities"][:20], atol=1e-4)


@pytest.fixture(scope="module")
def deployed():
    table = orders()
    return bench.Predictor(bench.Prototypes()).learn(table, table["label"])


@pytest.mark.parametrize("count", [1, 100])
@pytest.mark.parametrize(
    "changed",
    [
        lambda rows: rows.iloc[:, ::-1],
        lambda rows: rows.assign(extra="x"),
        lambda rows: rows.rename(columns=str.upper),
        lambda rows: rows.astype(str),
        lambda rows: rows.astype({"shop": "category"}),
        lambda rows: rows.convert_dtypes(),
        lambda rows: rows.assign(paid=rows["paid"] == "yes", shop=rows["shop"] + " "),
        lambda rows: rows.assign(born=rows["born"].dt.date),
        lambda rows: rows.assign(born=rows["born"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        lambda rows: rows.to_dict("records"),
    ],
)
def test_the_same_rows_in_another_form_get_the_same_answers(deployed, changed, count):
    rows = orders(seed=1)[:count]
    np.testing.assert_allclose(deployed.predict_proba(changed(rows)), deployed.predict_proba(rows))


@pytest.mark.parametrize("count", [1, 100])
@pytest.mark.parametrize(
    ("column", "changed"),
    [
        ("shop", lambda rows: rows.drop(columns="shop")),
        ("shop", lambda rows: rows.assign(shop=3)),
        ("shop", lambda rows: pd.concat([rows, rows[["shop"]]], axis=1)),
        ("amount", lambda rows: rows.assign(amount="12 EUR")),
        ("amount", lambda rows: rows.assign(amount=np.inf)),
        ("amount", lambda rows: rows.assign(amount=rows["born"])),
        ("amount", lambda rows: rows.to_numpy()),
        ("born", lambda rows: rows.assign(born=1234.5)),
        ("born", lambda rows: rows.assign(born="01/02/2024")),
    ],
)
def test_a_column_that_cannot_be_read_is_named(deployed, column, changed, count):
    with pytest.raises(bench.InputError, match=column):
        deployed.predict(changed(orders(seed=1)[:count]))


def test_the_column_of_labels_is_no_feature(deployed):
    assert [column.name for column in deployed.schema.features] == ["amount", "shop", "paid", "born"]


def test_probabilities_keep_the_frame_s_index_and_the_user_s_class_names():
    rows = pd.DataFrame({"x": [0.0, 1, 9, 10]}, index=list("abcd"))
    predictor = bench.Predictor(bench.Prototypes()).learn(rows, [7, 7, 30, 30]).learn(rows[:2] + 20, [2.0, None])
    assert predictor.predict_proba(rows).axes[0].tolist() == list("abcd")
    assert predictor.predict_proba(rows).columns.tolist() == [7, 30, 2]


def test_a_file_s_classes_and_categories_are_known_again_after_pandas_has_made_numbers_of_them(tmp_path):
    table = pd.DataFrame({"code": ["007", "008"] * 30, "x": np.arange(60) % 7, "label": [0, 1] * 28 + [1, 0] * 2})
    predictor = predictor_of(run_on(table, tmp_path, f"{SMALL} learner=slda dataset.categorical=[code]", ["model"]))
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert predictor.learn(rows, rows["label"] * 1.0).predict(rows[:2]).tolist() == ["0", "1"]


@pytest.mark.parametrize("later", [["a", "b"], [-5.0, 5.0]])
def test_a_column_that_is_empty_in_the_first_rows_may_hold_either_kind(later):
    predictor = bench.Predictor(bench.Prototypes()).learn(pd.DataFrame({"x": [None, None]}), [0, 1])
    rows = pd.DataFrame({"x": later * 100})
    assert predictor.learn(rows, [0, 1] * 100).predict(rows[:2]).tolist() == [0, 1]


def test_a_new_predictor_takes_texts_without_a_model():
    texts = ["my card was lost", "what is the exchange rate"] * 5
    predictor = bench.Predictor(SGDClassifier(random_state=0)).learn(texts, ["card", "rate"] * 5)
    assert predictor.predict("I lost the card").tolist() == ["card"]


def test_a_network_says_that_its_classes_are_fixed_and_stays_as_it_was(tmp_path):
    predictor, rows = predictor_of(run_on(orders(), tmp_path, SMALL, ["model"])), orders(10, seed=1)
    before = predictor.predict_proba(rows)
    with pytest.raises(bench.InputError, match=r"fixed number of classes.*'returned'"):
        predictor.learn(rows, ["ok"] * 9 + ["returned"])
    pd.testing.assert_frame_equal(predictor.predict_proba(rows), before)


def test_another_library_s_estimator_loads_only_if_it_is_trusted(tmp_path):
    table = orders()
    predictor = bench.Predictor(GaussianNB()).learn(table[["amount"]], table["label"])
    predictor.save(tmp_path / "file")
    with pytest.raises(bench.InputError, match="trusted=True"):
        bench.Predictor.load(tmp_path / "file")
    assert (bench.Predictor.load(tmp_path / "file", trusted=True).predict(table) == predictor.predict(table)).all()


def rewritten(file, change):
    arrays = dict(np.load(file))
    change(arrays)
    with file.open("wb") as content:
        np.savez(content, **arrays)


def replace_in_layout(old, new):
    def change(arrays):
        text = arrays[LAYOUT].tobytes().decode()
        assert old in text
        arrays[LAYOUT] = np.frombuffer(text.replace(old, new).encode(), np.uint8)

    return change


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"bench.MLP"', '"builtins.print"'),
        ('"bench.MLP"', '"bench.run_sweep"'),
        ('"adam"', '"builtins.print"'),
        ('"tagged", "classes"', '"tagged", "bench.core.errors:InputError"'),
        ('"tagged", "classes"', '"storable", "bench.core.errors", "InputError"'),
    ],
)
def test_a_file_that_names_other_code_is_refused(tmp_path, old, new):
    predictor_of(run_on(orders(), tmp_path, SMALL, ["model"])).save(file := tmp_path / "file")
    rewritten(file, replace_in_layout(old, new))
    with pytest.raises(bench.InputError, match="no part of"):
        bench.Predictor.load(file)


def test_a_cut_or_foreign_or_later_file_is_refused(deployed, tmp_path):
    deployed.save(file := tmp_path / "file")
    whole = file.read_bytes()
    rewritten(file, lambda arrays: arrays.update(skewbench_predictor_format=99))
    later = file.read_bytes()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("notes.json", json.dumps({}))
    damaged = whole[:2000] + bytes(50) + whole[2050:]
    contents = {"cut short": [whole[:-30], whole[:40], damaged], "no saved": [b"", b"a,b\n", file.read_bytes()]}
    for reason, versions in (contents | {"Upgrade": [later]}).items():
        for content in versions:
            file.write_bytes(content)
            with pytest.raises(bench.InputError, match=reason):
                bench.Predictor.load(file)


def test_a_failed_save_leaves_the_earlier_file_and_nothing_else(deployed, tmp_path, monkeypatch):
    def fill_the_disk(descriptor):
        raise OSError(28, "No space left on device")

    deployed.save(tmp_path / "file")
    earlier = (tmp_path / "file").read_bytes()
    monkeypatch.setattr("os.fsync", fill_the_disk)
    with pytest.raises(bench.InputError, match="No space"):
        deployed.save(tmp_path / "file")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [earlier]


def test_an_estimator_that_refuses_the_rows_is_named():
    with pytest.raises(bench.InputError, match="MultinomialNB cannot learn these rows: Negative values"):
        bench.Predictor(bench.Sklearn(MultinomialNB())).learn(
            pd.DataFrame({"amount": [1.0, 5.0, 9.0]}), ["a", "b", "a"]
        )


def test_a_save_keeps_the_file_s_permissions(deployed, tmp_path):
    (tmp_path / "file").touch(0o640)
    deployed.save(tmp_path / "file")
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_save_keeps_the_file_s_links(deployed, tmp_path, link):
    (tmp_path / "file").touch()
    link(tmp_path / "current", tmp_path / "file")
    deployed.save(tmp_path / "current")
    assert bench.Predictor.load(tmp_path / "file").classes_.tolist() == deployed.classes_.tolist()


def test_an_open_file_serves_as_a_path_does(deployed):
    deployed.save(buffer := io.BytesIO())
    loaded = bench.Predictor.load(io.BytesIO(buffer.getvalue()))
    pd.testing.assert_frame_equal(loaded.predict_proba(orders()), deployed.predict_proba(orders()))


def test_every_tag_names_a_class_that_may_be_saved():
    assert all(issubclass(pkgutil.resolve_name(place), Storable) for place in tags.PLACES.values())
