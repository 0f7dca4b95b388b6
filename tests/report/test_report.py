import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bench
from bench.core.store import Record, Store
from bench.metrics.recall import forgetting, latent_moves
from bench.metrics.statistics import describe, holm
from bench.report import style
from bench.report.build import build_report
from bench.report.document import write_csv
from bench.report.measure import measure
from bench.report.paired import _pairs, paired
from bench.report.pictures import evolution

# A store in format 1, which every later version must open. Two classes with 10 test samples each and 2 checkpoints.
# Hits at the end, by seed: reservoir (4, 10), (5, 9), (6, 10); cbrs (8, 8), (9, 9), (9, 8). First: (10, 0) for all.
FORMAT_1 = Path(__file__).parent / "format_1"
GOLDEN_SUMMARY = """\
| memory    | seeds   | accuracy    | worst class   | worst subclass   | forgetting   |
|:----------|:--------|:------------|:--------------|:-----------------|:-------------|
| reservoir | 3       | 73.3 ± 14.3 | 50.0 ± 24.8   | 50.0 ± 24.8      | 50.0 ± 24.8  |
| cbrs      | 3       | 85.0 ± 12.4 | 83.3 ± 14.3   | 83.3 ± 14.3      | 13.3 ± 14.3  |
"""


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "outputs") / "golden"


def test_golden_tables_in_which_users_text_stays_text(folder):
    build_report(folder)
    assert (folder / "tables" / "summary.md").read_text().startswith(GOLDEN_SUMMARY)
    (pair,) = pd.read_csv(folder / "paired.csv").itertuples()
    test = stats.ttest_rel([70, 70, 80], [80, 90, 85])
    assert (pair.compared, pair.baseline) == ("reservoir", "cbrs")
    assert (pair.difference, pair.p_holm) == pytest.approx((-35 / 3, test.pvalue))
    per_class = pd.read_csv(folder / "per_class.csv")
    assert per_class["class"][:2].tolist() == ["<script>$x_1$", "'=1+1"] and per_class["accuracy_before"].isna().all()
    assert per_class["forgetting"].isna().tolist() == [False, True] * 6
    assert "<script>" not in (page := (folder / "report.html").read_text()) and "&lt;script&gt;$x_1$" in page
    assert r"\textless{}script\textgreater{}\$x\_1\$" in (folder / "tables" / "per_class.tex").read_text()
    assert r"\<script\>\$x_1\$" in (folder / "tables" / "per_class.md").read_text()
    assert {file.name for file in (folder / "figures").glob("memory.*")} == {"memory.png", "memory.pdf"}


def test_different_configs_are_never_averaged_and_missing_runs_show(folder):
    manifest = json.loads((folder / "sweep.json").read_text())
    manifest["runs"][0]["configuration"] = "other"
    (folder / "sweep.json").write_text(json.dumps(manifest))
    shutil.rmtree(folder.parent / "runs" / "cbrs2")
    build_report(folder)
    assert pd.read_csv(folder / "summary.csv")[["seeds", "missing"]].to_numpy().tolist() == [[1, 0], [2, 0], [2, 1]]


def test_the_store_keeps_the_first_of_two_writers_and_names_what_it_cannot_read(folder):
    Store(folder.parent).save("cbrs0", Record({}, {}))
    assert bench.load_results(folder).runs["accuracy"].tolist() == [70, 70, 80, 80, 90, 85]
    (folder.parent / "runs" / "cbrs1" / "arrays.npz").write_bytes(b"PK")
    with pytest.raises(bench.InputError, match="cbrs1 is damaged"):
        bench.load_results(folder)
    (folder.parent / "runs" / "cbrs0" / "run.json").write_text('{"format": 99}')
    with pytest.raises(bench.InputError, match="Upgrade"):
        bench.load_results(folder)


@given(st.integers(0, 1000), st.integers(3, 30))
def test_intervals_and_tests_agree_with_scipy(seed, n):
    values = np.random.default_rng(seed).normal(0.5, size=n)
    row, test = (
        describe(pd.DataFrame({"g": 0, "x": [*values, np.nan]}), ["g"], "x").iloc[0],
        stats.ttest_1samp(values, 0),
    )
    assert (row["mean"] - row["ci95"], row["mean"] + row["ci95"], row["p"]) == pytest.approx(
        (*test.confidence_interval(), test.pvalue)
    )


def test_holm_by_hand_and_undefined_values_stay_empty():
    np.testing.assert_allclose(holm([0.04, np.nan, 0.01, 0.03, 0.6]), [0.09, np.nan, 0.04, 0.09, 0.6])
    table = describe(pd.DataFrame({"g": [0, 1, 1, 1, 2, 2], "x": [1.0, 0, 0, 0, 1, 2]}), ["g"], "x")
    assert table["p"].isna().all() and table["ci95"].isna().tolist() == [True, False, True]


