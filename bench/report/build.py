"""Write everything in a sweep's folder from the store."""

import logging
from pathlib import Path

from bench.core.errors import InputError
from bench.core.store import read_json, write_json
from bench.report.document import Section, Table, write_csv, write_page
from bench.report.results import Results, load_results
from bench.report.sections import drift, overview, papers
from bench.report.sections.latent import latent
from bench.report.sections.leaderboard import leaderboard
from bench.report.summary import paired, paired_table, summarise, summary_table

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
    )
}
WRITTEN = ".written.json"


def check_extras(names: list[str]) -> None:
    if unknown := [name for name in names if name not in EXTRAS]:
        raise InputError(f"Unknown section {unknown[0]} in report.extras. Choose from: {', '.join(EXTRAS)}.")


def build_report(folder: Path) -> str:
    """Returns the main tables as text, for a terminal."""
    results = load_results(folder)
    summary, pairs = summarise(results), paired(results)
    files = {"runs": results.runs.drop(columns=["setting", "variant", "label"]), "summary": summary, "paired": pairs}
    files |= {name: getattr(results, name) for name in ("per_class", "per_subclass", "memory", "curves")}
    for name, frame in files.items():
        write_csv(frame, folder / f"{name}.csv")
    tables = [summary_table(summary), *([paired_table(pairs)] if len(pairs) else [])]
    (folder / "summary.md").write_text(f"{tables[0].markdown()}\n{tables[0].note}\n", encoding="utf-8")

    extras: list[Section] = []
    for name in results.manifest["report"]["extras"]:
        if not (found := list(EXTRAS[name](results))):
            log.warning("%s is left out: this sweep does not have exactly one configuration for its cells.", name)
        extras += found
    slots = results.memory.groupby("run_id")[["count", "in_stream"]].sum()
    if (roomy := (slots["count"] == slots["in_stream"]).sum()) and results.runs["accuracy_before"].isna().all():
        log.warning(
            "In %d runs the whole stream fits in the memory, so no policy had a choice. Lower memory.size.", roomy
        )
    sections: list[Section] = [*extras, *tables]
    if results.method_axes and len(pairs):
        sections.append(overview.paired_figure(pairs))
    sections += [*overview.memory_sizes(results), *latent(results), *drift.collateral(results)]
    sections += [*overview.classes(results), overview.curves(results), *overview.memory(results)]
    _remove_earlier(folder, sections)
    counts = ", ".join(f"{count} {status}" for status, count in results.runs["status"].value_counts().items())
    splits = sorted({results.config(run)["split"] for run in results.records})
    lines = [f"Runs: {counts}. Evaluated on the {' and the '.join(splits)} set."]
    rare = _rare_classes(results)
    write_page(folder, folder.absolute().name, lines + rare, results.manifest["command"], sections)
    printed = [section for section in extras if isinstance(section, Table)]
    printed = printed or tables[: 2 if results.method_axes else 1]
    return "\n\n".join([*(f"{table.title}\n{table.text()}\n{table.note}" for table in printed), *rare])


def _rare_classes(results: Results) -> list[str]:
    """Where all skewed runs share their minority, no column of the tables names it."""
    runs = results.finished
    rows = results.per_subclass[results.per_subclass["run_id"].isin(runs["run_id"][runs["minority_change"].notna()])]
    rarest = rows[rows["share"] == rows.groupby("run_id")["share"].transform("min")]
    names = rarest.groupby("run_id")["subclass"].agg(", ".join).unique()
    return [f"The minority is: {names[0]}."] if len(names) == 1 else []


def _remove_earlier(folder: Path, sections: list[Section]) -> None:
    """An earlier sweep of this name may have had other sections. Files that a report did not write are left alone."""
    earlier = read_json(folder / WRITTEN)["sections"] if (folder / WRITTEN).is_file() else []
    for file in [*folder.glob("tables/*"), *folder.glob("figures/*")]:
        if file.stem in earlier and file.suffix in (".md", ".tex", ".png", ".pdf", ".gif"):
            file.unlink()
    write_json(folder / WRITTEN, {"sections": [section.name for section in sections]})
