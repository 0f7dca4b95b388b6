from collections.abc import Iterator

import pandas as pd

from bench.report.document import Section, Table, number, p_values, plus_minus
from bench.report.results import Tables
from bench.report.statistics import describe
from bench.report.summary import paired


def leaderboard(results: Tables) -> Iterator[Section]:
    """One table per setting, best first."""
    baseline, pairs = results.manifest["report"]["baseline"], paired(results)
    for position, (setting, runs) in enumerate(results.finished.groupby("setting", sort=False), start=1):
        metrics = ["accuracy", "worst_subclass", "minority_change", "seconds", "bytes"]
        stats = {metric: describe(runs, ["variant"], metric) for metric in metrics}
        accuracy = stats["accuracy"]
        versus = pairs[(pairs["within"] == setting) & pairs["baseline"].map(lambda name: baseline in name.split())]
        versus = versus.drop_duplicates("compared").set_index("compared").reindex(accuracy.index)
        cells = pd.DataFrame({"method": accuracy.index}, index=accuracy.index)
        cells["seeds"] = [f"{n} (fewer)" if n < accuracy["n"].max() else n for n in accuracy["n"]]
        for metric in metrics[:3]:
            if stats[metric]["mean"].notna().any():
                signed = metric == "minority_change"
                cells[metric.replace("_", " ")] = plus_minus(stats[metric]["mean"], stats[metric]["ci95"], 1, signed)
        if versus["baseline"].notna().any():
            if versus["baseline"].nunique() > 1:
                cells["baseline"] = versus["baseline"]
            cells[f"minus {baseline}"] = plus_minus(versus["difference"], versus["ci95"], signed=True)
            cells["p (Holm)"] = p_values(versus["p_holm"])
        cells["seconds"] = [number(seconds) for seconds in stats["seconds"]["mean"]]
        cells["kB"] = [number(count / 1000, 0) for count in stats["bytes"]["mean"]]
        note = (
            "Means over seeds ± the 95% t interval. Differences are paired on shared seeds. Seconds are per run on one "
            "core. kB is all that is kept beside the model and its optimiser."
        )
        name = f"leaderboard_{setting if setting.isidentifier() else position}"
        ranked = cells.loc[accuracy["mean"].sort_values(ascending=False).index]
        yield Table(name, f"Leaderboard {setting}".strip(), ranked, note)
