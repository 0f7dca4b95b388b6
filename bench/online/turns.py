"""How threads share a predictor. One call at a time touches its state, and a long one lets answers pass."""

import contextlib
import threading
from collections.abc import Iterator
from contextvars import ContextVar

_learning: ContextVar["Turns | None"] = ContextVar("learning", default=None)


class Turns:
    """A predictor's lock. `with turns:` is a short turn, in which the state may be read and changed."""

    def __init__(self) -> None:
        self._state, self._queue, self._learner = threading.Lock(), threading.Lock(), threading.Lock()

    def __enter__(self) -> None:
        with self._queue:  # else a learner that steps aside would be back before any waiting thread has woken
            self._state.acquire()

    def __exit__(self, *error: object) -> None:
        self._state.release()

    @contextlib.contextmanager
    def learning(self) -> Iterator[None]:
        """A long turn. Where it steps aside, short turns come in between, but no other long one."""
        with self._learner, self, _as_learner(self):
            yield


@contextlib.contextmanager
def aside() -> Iterator[None]:
    """Release the lock for slow work that changes nothing which an answer reads. Only a long turn does so."""
    if not (turns := _learning.get()):
        yield
        return
    turns.__exit__()
    try:
        with _as_learner(None):
            yield
    finally:
        turns.__enter__()


def let_answers_pass() -> None:
    if turns := _learning.get():
        turns.__exit__()
        turns.__enter__()


def undisturbed() -> contextlib.AbstractContextManager[None]:
    """Keep the lock throughout, for a part of a long turn in which the state cannot answer."""
    return _as_learner(None)


@contextlib.contextmanager
def _as_learner(turns: Turns | None) -> Iterator[None]:
    token = _learning.set(turns)
    try:
        yield
    finally:
        _learning.reset(token)
