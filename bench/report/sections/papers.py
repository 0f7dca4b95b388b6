"""The papers' own tables and figures, with their published values beside ours."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas
from scipy.special import stdtrit

from bench.metrics.statistics import describe
from bench.metrics.uncertainty import t_interval
from bench.report.document import Figure, Section, TableSection, number, plus_minus
from bench.report.results import Tables
from bench.report.sections.drift import drift_runs
from bench.report.style import COLOURS, panels, short

MEMORIES = {"reservoir": "Reservoir", "cbrs": "CBRS", "dcbrs": "D-CBRS", "dcbrs_oracle": "D-CBRS (oracle)"}
DATASETS = {"mnist": "MNIST", "fashion_mnist": "F-MNIST"}
Published = dict[tuple[int, str], dict[str, tuple[float, float]]]  # (classes, data set) -> memory -> mean, ±

DCBRS_TABLE1: Published = {
    (10, "mnist"): {"reservoir": (66.9, 3.8), "cbrs": (82.8, 3.5), "dcbrs": (80.6, 3.2)},
    (10, "fashion_mnist"): {"reservoir": (62.3, 2.2), "cbrs": (75.0, 2.1), "dcbrs": (73.1, 3.1)},
    (5, "mnist"): {"reservoir": (66.3, 1.2), "cbrs": (76.8, 2.3), "dcbrs_oracle": (84.6, 0.4)},
    (5, "fashion_mnist"): {"reservoir": (64.7, 2.2), "cbrs": (70.3, 1.9), "dcbrs_oracle": (76.9, 1.2)},
}
DCBRS_TABLE2: Published = {
    (5, "mnist"): {"reservoir": (66.3, 1.6), "cbrs": (75.2, 3.0), "dcbrs": (79.7, 1.1)},
    (5, "fashion_mnist"): {"reservoir": (65.5, 3.9), "cbrs": (70.9, 3.7), "dcbrs": (72.9, 3.0)},
    (3, "mnist"): {"reservoir": (73.7, 3.8), "cbrs": (72.7, 5.2), "dcbrs": (80.6, 3.5)},
    (3, "fashion_mnist"): {"reservoir": (75.8, 5.5), "cbrs": (72.8, 5.4), "dcbrs": (78.0, 4.5)},
}
GAINS = [("dcbrs", "cbrs"), ("dcbrs_oracle", "cbrs"), ("cbrs", "reservoir")]
DRIFT_RUNS = 10  # behind each of the drift paper's figures
BOTH_INTERVALS = "Ours minus the paper's has the root of the sum of both squared half-widths as its ±."
DRIFT_TABLE1 = pd.DataFrame(
    {
        "overall": [0.32, -0.32, -0.31, -1.12, -1.02, -1.14, -0.53, -0.24, -0.99, -0.90, -1.09],
        "overall_sd": [0.45, 0.88, 0.46, 1.14, 0.58, 0.51, 0.79, 0.87, 1.20, 1.09, 1.00],
        "rare": [np.nan, -4.06, -4.78, -16.53, -16.80, -20.66, -14.20, -8.27, -13.79, -19.55, -20.36],
        "rare_sd": [np.nan, 3.22, 1.65, 6.73, 5.48, 7.36, 6.29, 4.51, 5.84, 9.31, 7.04],
    },
    index=pd.MultiIndex.from_tuples([(1, ""), *((10, digit) for digit in "0123456789")]),
)


def _is_unambiguous(runs: pd.DataFrame, cell: list[str]) -> bool:
    """Whether each cell of a paper's table is one configuration. If not, the table is left out."""
    return len(runs) > 0 and runs.groupby(cell)["configuration"].nunique().max() == 1


def against_paper(ours: tuple[float, float], paper: tuple[float, float]) -> tuple[str, str]:
    """From two means with their 95% half-widths: the gap as text, and the verdict. Both means are uncertain.

    >>> against_paper((2.2, 1.6), (4.5, 3.2))
    ('-2.3 ± 3.6', 'agrees')
    """
    gap, margin = ours[0] - paper[0], np.hypot(ours[1], paper[1])
    text = plus_minus([gap], [margin], signed=True)[0]
    if np.isnan(margin):
        return text, ""
    if abs(gap) <= margin:
        return text, "agrees"
    return text, "higher" if gap > 0 else "lower"


