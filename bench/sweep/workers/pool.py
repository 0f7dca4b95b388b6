"""A pool of worker processes. One worker's death spares the others, and all end with their parent."""

import contextlib
import multiprocessing
import os
import pickle
import pkgutil
import re
import signal
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Self, cast

from tqdm import tqdm

from bench.core.errors import OUT_OF_MEMORY, InputError, is_out_of_memory

START_METHOD = "forkserver" if "forkserver" in multiprocessing.get_all_start_methods() else "spawn"
MOST_WORKERS_ON_WINDOWS = 60  # it waits for at most 63 handles at once
SECONDS_BETWEEN_REPORTS = 0.2
NOT_THE_USERS = re.compile(r"-packages/|/bench/|/lib/python|/Lib/|^<frozen")
Tasks = deque[tuple[Any, tuple[Any, ...]]]
Answers = Iterator[tuple[Any, Any]]
OnProgress = Callable[[Any, int], None]  # is given a task's tag, and the rows that it has done so far

_to_parent: Connection | None = None  # in a worker


@dataclass(frozen=True)
class Failure:
    message: str
    killed: bool = False
    bad_input: bool = False
    traceback: str = ""


@dataclass(frozen=True)
class _Progress:
    rows: int


class RowCounter:
    """Reports one task's progress to the pool's caller. Call it with each further number of rows."""

    def __init__(self) -> None:
        self._rows, self._next_report = 0, 0.0

    def __call__(self, rows: int) -> None:
        self._rows += rows
        if _to_parent and time.monotonic() >= self._next_report:
            _to_parent.send_bytes(pickle.dumps(_Progress(self._rows)))
            self._next_report = time.monotonic() + SECONDS_BETWEEN_REPORTS


def preload(modules: list[str]) -> None:
    """Have the fork server import these modules once for all workers. Call it before a pool starts."""
    # One thread per worker keeps sums in the same order, whatever the number of workers.
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"))
    if START_METHOD == "forkserver":
        from multiprocessing import forkserver

        forkserver.set_forkserver_preload(modules)
        with _ignoring_interrupts():
            forkserver.ensure_running()


class Pool:
    """Calls functions by name, so that only the workers import them.

    concurrent.futures would not do: there, one killed worker fails every task of the others.
    """

    def __init__(self, size: int) -> None:
        self.size = min(size, MOST_WORKERS_ON_WINDOWS) if sys.platform == "win32" else size
        self._processes: dict[Connection, Any] = {}
        self._context: Any = multiprocessing.get_context(START_METHOD)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def stop(self) -> None:
        """Kill the workers. Later tasks get new ones."""
        for pipe in list(self._processes):
            self._stop(pipe)

    def run(self, function: str, tasks: Tasks, on_progress: OnProgress = lambda tag, rows: None) -> Answers:
        """Take (tag, arguments) and yield (tag, result or Failure). The caller may add tasks meanwhile."""
        busy: dict[Connection, Any] = {}
        while tasks or busy:
            while tasks and len(busy) < self.size:
                pipe = next((pipe for pipe in self._processes if pipe not in busy), None) or self._start()
                busy[pipe], arguments = tasks.popleft()
                with contextlib.suppress(OSError):  # it is dead, which the next read reports
                    pipe.send_bytes(pickle.dumps((function, arguments)))
            for pipe in cast(list[Connection], wait(list(busy))):
                try:
                    message = pickle.loads(pipe.recv_bytes())
                except (EOFError, OSError):
                    message = Failure(f"its worker was killed (exit code {self._stop(pipe)})", killed=True)
                if isinstance(message, _Progress):
                    on_progress(busy[pipe], message.rows)
                else:
                    yield busy.pop(pipe), message

    def _start(self) -> Connection:
        ours, theirs = self._context.Pipe()
        # It is no daemon, since a learner may start processes.
        self._processes[ours] = self._context.Process(target=_serve, args=(theirs,))
        # A fork server has passed on the ignoring already, and may still be importing: a long time to be deaf.
        with contextlib.nullcontext() if START_METHOD == "forkserver" else _ignoring_interrupts():
            self._processes[ours].start()
        theirs.close()
        return ours

    def _stop(self, pipe: Connection) -> int | None:
        process = self._processes.pop(pipe)
        if process.pid:
            process.kill()
            process.join()
        pipe.close()
        return process.exitcode


class OneProcess:
    """In place of a pool, with `debug=true`: the calls are made here, and what they raise is not caught."""

    size = 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def stop(self) -> None:
        """It has no process of its own."""

    def run(self, function: str, tasks: Tasks, on_progress: OnProgress | None = None) -> Answers:
        from threadpoolctl import threadpool_limits

        call = pkgutil.resolve_name(function)
        while tasks:
            tag, arguments = tasks.popleft()
            try:
                with threadpool_limits(1):
                    result = call(*arguments)
            except (InputError, OSError):  # of which the command would print one line
                traceback.print_exc()
                raise
            yield tag, result


@contextlib.contextmanager
def _ignoring_interrupts() -> Iterator[None]:
    """Ignore Ctrl-C inside, so that a process that starts meanwhile does too. It is for the parent to handle."""
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, on_interrupt)


def _serve(pipe: Connection) -> None:
    global _to_parent
    _to_parent = pipe
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows does not pass it on
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed worker would leak
    sys.breakpointhook = _refuse_breakpoint
    threading.Thread(target=_die_with_parent, daemon=True).start()
    try:
        while True:
            function, arguments = pickle.loads(pipe.recv_bytes())
            pipe.send_bytes(pickle.dumps(_call(function, arguments)))
    except (EOFError, OSError):
        return


def _call(function: str, arguments: tuple[Any, ...]) -> Any:
    try:
        return pkgutil.resolve_name(function)(*arguments)
    except InputError as error:
        return Failure(str(error), bad_input=True, traceback=traceback.format_exc())
    except (Exception, SystemExit) as error:
        if is_out_of_memory(error):
            return Failure(OUT_OF_MEMORY.rstrip("."), traceback=traceback.format_exc())
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not NOT_THE_USERS.search(frame.filename.replace(os.sep, "/"))]
        place, first_line = (own or frames)[-1], str(error).partition("\n")[0]
        message = f"{type(error).__name__}: {first_line} ({place.filename}, line {place.lineno})"
        return Failure(message, traceback=traceback.format_exc())


def _refuse_breakpoint(*arguments: object, **keywords: object) -> None:
    raise InputError("breakpoint() has no terminal in a worker. Add debug=true.")


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
