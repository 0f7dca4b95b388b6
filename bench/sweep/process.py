"""The process in which `run_sweep` conducts a sweep. Both of its ends are here: the caller's, and its own."""

import atexit
import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.core.cli import WATCHED, is_watched, run_command
from bench.core.errors import InputError

if TYPE_CHECKING:
    from bench.sweep.plan import Sweep

ANSWERED = b"\0"  # the process writes it after all other output of a request
Answer = dict[str, Any]


@dataclass(frozen=True)
class Request:
    overrides: list[str]
    config_dirs: list[Path]
    classes: dict[str, tuple[Any, str]]  # each, or its pickle, with its hash
    report: bool

    def composed(self) -> "Sweep":
        from bench.sweep.compose import Composer

        sweep = Composer(self.config_dirs).sweep(self.overrides)
        contents = {name: content for name, (content, _) in self.classes.items()}
        hashes = {name: content_hash for name, (_, content_hash) in self.classes.items()}
        return replace(sweep, context=replace(sweep.context, definitions=contents, definition_hashes=hashes))

    def fulfil(self, sweep: "Sweep | None" = None) -> Answer:
        from bench.data.loading import forget_datasets
        from bench.sweep.conduct import conduct, show_problems

        forget_datasets()
        done = conduct(
            sweep or self.composed(), f"bench.run_sweep({', '.join(map(repr, self.overrides))})", self.report
        )
        if not done.finished:
            raise InputError("\n".join(["No run finished.", *done.problems[:3]]))
        show_problems(done.problems)
        return {"folder": str(done.folder.absolute())}


class SweepProcess:
    """It takes the folder of one request a line, and stops when its input is closed."""

    def __init__(self) -> None:
        self.surroundings = _surroundings()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env=self.surroundings["environment"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    @property
    def is_usable(self) -> bool:
        return self.surroundings == _surroundings() and self._process.poll() is None

    def ask(self, request: Request, folder: Path) -> Answer:
        assert self._process.stdin and self._process.stdout
        (folder / "request").write_bytes(pickle.dumps(vars(request)))
        (answer := folder / "answer").unlink(missing_ok=True)
        self._process.stdin.write(f"{json.dumps(str(folder))}\n".encode())
        self._process.stdin.flush()
        while text := os.read(self._process.stdout.fileno(), 1 << 16):
            shown = text.replace(ANSWERED, b"").decode(errors="replace")
            print(shown, end="", file=sys.stderr, flush=True)  # a notebook shows only this
            if ANSWERED in text and answer.is_file():
                return json.loads(answer.read_text())
        raise RuntimeError(f"The sweep's process ended with code {self._process.wait()}; its output is above.")

    def close(self) -> None:
        if self.surroundings["caller"] == os.getpid():  # a fork of the caller leaves it alone
            self._process.communicate()


_idle: queue.SimpleQueue[SweepProcess] = queue.SimpleQueue()  # one for each thread that has searched at the same time


def in_a_process(request: Request, folder: Path) -> Answer:
    process, is_kept = _idle_process() or SweepProcess(), False
    try:
        while (answer := process.ask(request, folder)).get("needs_new_process"):
            process.close()
            process = SweepProcess()
        if "error" in answer:
            raise InputError(answer["error"])
        is_kept = not request.report
        return answer
    finally:
        _idle.put(process) if is_kept else process.close()


def _idle_process() -> SweepProcess | None:
    try:
        while not (process := _idle.get_nowait()).is_usable:
            process.close()
    except queue.Empty:
        return None
    return process


@atexit.register
def _close_idle() -> None:
    while not _idle.empty():
        _idle.get().close()


def _surroundings() -> dict[str, Any]:
    """What a process takes over from its caller. skewbench's own code counts, since it is imported only once."""
    search_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    code = max(file.stat().st_mtime_ns for file in Path(__file__).parents[1].rglob("*.py"))
    environment = {**os.environ, "PYTHONPATH": search_path, WATCHED: str(int(is_watched()))}
    return {"caller": os.getpid(), "folder": Path.cwd(), "environment": environment, "code": code}


def _requests() -> "queue.SimpleQueue[Path]":
    """Read the caller's lines in a thread. When the caller closes them, this process is interrupted."""
    # On Windows, importing NumPy hangs while a thread reads the standard input (numpy#24290). So it is moved away.
    lines, folders = os.fdopen(os.dup(0), "rb", buffering=0), queue.SimpleQueue[Path]()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def read() -> None:
        for line in lines:
            folders.put(Path(json.loads(line)))
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=read, daemon=True).start()
    return folders


def _serve() -> int:
    folders, first_kind = _requests(), None
    from bench.sweep.workers.start import kind_of_workers

    while True:
        folder = folders.get()
        try:
            request = Request(**pickle.loads((folder / "request").read_bytes()))
            kind = kind_of_workers(sweep := request.composed())
            first_kind = first_kind or kind
            answer = request.fulfil(sweep) if kind == first_kind else {"needs_new_process": True}
        except (InputError, OSError) as error:
            answer = {"error": str(error)}
        (folder / "answer").write_text(json.dumps(answer))
        sys.stderr.flush()
        sys.stdout.flush()
        os.write(1, ANSWERED)


if __name__ == "__main__":
    run_command(_serve)
