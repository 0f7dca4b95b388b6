"""A sweep from Python. It runs in a process of its own, which leaves the caller as it was and reads files afresh."""

import json
import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.core.errors import InputError
from bench.sweep import definitions
from bench.sweep.catalogue import PARTS
from bench.sweep.process import Request, in_a_process

if TYPE_CHECKING:
    from bench.sweep.results import Results

Folders = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
DEFAULT_SIZE = 500


def run_sweep(*overrides: Any, config_dir: Folders = (), report: bool = True, **groups: Any) -> "Results":
    """Run what `python -m bench.run` would, and return its Results. A keyword gives a group classes or names.

    A frame, among the overrides or as `dataset`, stands for `dataset.path`. With `report=False` no table or figure is
    written, and the process is kept for the next such call, as a search makes many.

    >>> run_sweep("memory=cbr")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    bench.core.errors.InputError: Unknown option memory=cbr. Choose from: cbrs, ...

    >>> results = bench.run_sweep("dataset=digits", "learner=latest", "name=example", "debug=true")
    >>> results.runs["status"].tolist()
    ['finished']
    """
    from bench.sweep.results import load_results

    overrides, groups = _with_frames_saved(overrides, groups)
    if wrong := [override for override in overrides if not isinstance(override, str)]:
        raise InputError(f"{wrong[0]!r} is no override. Give each as a text of its own, such as 'seed=0-4'.")
    folders = [config_dir] if isinstance(config_dir, str | os.PathLike) else config_dir or []
    config_dirs = [Path(folder).expanduser().absolute() for folder in folders]
    with tempfile.TemporaryDirectory() as temporary:
        chosen, classes = _options(groups, Path(temporary))
        classes |= definitions.named_in(overrides, config_dirs)
        pickles = {name: definitions.pickled(name, value) for name, value in classes.items()}
        if groups:
            config_dirs.append(Path(temporary))
        request = Request([*overrides, *chosen], config_dirs, pickles, report)
        debug = any(override.lstrip("+").lower() == "debug=true" for override in overrides)
        if debug:
            answer = replace(request, classes={k: (classes[k], pickles[k][1]) for k in classes}).fulfil()
        else:
            answer = in_a_process(request, Path(temporary))
    return replace(load_results(answer["folder"]), _definitions=classes)


def _with_frames_saved(overrides: tuple[Any, ...], groups: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Save a DataFrame argument beside the store, and put its path into the overrides for the workers."""
    frames = [value for value in (*overrides, groups.get("dataset")) if hasattr(value, "columns")]
    if not frames:
        return overrides, groups
    if len(frames) > 1 or any(isinstance(one, str) and one.startswith("dataset.path=") for one in overrides):
        raise InputError("run_sweep takes one frame, or else dataset.path. Leave the others out.")
    from bench.sweep.compose import arguments
    from bench.tables.formats.files import save_frame

    others = tuple(override for override in overrides if override is not frames[0])
    given = arguments.parse([override for override in others if str(override).startswith("output_dir=")])
    folder = str(arguments.values(given["output_dir"], integer=False)[0]) if given else "outputs"
    file = save_frame(frames[0], Path(folder).expanduser() / "frames")
    groups = {group: value for group, value in groups.items() if value is not frames[0]}
    return (*others, "dataset=file", f"dataset.path={json.dumps(str(file), ensure_ascii=False)}"), groups


def _options(groups: dict[str, Any], folder: Path) -> tuple[list[str], dict[str, Any]]:
    """Write an option for each class. Returns the overrides, and the classes that cannot be imported by name."""
    overrides, classes = [], dict[str, Any]()
    for group, values in groups.items():
        if group not in PARTS:
            raise InputError(f"run_sweep has no argument {group}. Give keys as text, such as '{group}=...'.")
        values = values if isinstance(values, list | tuple) else [values]
        for value in (value for value in values if not isinstance(value, str)):
            if not getattr(value, "__name__", "").isidentifier():
                raise InputError(f"{group}={value!r} has no name. Give a class or a function, not an instance.")
            if (file := folder / group / f"{value.__name__}.yaml").exists():
                raise InputError(f"Two of the classes for {group} are named {value.__name__}. Rename one.")
            importable = definitions.is_importable(value)
            target = f"{value.__module__ if importable else '__main__'}.{value.__name__}"
            classes |= {} if importable else {target: value}
            file.parent.mkdir(exist_ok=True)
            file.write_text(json.dumps({"_target_": target, **({"size": DEFAULT_SIZE} if group == "memory" else {})}))
        overrides.append(f"{group}={','.join(str(getattr(value, '__name__', value)) for value in values)}")
    return overrides, classes