def _shown(mean: float, spread: float, signed: bool = False) -> str:
    return plus_minus([mean], [spread], signed=signed)[0]


def _heading(classes: int, dataset: str) -> str:
    return f"{DATASETS[dataset]}, " + ("unmerged" if classes == 10 else f"{classes} classes")


def _dcbrs_table(results: Tables, number_in_paper: int, published: Published) -> Iterator[Section]:
    runs = results.finished
    runs = runs.assign(classes=[len(results.records[run].facts["class_names"]) for run in runs["run_id"]])
    if not _is_unambiguous(runs, cell := ["classes", "dataset", "memory"]):
        return
    stats = describe(runs, cell, "accuracy")
    cells: dict[str, dict[tuple[str, str], str]] = {}
    distances = []
    for (classes, dataset), column in published.items():
        for memory, paper in column.items():
            if (classes, dataset, memory) in stats.index:
                ours = tuple(stats.loc[[(classes, dataset, memory)], ["mean", "ci95"]].iloc[0])
                gap, verdict = against_paper(ours, paper)
                texts = {"paper": _shown(*paper), "ours": _shown(*ours), "ours − paper": f"{gap} {verdict}".strip()}
                own = cells.setdefault(_heading(classes, dataset), {})
                own |= {(MEMORIES[memory], source): text for source, text in texts.items()}
                distances.append(abs(ours[0] - paper[0]))
    if not distances:
        return
    note = (
        f"Accuracy in percent ± the 95% interval; the paper has 5 runs. {BOTH_INTERVALS} "
        f"Mean distance from the paper: {np.mean(distances):.2f} points."
    )
    order = list(dict.fromkeys(key for column in cells.values() for key in column))
    table = pd.DataFrame(cells).loc[order].rename_axis(["memory", "source"]).reset_index()
    name, title = f"dcbrs_table{number_in_paper}", f"D-CBRS Table {number_in_paper}"
    yield TableSection(name, title, table, note)
    if rows := list(_gains(runs, published)):
        note = (
            "In points ± the 95% interval. Ours is paired by seed. The paper gives no interval for a gain, so its two "
            f"cells count as independent. {BOTH_INTERVALS} The size agrees where that includes 0. "
            "The sign is shown where our own interval excludes 0."
        )
        table = pd.DataFrame(rows, columns=["gain", "setting", "paper", "ours", "ours − paper", "size", "sign"])
        yield TableSection(f"{name}_gains", f"{title}: the gains", table, note)


def _gains(runs: pd.DataFrame, published: Published) -> Iterator[list[str]]:
    for better, worse in GAINS:
        for (classes, dataset), column in published.items():
            own = runs[(runs["classes"] == classes) & (runs["dataset"] == dataset)]
            by_seed = own.pivot(index="seed", columns="memory", values="accuracy").reindex(columns=[better, worse])
            gains = (by_seed[better] - by_seed[worse]).dropna()
            if better not in column or gains.empty:
                continue
            paper = column[better][0] - column[worse][0], np.hypot(column[better][1], column[worse][1])
            ours = t_interval(gains.to_numpy())[:2]
            sign = "not shown"
            if abs(ours[0]) > ours[1]:
                sign = "as in the paper" if (ours[0] > 0) == (paper[0] > 0) else "opposite"
            names = [f"{MEMORIES[better]} − {MEMORIES[worse]}", _heading(classes, dataset)]
            yield [*names, _shown(*paper, signed=True), _shown(*ours, signed=True), *against_paper(ours, paper), sign]


def dcbrs_table1(results: Tables) -> Iterator[Section]:
    return _dcbrs_table(results, 1, DCBRS_TABLE1)


def dcbrs_table2(results: Tables) -> Iterator[Section]:
    return _dcbrs_table(results, 2, DCBRS_TABLE2)


