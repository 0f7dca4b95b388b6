"""Call a torch module, an estimator or a function on a batch, and leave it as it was."""

import contextlib
import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from bench.auditing.columns import as_array
from bench.core.errors import InputError
from bench.neural.replay.memory import as_tensor

Call = Callable[[Any], Any]


class Caller:
    """Calls a model on batches. It tries conversions and unpacking, and keeps the first way that works."""

    def __init__(self, model: Any, name: str, layer: str | None, stack: contextlib.ExitStack) -> None:
        self.model = model.module() if isinstance(model, torch.export.ExportedProgram) else model
        self.name, self.layer, self.latents = name, layer, list[Tensor]()
        self._way: Call | None = None
        self._caught: Tensor | None = None
        self._mode_is_fixed = False
        if isinstance(self.model, nn.Module):
            self._prepare(stack)
        elif isinstance(model, type) or not (callable(model) or hasattr(model, "predict")):
            raise InputError(
                f"`{name}` is a {type(model).__name__}. Give a torch module, an estimator with `predict` or a "
                "function, or use bench.audit_predictions."
            )
        elif layer:
            raise InputError(f"`{name}` is no torch module, so it has no layers. Leave `layer` out.")

    def __call__(self, inputs: Any, rows: int) -> Any:
        self._caught, errors = None, []
        for way in [self._way] if self._way else self._ways(inputs):
            try:
                output = way(inputs)
            except InputError:
                raise
            except Exception as error:
                errors.append(error)
                continue
            if not self._way and self._mode_is_fixed:
                self._check_repeatable(way, inputs)
            self._way = way
            self._keep_latents(rows)
            return output
        fixed = " If it was exported for one batch size, export it with dynamic_shapes." if self._mode_is_fixed else ""
        raise InputError(
            f"The model `{self.name}` fails on a batch ({type(errors[0]).__name__}: {str(errors[0])[:200]}). "
            f"Give inputs that it takes, or wrap it.{fixed}"
        ) from errors[0]

    def _ways(self, inputs: Any) -> Iterator[Call]:
        if isinstance(self.model, nn.Module):
            call, signed, conversions = self.model, self.model.forward, self._conversions()
        elif hasattr(self.model, "predict"):
            call = signed = self.model.predict
            conversions = [lambda x: as_array(x) if isinstance(x, Tensor) else x]
        else:
            call = signed = self.model
            conversions = [lambda x: x, as_array, _tensor, lambda x: _tensor(x, torch.get_default_dtype())]
        forms: list[Call] = [call]
        if isinstance(inputs, Mapping):
            keys = _keywords(signed, inputs)
            if keys:
                forms.insert(0, lambda x: call(**{key: x[key] for key in keys}))
            if len(inputs) == 1:
                forms.append(lambda x: call(*x.values()))
        elif isinstance(inputs, tuple | list) and _holds_arrays(inputs):
            forms += [lambda x: call(*x)]
        for convert, form in itertools.product(conversions, forms):
            yield lambda x, convert=convert, form=form: form(_each(convert, x))  # type: ignore[misc]

    def _conversions(self) -> list[Call]:
        """The casts to try. Floats are cast to the model's type only if it refuses them as they are."""
        own = list(itertools.chain(self.model.parameters(), self.model.buffers()))
        device = own[0].device if own else None
        floats = dict.fromkeys([None, *(t.dtype for t in own if t.is_floating_point()), torch.get_default_dtype()])
        return [lambda x, dtype=dtype: _tensor(x, dtype, device) for dtype in floats]  # type: ignore[misc]

    def _prepare(self, stack: contextlib.ExitStack) -> None:
        modules = dict(self.model.named_modules())
        for path, module in modules.items():
            if hasattr(module, "training"):  # freezing removes it
                stack.callback(setattr, module, "training", module.training)
            if any(map(is_lazy, module.parameters(recurse=False))):
                stack.enter_context(module.register_forward_pre_hook(self._refusal(path), prepend=True))
        self._buffers = [
            (module, key, buffer, buffer.detach().clone())
            for module in modules.values()
            for key, buffer in module.named_buffers(recurse=False)
            if not is_lazy(buffer)
        ]
        stack.callback(self._restore_buffers)
        self._mode_is_fixed = any(
            isinstance(m, torch.jit.ScriptModule | torch.fx.GraphModule) for m in modules.values()
        )
        self._evaluate(self.model)
        if self.layer:
            if self.layer not in modules:
                choices = ", ".join(list(modules)[1:30])
                raise InputError(f"The model `{self.name}` has no layer {self.layer!r}. Choose from: {choices}.")
            if isinstance(modules[self.layer], torch.jit.ScriptModule):
                raise InputError(
                    f"`{self.name}` is scripted, which hides its layers. Give the original, or no `layer`."
                )
            stack.enter_context(modules[self.layer].register_forward_hook(self._catch))

    def _evaluate(self, module: nn.Module) -> None:
        try:
            module.eval()
        except NotImplementedError:  # it is or holds an exported module, whose mode was fixed at export
            module.training = False
            for child in module.children():
                self._evaluate(child)

    def _refusal(self, path: str) -> Callable[..., None]:
        def refuse(*_: object) -> None:
            raise InputError(f"Lazy layer {path!r} of `{self.name}` has no weights yet. Train it, or load its weights.")

        return refuse

    def _restore_buffers(self) -> None:
        with torch.inference_mode():  # the only mode in which every kind of tensor may be written to
            for module, key, buffer, saved in self._buffers:
                if _differ(buffer, saved):
                    buffer.copy_(saved)
                if getattr(module, key) is not buffer:
                    setattr(module, key, buffer)

    def _check_repeatable(self, way: Call, inputs: Any) -> None:
        """Refuse a model that was traced or exported in training mode: its dropout and batch norm stay on."""
        first, second = (
            torch.cat([t.flatten().double() for t in _tensors(way(inputs))] or [torch.ones(1)]) for _ in "12"
        )
        learns = any(key == "running_mean" and _differ(buffer, saved) for _, key, buffer, saved in self._buffers)
        if learns or not torch.allclose(first, second, rtol=1e-3, atol=1e-4, equal_nan=True):
            raise InputError(f"`{self.name}` runs in training mode. Call .eval() before you export or trace it.")

    def _catch(self, module: nn.Module, inputs: Any, output: object) -> None:
        if not isinstance(output, Tensor) or not output.ndim:
            kind = type(output).__name__
            raise InputError(f"Layer {self.layer!r} returns a {kind}. Name a layer that returns one tensor.")
        self._caught = output.reshape(len(output), -1).to("cpu", torch.float32, copy=True)  # a later layer may edit it

    def _keep_latents(self, rows: int) -> None:
        if not self.layer:
            return
        if self._caught is None or len(self._caught) != rows:
            raise InputError(
                f"Layer {self.layer!r} of `{self.name}` gives no output per sample. Name one that every sample passes; "
                "an exported model has none."
            )
        self.latents.append(self._caught)


