"""Tables and figures, and how they are written out. Users' text stays text in every format."""

import base64
import multiprocessing
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import pandas as pd
from tabulate import tabulate

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

WHOLE_SCALE = 100  # of percentages; a half-width beyond it has no digit that means anything
LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}"}
LATEX |= {">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$", "μ": r"$\mu$", "×": r"$\times$", "[": "{[}"}
LATEX |= {"†": r"$\dagger$", "−": "$-$"}
LATEX |= {"*": "{*}", "\n": " ", "\r": " ", **{character: "\\" + character for character in "&%$#_{}"}}


@dataclass(frozen=True)
class TableSection:
    name: str
    title: str
    cells: pd.DataFrame  # text, as it is shown
    note: str = ""
    bold: frozenset[tuple[int, int]] = frozenset()  # positions in `cells`

    def text(self) -> str:
        return _laid_out(self.rows(printable, "{} *"), "simple")

    def markdown(self) -> str:
        return _laid_out(self.rows(_markdown, "**{}**"), "pipe") + "\n"

    def latex(self) -> str:
        escaped = self.rows(lambda cell: cell.translate(str.maketrans(LATEX)), r"\textbf{{{}}}")
        rows = [" & ".join(row) + r" \\" for row in escaped]
        opening = r"\begin{tabular}{" + "l" * self.cells.shape[1] + "}"
        return "\n".join([opening, r"\toprule", rows[0], r"\midrule", *rows[1:], r"\bottomrule", r"\end{tabular}", ""])

    def rows(self, escape: Callable[[str], str] = str, bold: str = "{}") -> list[list[str]]:
        """The table's cells as text, with the header first. `bold` is the format of a bold cell."""
        cells = [self.cells.columns, *self.cells.to_numpy(dtype=object)]
        rows = [["" if pd.isna(cell) else escape(str(cell)) for cell in row] for row in cells]
        for row, column in self.bold:
            rows[row + 1][column] = bold.format(rows[row + 1][column])
        return rows


def printable(text: str) -> str:
    """The text on one line, and without a terminal's control characters."""
    return re.sub(r"[\x00-\x1f\x7f]", " ", text)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*|<>\[\]$&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def _laid_out(rows: list[list[str]], style: str) -> str:
    return tabulate(rows[1:], rows[0], tablefmt=style, disable_numparse=True)


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    draw: Callable[[], "Canvas"]
    note: str = ""


@dataclass(frozen=True)
class Film:
    name: str
    title: str
    gif: bytes
    note: str = ""


Section = TableSection | Figure | Film


def number(value: float, digits: int = 1, signed: bool = False) -> str:
    if pd.isna(value):
        return ""
    return f"{value:+z.{digits}f}" if signed else f"{value:z.{digits}f}"


def plus_minus(means: Any, spreads: Any, digits: int = 1, signed: bool = False) -> list[str]:
    """
    >>> plus_minus([48.2, 48.2], [5.9, 590.4])
    ['48.2 ± 5.9', '48.2 ± 100+']
    """
    cells = []
    for mean, spread in zip(means, spreads, strict=True):
        width = f"{WHOLE_SCALE}+" if abs(mean) <= WHOLE_SCALE <= spread else number(spread, digits)
        cells.append(" ± ".join(filter(None, [number(mean, digits, signed), width])))
    return cells


def p_values(values: Any) -> list[str]:
    return [f"{p:.0e}" if p < 0.001 else number(p, 3) for p in values]


def write_csv(frame: pd.DataFrame, file: Path) -> None:
    """Write a CSV file. Text that a spreadsheet would run as a formula gets an apostrophe in front."""

    def inert(cell: Any) -> Any:
        formula = isinstance(cell, str) and cell[:1] in tuple("=+-@\t\r") and not re.fullmatch(r"[+-]?[\d.]+", cell)
        return f"'{cell}" if formula else cell

    safe, texts = frame.rename(columns=inert), set(frame.columns)
    for position in np.flatnonzero(frame.dtypes.map(lambda kind: kind.kind == "O")):
        cells = frame.iloc[:, position].tolist()
        words = {cell for cell in cells if isinstance(cell, str)}
        texts |= words
        if any(inert(word) != word for word in words):
            safe.isetitem(position, pd.Series(map(inert, cells), index=frame.index, dtype=object))
    # The csv module quotes a cell for the characters of the line ending only, and a bare \r must be quoted too.
    has_return = any("\r" in cell for cell in texts if isinstance(cell, str))
    safe.to_csv(file, index=False, float_format="%.10g", lineterminator="\r\n" if has_return else "\n")


def write_page(
    folder: Path,
    title: str,
    lines: list[str],
    source: str,
    sections: list[Section],
    processes: int = 1,
    answer: Sequence[str] = (),
) -> Path:
    """Write report.html, with every table and figure also as files of its own. `source` says what made them."""
    for part in ("tables", "figures"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    _draw_all([section for section in sections if isinstance(section, Figure)], folder / "figures", processes)
    images = {}
    for section in sections:
        if isinstance(section, TableSection):
            _write_table(section, source, folder / "tables")
            continue
        kind = "gif" if isinstance(section, Film) else "png"
        file = folder / "figures" / f"{section.name}.{kind}"
        if isinstance(section, Film):
            file.write_bytes(section.gif)
        images[section] = f"data:image/{kind};base64,{base64.b64encode(file.read_bytes()).decode()}"
    template = jinja2.Template((Path(__file__).parent / "page.html").read_text(encoding="utf-8"), autoescape=True)
    shown = [(section, None if isinstance(section, TableSection) else images[section]) for section in sections]
    page = folder / "report.html"
    page.write_text(template.render(title=title, answer=answer, lines=lines, source=source, sections=shown), "utf-8")
    return page


def _write_table(table: TableSection, source: str, folder: Path) -> None:
    below = [f"{_markdown(line)}\n" for line in (table.note, source) if line]
    (folder / f"{table.name}.md").write_text("\n".join([table.markdown(), *below]), encoding="utf-8")
    comment = f"% {printable(source)}\n" if source else ""
    (folder / f"{table.name}.tex").write_text(comment + table.latex(), encoding="utf-8")


def _draw_all(figures: list[Figure], folder: Path, processes: int) -> None:
    """Draw the figures in forked processes, which share the work without importing anything again."""
    can_fork = processes > 1 and sys.platform == "linux"
    count = max(min(2 * processes, len(figures)), 1) if can_fork else 1  # figures differ in cost; the cores even it out
    shares = [figures[first::count] for first in range(count)]
    fork = multiprocessing.get_context("fork" if count > 1 else None)
    helpers = [fork.Process(target=_draw, args=(share, folder), daemon=True) for share in shares[1:]]
    for helper in helpers:
        helper.start()
    _draw(shares[0], folder)
    for helper, share in zip(helpers, shares[1:], strict=True):
        helper.join()
        if helper.exitcode:
            _draw(share, folder)  # here, so that the error reaches the caller


def _draw(figures: list[Figure], folder: Path) -> None:
    from bench.report.style import style

    for figure in figures:
        with style():
            canvas = figure.draw()
            # Else savefig lays the figure out again, and draws it twice, for each format.
            if layout := canvas.get_layout_engine():
                layout.execute(canvas)
            canvas.set_layout_engine(None)
            canvas.savefig(folder / f"{figure.name}.png", pil_kwargs={"compress_level": 3})
            canvas.savefig(folder / f"{figure.name}.pdf", metadata={"CreationDate": None})