def drift_table1(results: Tables) -> Iterator[Section]:
    runs = drift_runs(results)
    if not _is_unambiguous(runs := runs[runs["dataset"] == "mnist"], ["mu", "rare"]):
        return
    overall, rare = (describe(runs, ["mu", "rare"], metric) for metric in ("accuracy_change", "minority_change"))
    if not len(shared := DRIFT_TABLE1.index.intersection(overall.index)):
        return
    overall, rare, paper = overall.loc[shared], rare.loc[shared], DRIFT_TABLE1.loc[shared]
    paper_ci95 = stdtrit(DRIFT_RUNS - 1, 0.975) * paper["rare_sd"] / np.sqrt(DRIFT_RUNS)
    both = zip(zip(rare["mean"], rare["ci95"], strict=True), zip(paper["rare"], paper_ci95, strict=True), strict=True)
    cells = shared.to_frame(index=False, name=["μ", "rare digit"])
    cells["overall, paper"] = plus_minus(paper["overall"], paper["overall_sd"], 2, signed=True)
    cells["overall, ours"] = plus_minus(overall["mean"], overall["sd"], 2, signed=True)
    cells["rare digit, paper"] = plus_minus(paper["rare"], paper["rare_sd"], 2, signed=True)
    cells["rare digit, ours"] = plus_minus(rare["mean"], rare["sd"], 2, signed=True)
    cells[["rare digit, ours − paper", "verdict"]] = [against_paper(*pair) for pair in both]
    note = (
        "Change in accuracy, in points ± the standard deviation over seeds, which is what the paper's ± fits. "
        f"Ours minus the paper's has a 95% interval, which allows for our seeds and for the paper's {DRIFT_RUNS} runs."
    )
    if rare["mean"].count() > 2:
        note += (
            f" Mean over digits: paper {number(paper['rare'].mean())}, ours {number(rare['mean'].mean())}."
            f" Correlation across digits: {rare['mean'].corr(paper['rare']):.2f}."
        )
    yield TableSection("drift_table1", "Drift Table 1", cells, note)


def dcbrs_figure1(results: Tables) -> Iterator[Section]:
    table = results.joined(results.memory)
    table = table[(table["seed"] == table["seed"].min()) & (table["setting"] == table["setting"].iloc[0])]
    runs = [run.sort_values("in_stream", ascending=False) for _, run in table.groupby("run_id", sort=False)]

    def draw() -> Canvas:
        views = [("The stream", runs[0], "in_stream")]
        views += [(MEMORIES.get(run["variant"].iloc[0], run["variant"].iloc[0]), run, "count") for run in runs]
        figure, axes = panels(len(views), 3.1, 3, columns=4)
        for axis, (title, run, value) in zip(axes, views, strict=True):
            counts = run.assign(cluster=run.groupby("class").cumcount()).pivot(
                index="class", columns="cluster", values=value
            )
            width = 0.84 / counts.shape[1]
            for cluster in counts:
                places = np.arange(len(counts)) - 0.42 + width * (cluster + 0.5)
                bars = axis.bar(
                    places,
                    counts[cluster].fillna(0),
                    width,
                    color=COLOURS[cluster % 10],
                    label=f"cluster {cluster + 1}",
                )
                axis.bar_label(bars, [number(count, 0) for count in counts[cluster]], size=6.5)
            axis.set_xticks(
                range(len(counts)),
                [short(name, 16) for name in counts.index],
                rotation=90 if counts.index.str.len().max() > 5 else 0,
            )
            axis.set(title=short(title), xlabel="class", ylabel="samples" if value == "in_stream" else "slots")
            axis.xaxis.grid(False)
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
        return figure

    note = f"Seed {table['seed'].iloc[0]}. The clusters are a class's hidden subclasses, the commoner first."
    if results.setting_axes:
        note += f" Of the sweep's settings, only {table['setting'].iloc[0]} is drawn."
    yield Figure("dcbrs_figure1", "D-CBRS Figure 1", draw, note)
