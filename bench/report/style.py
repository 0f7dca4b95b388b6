"""The look that all figures share, and the three kinds of plot that most of them are."""

import contextlib
import io
import math
import warnings
from collections.abc import Iterator
from typing import Any

import fontTools.subset  # noqa: F401  # a PDF needs it; imported here, forked processes share it
import matplotlib
import matplotlib.backends.backend_pdf
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# seaborn's palette for colour-blind readers. Importing seaborn takes a second, so only the figures that need it do.
COLOURS = ["#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc", "#ca9161", "#fbafe4", "#949494", "#ece133", "#56b4e9"]
SETTINGS: Any = {
    "text.parse_math": False,
    "savefig.dpi": 120,
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    "font.family": "DejaVu Sans",
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # else every drawing searches for room
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.edgecolor": "#cccccc",
    "grid.color": "#e6e8eb",
    "lines.linewidth": 1.2,
    "lines.markersize": 4.8,
    "xtick.bottom": False,
    "ytick.left": False,
}
MOST_ROOMY_COLUMNS, CELL_INCHES = 20, 0.58  # of a heat map; beyond either, a level label would reach its neighbour
MANY_PANELS = 9  # more are drawn smaller
MOST_ROWS, MOST_COLUMNS, MOST_PANELS, MOST_LINES, MOST_NUMBERS = 80, 100, 48, 8, 500


@contextlib.contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables still show such names
        yield


def short(name: object, length: int = 60) -> str:
    text = str(name)
    return text if len(text) <= length else f"{text[: length // 2]}…{text[-length // 2 + 1 :]}"


