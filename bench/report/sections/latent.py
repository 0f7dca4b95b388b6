"""How the latent class means move under drift: the pictures, and numbers beside them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bench.core.store import Record
from bench.metrics.recall import latent_moves
from bench.metrics.statistics import describe
from bench.report.document import Figure, Film, Section, TableSection, plus_minus
from bench.report.pictures import evolution_figure, film
from bench.report.results import Tables


def latent(results: Tables) -> Iterator[Section]:
    runs = results.finished[[("latent_means" in results.records[run].arrays) for run in results.finished["run_id"]]]
    if runs.empty:
        return
    yield from _pictures(results, runs[runs["seed"] == runs["seed"].min()])
    yield _moves(results, runs)


def _moves(results: Tables, runs: pd.DataFrame) -> TableSection:
    rows = []
    for run in runs.itertuples():
        record = results.records[run.run_id]
        names, means = record.facts["class_names"], record.arrays["latent_means"]
        distances, towards = latent_moves(means[0], means[-1])
        rows += [
            (run.label, names[i], names[j], distances[i], towards[i, j]) for i, j in np.argwhere(~np.isnan(towards))
        ]
    table = pd.DataFrame(rows, columns=["stream", "class", "towards", "distance", "share"])
    keys = ["stream", "class", "towards"]
    stats = describe(table, keys, "share").join(describe(table, keys, "distance").add_suffix("_distance")).reset_index()
    ranked = stats.sort_values("mean", ascending=False).groupby(keys[:2])
    first, second = ranked.nth(0).sort_index(), ranked.nth(1).set_index(keys[:2])
    second = second.reindex(pd.MultiIndex.from_frame(first[keys[:2]]))
    cells = first[keys[:2]].assign(seeds=first["n"], moved=plus_minus(first["mean_distance"], first["ci95_distance"]))
    for name, part in (("most towards", first), ("then towards", second)):
        cells[name] = part["towards"].to_numpy()
        cells[f"{name.split()[0]}: % of the way"] = plus_minus(part["mean"], part["ci95"], signed=True)
    note = (
        "Moved: the distance that the class's mean latent went, in percent of the mean gap between classes. "
        "Towards: the class to whose old mean it covered the largest share of the way. Both discount the shift and "
        "growth of the whole space, and are means over seeds ± the 95% t interval, for this one set of held-out rows."
    )
    return TableSection("latent_moves", "Where each class mean moved", cells, note)


def _pictures(results: Tables, runs: pd.DataFrame) -> Iterator[Section]:
    records = {run.label: results.records[run.run_id] for run in runs.itertuples()}
    records = {label: record for label, record in records.items() if "reconstructions" in record.arrays}
    asked = [str(name) for name in results.manifest["report"]["classes"]]
    rare = {label: _rare_classes(record) for label, record in records.items()}
    rows = []
    for label, record in records.items():
        names = record.facts["class_names"]
        # Without drift, show the classes that other runs make rare, for comparison.
        shown = (
            rare[label] + asked if rare[label] else [name for others in rare.values() for name in others] + asked[:1]
        )
        for name in [name for name in dict.fromkeys(shown) if name in names] or names:
            title = "\n".join([f"class {name}", *label.split()]) if len(records) > 1 else f"class {name}"
            rows.append((title, record.arrays["reconstructions"][:, names.index(name)], record))
    if not rows:
        return
    note = f"Mean latents, decoded by a network trained on the pre-trained encoder; seed {runs['seed'].iloc[0]}."
    note += " Where some classes are rare, only they and report.classes are drawn."
    ends = [(title, images[0], images[-1]) for title, images, _ in rows]
    yield Figure("latent", "Latent evolution", lambda: evolution_figure(ends), note)
    reels = [
        (title, images, [0, *record.arrays["arrived"].sum(axis=1).tolist()])
        for title, images, record in rows
        if len(images) == len(rows[0][1])
    ]
    note = "Above, the reconstruction; below, its change since pre-training (red: brighter, blue: darker)."
    yield Film("latent_film", "Latent evolution along the stream", film(reels, len(rows)), note)


def _rare_classes(record: Record) -> list[str]:
    shares, class_of = record.arrays["shares"], record.arrays["class_of"]
    rare = np.unique(class_of[(shares == shares.min()) & (shares < shares.max())])
    return [record.facts["class_names"][index] for index in rare]