def test_forgetting_counts_only_checkpoints_after_a_class_arrived():
    recalls, arrived = np.array([[90.0, 99, 5], [70, 40, 0], [60, 50, 80]]), np.tri(3, dtype=bool)
    np.testing.assert_equal(forgetting(recalls, arrived), [30, -10, np.nan])


def test_a_latent_space_that_only_grows_has_no_moves_and_a_real_move_has_a_direction():
    before = np.eye(6)
    assert latent_moves(before, 3 * before + 1)[0] == pytest.approx(0, abs=1e-9)
    after = before.copy()
    after[0] = 0.7 * before[0] + 0.3 * before[2]
    distances, towards = latent_moves(before, after)
    assert distances.argmax() == 0 and np.nanargmax(towards[0]) == 2 and 20 < towards[0, 2] < 30


def test_the_paper_s_four_pictures():
    pictures = evolution(np.array([0.0, 2, 4]), np.array([1.0, 5, 3]))
    assert np.array(pictures).tolist() == [[0, 0.5, 1], [0, 1, 0.5], [0.5, 1, 0], [0.25, 0.75, 0.5]]


def test_each_method_meets_the_baseline_that_shares_its_keys():
    names = [f"{memory} size={size}" for memory in ("ring", "cbrs", "cover") for size in (20, 80)]
    assert {other: baseline for baseline, other in _pairs(names, "cbrs")} == {
        name: f"cbrs size={20 if name.startswith('cbrs') else name[-2:]}" for name in names if name != "cbrs size=20"
    }


def change(file, edit):
    content = json.loads(file.read_text())
    edit(content)
    file.write_text(json.dumps(content))


def change_runs(folder, edit):
    change(folder / "sweep.json", lambda manifest: [edit(run) for run in manifest["runs"]])


def test_a_name_holds_everything_that_was_chosen_differently(folder):
    change_runs(folder, lambda run: run["options"].update(loss="ace" if "cbrs" in run["id"] else "derpp"))
    change_runs(folder, lambda run: run["keys"].update({"trainer.lr": 0.1 if "cbrs" in run["id"] else 0.2}))
    assert set(bench.load_results(folder).runs["variant"]) == {"cbrs ace lr=0.1", "reservoir derpp lr=0.2"}


def test_the_tables_say_what_else_differs_and_when_machines_are_mixed(folder, monkeypatch):
    monkeypatch.setattr("bench.report.build.write_page", lambda *_: None)
    assert "differ in" not in build_report(folder)
    for file in folder.parent.glob("runs/*/run.json"):
        change(file, lambda run, file=file: run["config"].update(trainer={"lr": 0.1 if "cbrs" in str(file) else 0.2}))
        change(file, lambda run, file=file: run.update(cpu="Xeon" if "cbrs2" in str(file) else "EPYC"))
    text = build_report(folder)
    assert "also differ in trainer.lr" in text and "differ in CPU (EPYC, Xeon)" in text
    assert "Xeon" in (folder / "summary.md").read_text()


def test_a_setting_in_which_one_method_always_failed_is_not_dropped_from_the_pooled_test(folder):
    def add_settings(manifest):
        first = list(manifest["runs"])
        for name in ("b", "c"):
            for run in first:
                manifest["runs"].append({**run, "id": run["id"] + name, "configuration": run["configuration"] + name})
                manifest["runs"][-1]["options"] = {**run["options"], "dataset": name}
                if name == "b" or "cbrs" in run["id"]:
                    shutil.copytree(folder.parent / "runs" / run["id"], folder.parent / "runs" / (run["id"] + name))

    change(folder / "sweep.json", add_settings)
    pairs = paired(bench.load_results(folder)).set_index("within")
    assert pairs.loc[["b", "c", "all"], "seeds"].tolist() == [3, 0, 0] and np.isnan(pairs.loc["all", "difference"])


@given(st.data())
def test_any_flipped_byte_is_harmless_or_named(tmp_path_factory, data):
    output_dir = shutil.copytree(FORMAT_1, tmp_path_factory.mktemp("flip") / "outputs")
    content = bytearray((file := output_dir / "runs" / "cbrs1" / "arrays.npz").read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.sampled_from([1, 16, 255]))
    file.write_bytes(content)
    try:
        assert bench.load_results(output_dir / "golden").runs["accuracy"].tolist() == [70, 70, 80, 80, 90, 85]
    except bench.InputError as error:
        assert "cbrs1 is damaged" in str(error)


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"format": 1}'])
def test_damaged_notes_and_manifests_give_no_traceback(folder, text, monkeypatch):
    monkeypatch.setattr("bench.report.build.write_page", lambda *_: None)
    (folder / ".written.json").write_text(text)
    assert "cbrs" in build_report(folder)
    for file in (folder.parent / "runs" / "cbrs0" / "run.json", folder / "sweep.json"):
        file.write_text(text)
        with pytest.raises(bench.InputError, match=r"damaged|no readable"):
            build_report(folder)


