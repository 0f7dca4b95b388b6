"""What a report opens with: which method leads, by how much, how sure that is, and which class suffers."""

import math

import pandas as pd

from bench.metrics.ranks import ALPHA
from bench.metrics.registry import METRICS
from bench.report.document import number, p_values, plus_minus
from bench.report.intervals import digits, means, spoken
from bench.report.latest import LATEST, is_latest
from bench.report.paired import POOLED, by_seed, tested, why_untested
from bench.report.results import Tables
from bench.report.sections.ranks import Board
from bench.tables.cells import some

MOST_SETTINGS = 6


def answer(results: Tables, pairs: pd.DataFrame, boards: list[Board]) -> list[str]:
    """In paragraphs. A method that has failed could have led, so the answer names it."""
    paragraphs = [*_findings(results, pairs, boards), *_unscored(results)]
    missing = results.runs[results.runs["status"] != "finished"]
    if len(missing):
        methods = ", ".join(filter(None, missing["variant"].unique()))
        paragraphs.append(
            f"Left out are runs that did not finish: {len(missing)}" + (f", of {methods}." if methods else ".")
        )
    return paragraphs


def _findings(results: Tables, pairs: pd.DataFrame, boards: list[Board]) -> list[str]:
    """A paragraph for each board; else for each setting, if they are few; else one for all."""
    runs = results.finished.dropna(subset=results.metric)
    if runs.empty:
        needs = METRICS[results.metric].needs
        return [f"No run has a result for {spoken(results.metric)}, which needs {needs}. Change report.metric."]
    if boards:
        return [_titled(board.condition, _of_board(results, board)) for board in boards]
    if runs["setting"].nunique() > MOST_SETTINGS:
        return [_of_many_settings(results, runs, pairs)]
    return [_titled(name, _of_setting(results, part, pairs)) for name, part in runs.groupby("setting", sort=False)]


def _supports(results: Tables, runs: pd.DataFrame) -> pd.Series:
    """By class: the most rows on which one of these runs was scored."""
    table = results.per_class[results.per_class["run_id"].isin(runs["run_id"])]
    return table.groupby("class", sort=False)["support"].max()


def _unscored(results: Tables) -> list[str]:
    """A mean over the other classes would pass for one over all."""
    found = []
    for name, runs in results.finished.groupby("data_set", sort=False):
        supports = _supports(results, runs)
        if classes := supports.index[supports == 0].tolist():
            found.append(f"{some(classes)} in {name}")
    if not found or not results.data_is_sample:
        return []
    return [f"No figure covers a class without scored rows: {'; '.join(found)}."]


def weakest(results: Tables, runs: pd.DataFrame) -> pd.Series:
    """Of one configuration: the `subclass` with the lowest mean recall (`accuracy`), and its `support`."""
    table = results.per_subclass[results.per_subclass["run_id"].isin(runs["run_id"])]
    found = table.groupby("subclass", sort=False)[["accuracy", "support"]].mean().reset_index()
    return found.loc[found["accuracy"].idxmin()]


def _titled(setting: str, text: str) -> str:
    return f"{setting}: {text}" if setting else text


def _best_first(results: Tables, scores: pd.Series) -> pd.Series:
    return scores.sort_values(ascending=not results.higher_is_better, kind="stable")


def _of_setting(results: Tables, runs: pd.DataFrame, pairs: pd.DataFrame) -> str:
    supports = _supports(results, runs)
    if results.data_is_sample and (supports > 0).sum() == 1:
        return f"Only the class {supports.idxmax()} is scored, so a method that always names it would get 100."
    stats = means(results, runs, ["variant"], results.metric)
    order = _best_first(results, stats["mean"]).index
    leader, own = order[0], runs[runs["variant"] == order[0]]
    score = plus_minus(stats["mean"][[leader]], stats["ci95"][[leader]], digits(results.metric))[0]
    if len(order) == 1:
        return f"The {spoken(results.metric)} is {score}. {_suffering(results, own)}"
    scores = by_seed(results, runs, "variant")
    seeds, gap = tested(results, [(scores[leader], scores[order[1]])])
    listed = _listed(pairs, runs["setting"].iloc[0], leader, order[1])
    # The two best were picked from all pairs, so a pair that the table lacks is corrected for all of them.
    p = listed["p_holm"].iloc[0] if len(listed) else gap.p * math.comb(len(order), 2)
    by = plus_minus([abs(gap.mean)], [gap.ci95], digits(results.metric))[0]
    if not seeds:
        lead = f"{leader} leads with {score} in {spoken(results.metric)}, but shares no seed with {order[1]}."
    elif gap.mean * (stats["mean"][leader] - stats["mean"][order[1]]) < 0:
        lead = f"{leader} has the best mean, {score}, but is {by} behind {order[1]} on the seeds that both finished."
    elif abs(gap.mean) < 1e-9:
        lead = f"{leader} and {order[1]} tie at {score} in {spoken(results.metric)}."
    else:
        lead = f"{leader} leads with {score} in {spoken(results.metric)}, {by} ahead of {order[1]}. {_sure(results, p)}"
    if is_latest(own).any():
        best = runs[runs["variant"] == order[1]]
        return f"{lead} No method beats repeating the latest label. {_suffering(results, best)}"
    return f"{lead} {_suffering(results, own)}"


