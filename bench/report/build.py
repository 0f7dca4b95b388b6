"""Write everything in a sweep's folder from the store."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from bench.core.errors import InputError
from bench.core.store import write_json
from bench.report import caveats, facts
from bench.report.answer import answer
from bench.report.document import Section, TableSection, printable, write_csv, write_page
from bench.report.files import FRAMES, WRITTEN, remove_report
from bench.report.latest import with_latest
from bench.report.paired import paired, paired_table
from bench.report.results import Tables, load_tables
from bench.report.sections import continual, cost, curves, drift, overview, papers, ranks
from bench.report.sections.latent import latent
from bench.report.sections.leaderboard import leaderboard
from bench.report.summary import summarise, summary_table

log = logging.getLogger(__name__)
EXTRAS = {
    extra.__name__: extra
    for extra in (
        papers.dcbrs_table1,
        papers.dcbrs_table2,
        papers.dcbrs_figure1,
        papers.drift_table1,
        drift.remedies,
        leaderboard,
        continual.continual,
        cost.long_tail,
    )
}


def check_extras(names: list[str]) -> None:
    if unknown := [name for name in names if name not in EXTRAS]:
        raise InputError(f"Unknown section {unknown[0]} in report.extras. Choose from: {', '.join(EXTRAS)}.")


def build_report(folder: Path, processes: int = 1, announce: Callable[[str], object] = str) -> str:
    """Returns the answer and the main tables as text. `announce` is given that text before any figure is drawn."""
    stored = load_tables(folder)
    results = with_latest(stored)
    remove_report(folder)
    summary, pairs, boards = summarise(results), paired(results), ranks.boards(results)
    files = {"runs": stored.runs.drop(columns=["setting", "variant", "label"]), "summary": summary, "paired": pairs}
    for name, frame in (files | {name: getattr(stored, name) for name in FRAMES}).items():
        write_csv(frame, folder / f"{name}.csv")
    if boards:
        (folder / "tables").mkdir(exist_ok=True)
        write_csv(ranks.ranks_frame(results, boards), folder / "tables" / "ranks.csv")
        write_csv(ranks.scores_frame(results, boards), folder / "tables" / "scores.csv")
    are_few = results.runs["data_set"].nunique() <= overview.MOST_DATA_SETS
    if are_few and not results.data_is_sample:
        boards = []  # as in the papers, each of a few fixed test sets is judged over its seeds

    mixed = caveats.machines(stored)
    differing, differences = caveats.differences(caveats.unnamed_differences(stored))
    general = [_noted(summary_table(summary, results), mixed)]
    if pairs["seeds"].any():
        general.append(_noted(paired_table(results, pairs), differing + mixed))
    (folder / "summary.md").write_text(f"{general[0].markdown()}\n{general[0].note}\n", encoding="utf-8")
    extras = list(_extras(results))
    leading, printed = list[Section](), list[TableSection]()
    for section in [*ranks.rank_sections(results, boards), *extras]:
        if isinstance(section, TableSection) and not section.name.startswith("wilcoxon"):
            section = _noted(section, differing + mixed)
            printed.append(section)
        leading.append(section)
    if not printed or (boards and are_few and not extras):
        printed += general if results.method_axes else general[:1]
    rows, notes, about = facts.about_data(stored)
    rows += facts.tuned_values(stored)
    seconds = caveats.unequal_seconds(stored, stored.finished)  # in runs.csv and summary.csv, if in no table here
    if seconds and not any(seconds in table.note for table in printed):
        rows.append(seconds.strip())
    sections = _titled_apart([*leading, *general, *differences, *_details(results, pairs), *about])
    write_json(folder / WRITTEN, {"sections": [section.name for section in sections]})

    _note_roomy_memories(stored)
    opening, lines = answer(results, pairs, boards), [*notes, " ".join([facts.runs_made(stored), *rows])]
    tables = [f"{printable(table.title)}\n{table.text()}\n{printable(table.note)}" for table in printed]
    parts = ["\n".join(map(printable, opening)), *tables, "\n".join(map(printable, rows))]
    announce(text := "\n\n".join(filter(None, parts)))
    write_page(folder, folder.absolute().name, lines, facts.source(stored), sections, processes, opening)
    return text


def _details(results: Tables, pairs: pd.DataFrame) -> Iterator[Section]:
    if "continual" not in results.manifest["report"]["extras"]:
        yield from continual.tables(results)
    yield from overview.paired_figure(results, pairs)
    yield from cost.cost(results)
    yield from continual.rarity(results)
    for topic in (overview.memory_sizes, latent, drift.collateral, overview.classes, curves.curves, overview.memory):
        yield from topic(results)


def _titled_apart(sections: list[Section]) -> list[Section]:
    """Number the sections whose titles are equal. Users' names are part of some, and could make two alike."""
    uses: Counter[str] = Counter()
    titled = []
    for section in sections:
        uses[section.title] += 1
        is_first = uses[section.title] == 1
        titled.append(section if is_first else replace(section, title=f"{section.title} ({uses[section.title]})"))
    return titled


def _noted(table: TableSection, addition: str) -> TableSection:
    return replace(table, note=table.note + addition)


def _extras(results: Tables) -> Iterator[Section]:
    for name in results.manifest["report"]["extras"]:
        if not (found := list(EXTRAS[name](results))):
            log.warning("%s is left out: this sweep does not have exactly one configuration for its cells.", name)
        yield from found


def _note_roomy_memories(results: Tables) -> None:
    slots = results.memory.groupby("run_id")[["count", "in_stream"]].sum()
    roomy = (slots["count"] == slots["in_stream"]).sum()
    if roomy and "memory" in results.method_axes and results.runs["accuracy_before"].isna().all():
        log.warning(
            "In %d runs the whole stream fits in the memory, so no policy had a choice. Lower memory.size.", roomy
        )
