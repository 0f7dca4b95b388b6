"""CUDA's rules about devices, enforced on tensors that really lie on the CPU.

A tensor is "on the GPU" if its storage bears a mark. docs/gpu.md says what this can show, and what it cannot.
"""

import contextlib
from unittest import mock

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

GPU, CPU = torch.device("cuda:0"), torch.device("cpu")
PROPERTIES = {"device": GPU, "is_cuda": True, "is_cpu": False}
UNWATCHED = {"device", "_parse_to", "untyped_storage"}
MAY_MIX_DEVICES = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "view_as", "expand_as", "backward", "grad"}


def is_on_gpu(value):
    return isinstance(value, Tensor) and hasattr(value.untyped_storage(), "is_pretended")


def named_device(value):
    is_name = isinstance(value, str) and value.partition(":")[0] in ("cpu", "cuda")
    return torch.device(value) if is_name or isinstance(value, torch.device) else None


def check_indexing(target, index, value=None):
    parts = index if isinstance(index, tuple) else (index,)
    if not is_on_gpu(target) and any(is_on_gpu(part) and part.ndim for part in parts):
        raise RuntimeError("a tensor on the CPU is indexed by one on the GPU")
    is_scattered = any(isinstance(part, Tensor | np.ndarray | list) for part in parts)
    if is_scattered and isinstance(value, Tensor) and value.ndim and is_on_gpu(value) != is_on_gpu(target):
        raise RuntimeError("values are put into a tensor on another device")


class PretendGpu(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), keywords=None):
        name, keywords = getattr(function, "__name__", ""), dict(keywords or {})
        if name in UNWATCHED:
            return function(*arguments, **keywords)
        tensors = [value for value in tree_leaves((arguments, keywords)) if isinstance(value, Tensor)]
        on_gpu = any(map(is_on_gpu, tensors))
        if on_gpu and name == "__get__" and (attribute := getattr(function.__self__, "__name__", "")) in PROPERTIES:
            return PROPERTIES[attribute]
        if on_gpu and name in ("numpy", "__array__", "__reduce_ex__"):
            if not keywords.get("force"):
                raise TypeError(f"a tensor on the GPU is given to {name}")
            return function(*arguments, **keywords).copy()

        destination = named_device(keywords.get("device"))
        keywords |= {"device": CPU} if destination else {}
        if name in ("cpu", "cuda"):
            destination, function = torch.device(name), lambda tensor: tensor
        elif name in ("to", "type_as"):
            for value in arguments[1:]:
                like = (GPU if is_on_gpu(value) else CPU) if isinstance(value, Tensor) else named_device(value)
                destination = like or destination
            arguments = [CPU if named_device(value) else value for value in arguments]
        elif name in ("__getitem__", "__setitem__"):
            check_indexing(*arguments)
            on_gpu = is_on_gpu(arguments[0])
        elif name == "copy_":
            on_gpu = is_on_gpu(arguments[0])
        elif on_gpu and name not in MAY_MIX_DEVICES and any(one.ndim and not is_on_gpu(one) for one in tensors):
            raise RuntimeError(f"{name} is given tensors on two devices")

        on_gpu = destination.type == "cuda" if destination else on_gpu
        if on_gpu and keywords.get("generator") is not None:
            raise RuntimeError("a generator of the CPU draws for the GPU")
        result = function(*arguments, **keywords)
        if destination and isinstance(result, Tensor) and is_on_gpu(result) != on_gpu:
            result = result.clone()  # a move must not mark the storage that it came from
        for tensor in tree_leaves(result) if on_gpu else []:
            if isinstance(tensor, Tensor):
                tensor.untyped_storage().is_pretended = True
        return result


@contextlib.contextmanager
def pretend_gpu():
    with (
        mock.patch("torch.cuda.device", lambda device: contextlib.nullcontext()),
        mock.patch("torch.cuda.get_device_name", lambda device: "pretended"),
        mock.patch.multiple(
            "torch.cuda", get_rng_state=mock.DEFAULT, set_rng_state=mock.DEFAULT, manual_seed=mock.DEFAULT
        ),
        mock.patch("bench.neural.stacks.cohorts.WIDEST_STACK", 2),
        PretendGpu(),
    ):
        yield
