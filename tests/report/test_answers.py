"""The report on users' files and on streams."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_stores import guesses, run, sweep
from PIL import Image
from scipy import stats

from bench.report import document, style
from bench.report.build import build_report
from bench.report.latest import with_latest
from bench.report.naming import stems
from bench.report.paired import paired
from bench.report.results import load_tables
from bench.report.sections.curves import LEAST_ROWS, joined_windows
from bench.report.sections.papers import against_paper, dcbrs_table2

LABEL = (np.random.default_rng(0).random(600) < 0.2).astype(int)
METRICS = ["accuracy", "balanced_accuracy", "windowed_balanced", "g_mean", "kappa", "macro_f1", "roc_auc", "pr_auc"]


@pytest.fixture
def drawn(monkeypatch):
    """The figures by name. Drawing them is most of a report's time."""
    figures = {}

    def skip(shown, folder, _):
        for figure in shown:
            figures[figure.name] = figure
            Image.new("L", (1, 1)).save(folder / f"{figure.name}.png")

    monkeypatch.setattr(document, "_draw_all", skip)
    return figures


def finding(folder):
    """The answer's line after that on the scenario."""
    return build_report(folder).splitlines()[1]


def two_methods(good=0.9, bad=0.6, **keys):
    return [run("bad", LABEL, guesses(LABEL, bad, 1), **keys), run("good", LABEL, guesses(LABEL, good, 2), **keys)]


def test_seeds_that_repeat_the_same_answers_add_no_evidence(tmp_path):
    once, often = (
        paired(load_tables(sweep(tmp_path / str(n), [r for s in range(n) for r in two_methods(0.62, seed=s)])))
        for n in (1, 8)
    )
    assert once["p"][0] > 0.05
    assert often[["ci95", "p"]].to_numpy() == pytest.approx(once[["ci95", "p"]].to_numpy())


@pytest.mark.parametrize("metric", [*METRICS, "log_loss"])
def test_one_seed_finds_the_better_method_by_every_metric(tmp_path, drawn, metric):
    text = finding(sweep(tmp_path, two_methods(0.97, 0.75, delay=0), metric=metric))
    assert re.match(r"good leads with [\d.]+ ± [\d.]+ .* is significant", text)


def test_a_metric_without_a_sound_test_gets_none(tmp_path, drawn):
    folder = sweep(tmp_path, two_methods() + two_methods(0.91, seed=1), metric="worst_class")
    assert "That lead is untested" in build_report(folder)
    assert pd.read_csv(folder / "paired.csv")[["ci95", "p"]].isna().all(axis=None)


def test_one_scored_class_gives_no_leader_and_the_other_is_named(tmp_path, drawn):
    label = np.zeros(100, int)
    text = build_report(sweep(tmp_path, [run("same", label, label), run("other", label, guesses(label, 0.5, 1))]))
    assert text.splitlines()[1].startswith("Only the class ok is scored")
    assert "without scored rows: 'fraud' in orders." in text


def test_a_metric_that_no_run_has_is_named(tmp_path, drawn):
    assert finding(sweep(tmp_path, two_methods(), metric="windowed_balanced")).startswith("No run has")


def test_the_page_opens_with_its_answer_holds_the_notes_and_names_no_path(tmp_path, drawn):
    label = (np.arange(300) < 4).astype(int)
    facts = {"notes": ["In /home/ann/data/orders.csv, <id> is left out."], "commit": "abc1234", "cpu": "Xeon"}
    facts["rows"] = {"all": 310, "trained": 300, "held_out": 0, "pending": 10}
    runs = [run("a", label, 0 * label, **facts), run("b", label, label * (np.arange(300) < 3), **facts)]
    command = "python -m bench.run 'dataset.path=data/*.csv' output_dir=/home/ann/out hydra/launcher=x"
    text = build_report(folder := sweep(tmp_path, runs, command))
    page = (folder / "report.html").read_text()
    assert "could be chance" in text.splitlines()[1]
    assert "fraud, with a recall of 75.0 on 4 rows" in text.splitlines()[1]
    assert page.index("b leads") < page.index("<h2")
    assert "In orders.csv, &lt;id&gt; is left out." in page
    assert "not scored: 10." in page
    assert "fraud (n=4)" in page
    assert "/home" not in page + text
    assert "curves" not in drawn
    assert (folder / "tables" / "paired.md").read_text().splitlines()[-1] == (
        r"Made by python -m bench.run 'dataset.path=\*.csv' output_dir=out hydra/launcher=x at commit abc1234, on Xeon."
    )


def test_latest_is_ranked_once_whether_or_not_it_was_run(tmp_path, drawn):
    label = np.arange(600) // 30 % 2
    learner, latest = run("a", label, guesses(label, 0.7, 0), delay=0), run("latest", label, np.roll(label, 1), delay=0)
    folders = [sweep(tmp_path / "alone", [learner]), sweep(tmp_path / "both", [learner, latest])]
    assert [finding(folder).split()[:2] for folder in folders] == [["latest", "leads"]] * 2
    alone, both = (pd.read_csv(folder / "summary.csv") for folder in folders)
    assert both["learner"].tolist() == ["latest", "a"]
    shared = ["learner", "balanced_accuracy_ci95", "windowed_balanced", "kappa"]
    pd.testing.assert_frame_equal(alone[shared], both[shared])
    assert len(pd.read_csv(folders[0] / "runs.csv")) == 1


