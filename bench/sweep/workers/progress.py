"""A bar that counts rows, so that it moves during a long run too. A file or a pipe gets a few lines instead."""

import sys
from collections.abc import Callable
from typing import Self

from tqdm import tqdm

from bench.core.cli import is_watched
from bench.sweep.plan import Run

LINES = 4


class ProgressBar:
    """Counts rows. A run counts with the rows that `rows_of` expects, so the bar ends full whatever its seed drew."""

    def __init__(self, title: str, runs: list[Run], rows_of: Callable[[Run], int], hidden: bool) -> None:
        self._rows_of, self._runs, self._ended = rows_of, len(runs), 0
        self._counted: dict[str, int] = {}  # by the id of a cohort's first run
        self._title, self._total, self._lines = title, sum(map(rows_of, runs)), 0
        self._is_piped = not hidden and bool(runs) and not is_watched()
        self._bar = tqdm(
            total=self._total,
            desc=title,
            unit=" rows",
            unit_scale=True,
            smoothing=0,
            miniters=0,
            postfix=self._runs_in_words(),
            disable=hidden or not runs or self._is_piped,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.close()

    def reached(self, cohort: list[Run], rows: int) -> None:
        """Note that the cohort's runs have learned `rows` in all. That is 0 if they must start again."""
        rows = min(rows, sum(map(self._rows_of, cohort)))
        self._bar.update(rows - self._counted.get(cohort[0].id, 0))
        self._counted[cohort[0].id] = rows
        share = sum(self._counted.values()) / max(self._total, 1)
        due = min(int(share * LINES), LINES - (self._ended < self._runs))  # the last waits until all runs have ended
        if self._is_piped and due > self._lines:
            self._lines = due
            print(f"{self._title}: {share:.0%}, {self._runs_in_words()}", file=sys.stderr, flush=True)

    def ended(self, cohort: list[Run]) -> None:
        self._ended += len(cohort)
        self._bar.set_postfix_str(self._runs_in_words(), refresh=False)
        self.reached(cohort, sum(map(self._rows_of, cohort)))

    def _runs_in_words(self) -> str:
        return f"{self._ended}/{self._runs} runs"