def panels(count: int, width: float, height: float, columns: int = 3, **shared: bool) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    figure = Figure((width * columns, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)  # type: ignore[call-overload]
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def note_cuts(figure: Figure, **drawn_of: tuple[int, int]) -> None:
    """Say in the figure what was left out of it, since it is also used without its page."""
    if cuts := [f"{drawn} of {total:,} {what}" for what, (drawn, total) in drawn_of.items() if total > drawn]:
        figure.suptitle(
            f"Only the first {' and '.join(cuts)} are drawn. The tables have all.", size=9, color="#a33", wrap=True
        )


def _label_width(labels: pd.Index) -> float:
    return 0.07 * max(len(short(label)) for label in labels)


def _diverging_palette() -> Any:
    import seaborn

    return seaborn.color_palette("vlag_r", as_cmap=True)


def warm_up(with_seaborn: bool) -> None:
    """Load now the fonts and modules that each drawing process would."""
    if with_seaborn:
        _diverging_palette()
    with style():
        for kind in ("png", "pdf"):
            figure = Figure((1, 1))
            figure.text(0, 0, "0")
            figure.savefig(io.BytesIO(), format=kind)


def heat_map(
    values: pd.DataFrame, label: str, across: str, diverging: bool = False, down: str = "", digits: int = 1
) -> Figure:
    whole, values = values.shape, values.iloc[:MOST_ROWS, :MOST_COLUMNS]
    rows, columns = values.shape
    is_crowded = columns > MOST_ROOMY_COLUMNS
    upright = is_crowded or _label_width(values.columns) > CELL_INCHES
    width = max(1.6 + _label_width(values.index) + min(0.62 * columns, 13), 4)
    below = _label_width(values.columns) if upright else 0
    figure, (axis,) = panels(1, width, 1.3 + 0.27 * rows + below)
    cells = values.to_numpy(dtype=float)
    reach = np.fmax.reduce(abs(cells), axis=None, initial=1e-9)
    palette = _diverging_palette() if diverging else "YlGnBu"
    mesh = axis.pcolormesh(cells, cmap=palette, vmin=-reach if diverging else None, vmax=reach)
    if cells.size <= MOST_NUMBERS and not is_crowded:
        dark = np.asarray(mesh.to_rgba(cells))[..., :3] @ [0.3, 0.59, 0.11] < 0.5
        for (row, column), value in np.ndenumerate(cells):
            if not np.isnan(value):
                look = {"color": "white" if dark[row, column] else "black", "size": 8, "in_layout": False}
                axis.text(column + 0.5, row + 0.55, f"{value:z.{digits}f}", ha="center", va="center", **look)  # type: ignore[arg-type]
    axis.set_xticks(np.arange(columns) + 0.5, [short(name) for name in values.columns], rotation=90 if upright else 0)
    axis.set_yticks(np.arange(rows) + 0.5, [short(name) for name in values.index])
    axis.set(xlabel=across, ylabel=down, ylim=(rows, 0))
    axis.grid(False)
    figure.colorbar(mesh, label=label, aspect=6 + rows)
    note_cuts(figure, rows=(rows, whole[0]), columns=(columns, whole[1]))
    return figure


def forest(table: pd.DataFrame, label: str, zero: bool = False) -> Figure:
    """One point per row from `mean`, with a bar from `low` to `high`, or of ± `ci95`."""
    rows, table = len(table), table.iloc[:MOST_ROWS]
    figure, (axis,) = panels(1, 5 + _label_width(table.index), 0.9 + 0.24 * len(table))
    bars = table["ci95"] if "ci95" in table else [table["mean"] - table["low"], table["high"] - table["mean"]]
    axis.errorbar(table["mean"], range(len(table)), xerr=bars, fmt="o", color=COLOURS[0], capsize=2)
    if zero:
        axis.axvline(0, color="#555", linewidth=1)
    axis.set_yticks(range(len(table)), [short(name) for name in table.index])
    axis.set(xlabel=label, ylim=(len(table) - 0.5, -0.5))
    note_cuts(figure, rows=(len(table), rows))
    return figure


def _apart(x: np.ndarray, y: np.ndarray, gap: float) -> np.ndarray:
    """Heights for the points' labels. One that a higher neighbour's would cover moves down."""
    heights, order = y.astype(float), np.argsort(-y)
    for rank, point in enumerate(order):
        above = order[:rank][abs(x[order[:rank]] - x[point]) <= 0.06 * (np.ptp(x) + 1)]
        heights[point] = (heights[above] - gap).min(initial=y[point])
    return heights


def named_points(table: pd.DataFrame, x_label: str, y_label: str) -> Figure:
    """One point per row from `x`, `mean` and `ci95`. Each has a number, since names would overlap."""
    figure, (axis,) = panels(1, 6 + _label_width(table.index), max(3.6, 0.2 * len(table)))
    bars = [table["ci95"].clip(upper=table["mean"].abs()), table["ci95"].clip(upper=100 - table["mean"])]
    axis.errorbar(table["x"], table["mean"], bars, fmt="o", color=COLOURS[0], elinewidth=0.8, markersize=4)
    heights = _apart(np.log1p(table["x"].to_numpy()), table["mean"].to_numpy(), 0.04 * np.ptp(axis.get_ylim()))
    for number, (name, row) in enumerate(table.iterrows()):
        look: dict[str, Any] = {
            "size": 8,
            "va": "center",
            "arrowprops": {"arrowstyle": "-", "color": "grey", "lw": 0.4},
        }
        place = (row["x"], row["mean"]), (14, heights[number])
        axis.annotate(str(number + 1), *place, textcoords=("offset points", "data"), **look)
        axis.plot([], [], " ", label=f"{number + 1}  {short(name)}")
    low, high = table["x"].min() / 2 - 0.1, 3 * table["x"].max() + 1
    axis.set_xscale("symlog", linthresh=1)  # a learner may keep nothing
    steps = (1, 2, 5) if high < 300 * max(low, 1) else (1,)
    ticks = [tick for tick in (0, *(step * 10**power for power in range(9) for step in steps)) if low <= tick <= high]
    axis.set_xticks(ticks, [f"{tick:,}" for tick in ticks])  # matplotlib's own would be formulas, which are off
    axis.set(xlabel=x_label, ylabel=y_label, xlim=(low, high))
    figure.legend(loc="outside right upper", handlelength=0, frameon=False)
    return figure


def lines(
    table: pd.DataFrame, x_label: str, y_label: str, log: bool = False, bounds: tuple[float, float] = (0, 100)
) -> Figure:
    """From the columns panel, line, x, mean and ci95. More lines than can be told apart go to further panels.

    No band leaves the `bounds` of what is drawn.
    """
    names = list(table["line"].unique())
    pages = math.ceil(len(names) / MOST_LINES)
    per_page = math.ceil(len(names) / pages)
    page_of = table["line"].map({name: position // per_page for position, name in enumerate(names)})
    groups = list(table.groupby([table["panel"], page_of], sort=False))
    drawn = groups[:MOST_PANELS]
    width, height, columns = (3.3, 2.3, 4) if len(drawn) > MANY_PANELS else (4.6, 3.2, 3)
    if pages > 1:  # each panel has its own legend
        width, height, columns = 4.6, 4.3, 3
    figure, axes = panels(len(drawn), width if len(drawn) > 1 else 6, height, columns, sharey=True)
    handles = {}
    for axis, ((title, _), panel) in zip(axes, drawn, strict=True):
        for name, line in panel.sort_values("x").groupby("line", sort=False):
            look = names.index(name) % per_page
            marks: dict[str, Any] = {"marker": "os^Dv<>P"[look], "markersize": 3.5 if len(line) <= 25 else 0}
            (handles[name],) = axis.plot(line["x"], line["mean"], color=COLOURS[look], **marks)
            if per_page <= 6 and line["ci95"].notna().any():
                band = (line["mean"] - line["ci95"]).clip(*bounds), (line["mean"] + line["ci95"]).clip(*bounds)
                axis.fill_between(line["x"], *band, color=COLOURS[look], alpha=0.15, linewidth=0)
        if log:
            axis.set_xscale("log")
            axis.set_xticks(ticks := sorted(set(panel["x"])), [f"{tick:g}" for tick in ticks])
            axis.minorticks_off()
        else:
            axis.set_xlim(left=0)
            axis.locator_params(nbins=3 if len(drawn) > MANY_PANELS else 5)
        axis.set(title="\n".join(map(short, title.split("\n"))), xlabel=x_label, ylabel=y_label)
        if pages > 1:
            own = list(panel["line"].unique())
            place: dict[str, Any] = {
                "loc": "upper center",
                "bbox_to_anchor": (0.5, -0.2),
                "ncols": 2,
                "frameon": False,
                "fontsize": 7,
            }
            axis.legend([handles[name] for name in own], [short(name, 40) for name in own], **place)
    if pages == 1 and len(names) > 1:
        shown = [name for name in names if name in handles]
        figure.set_figwidth(figure.get_figwidth() + 0.7 + _label_width(pd.Index(shown)))
        figure.legend([handles[name] for name in shown], map(short, shown), loc="outside right upper")
    note_cuts(figure, panels=(len(drawn), len(groups)))
    return figure


def critical_difference(mean_ranks: pd.Series, cliques: list[tuple[int, int]]) -> Figure:
    """Demšar's diagram. `mean_ranks` is sorted, and a bar joins the methods from one position in it to another."""
    count, left = len(mean_ranks), math.ceil(len(mean_ranks) / 2)
    top = 0.6 + 0.45 * len(cliques)
    figure, (axis,) = panels(1, 5.5 + 2 * _label_width(mean_ranks.index), 0.8 + 0.26 * (top + left))
    margin = 0.06 * count
    for position, (name, rank) in enumerate(mean_ranks.items()):
        if position < left:
            depth, end, text, side = top + position, 1 - margin, f"{short(name)}  {rank:.2f} ", "right"
        else:
            depth, end, text, side = top + count - 1 - position, count + margin, f" {rank:.2f}  {short(name)}", "left"
        axis.plot([rank, rank, end], [0, depth, depth], color="#555", linewidth=0.9)
        axis.text(end, depth, text, ha=side, va="center")
    for level, (first, last) in enumerate(cliques, start=1):
        ends = [mean_ranks.iloc[first] - margin / 8, mean_ranks.iloc[last] + margin / 8]
        axis.plot(ends, [0.45 * level] * 2, color=COLOURS[0], linewidth=3.5)
    axis.set(xlim=(1 - margin, count + margin), ylim=(top + left - 0.5, 0), xticks=range(1, count + 1), yticks=[])
    axis.set_xlabel("mean rank (1 is best)")
    axis.xaxis.set_label_position("top")
    axis.tick_params(top=True, labeltop=True, labelbottom=False)
    axis.spines[["left", "right", "bottom"]].set_visible(False)
    axis.spines["top"].set(color="#555", bounds=(1, count))
    axis.grid(False)
    return figure
