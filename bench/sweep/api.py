"""A sweep from Python. It runs in a process of its own, which leaves the caller as it was and reads files afresh."""

import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.core.cli import run_command
from bench.core.errors import InputError
from bench.sweep import definitions
from bench.sweep.catalogue import PARTS

if TYPE_CHECKING:
    from bench.sweep.results import Results

Folders = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
DEFAULT_SIZE = 500


@dataclass(frozen=True)
class Request:
    overrides: list[str]
    config_dirs: list[Path]
    classes: dict[str, tuple[Any, str]]  # each, or its pickle, with its hash

    def fulfil(self) -> dict[str, Any]:
        from bench.sweep.compose import Composer
        from bench.sweep.conduct import conduct, show_problems

        sweep = Composer(self.config_dirs).sweep(self.overrides)
        contents = {name: content for name, (content, _) in self.classes.items()}
        hashes = {name: content_hash for name, (_, content_hash) in self.classes.items()}
        sweep = replace(sweep, context=replace(sweep.context, definitions=contents, definition_hashes=hashes))
        done = conduct(sweep, f"bench.run_sweep({', '.join(map(repr, self.overrides))})")
        if not done.report:
            raise InputError("\n".join(["No run finished.", *done.problems[:3]]))
        show_problems(done.problems)
        return {"folder": str(done.folder.absolute())}


def run_sweep(*overrides: Any, config_dir: Folders = (), **groups: Any) -> "Results":
    """Run what `python -m bench.run` would, and return its Results. A keyword gives a group classes or names.

    A frame, among the overrides or as `dataset`, stands for `dataset.path`.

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
        request = Request([*overrides, *chosen], config_dirs, pickles)
        debug = any(override.lstrip("+").lower() == "debug=true" for override in overrides)
        if debug:
            answer = _in_this_process(replace(request, classes={k: (classes[k], pickles[k][1]) for k in classes}))
        else:
            answer = _in_a_process(request, Path(temporary))
    return replace(load_results(answer["folder"]), _definitions=classes)


def _with_frames_saved(overrides: tuple[Any, ...], groups: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The frame is kept beside the store, since the workers and `results.held_out` read it from there."""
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


def _in_this_process(request: Request) -> dict[str, Any]:
    from bench.data.loading import forget_datasets

    forget_datasets()
    return request.fulfil()


def _in_a_process(request: Request, folder: Path) -> dict[str, Any]:
    (folder / "request").write_bytes(pickle.dumps(vars(request)))
    search_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(folder)],
        env={**os.environ, "PYTHONPATH": search_path},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        assert process.stdin and process.stdout
        try:
            while text := os.read(process.stdout.fileno(), 1 << 16):
                print(text.decode(errors="replace"), end="", file=sys.stderr, flush=True)  # a notebook shows only this
        finally:
            process.communicate()  # closes its input, at which it stops
    if not (folder / "answer").is_file():
        raise RuntimeError(f"The sweep's process ended with code {process.returncode}; its output is above.")
    if "error" in (answer := json.loads((folder / "answer").read_text())):
        raise InputError(answer["error"])
    return answer


def _serve() -> int:
    def stop_with_the_caller() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=stop_with_the_caller, daemon=True).start()
    folder = Path(sys.argv[1])
    try:
        answer = Request(**pickle.loads((folder / "request").read_bytes())).fulfil()
    except (InputError, OSError) as error:
        answer = {"error": str(error)}
    (folder / "answer").write_text(json.dumps(answer))
    return 0


if __name__ == "__main__":
    run_command(_serve)
