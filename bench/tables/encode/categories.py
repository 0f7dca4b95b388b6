"""From the words of categories to numbers. A new category may come at any time."""

import itertools
from collections import Counter, OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np

from bench.core.codec import Storable
from bench.tables.encode.lifetimes import Lifetimes

UNSEEN = -1
MOST_WORDS = 100_000  # in one column, so that an id cannot fill the memory
OWN_SLOTS, SHARED_SLOTS = 4, 60  # for each column, and for whichever columns need them first
FEW_CATEGORIES, SPARE_SLOTS = 20, 8  # where the training rows are at hand
MOST_EVIDENCE, EVIDENCE_ROWS = 16, 20
WATCHED_ROWS = 32  # at once, while there are slots to give out
Word = str | float  # a whole number that may be a code is its own word


class Vocabulary(Storable):
    """Numbers the categories of each column. In a full column, a new one replaces the least recently seen."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.numbers: list[OrderedDict[Word, int]] = [OrderedDict() for _ in names]
        self.words: list[dict[int, Any]] = [{} for _ in names]  # the inverse
        self.sizes = [0] * len(names)

    def __getstate__(self) -> dict[str, Any]:
        return {"names": self.names, "numbers": list(map(dict, self.numbers)), "sizes": self.sizes}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, numbers=list(map(OrderedDict, state["numbers"])))
        self.words = [{number: word for word, number in words.items()} for words in self.numbers]

    def look_up(self, cells: np.ndarray) -> np.ndarray:
        found = map(OrderedDict.get, itertools.cycle(self.numbers), cells.ravel().tolist(), itertools.repeat(UNSEEN))
        return np.fromiter(found, np.int64, cells.size).reshape(cells.shape)

    def learn(
        self, cells: np.ndarray, new_number: Callable[[int], int], forget: Callable[[int], object] | None = None
    ) -> np.ndarray:
        """Each cell's number. `new_number` gives a column's next one, and `forget` hears of one that is reused."""
        found = []
        for (column, words), word in zip(itertools.cycle(enumerate(self.numbers)), cells.ravel().tolist()):
            if (number := words.get(word)) is not None:
                words.move_to_end(word)
            elif self.sizes[column] < MOST_WORDS:
                self.add(column, word, number := new_number(column))
            else:
                number = words.popitem(last=False)[1]
                words[word], self.words[column][number] = number, word
                if forget:
                    forget(number)
            found.append(number)
        return np.array(found, dtype=np.int64).reshape(cells.shape)

    def add(self, column: int, word: Word, number: int) -> None:
        self.numbers[column][word], self.words[column][number] = number, word
        self.sizes[column] += 1


class OneHot(Storable):
    """One-hot encoding with a fixed number of slots, which categories take in their order of arrival.

    A category without a slot is target-encoded, from the classes of its earlier rows (Micci-Barreca, 2001).
    A row's own label is never part of that. A column whose categories come and go gets no further slots: to a
    learner that measures distances, each new one would make the rows unlike all earlier ones.
    """

    def __init__(self, names: list[str], classes: int, slots: int | None = None) -> None:
        self.vocabulary = Vocabulary(names)
        self.own_slots = OWN_SLOTS if slots is None else 0
        self.shared_slots = SHARED_SLOTS if slots is None else slots
        self.slots, self.taken = self.own_slots * len(names) + self.shared_slots, 0
        self.class_counts = np.ones(min(classes, MOST_EVIDENCE))
        self.evidence: dict[int, tuple[np.ndarray, int]] = {}  # by a category's number: the mean, and of how many rows
        self.unslotted = 0
        self.lifetimes = Lifetimes(self.slots)

    @staticmethod
    def for_rows(names: list[str], classes: int, cells: np.ndarray, most: int) -> "OneHot":
        """An encoder with a slot for each category of these rows, the commonest first. Of many, singletons get none."""
        wanted: list[tuple[int, int, Word]] = []
        for column, words in enumerate(cells.T):
            counts = Counter(words.tolist())
            least = 1 if len(counts) <= FEW_CATEGORIES else 2
            wanted += [(-count, column, word) for word, count in counts.items() if count >= least]
        wanted = sorted(wanted)[:most]
        one_hot = OneHot(names, classes, len(wanted) + SPARE_SLOTS)
        for _, column, word in wanted:
            one_hot.vocabulary.add(column, word, one_hot._new_number(column))
        return one_hot

    @property
    def width(self) -> int:
        return self.slots + len(self.class_counts)

    def transform(self, cells: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
        """With labels, the rows are learned too."""
        if labels is not None and self.shared_slots and len(cells) > WATCHED_ROWS:
            cuts = range(WATCHED_ROWS, len(cells), WATCHED_ROWS)
            return np.concatenate(list(map(self.transform, np.split(cells, cuts), np.split(labels, cuts))))
        if labels is None:
            numbers = self.vocabulary.look_up(cells)
        else:
            numbers = self.vocabulary.learn(cells, self._new_number, lambda number: self.evidence.pop(number, None))
        features = np.zeros((len(cells), self.width), dtype=np.float32)
        rows, columns = np.nonzero((numbers >= 0) & (numbers < self.slots))
        features[rows, numbers[rows, columns]] = 1
        if labels is not None and self.shared_slots:
            self.lifetimes.note(numbers[rows, columns], len(cells))
        for row in np.flatnonzero((numbers >= self.slots).any(axis=1)).tolist():
            unslotted = [number for number in numbers[row].tolist() if number >= self.slots]
            for number in filter(self.evidence.__contains__, unslotted):
                features[row, self.slots :] += 2 * self.evidence[number][0]
            if labels is not None:
                self._add_evidence(unslotted, labels[row] % len(self.class_counts))
        return features

    def _new_number(self, column: int) -> int:
        """A new category's number: a free slot if there is one, and otherwise a number beyond the slots."""
        needs_shared = self.vocabulary.sizes[column] >= self.own_slots
        if needs_shared and (not self.shared_slots or self.lifetimes.moves_on(column)):
            self.unslotted += 1
            return self.slots + self.unslotted
        if needs_shared:
            self.shared_slots -= 1
        self.lifetimes.begin(self.taken, column)
        self.taken += 1
        return self.taken - 1

    def _add_evidence(self, numbers: list[int], label: int) -> None:
        """Update the target encoding: a fading mean of the label minus the class shares, shrunk towards zero."""
        surprise = -self.class_counts / self.class_counts.sum()
        surprise[label] += 1
        self.class_counts[label] += 1
        for number in numbers:
            mean, rows = self.evidence.get(number, (np.zeros(len(surprise)), 1))
            rows = min(rows + 1, EVIDENCE_ROWS)
            self.evidence[number] = mean + (surprise - mean) / rows, rows
