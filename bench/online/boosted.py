"""Gradient-boosted trees: scikit-learn fits them, and they are kept as plain arrays.

So they are saved without pickle, and answer one row in microseconds. scikit-learn has no public way to its trees, so
a test holds these to its own answers.
"""

import contextlib
import functools
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import ThreadpoolController

from bench.core.compiled import compiled
from bench.online.classifier import few_rows_a_class
from bench.online.part import Part

MOST_CATEGORIES = 255  # that scikit-learn takes in a column; rarer ones become gaps
LEAF = -1
NODE = np.dtype(
    [
        ("column", np.int32),  # among those that are used, or LEAF
        ("left", np.int32),
        ("right", np.int32),
        ("gap_goes_left", np.int32),
        ("value", np.float64),  # a leaf's, or the largest number that goes left
        ("categories", np.uint32, 8),  # a bit for each that goes left
    ]
)


class BoostedTrees(Part):
    """A fitted HistGradientBoostingClassifier with these `settings`. The `used` columns must vary."""

    def __init__(
        self, rows: np.ndarray, labels: np.ndarray, is_category: np.ndarray, used: np.ndarray, **settings: Any
    ) -> None:
        self.columns = used[np.argsort(~is_category[used], kind="stable")]  # scikit-learn puts categories first too
        self.categories = np.full((int(is_category[used].sum()), MOST_CATEGORIES + 1), np.inf)
        for common, column in zip(self.categories, self.columns, strict=False):
            codes, counts = np.unique(rows[np.isfinite(rows[:, column]), column], return_counts=True)
            codes = np.sort(codes[np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]])
            common[: len(codes)] = codes
        categorical = list(range(len(self.categories))) or None
        model = HistGradientBoostingClassifier(categorical_features=categorical, early_stopping=False, **settings)
        with one_thread(), few_rows_a_class():
            model.fit(self.readable(rows), labels)
        self._keep(model)

    def readable(self, rows: np.ndarray) -> np.ndarray:
        return _readable(np.ascontiguousarray(rows, float), self.columns, self.categories)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """The logits, with a column for each of `classes`."""
        return _scores(self.readable(rows), self.nodes, self.roots, self.start, len(self.categories))

    def _keep(self, model: Any) -> None:
        """Copy scikit-learn's trees. With two classes, it has trees for the second alone."""
        self.classes, baseline = model.classes_, model._baseline_prediction.ravel()
        self.start = np.append(np.zeros(len(self.classes) - len(baseline)), baseline)
        trees = [tree for iteration in model._predictors for tree in iteration]
        roots = np.cumsum([0, *(len(tree.nodes) for tree in trees)])
        self.gains = np.zeros(len(self.columns))  # what the cuts of each have gained
        self.nodes, self.roots = np.zeros(roots[-1], NODE), roots[:-1].reshape(-1, len(baseline))
        for tree, root in zip(trees, roots.tolist(), strict=False):
            theirs, ours = tree.nodes, self.nodes[root : root + len(tree.nodes)]
            ours["column"] = np.where(theirs["is_leaf"], LEAF, theirs["feature_idx"])
            ours["left"], ours["right"] = root + theirs["left"], root + theirs["right"]
            ours["gap_goes_left"] = theirs["missing_go_to_left"]
            ours["value"] = np.where(theirs["is_leaf"], theirs["value"], theirs["num_threshold"])
            np.add.at(self.gains, theirs["feature_idx"], np.where(theirs["is_leaf"], 0, theirs["gain"]))
            by_category = theirs["is_categorical"] > 0
            ours["categories"][by_category] = tree.raw_left_cat_bitsets[theirs["bitset_idx"][by_category]]


def varies(rows: np.ndarray) -> np.ndarray:
    """Which columns hold two values, or one and gaps. An infinite value is a gap."""
    rows = np.where(np.isinf(rows), np.nan, rows)
    lowest, highest = np.fmin.reduce(rows), np.fmax.reduce(rows)
    return (lowest < highest) | ((lowest == highest) & np.isnan(rows).any(axis=0))


def one_thread() -> contextlib.AbstractContextManager[Any]:
    """Limit scikit-learn to one thread, so that its sums do not depend on the number of cores."""
    return _thread_pools().limit(limits=1)


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@compiled(nogil=True)
def _readable(rows: np.ndarray, columns: np.ndarray, categories: np.ndarray) -> np.ndarray:
    readable = np.empty((len(rows), len(columns)))
    for i in range(len(rows)):
        for j, column in enumerate(columns):
            value = rows[i, column] if np.isfinite(rows[i, column]) else np.nan
            if j < len(categories) and not np.isnan(value):
                at = np.searchsorted(categories[j], value)
                value = at if categories[j, at] == value else np.nan
            readable[i, j] = value
    return readable


@compiled
def _scores(rows: np.ndarray, nodes: np.ndarray, roots: np.ndarray, start: np.ndarray, categorical: int) -> np.ndarray:
    scores, first = np.empty((len(rows), len(start))), len(start) - roots.shape[1]
    scores[:] = start
    for iteration in range(len(roots)):
        for label, root in enumerate(roots[iteration]):
            for i in range(len(rows)):
                node = nodes[root]
                while node.column != LEAF:
                    value = rows[i, node.column]
                    if np.isnan(value):
                        goes_left = node.gap_goes_left > 0
                    elif node.column < categorical:
                        goes_left = (node.categories[int(value) // 32] >> (int(value) % 32)) & 1 > 0
                    else:
                        goes_left = value <= node.value
                    node = nodes[node.left if goes_left else node.right]
                scores[i, first + label] += node.value
    return scores