def _keywords(function: Call, inputs: Mapping[str, Any]) -> list[str]:
    """The keys that the function takes by name."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # compiled code
        return list(inputs)
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return [key for key in inputs if takes_any or key in parameters]


def _holds_arrays(values: tuple | list) -> bool:
    return all(getattr(value, "ndim", 0) for value in values)


def _each(convert: Call, inputs: Any) -> Any:
    if isinstance(inputs, Mapping):
        return {key: _each(convert, values) for key, values in inputs.items()}
    if isinstance(inputs, tuple | list) and _holds_arrays(inputs):
        return [_each(convert, values) for values in inputs]
    return convert(inputs)


def _tensor(values: Any, floats: torch.dtype | None = None, device: torch.device | None = None) -> Any:
    """A copy, since a model may work in place and the other model needs the same batch. Text stays as it is."""
    if not isinstance(values, Tensor) and np.asarray(values).dtype.kind not in "biuf":
        return values
    tensor = as_tensor(values, "inputs")
    return tensor.to(device, floats if tensor.is_floating_point() else None, copy=True)


def _tensors(output: Any) -> list[Tensor]:
    parts = output.values() if isinstance(output, Mapping) else output if isinstance(output, tuple | list) else [output]
    return [part for part in parts if isinstance(part, Tensor)]


def _differ(one: Tensor, other: Tensor) -> bool:
    return one.layout == torch.strided and not torch.equal(one, other)
