"""Each kind of report, from made-up runs: its answer, and every cell, note and figure."""

import io
import itertools

import numpy as np
import pytest
from made_up_stores import guesses, held_out, run, sweep
from PIL import Image
from recorded import drawn, numbered, recorded

from bench.report import build, style
from bench.report.document import Figure, TableSection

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


PAGES = [dcbrs_tables, dcbrs_figure, drift_table, drift_remedies, latent, long_tail, memory_sizes]
PAGES += [one_file, one_stream, many_streams]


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
    build.build_report(sweep(tmp_path, runs, **{"metric": "accuracy", **report}))
    assert found == recorded(f"report/{page.__name__}", found)