def test_over_several_files_the_file_is_the_unit_and_each_delay_has_its_ranks(tmp_path, drawn):
    rng = np.random.default_rng(1)
    runs = [
        run(name, LABEL, guesses(LABEL, accuracy + rng.normal(0, 0.05), rng), path=f"in/f{i}.csv.gz", delay=delay)
        for delay in (0, "24h")
        for i in range(7)
        for name, accuracy in (("a", 0.75), ("b", 0.8))
    ]
    folder = sweep(tmp_path, runs, failed=[27], marked=["f0"], marked_note="Chose settings.")
    text = build_report(folder)
    table = with_latest(load_tables(folder)).runs
    table = table[table["evaluation.delay"] == 0].pivot(index="data_set", columns="variant", values="balanced_accuracy")
    ranks = pd.read_csv(folder / "tables" / "ranks.csv").set_index(["setting", "method"])
    assert ranks.loc["delay=0", "mean_rank"].to_dict() == pytest.approx(
        dict(zip(table, stats.rankdata(-table, axis=1).mean(axis=0), strict=True))
    )
    assert ranks["p_friedman"].iloc[0] == pytest.approx(stats.friedmanchisquare(*table.T.to_numpy()).pvalue)
    assert ranks["data_sets"].tolist() == [7] * 3 + [6] * 3
    board = (folder / "tables" / "ranks_1.md").read_text()
    assert re.findall(r"\*\*([\d.]+)\*\*", board)[:7] == [f"{best:.1f}" for best in table.max(axis=1)]
    assert "| f0 † " in board
    assert "† Chose settings." in board
    assert ".csv.gz" not in text + (page := (folder / "report.html").read_text())
    assert len(titles := re.findall("<h2.*?>(.*?)</h2>", page)) == len(set(titles))
    with style.style():
        assert len(drawn["critical_difference_1"].draw().axes[0].texts) == 3

    pooled = paired(load_tables(sweep(tmp_path / "one", runs[:14]))).set_index("within").loc["all"]
    assert pooled["p"] == pytest.approx(stats.ttest_rel(table["a"], table["b"]).pvalue)


def test_a_rare_class_s_curve_says_how_many_rows_stand_behind_a_point(tmp_path, drawn):
    build_report(sweep(tmp_path, two_methods(delay=0)))
    titles = [axis.get_title() for axis in drawn["class_curves"].draw().axes]
    assert [int(re.search(r"\n(\d+)", title)[1]) >= LEAST_ROWS for title in titles] == [True, True]
    assert drawn["curves"].title == "Balanced accuracy along the stream"


@given(st.lists(st.integers(0, 50), min_size=1, max_size=40))
def test_joined_windows_hold_enough_rows_or_all(rows):
    assert np.bincount(joined_windows(np.array(rows)), rows).min() >= min(LEAST_ROWS, sum(rows))


@given(st.sets(st.sampled_from([f + n for f in ("", "a/", "b/", "b/a/") for n in ("a", "a.csv", "a.csv.gz", "b.npz")])))
def test_different_files_get_different_names(paths):
    assert len(set(stems(paths).values())) == len(paths)


def test_no_band_leaves_the_scale_and_a_pdf_embeds_truetype(tmp_path):
    table = pd.DataFrame({"panel": "", "line": "a", "x": [1, 2], "mean": [3.0, 98], "ci95": 20.0})
    heights = style.lines(table, "", "").axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == (0, 100)
    document.write_page(tmp_path, "", [], "", [document.Figure("f", "", lambda: style.lines(table, "x", "y"))])
    assert b"/FontFile2" in (tmp_path / "figures" / "f.pdf").read_bytes()


def test_a_verdict_allows_for_the_paper_s_interval_too(tmp_path):
    verdicts = [against_paper((mean, 3), (10, 4))[1] for mean in (4.9, 5.1, 14.9, 15.1)]
    assert verdicts == ["lower", "agrees", "agrees", "higher"]
    runs = []
    for seed, gain in enumerate([1, 2, 3]):
        for memory, hits in (("cbrs", 70 + seed), ("dcbrs", 70 + seed + gain)):
            entry, record = run(memory, 0 * LABEL[:100], (np.arange(100) >= hits).astype(int), seed)
            entry["options"] |= {"dataset": "mnist", "memory": memory}
            runs.append((entry, record))
    results = load_tables(sweep(tmp_path, runs))
    for record in results.records.values():
        record.facts["class_names"] = list("abcde")
    _, gains = dcbrs_table2(results)
    assert gains.rows()[1][2:] == ["+4.5 ± 3.2", "+2.0 ± 2.5", "-2.5 ± 4.0", "agrees", "not shown"]
