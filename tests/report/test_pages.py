"""Each kind of report, from made-up runs: its answer, and every cell, note and figure."""

import io
import itertools

import numpy as np
import pandas as pd
import pytest
from made_up_stores import guesses, held_out, run, sweep
from PIL import Image
from recorded import checksums, digest, drawn, numbered, recorded

from bench.metrics.registry import METRICS
from bench.report import build, style
from bench.report.answer import answer
from bench.report.document import Figure, TableSection
from bench.report.paired import paired
from bench.report.results import load_tables
from bench.report.summary import summarise, summary_table

SEEDS = range(3)
SKEWED = [1, 0.5, 0.02, 0.2]


def dcbrs_tables():
    skills = {"reservoir": 0.8, "cbrs": 0.9, "dcbrs": 0.86, "dcbrs_oracle": 0.97}
    cells = itertools.product(["mnist", "fashion_mnist"], [10, 5, 3], skills.items(), SEEDS)
    shares = np.geomspace(1, 0.01, 10)
    runs = [
        held_out(seed, skill, shares, {"dataset": data, "memory": name}, {"diversity.classes": k}, k, 1, slots=50)
        for data, k, (name, skill), seed in cells
    ]
    return runs, {"extras": ["dcbrs_table1", "dcbrs_table2"]}


def dcbrs_figure():
    skills = {"reservoir": 0.8, "cbrs": 0.9}
    runs = [
        held_out(seed, skill, SKEWED, {"memory": name, "stream": "by_class"}, classes=2, slots=40)
        for (name, skill), seed in itertools.product(skills.items(), SEEDS)
    ]
    return runs, {"extras": ["dcbrs_figure1", "leaderboard"]}


def drifting(seed, mu, rare, method="none", skill=0.9, classes=10, **more):
    shares = np.where(np.arange(classes) == rare, 1 / mu, 1)
    options = {"imbalance": "undersample", "stream": "drift", "method": method}
    keys, config = {"imbalance.mu": mu, "imbalance.minority": rare}, {"imbalance": {"mu": mu}}
    return held_out(seed, skill, shares, options, keys, checkpoints=2, config=config, **more)


def drift_table():
    cells = [(1, None), *((10, rare) for rare in range(10))]
    return [drifting(seed, *cell) for cell in cells for seed in SEEDS], {"extras": ["drift_table1"]}


def drift_remedies():
    cells = [(1, None), *itertools.product([5, 10, 50], [0, 2])]
    methods = [("no_replay", 0.88), ("drift_remedy", 0.93)]
    runs = [drifting(seed, *cell, *method, classes=3) for method in methods for cell in cells for seed in SEEDS]
    return runs, {"extras": ["remedies"], "baseline": "no_replay"}


def latent():
    def pictures(seed):
        rng = np.random.default_rng(seed)
        return {"latent_means": rng.normal(size=(3, 3, 4)), "reconstructions": rng.random((3, 3, 1, 4, 4))}

    runs = [drifting(seed, *cell, classes=3, **pictures(seed)) for cell in [(1, None), (10, 1)] for seed in SEEDS]
    return runs, {"classes": [2]}


def long_tail():
    config = {"dataset": {"_target_": "bench.data.public.cifar100"}, "imbalance": {"mu": 100, "order": "random"}}
    config["stream"] = {"classes_per_task": 5}
    skills = {"er": 0.5, "cbrs": 0.6, "scr": 0.62, "onpro": 0.7, "delta": 0.8, "mosaic": 0.95}
    runs = [
        held_out(seed, skill, np.geomspace(1, 0.01, 24), {"method": name, "stream": "tasks"}, slots=2000, config=config)
        for (name, skill), seed in itertools.product(skills.items(), SEEDS)
    ]
    return runs, {"extras": ["long_tail", "continual"], "baseline": "er"}


def memory_sizes():
    cells = itertools.product([("reservoir", 0.5), ("cbrs", 0.6), ("dcbrs", 0.7)], [10, 40, 160], SEEDS)
    runs = [
        held_out(seed, skill + size / 1000, SKEWED, {"memory": name}, {"memory.size": size}, slots=size)
        for (name, skill), size, seed in cells
    ]
    return runs, {"extras": ["leaderboard"]}


def on_files(files, delays, learners):
    runs = []
    for file, delay, (at, (learner, accuracy)) in itertools.product(range(files), delays, enumerate(learners.items())):
        label = (np.random.default_rng(file).random(800) < 0.2).astype(int)
        notes = [f"Column {file} is left out."]
        runs.append(
            run(learner, label, guesses(label, accuracy, [file, at]), 0, f"/data/{file}.csv", delay, notes=notes)
        )
    return runs, {"baseline": "grove", "metric": "balanced_accuracy"}


def one_file():
    return on_files(1, [None], {"grove": 0.9, "oob": 0.8})


def one_stream():
    return on_files(1, [0, 50], {"grove": 0.9, "oob": 0.8})


def many_streams():
    runs, report = on_files(6, [0], {"grove": 0.9, "oob": 0.8, "uob": 0.79})
    return runs, report | {"marked": ["1"], "marked_note": "It was used for tuning."}