@given(st.lists(st.text('ab\r\n,"é', max_size=4).map("x{}".format), min_size=1, max_size=4))
def test_any_label_survives_a_csv_file(tmp_path_factory, labels):
    write_csv(pd.DataFrame({"class": labels, "n": 1}), file := tmp_path_factory.mktemp("csv") / "t.csv")
    assert pd.read_csv(file)["class"].tolist() == labels


def test_only_the_arrays_of_a_run_are_stored_and_none_is_held_in_memory(tmp_path):
    store, confusion = Store(tmp_path), np.eye(1000, dtype=np.int64)[None]
    store.save("big", Record({}, {"confusion": confusion}))
    tracemalloc.start()
    record = store.load("big")
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < confusion.nbytes / 50 and list(record.arrays) == ["confusion"]
    assert np.array_equal(record.arrays["confusion"], confusion)


def test_metrics_by_hand():
    """Class 0 is rare and falls from 9 to 3 of 10; class 1 rises from 5 to 8."""
    arrays = {
        "confusion_before": np.array([[9, 1], [5, 5]]),
        "confusion": np.array([[[6, 4], [10, 0]], [[3, 7], [2, 8]]]),
        "arrived": np.array([[4, 0], [4, 40]]),
        "class_of": np.arange(2),
        "shares": np.array([0.1, 1]),
        "memory_counts": np.zeros(2),
    }
    facts = {"class_names": ["a", "b"], "subclass_names": ["a", "b"], "bytes": 0, "seconds": 0}
    metrics, _ = measure(Record(facts, arrays))
    names = ["minority_change", "accuracy_change", "worst_class", "forgetting", "average_accuracy", "worst_accuracy"]
    assert [metrics[name] for name in names] == [-60, -15, 30, 15, 42.5, 30]
    del arrays["confusion_before"]  # so that only class 0 has been seen at the first checkpoint
    metrics, tables = measure(Record(facts, arrays))
    assert tables["curves"]["seen_accuracy"].tolist() == [60, 55] and metrics["worst_accuracy"] == 55
    assert tables["class_curves"]["accuracy"].tolist() == [60, 0, 30, 80]


def test_a_figure_says_what_it_leaves_out_and_never_crowds_its_lines(monkeypatch):
    monkeypatch.setattr(style, "MOST_ROWS", 2)
    monkeypatch.setattr(style, "MOST_COLUMNS", 3)
    monkeypatch.setattr(style, "MOST_PANELS", 2)
    table = pd.DataFrame({"panel": "", "line": list("abcdefghijklmnopqrst"), "x": 1, "mean": 1.0, "ci95": 0.0})
    assert "2 of 4 rows and 3 of 5 columns" in style.heat_map(pd.DataFrame(np.ones((4, 5))), "", "").get_suptitle()
    assert "2 of 20 rows" in style.forest(table, "").get_suptitle()
    figure = style.lines(table, "", "")
    assert "2 of 3 panels" in figure.get_suptitle() and [len(axis.lines) for axis in figure.axes] == [7, 7]
    assert not style.lines(table[:8], "", "").get_suptitle()


def leaderboard_of(folder):
    change(folder / "sweep.json", lambda manifest: manifest["report"].update(extras=["leaderboard"]))
    build_report(folder)
    assert (folder / "figures" / "leaderboard_1_bytes.png").is_file()
    rows = (folder / "tables" / "leaderboard_1.md").read_text().split("\n\n")[0].splitlines()[2:]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows]


def test_a_leaderboard_puts_the_best_first_and_pairs_the_rest_with_the_baseline(folder):
    best, other = leaderboard_of(folder)
    assert best[:3] == ["cbrs", "3", "85.0 ± 12.4"] and other[:3] == ["reservoir", "3", "73.3 ± 14.3"]
    assert other[4].startswith("-11.7 ± ") and not best[4]


def test_a_leaderboard_of_one_method_names_it(folder):
    change(folder / "sweep.json", lambda manifest: manifest.update(runs=manifest["runs"][:1]))
    ((name, *_),) = leaderboard_of(folder)
    assert name == "reservoir"


def test_points_against_bytes_have_plain_ticks_and_labels_that_do_not_cover_each_other():
    table = pd.DataFrame({"x": [260, 260, 261, 140], "mean": [76.1, 76.1, 75.9, 40], "ci95": 1}, list("abcd"))
    (axis,) = style.named_points(table, "kB", "accuracy").axes
    assert [tick.get_text() for tick in axis.get_xticklabels()] == ["100", "200", "500"]
    heights = [text.xyann[1] for text in axis.texts]
    assert (np.diff(heights) < -1).all() and (heights[0], heights[-1]) == (76.1, 40)
