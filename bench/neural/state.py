"""A torch learner's attributes in the one codec. No object is created from the file: those that exist are filled."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench.core.codec import Reader, Writer
from bench.core.sizes import CODE
from bench.neural.rehearsal import Rehearsal
from bench.neural.task import Task, load_weights, weights_of

NO_STATE = (*CODE, Task, Rehearsal)


class LearnerWriter(Writer):
    """A Writer that also knows tensors, modules and optimizers. It leaves out what it does not know."""

    def __init__(self) -> None:
        super().__init__()
        self._parents: set[int] = set()

    def lay_out(self, value: Any) -> Any:
        if isinstance(value, NO_STATE) or id(value) in self._parents:
            return None
        self._parents.add(id(value))
        layout = super().lay_out(value)
        self._parents.remove(id(value))
        return layout

    def other(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            plain = value.detach().cpu()
            array = (plain.float() if plain.dtype == torch.bfloat16 else plain).numpy().copy()
            return ["tensor", self.add(array), str(value.dtype).removeprefix("torch.")]
        if isinstance(value, nn.Module):
            return ["module", self.pairs(weights_of(value).items())]
        if isinstance(value, torch.optim.Optimizer):
            return ["optimizer", self.lay_out(value.state_dict())]
        if isinstance(value, torch.Generator):
            return ["torch generator", self.lay_out(value.get_state())]
        if isinstance(value, dict):
            return ["dict", self.pairs(value.items())]
        return ["object", self.pairs(vars(value).items())] if hasattr(value, "__dict__") else None


class LearnerReader(Reader):
    def __init__(self, arrays: Mapping[str, np.ndarray], model: nn.Module | None = None) -> None:
        """A module that the learner made while it learned, such as a teacher, is rebuilt if it is a copy of `model`."""
        super().__init__(arrays)
        self._model = model

    def other(self, layout: Any, present: Any) -> Any:
        match layout:
            case ["tensor", name, dtype]:
                return _tensor(torch.from_numpy(self.array(name)).to(getattr(torch, dtype)), present)
            case ["module", items]:
                return self._module(self.fill({}, items), present)
            case ["optimizer", state] if isinstance(present, torch.optim.Optimizer):
                present.load_state_dict(self.filled(state))
                for group in (group for group in present.param_groups if "capturable" in group):
                    group["capturable"] = False  # it may come from a CUDA graph
            case ["torch generator", state] if isinstance(present, torch.Generator):
                present.set_state(self.filled(state))
            case ["object", items] if hasattr(present, "__dict__"):
                self.fill(vars(present), items)
        return present

    def _module(self, weights: dict[str, Tensor], present: Any) -> Any:
        if present is None and self._model is not None and weights.keys() == weights_of(self._model).keys():
            present = copy.deepcopy(self._model).eval().requires_grad_(False)
        if isinstance(present, nn.Module):
            load_weights(present, weights)
        return present


def _tensor(stored: Tensor, present: Any) -> Tensor:
    """Restore a tensor. A weight is filled in place, since the model and the optimizer hold it too."""
    if isinstance(present, Tensor) and present.requires_grad and present.shape == stored.shape:
        present.data.copy_(stored)
        return present
    return stored
