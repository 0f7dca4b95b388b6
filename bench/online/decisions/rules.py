"""The decisions that a user may ask for. They hold no state, so several predictors may share one."""

from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from bench.core.codec import Storable
from bench.core.errors import InputError
from bench.core.options import checked
from bench.tables.values import text_of


class Budget(Storable):
    """Answer with the class `positive` for that `share` of the rows: those for which it is most probable.

    >>> import bench, numpy as np
    >>> x = np.random.default_rng(0).normal(size=(3000, 1))
    >>> predictor = bench.Predictor(bench.Prototypes(), decision=Budget("fraud", 0.05))
    >>> said = predictor.learn(x[:1000], np.where(x[:1000, 0] > 1, "fraud", "ok")).predict(x[1000:])
    >>> round(float(np.mean(said == "fraud")), 2)
    0.05
    """

    def __init__(self, positive: Any, share: float) -> None:
        self.positive = _storable(positive)
        self.share = checked("decision.share", _storable(share), Annotated[float, Field(gt=0, lt=1)])

    def __repr__(self) -> str:
        return f"Budget({self.positive!r}, {self.share})"

    @property
    def names(self) -> list[Any]:
        return [self.positive]


class Costs(Storable):
    """Answer with the class whose expected cost is least.

    `costs` is keyed by (true class, decision) or, as in YAML, by the true class and then by the decision. A pair that
    is left out costs 1 if it is an error, and 0 if not.

    >>> import bench
    >>> predictor = bench.Predictor(bench.Grove(random_state=0), decision=Costs({("fraud", "ok"): 50}))
    >>> predictor.learn([[0.0]] * 100, (["ok"] * 9 + ["fraud"]) * 10).predict([[0.0]]).tolist()
    ['fraud']
    """

    def __init__(self, costs: Mapping[Any, Any] | None = None) -> None:
        if not isinstance(costs, Mapping | None):
            raise InputError(f"The costs {costs!r} are no dict. Give one such as {{('fraud', 'ok'): 50}}.")
        self.costs: dict[tuple[Any, Any], float] = {}
        for key, value in (costs or {}).items():
            pairs = {(key, said): cost for said, cost in value.items()} if isinstance(value, Mapping) else {key: value}
            for pair, cost in pairs.items():
                if not isinstance(pair, tuple) or len(pair) != 2:
                    raise InputError(
                        f"The cost of {pair!r} names no true class and decision. Write {{('fraud', 'ok'): 50}}, "
                        "or in a sweep 'decision.costs={fraud:{ok:50}}'."
                    )
                if not isinstance(cost, Real) or not np.isfinite(float(cost)):
                    raise InputError(f"The cost of {pair!r} is {cost!r}. Give a finite number.")
                self.costs[_storable(pair[0]), _storable(pair[1])] = float(cost)

    def __repr__(self) -> str:
        return f"Costs({self.costs})"

    @property
    def names(self) -> list[Any]:
        return list(dict.fromkeys(name for pair in self.costs for name in pair))

    def matrix(self, positions: Mapping[Any, int], classes: int) -> np.ndarray:
        """The costs, with a row for each true class and a column for each decision."""
        matrix = 1 - np.eye(classes)
        for (truth, said), cost in self.costs.items():
            matrix[positions[truth], positions[said]] = cost
        return matrix


Decision = Budget | Costs


def _storable(value: Any) -> Any:
    """The class name as a plain value. A class is found by its text, so any other type becomes that."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if type(value) in (int, float, bool, str, type(None)) else text_of(value)
