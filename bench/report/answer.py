"""What a report opens with: which method leads, by how much, how sure that is, and which class suffers."""

import pandas as pd

from bench.metrics.ranks import ALPHA, ranks
from bench.metrics.registry import METRICS
from bench.report.document import number, p_values, plus_minus
from bench.report.intervals import digits, means, spoken
from bench.report.latest import LATEST, is_latest
from bench.report.paired import POOLED, by_seed, corrected_lead, rows_of_pair, tested
from bench.report.results import Tables
from bench.report.scenario import scenario
from bench.report.sections.ranks import Board
from bench.report.weakest import suffering
from bench.tables.cells import listing

MOST_SETTINGS = 6
RANKING = "pr_auc"  # with two classes, it judges the scores apart from the cut that makes predictions of them
NO_WINNER = "There is no single winner."


def answer(results: Tables, pairs: pd.DataFrame, boards: list[Board]) -> list[str]:
    """The paragraphs of the answer. They name any method that has failed, since it could have led."""
    paragraphs = [scenario(results), *_findings(results, pairs, boards), *_unscored(results)]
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
    telling = runs[~runs["setting"].isin(results.one_class_settings)]
    if telling["setting"].nunique() > MOST_SETTINGS:
        return [_of_many_settings(results, telling, pairs)]
    return [_titled(name, _of_setting(results, part, pairs)) for name, part in runs.groupby("setting", sort=False)]


def _supports(results: Tables, runs: pd.DataFrame) -> pd.Series:
    """For each class, the most rows on which one of these runs was scored."""
    table = results.per_class[results.per_class["run_id"].isin(runs["run_id"])]
    return table.groupby("class", sort=False)["support"].max()


def _unscored(results: Tables) -> list[str]:
    """A sentence that names the classes without scored rows, so that no mean is taken to cover them."""
    found = []
    for name, runs in results.finished.groupby("data_set", sort=False):
        supports = _supports(results, runs)
        if classes := supports.index[supports == 0].tolist():
            found.append(f"{listing(classes)} in {name}")
    if not found or not results.data_is_sample:
        return []
    return [f"No figure covers a class without scored rows: {'; '.join(found)}."]


def _titled(setting: str, text: str) -> str:
    return f"{setting}: {text}" if setting else text


def _best_first(results: Tables, scores: pd.Series) -> pd.Series:
    return scores.sort_values(ascending=not results.higher_is_better, kind="stable")


def _shows_as_zero(gap: float, metric: str) -> bool:
    return round(gap, digits(metric)) == 0


def _of_setting(results: Tables, runs: pd.DataFrame, pairs: pd.DataFrame) -> str:
    if runs["setting"].iloc[0] in results.one_class_settings:
        name = _supports(results, runs).idxmax()
        return f"Only the class {name} is scored, so a method that always names it would get 100."
    order = _best_first(results, runs.groupby("variant", sort=False)[results.metric].mean()).index
    own, ranking = runs[runs["variant"] == order[0]], _ranking_scores(results, runs)
    if len(order) == 1:
        shown = [results.metric, *[RANKING] * len(ranking)]
        scores = ", and the ".join(f"{spoken(metric)} is {_score(results, own, metric)}" for metric in shown)
        return f"The {scores}. {suffering(results, own)}"
    is_disputed = _is_disputed(ranking, order[0])
    sentences = [NO_WINNER * is_disputed, _lead(results, runs, pairs, results.metric, is_disputed)]
    if len(ranking) > 1:
        sentences.append(_lead(results, runs, pairs, RANKING, is_disputed))
    elif len(ranking):
        name = ranking.index[0]
        sentences.append(
            f"The {spoken(RANKING)} of {name} is {_score(results, runs[runs['variant'] == name], RANKING)}."
        )
    if is_latest(own).any():
        sentences.append("No method beats repeating the latest label.")
        own = runs[runs["variant"] == order[1]]
    elif len(ranking) and order[0] not in ranking:
        sentences.append(f"{order[0]} gives no probabilities, and so has no {spoken(RANKING)}.")
    return " ".join(filter(None, [*sentences, suffering(results, own)]))


def _score(results: Tables, runs: pd.DataFrame, metric: str) -> str:
    """One configuration's mean and interval, as text."""
    stats = means(results, runs, ["variant"], metric)
    return plus_minus(stats["mean"], stats["ci95"], digits(metric))[0]


def _lead(results: Tables, runs: pd.DataFrame, pairs: pd.DataFrame, metric: str, is_disputed: bool) -> str:
    """Sentences on how far the best method of a setting leads the second, and whether that is significant."""
    scores = runs.groupby("variant", sort=False)[metric].mean().dropna()
    leader, second = scores.sort_values(ascending=not METRICS[metric].higher_is_better, kind="stable").index[:2]
    score = f"{_score(results, runs[runs['variant'] == leader], metric)} in {spoken(metric)}"
    sides = by_seed(runs, "variant", metric)
    seeds, gap, obstacle = tested(results, [(sides[leader], sides[second])], metric)
    by = plus_minus([abs(gap.mean)], [gap.ci95], digits(metric))[0]
    verb = "has" if is_disputed else "leads with"
    if not seeds:
        return f"{leader} {verb} {score}, but shares no seed with {second}."
    if _shows_as_zero(gap.mean, metric):
        return f"{leader} and {second} tie at {score}."
    if gap.mean * (scores[leader] - scores[second]) < 0:
        return f"{leader} has the best mean, {score}, but is {by} behind {second} on the seeds that both finished."
    p = corrected_lead(results, pairs, runs, metric, (leader, second), gap.p)
    return f"{leader} {verb} {score}, {by} ahead of {second}. {_sure(p, obstacle)}"


