"""A sample that stands twice, as after a retry, counts once."""

import numpy as np
import pandas as pd


def once(ids: np.ndarray, is_labelled: np.ndarray) -> np.ndarray:
    """The rows that count: of each id's, the last that has a label. `ids` are codes, and -1 where a row has none."""
    order = np.argsort(is_labelled, kind="stable")
    is_repeated = pd.Series(ids[order]).duplicated(keep="last").to_numpy() & (ids[order] >= 0)
    return np.sort(order[~is_repeated])


def note(repeats: int) -> list[str]:
    remedy = "If the id names a user and not a sample, make it the group."
    return [f"Rows left out because they repeat an id: {repeats:,}. {remedy}"] if repeats else []