def with_failures():
    """Learners that vary by seed, of which one has failed once and one always, on two kinds of machine."""
    label, runs = (np.random.default_rng(0).random(600) < 0.3).astype(int), []
    for (at, learner), seed in itertools.product(enumerate(["network", "grove", "oob", "uob", "refit"]), range(4)):
        prediction = guesses(label, 0.9 - 0.03 * at, [at, seed])
        runs.append(run(learner, label, prediction, seed, varies=True, cpu=f"CPU {seed % 2}", commit="abc1234"))
    return runs, {"baseline": "oob", "metric": "pr_auc", "failed": [3, 16, 17, 18, 19], "extras": ["leaderboard"]}


def many_files():
    return on_files(8, [None], {"grove": 0.8, "oob": 0.8})


PAGES = [dcbrs_tables, dcbrs_figure, drift_table, drift_remedies, latent, long_tail, memory_sizes]
PAGES += [with_failures, many_files, one_file, one_stream, many_streams]


def described(section):
    if isinstance(section, TableSection):
        return [" | ".join(row) for row in section.rows(bold="*{}*")]
    if isinstance(section, Figure):
        with style.style():
            return drawn(section.draw())
    film = Image.open(io.BytesIO(section.gif))
    return [[*film.size, film.n_frames, film.info["duration"], film.info["loop"]]]


@pytest.mark.parametrize("page", PAGES)
def test_a_report_says_what_it_said(page, tmp_path, monkeypatch):
    found = {}

    def write_page(folder, title, lines, source, sections, processes, answer):
        found.update(numbered("answer", answer) | numbered("line", [*lines, source]))
        for one in sections:
            found.update(numbered(f"{type(one).__name__} {one.name}", [one.title, one.note, *described(one)]))

    monkeypatch.setattr(build, "write_page", write_page)
    runs, report = page()
    folder = sweep(tmp_path, runs, **{"metric": "accuracy", **report})
    found["printed"] = digest(build.build_report(folder))
    for file in sorted(folder.rglob("*.csv")):
        numbers = (table := pd.read_csv(file)).select_dtypes("number")
        found[file.name] = [digest(list(table)), *checksums(np.arcsinh(numbers.to_numpy(float)))]
    assert found == recorded(f"report/{page.__name__}", found)


@pytest.mark.parametrize("delay", [None, 0])
def test_each_metric_is_answered_as_it_was(delay, tmp_path):
    label = np.repeat(np.random.default_rng(0).random(150) < 0.1, 2).astype(int)
    runs = [run(name, label, guesses(label, share, 0), delay=delay) for name, share in [("grove", 0.97), ("oob", 0.8)]]
    results, found = load_tables(sweep(tmp_path, runs)), {}
    for name, metric in METRICS.items():
        found[name] = [metric.can_rank, metric.higher_is_better, *metric.bounds]
        if metric.can_rank:
            results.manifest["report"]["metric"] = name
            found[name] += [
                answer(results, paired(results), [])[1],
                digest(summary_table(summarise(results), results).text()),
            ]
    assert found == recorded(f"report/metrics_{delay}", found)


def curves(panels, lines, points):
    table = pd.DataFrame(
        itertools.product(range(panels), range(lines), range(1, points + 1)), columns=["panel", "line", "x"]
    )
    table = table.assign(mean=(7 * table["x"] + 11 * table["line"]) % 100, ci95=9.0)
    return table.astype({"panel": str, "line": str})


def grid(rows, columns, name="c"):
    return pd.DataFrame(np.sin(np.arange(rows * columns)).reshape(rows, -1)).add_prefix(name)


FIGURES = {
    "two lines": lambda: style.lines(curves(1, 2, 25), "x", "y"),
    "seven lines": lambda: style.lines(curves(9, 7, 26), "x", "y"),
    "nine lines": lambda: style.lines(curves(1, 9, 2), "x", "y", log=True),
    "ten panels": lambda: style.lines(curves(10, 1, 2), "x", "y"),
    "long names": lambda: style.heat_map(grid(2, 20, "n" * 60), "z", "x", diverging=True),
    "crowded": lambda: style.heat_map(grid(81, 101), "z", "x"),
    "many cells": lambda: style.heat_map(grid(167, 3), "z", "x"),
    "long forest": lambda: style.forest(grid(81, 1).set_axis(["mean"], axis=1).assign(ci95=0.5), "x"),
    "close points": lambda: style.named_points(
        pd.DataFrame({"x": [0, 5, 5.1, 900], "mean": [1, 50, 50, 98], "ci95": 3}), "x", "y"
    ),
    "ranks": lambda: style.critical_difference(pd.Series([1.5, 2, 3, 4, 4.5], list("abcde")), [(0, 2), (2, 4)]),
}


def test_crowded_figures_are_drawn_as_they_were():
    found = {}
    with style.style():
        for name, draw in FIGURES.items():
            found |= numbered(
                name,
                [
                    [digest(one) if len(str(one)) > 80 and isinstance(one, str) else one for one in line]
                    for line in drawn(draw())[:8]
                ],
            )
    assert found == recorded("report/crowded", found)
