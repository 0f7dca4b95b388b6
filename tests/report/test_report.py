import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bench
from bench.core.store import Record, Store
from bench.report.build import build_report
from bench.report.metrics import forgetting, latent_moves
from bench.report.pictures import evolution
from bench.report.statistics import describe, holm
from bench.report.summary import _pairs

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
    assert (folder / "tables" / "summary.md").read_text() == GOLDEN_SUMMARY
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


@given(st.integers(0, 1000), st.integers(2, 30))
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
    table = describe(pd.DataFrame({"g": [0, 1, 1], "x": [1.0, 0.0, 0.0]}), ["g"], "x")
    assert table["p"].isna().all() and table["ci95"].isna().tolist() == [True, False]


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
