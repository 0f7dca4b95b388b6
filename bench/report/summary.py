"""Each configuration's means."""

import pandas as pd

from bench.metrics.registry import METRICS
from bench.report.document import TableSection, plus_minus
from bench.report.intervals import CHANGES, covered, digits, means, spoken
from bench.report.latest import LATEST, with_latest
from bench.report.naming import with_stems
from bench.report.results import Tables, main_group

NOTES = {
    "balanced_accuracy": "Balanced accuracy is the mean recall over classes.",
    "windowed_balanced": "Windowed, it is taken in each tenth of the stream, and averaged.",
    "pr_auc": "PR AUC says how well the scores rank the rarer class, whatever the cut.",
    "accuracy_change": "A change is since pre-training; the minority is the stream's rarest class.",
    "forgetting": "Forgetting is a class's best earlier recall minus its last, averaged over classes.",
    "average_accuracy": "Average accuracy is on the classes seen so far, over the ends of tasks or the checkpoints.",
    **{
        name: f"The {metric.spoken} is no percentage, and {'higher' if metric.higher_is_better else 'lower'} is better."
        for name, metric in METRICS.items()
        if not metric.is_in_percent
    },
    "wrong_labels": "Wrong labels are those in the final memory.",
    "task ends": "A learner that is told of task ends also sees each task's samples again then.",
}


def summarise(results: Tables) -> pd.DataFrame:
    """summary.csv. On a user's file or a stream, the best of each setting comes first."""
    results = with_latest(results)
    runs = results.runs
    axes = results.setting_axes + results.method_axes or [main_group(runs)]
    first = with_stems(runs).drop_duplicates("configuration").set_index("configuration", drop=False)
    summary = first[axes].copy()
    summary["seeds"] = runs.groupby("configuration")["accuracy"].count()
    summary["missing"] = runs.groupby("configuration").size() - summary["seeds"]
    if runs["task_ends"].any():
        summary["task ends"] = runs.groupby("configuration")["task_ends"].any().map({True: "told", False: ""})
    columns: dict[str, pd.Series] = {}
    for metric in (metric for metric in METRICS if runs[metric].notna().any()):
        stats = means(results, runs, ["configuration"], metric)
        columns |= {metric: stats["mean"], f"{metric}_ci95": stats["ci95"]}
    names = [name for metric in METRICS for name in (metric, f"{metric}_ci95")]
    summary = summary.join(pd.DataFrame(columns).reindex(columns=names))
    if results.data_is_sample:
        order = pd.DataFrame({"setting": pd.factorize(first["setting"])[0], "score": summary[results.metric]})
        summary = summary.loc[order.sort_values([*order], ascending=[True, not results.higher_is_better]).index]
    return summary.reset_index(drop=True)


def follows_time(results: Tables) -> bool:
    """Whether the sweep asked for more than the stream's own few checkpoints."""
    protocols = (results.config(run).get("evaluation") or {} for run in results.records)
    return results.in_time or any(protocol.get("every") for protocol in protocols)


def summary_table(summary: pd.DataFrame, results: Tables | None = None) -> TableSection:
    """The summary as a table. With `results`, it has the columns that suit them, and a note on its intervals."""
    cells = summary.iloc[:, : summary.columns.get_loc("accuracy")].copy()
    if not summary["missing"].any():
        cells = cells.drop(columns="missing")
    metrics = _shown(summary, results) if results else ["accuracy", "balanced_accuracy", *CHANGES, "worst_class"]
    metrics = [metric for metric in dict.fromkeys(metrics) if summary[metric].notna().any()]
    for metric in metrics:
        cells[spoken(metric)] = plus_minus(
            summary[metric], summary[f"{metric}_ci95"], digits(metric), metric in CHANGES
        )
    notes = [note for column, note in NOTES.items() if column in [*metrics, *cells]]
    if results:
        notes.insert(0, f"In percent, as means over seeds. {covered(results)}")
    if results and results.in_time:
        notes.append(f"Rows are predicted before their labels arrive; “{LATEST}” repeats the last one to arrive.")
    return TableSection("summary", "Summary", cells.rename(columns={"dataset.path": "data set"}), " ".join(notes))


def _shown(summary: pd.DataFrame, results: Tables) -> list[str]:
    drifted = summary["accuracy_before"].notna().any()
    metrics = [results.metric, "accuracy"]
    if results.data_is_sample:
        metrics.append("balanced_accuracy")
    if results.in_time:
        metrics.append("windowed_balanced")
    if results.has_two_classes(results.records):
        metrics.append("pr_auc")
    metrics += [*CHANGES, "worst_class"]
    if not drifted and not results.in_time:
        if not (results.data_is_sample and summary["worst_subclass"].equals(summary["worst_class"])):
            metrics.append("worst_subclass")
        metrics.append("forgetting")
    if follows_time(results) and not results.in_time:
        metrics += ["average_accuracy", "worst_accuracy"]
    return [*metrics, "wrong_labels"]
