"""The metrics of a stream of tasks against hand-worked values, and the table that shows them."""

import itertools

import numpy as np
import pytest
from made_up_stores import held_out, sweep
from scipy.stats import ttest_rel

from bench.core.store import Record
from bench.report.measure import measure
from bench.report.paired import paired
from bench.report.results import load_tables
from bench.report.sections import continual, cost
from bench.report.sections.curves import curves

ARRIVED = [[60, 0, 0], [60, 10, 0], [60, 30, 0], [60, 30, 10]]
HITS = [[10, 0, 0], [2, 2, 0], [6, 8, 0], [4, 7, 1]]  # of 10 held-out samples of each class


def record(hits=HITS, class_of=(0, 1, 2), arrived=ARRIVED, flops=1, **arrays):
    class_of, classes = np.array(class_of), max(class_of) + 1
    confusion = np.zeros((len(hits), len(class_of), classes), dtype=int)
    confusion[:, range(len(class_of)), class_of] = hits
    confusion[:, range(len(class_of)), (class_of + 1) % classes] = 10 - np.array(hits)
    arrays = {"ends_task": np.array([True, False, True, True]), "confusion": confusion, **arrays}
    arrays |= {"arrived": np.array(arrived), "class_of": class_of, "memory_counts": 0 * class_of}
    names = {"class_names": list("abcd"[:classes]), "subclass_names": list("abcd"[: len(class_of)])}
    facts = {"config": {"dataset": {}}, "flops": flops, "bytes": 1, "seconds": 1, **names}
    return Record(facts, arrays | {"shares": np.array(arrived[-1]) / 60})


@pytest.mark.parametrize(
    ("metric", "value"),
    [
        ("average_accuracy", (100 + 70 + 40) / 3),
        ("anytime_accuracy", 0.6 * 100 + 0.1 * 20 + 0.2 * 70 + 0.1 * 40),
        ("worst_accuracy", 20),
        ("forgetting", (60 + 10) / 2),
        ("head_accuracy", 40),
        ("medium_accuracy", 70),
        ("tail_accuracy", 10),
    ],
)
def test_a_metric_has_its_hand_worked_value(metric, value):
    assert measure(record())[0][metric] == pytest.approx(value)


def test_equally_common_classes_have_no_tail():
    assert np.isnan(measure(record(arrived=[[1, 0, 0], [1, 1, 0], [1, 1, 0], [1, 1, 1]]))[0]["tail_accuracy"])


def test_it_is_domains_that_arrive_and_are_forgotten():
    hits, arrived = [[9, 0, 7, 0], [5, 8, 5, 10]], [[5, 0, 5, 0], [5, 5, 5, 5]]
    metrics, _ = measure(record(hits, (0, 0, 1, 1), arrived, has_domains=np.array(True), ends_task=np.ones(2, bool)))
    assert (metrics["forgetting"], metrics["average_accuracy"]) == (30, 75)


LAST = {"er": [1, 2, 1, 2], "mine": [8, 10, 7, 9], "dcbrs": [5, 5, 3, 6]}  # the hits on the rarest class, by seed


@pytest.fixture
def results(tmp_path):
    def run(method, seed, hits):
        entry = {"configuration": method, "seed": seed, "options": {"dataset": "digits", "method": method}, "keys": {}}
        return entry, record([*HITS[:3], [4, 7, hits]], flops=10 ** len(method))

    runs = [run(method, *one) for method, own in LAST.items() for one in enumerate(own)]
    return load_tables(sweep(tmp_path, runs, baseline="er", metric="accuracy", names={"mine": "Ours & 100%"}))


def test_the_latex_has_display_names_the_best_in_bold_and_the_lead(results):
    table, _ = continual.tables(results)
    rows = [line.removesuffix(r" \\").split(" & ") for line in table.latex().splitlines() if " & " in line]
    assert [row[0] for row in rows[1:]] == ["ER", r"Ours \& 100\%", "D-CBRS", "Leader $-$ runner-up", "p"]
    assert [row[-1][:12] for row in rows[1:5]] == [r"15.0 $\pm$ 9", r"\textbf{85.0", r"47.5 $\pm$ 2", r"+37.5 $\pm$ "]
    assert rows[5][-1] == f"{3 * ttest_rel(LAST['mine'], LAST['dcbrs']).pvalue:.3f}"


def test_each_metric_is_tested_against_the_baseline_with_holm_s_correction(results):
    _, table = continual.tables(results)
    smaller, larger = (ttest_rel(LAST[name], LAST["er"]).pvalue for name in ("mine", "dcbrs"))
    assert [cell.partition("p = ")[2] for cell in table.cells["Tail"]] == [f"{2 * smaller:.0e})", f"{larger:.3f})"]


def test_recall_by_rarity_goes_from_the_rarest_class_to_the_commonest(results):
    (table,) = continual.rarity(results)
    assert list(table.cells.columns[1:]) == ["10", "30", "60"]
    assert [cell[:4] for cell in table.cells.iloc[0, 1:]] == ["15.0", "70.0", "40.0"]


def test_accuracy_is_drawn_against_the_flops(results):
    (figure,) = cost.cost(results)
    points = figure.draw().axes[0].lines[0].get_xydata()
    np.testing.assert_allclose(points, [[1e-7, 125 / 3], [1e-5, 65], [1e-4, 52.5]])


def test_paired_csv_corrects_its_p_values_by_holm_s_method(results):
    table = paired(results).sort_values("p")
    raw = sorted(ttest_rel(LAST[first], LAST[second]).pvalue for first, second in itertools.combinations(LAST, 2))
    np.testing.assert_allclose(table["p_holm"], np.maximum.accumulate(np.multiply(raw, [3, 2, 1])))


def test_a_curve_ends_at_the_mean_of_all_seeds_though_their_streams_differ_in_length(tmp_path):
    runs = [held_out(seed, 0.9 - seed / 5, [1, 0.1], {"memory": "cbrs"}, checkpoints=3 + seed) for seed in range(3)]
    results = load_tables(sweep(tmp_path, runs, metric="accuracy"))
    (line,) = next(curves(results)).draw().axes[0].lines
    assert line.get_ydata()[-1] == pytest.approx(results.runs["accuracy"].mean())
    assert line.get_xdata()[[0, -1]].tolist() == [110, 440]


def test_a_figure_calls_the_methods_as_the_table_does(tmp_path):
    options = [{"method": name, "stream": "tasks"} for name in ("er", "mine")]
    runs = [held_out(0, 0.9, [1, 0.5, 0.1], one) for one in options]
    results = load_tables(sweep(tmp_path, runs, metric="accuracy", names={"mine": "Ours"}, extras=["continual"]))
    figures = [*curves(results), list(continual.continual(results))[-1]]
    legends = {one.name: [text.get_text() for text in one.draw().legends[0].get_texts()] for one in figures}
    assert legends == {key: ["ER", "Ours"] for key in ["curves", "seen", "rarity"]}
