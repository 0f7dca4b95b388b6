import errno
from collections.abc import Callable, Iterable, Iterator
from contextlib import ContextDecorator, contextmanager
from typing import Any, NamedTuple

MOST_PROBLEMS = 20
OUT_OF_MEMORY = "There is not enough memory. Close other programs, lower `workers`, or use a part of the data."


def is_out_of_memory(error: BaseException) -> bool:
    """Whether the error means a lack of memory. torch raises a RuntimeError for it, and the system an OSError."""
    is_torchs = isinstance(error, RuntimeError) and any(
        text in str(error) for text in ("allocate memory", "out of memory")
    )
    return isinstance(error, MemoryError) or is_torchs or getattr(error, "errno", None) == errno.ENOMEM


class Setting(NamedTuple):
    """A key of `dataset` that would put the input right, and when to use it."""

    when: str  # such as "If it holds categories"
    key: str
    value: object


# How an entry point's users give a key its value, as an order. None where they cannot.
Wording = Callable[[str, Any], str | None]


def as_override(key: str, value: Any) -> str:
    if isinstance(value, list):
        return f"list {', '.join(map(repr, value))} in dataset.{key}"
    return f"set dataset.{key}={str(value).lower() if isinstance(value, bool) else value}"


class InputError(ValueError):
    """The user's input cannot work. The message names the `place`, the `cause` and the `remedy`.

    >>> try:
    ...     bench.Predictor("no classifier")
    ... except bench.InputError as error:
    ...     print(str(error).partition(".")[0])
    str is no classifier with partial_fit
    """

    def __init__(self, cause: str, *settings: Setting, place: str = "", remedy: str = "") -> None:
        super().__init__(cause)
        self.place, self.cause, self.settings, self._advice = place, cause, settings, remedy
        self.wording: Wording = as_override

    @property
    def remedy(self) -> str:
        orders = ((when, self.wording(key, value)) for when, key, value in self.settings)
        return " ".join(filter(None, [self._advice, *(f"{when}, {order}." for when, order in orders if order)]))

    def __str__(self) -> str:
        return f"{self.place}{': ' if self.place else ''}{self.cause} {self.remedy}".rstrip()

    def __reduce__(self) -> tuple[Any, ...]:
        return InputError, (str(self),)


class Problems(InputError):
    """Gathers several errors, so that the user can mend them all at once."""

    def __init__(self, found: Iterable[InputError] = ()) -> None:
        super().__init__("The columns have several problems.")
        self.found = list(found)

    @contextmanager
    def gathered(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.found.append(error)

    def report(self) -> None:
        if self.found:
            raise self.found[0] if len(self.found) == 1 else self

    def __str__(self) -> str:
        for error in self.found:
            error.wording = self.wording
        more = [f"... and {len(self.found) - MOST_PROBLEMS} more."] if len(self.found) > MOST_PROBLEMS else []
        lines = [f"The columns have {len(self.found)} problems:", *map(str, self.found[:MOST_PROBLEMS]), *more]
        return "\n  ".join(lines)


class worded(ContextDecorator):
    """Rewords the remedies of InputErrors, for an entry point whose users do not write `dataset.KEY`.

    It is a class, since a generator-based context manager would slow each prediction.
    """

    def __init__(self, wording: Wording) -> None:
        self.wording = wording

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, InputError):
            error.wording = self.wording


class Diverged(ArithmeticError):
    """A learner's scores are not finite, so its run has no result."""

    def __init__(
        self, message: str = "training diverged: the model's output is NaN or infinite. Lower the learning rate."
    ) -> None:
        super().__init__(message)