def _listed(pairs: pd.DataFrame, within: str, *both: str) -> pd.DataFrame:
    return pairs[(pairs["within"] == within) & pairs["compared"].isin(both) & pairs["baseline"].isin(both)]


def _sure(results: Tables, p: float) -> str:
    if pd.isna(p):
        return f"That lead is untested. {why_untested(results)}"
    verdict = "is significant" if p < ALPHA else "could be chance"
    return f"That lead {verdict} (p = {p_values([min(p, 1)])[0]})."


def _suffering(results: Tables, runs: pd.DataFrame, where: str = "") -> str:
    name, worst = runs["variant"].iloc[0], weakest(results, runs)
    if worst["accuracy"] == 100:
        return f"{name or 'It'} gets every scored row right."
    opening = f"The weakest class of {name}" if name else "The weakest class"
    if where:
        opening += f", in {where},"
    by_seed = results.per_subclass[results.per_subclass["run_id"].isin(runs["run_id"])].groupby("subclass")["share"]
    if (by_seed.nunique() > 1).any():  # each seed makes other classes rare
        return f"{opening} differs by seed, and has a recall of {number(runs['worst_subclass'].mean())} on average."
    rows = f"{worst['support']:,.0f} {'row' if worst['support'] == 1 else 'rows'}"
    return f"{opening} is {worst['subclass']}, with a recall of {number(worst['accuracy'])} on {rows}."


def _of_many_settings(results: Tables, runs: pd.DataFrame, pairs: pd.DataFrame) -> str:
    scores = runs.groupby(["setting", "variant"], sort=False)[results.metric].mean().unstack()
    hardest = runs.groupby(["setting", "variant"], sort=False)["worst_subclass"].mean()
    shown = digits(results.metric)
    if scores.shape[1] == 1:
        order, leader = _best_first(results, scores.iloc[:, 0]), scores.columns[0]
        ends = [f"{number(order.iloc[end], shown)} ({order.index[end]})" for end in (0, -1)]
        text = f"Over {len(order)} settings, the {spoken(results.metric)} goes from {ends[0]} to {ends[1]}."
    else:
        wins = (scores.idxmax(axis=1) if results.higher_is_better else scores.idxmin(axis=1)).value_counts()
        leader = wins.index[0]
        text = f"{leader} has the best {spoken(results.metric)} in {wins.iloc[0]} of {len(scores)} settings."
        rival = _best_first(results, scores.drop(columns=leader).mean()).index[0]
        for pair in _listed(pairs, POOLED, leader, rival).dropna(subset="p_holm").itertuples():
            gap = plus_minus([pair.difference], [pair.ci95], shown, signed=True)[0]
            text += f" Over all, {pair.compared} minus {pair.baseline} is {gap} (p = {p_values([pair.p_holm])[0]})."
    setting = hardest.xs(leader, level="variant").idxmin()
    own = runs[(runs["setting"] == setting) & (runs["variant"] == leader)]
    return f"{text} {_suffering(results, own, setting)}"


def _of_board(results: Tables, board: Board) -> str:
    leader, second = board.mean_ranks.index[:2]
    scores, shown = board.complete, digits(results.metric)
    best = (board.ranks[leader] == board.ranks.min(axis=1)).sum()
    tests = board.tests[board.tests["first"] == leader]
    verb = "leads" if board.mean_ranks.iloc[0] < board.mean_ranks.iloc[1] else "shares the lead"
    text = (
        f"{leader} {verb} over {len(scores)} data sets, with a mean rank of {board.mean_ranks.iloc[0]:.2f} against "
        f"{board.mean_ranks.iloc[1]:.2f} for {second}, and is best on {best}. Its mean {spoken(results.metric)} is "
        f"{number(scores[leader].mean(), shown)} against {number(scores[second].mean(), shown)}. "
        f"{_sure(results, tests['p_holm'].iloc[0])}"
    )
    if leader == LATEST:
        text, leader = f"{text} No method beats repeating the latest label.", second
    own = board.runs[board.runs["variant"] == leader].dropna(subset="accuracy")
    hardest = own.groupby("data_set")["worst_subclass"].mean().idxmin()
    return f"{text} {_suffering(results, own[own['data_set'] == hardest], hardest)}"