def _ranking_scores(results: Tables, runs: pd.DataFrame) -> pd.Series:
    """By method, the best first: the mean of RANKING over the settings of two classes. Empty where it adds nothing."""
    runs = runs.dropna(subset=RANKING)
    runs = runs.loc[[results.metric != RANKING and results.has_two_classes([run_id]) for run_id in runs["run_id"]]]
    table = runs.groupby(["setting", "variant"])[RANKING].mean().unstack().dropna()
    return table.mean().dropna().sort_values(ascending=False, kind="stable")


def _is_disputed(ranking: pd.Series, leader: str) -> bool:
    """Whether another method ranks the rare class better than the leader does."""
    return leader in ranking and not _shows_as_zero(ranking.iloc[0] - ranking[leader], RANKING)


def _mean_ranking(ranking: pd.Series, leader: str) -> str:
    """A sentence with the mean PR AUC of the best method, and that of the leader or else the second."""
    if ranking.empty:
        return ""
    names = list(dict.fromkeys([ranking.index[0], *[leader] * (leader in ranking), *ranking.index]))[:2]
    scores = " and ".join(number(ranking[name]) + f" for {name}" * bool(name) for name in names)
    return f"Where there are two classes, the mean {spoken(RANKING)} is {scores}."


def _sure(p: float, obstacle: str = "") -> str:
    if pd.isna(p):
        return f"That lead is untested. {obstacle}"
    verdict = "is significant" if p < ALPHA else "could be chance"
    return f"That lead {verdict} (p = {p_values([min(p, 1)])[0]})."


def _of_many_settings(results: Tables, runs: pd.DataFrame, pairs: pd.DataFrame) -> str:
    scores = runs.groupby(["setting", "variant"], sort=False)[results.metric].mean().unstack()
    shown, ranking = digits(results.metric), _ranking_scores(results, runs)
    if scores.shape[1] == 1:
        order, leader = _best_first(results, scores.iloc[:, 0]), scores.columns[0]
        ends = [f"{number(order.iloc[end], shown)} ({order.index[end]})" for end in (0, -1)]
        text = f"Over {len(order)} settings, the {spoken(results.metric)} goes from {ends[0]} to {ends[1]}."
    else:
        wins = (ranks(scores, results.higher_is_better) == 1).sum().sort_values(ascending=False, kind="stable")
        leader = wins.index[0]
        text = f"{leader} has the best {spoken(results.metric)} in {wins.iloc[0]} of {len(scores)} settings."
        if wins.iloc[0] == wins.iloc[1]:
            text = (
                f"{leader} and {wins.index[1]} tie, each with the best {spoken(results.metric)} in {wins.iloc[0]} of "
                f"{len(scores)} settings."
            )
        rival = _best_first(results, scores.drop(columns=leader).mean()).index[0]
        for pair in rows_of_pair(pairs, POOLED, leader, rival).dropna(subset="p_holm").itertuples():
            gap = plus_minus([pair.difference], [pair.ci95], shown, signed=True)[0]
            text += f" Over all, {pair.compared} minus {pair.baseline} is {gap} (p = {p_values([pair.p_holm])[0]})."
    sentences = [NO_WINNER * _is_disputed(ranking, leader), text, _mean_ranking(ranking, leader)]
    return " ".join(filter(None, [*sentences, _hardest(results, runs[runs["variant"] == leader], "setting")]))


def _of_board(results: Tables, board: Board) -> str:
    (leader, second), mean_ranks = board.mean_ranks.index[:2], board.mean_ranks.iloc[:2].round(2).tolist()
    scores, shown = board.complete, digits(results.metric)
    runs = board.runs[board.runs["data_set"].isin(scores.index)].dropna(subset="accuracy")
    ranking = _ranking_scores(results, runs)
    is_disputed, over = _is_disputed(ranking, leader), f"over {len(scores)} data sets"
    if mean_ranks[0] == mean_ranks[1]:
        lead, sure = f"{leader} and {second} tie {over}, with a mean rank of {mean_ranks[0]:.2f}.", ""
    else:
        lead = (
            f"{leader} {'comes first' if is_disputed else 'leads'} {over}, with a mean rank of {mean_ranks[0]:.2f} "
            f"against {mean_ranks[1]:.2f} for {second}, and is best on {board.wins[leader]}."
        )
        sure = _sure(board.tests["p_holm"].iloc[0])
    both = " and ".join(f"{number(scores[name].mean(), shown)} for {name}" for name in (leader, second))
    sentences = [NO_WINNER * is_disputed, lead, sure, f"The mean {spoken(results.metric)} is {both}."]
    sentences.append(_mean_ranking(ranking, leader))
    if leader == LATEST:
        sentences.append("No method beats repeating the latest label.")
        leader = second
    return " ".join(filter(None, [*sentences, _hardest(results, runs[runs["variant"] == leader], "data_set")]))


def _hardest(results: Tables, runs: pd.DataFrame, column: str) -> str:
    """A sentence on one method's weakest class, in the setting or data set where it is weakest."""
    place = runs.groupby(column, sort=False)["worst_class"].mean().idxmin()
    return suffering(results, runs[runs[column] == place], place)
