"""The FLOPs of torch's operations: its own formulas, and those that it lacks.

As is usual, work that is done once an element, such as an activation or an optimizer's step, counts as nothing. The
costs of factorisations are the leading terms in Golub and Van Loan, Matrix Computations.
"""

import math
from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry


def _product(a: Tensor, b: Tensor, *_: Any) -> float:
    return 2 * a.numel() * (b.shape[-1] if b.ndim > 1 else 1)


def _added_product(_: Tensor, a: Tensor, b: Tensor, *rest: Any) -> float:
    return _product(a, b)


def _cubic(factor: float) -> Callable[..., float]:
    """The formula for work of `factor` × n³ on each n × n matrix."""
    return lambda matrix, *_: factor * matrix.numel() * min(matrix.shape[-2:])


def _substitution(matrix: Tensor, sides: Tensor, *_: Any) -> float:
    """Solving with one triangular factor."""
    return matrix.shape[-1] * sides.numel()


def _attention(query: Tensor, key: Tensor, value: Tensor, *_: Any) -> float:
    return 2 * math.prod(query.shape[:-1]) * key.shape[-2] * (query.shape[-1] + value.shape[-1])


# By the operation's name, without the _ that marks one which works in place.
FORMULAS: dict[str, Callable[..., float]] = {
    "mv": _product,
    "dot": _product,
    "addmm": _added_product,
    "addmv": _added_product,
    "addbmm": _added_product,
    "baddbmm": _added_product,
    "addr": lambda matrix, *_: 2 * matrix.numel(),
    "_euclidean_dist": lambda a, b: 2 * a.numel() * b.shape[-2],
    "_cdist_forward": lambda a, b, *_: 2 * a.numel() * b.shape[-2],
    "linalg_cholesky_ex": _cubic(1 / 3),
    "linalg_lu_factor_ex": _cubic(2 / 3),
    "cholesky_inverse": _cubic(2 / 3),
    "linalg_qr": _cubic(8 / 3),
    "linalg_inv_ex": _cubic(2),
    "_linalg_eigh": _cubic(9),
    "_linalg_svd": _cubic(21),
    "linalg_pinv": _cubic(23),
    "linalg_lstsq": lambda a, b, *_: _cubic(4 / 3)(a) + 3 * _substitution(a, b),
    "_linalg_solve_ex": lambda a, b, *_: _cubic(2 / 3)(a) + 2 * _substitution(a, b),
    "linalg_solve_triangular": _substitution,
    "linalg_lu_solve": lambda factors, _, sides: 2 * _substitution(factors, sides),
    "cholesky_solve": lambda sides, factor, *_: 2 * _substitution(factor, sides),
    "_scaled_dot_product_flash_attention_for_cpu": _attention,
    "_scaled_dot_product_flash_attention_for_cpu_backward": lambda _, *inputs: 2.5 * _attention(*inputs),
}


class Watcher(TorchDispatchMode):
    """Inside, the FLOPs of each operation are reported. Unlike torch's FlopCounterMode, it puts no hooks on modules."""

    def __init__(self, report: Callable[[int], None]) -> None:
        super().__init__()
        self._report = report

    def __torch_dispatch__(self, operation: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        result, family = operation(*arguments, **(keywords or {})), operation.overloadpacket
        if formula := FORMULAS.get(family.__name__.removesuffix("_")):
            self._report(round(formula(*arguments)))
        elif family in flop_registry:
            self._report(flop_registry[family](*arguments, **(keywords or {}), out_val=result))
        return result
