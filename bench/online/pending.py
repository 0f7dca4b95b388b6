"""The rows that wait for their labels, by id."""

import json
import zlib
from collections import Counter, OrderedDict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bench.core.codec import Storable
from bench.core.errors import InputError
from bench.online.seen import Seen, Store
from bench.tables.values import text_of

MOST_ROWS, LEAST_ROWS, MOST_BYTES = 250_000, 1_000, 2**28
ROW_COUNTS = ("repeated_rows", "expired_rows")


class Receipt(NamedTuple):
    """What became of the labels that were given."""

    learned: int = 0
    repeated: int = 0  # that id had its label already
    unknown: int = 0  # no such id was observed, or so long ago that it is forgotten
    expired: int = 0  # the row had made way for later ones


class Pending(Storable):
    """The waiting rows. Beyond `limit`, the oldest expires. The default is MOST_ROWS, or what fits in MOST_BYTES.

    As many ids that no longer wait are kept too. An id comes with a digest of its row, so that a row which is sent
    again is told from a new one under an old id.
    """

    def __init__(self, limit: int | None = None) -> None:
        self.limit, self.least = limit, LEAST_ROWS
        self.store = Store()
        self.waiting: OrderedDict[str, tuple[int, int | None]] = OrderedDict()  # the slot and the digest
        self.closed: OrderedDict[str, tuple[str, int | None]] = OrderedDict()  # how a label would count, and the digest
        self.free: list[int] = []
        self.counts: Counter[str] = Counter()

    def __getstate__(self) -> dict[str, Any]:
        """The ids are saved as JSON, which is ten times as fast as the codec."""
        return vars(self) | {name: json.dumps(getattr(self, name)) for name in ("waiting", "closed", "free")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, free=json.loads(state["free"]))
        self.waiting, self.closed = (
            OrderedDict((key, tuple(entry)) for key, entry in json.loads(state[name]).items())
            for name in ("waiting", "closed")
        )

    def __len__(self) -> int:
        return len(self.waiting)

    def reserve(self, rows: int) -> None:
        """Keep room for at least this many rows. A run knows how many will wait, and must lose none."""
        self.least = max(self.least, rows)

    def report(self) -> dict[str, int]:
        return {"pending": len(self), **{name: self.counts[name] for name in (*Receipt._fields, *ROW_COUNTS)}}

    def are_new(self, ids: Sequence[str], digests: Sequence[int]) -> np.ndarray:
        """Whether each row is new. One that comes again under its id is not, unless it has expired."""
        latest: dict[str, int | None] = {}
        are_new = np.empty(len(ids), bool)
        for at, (key, digest) in enumerate(zip(ids, digests, strict=True)):
            state, known = self.waiting.get(key) or self.closed.get(key) or ("expired", None)
            are_new[at] = latest.get(key, None if state == "expired" else known) != digest
            latest[key] = digest
        return are_new

    def add(self, ids: Sequence[str], seen: Seen, digests: Sequence[int | None] | None = None) -> None:
        """Let the rows wait. A new row replaces one that waits under its id."""
        waiting, free, slots = self.waiting, self.free, []
        for key, digest in zip(ids, digests or [None] * len(ids), strict=True):
            if key in waiting:
                free.append(waiting.pop(key)[0])
                self.counts["expired_rows"] += 1
            slots.append(free.pop() if free else len(waiting))
            waiting[key] = slots[-1], digest
        self.store.put(np.array(slots), seen)
        if (excess := len(waiting) - self._most()) > 0:
            self.close([key for key, _ in zip(waiting, range(excess), strict=False)], "expired")
            self.counts["expired_rows"] += excess

    def match(self, ids: Sequence[str]) -> tuple[list[int], Receipt]:
        """The places of the ids whose labels can be learned. Nothing changes."""
        places: dict[str, int] = {}
        others: Counter[str] = Counter()
        for at, key in enumerate(ids):
            if key in places:
                others["repeated"] += 1
            elif key in self.waiting:
                places[key] = at
            else:
                others[self.closed[key][0] if key in self.closed else "unknown"] += 1
        return list(places.values()), Receipt(len(places), **others)

    def rows_of(self, ids: Sequence[str]) -> Seen:
        return self.store.take(np.array([self.waiting[key][0] for key in ids]))

    def close(self, ids: Sequence[str], state: str = "repeated") -> None:
        """End the wait of these ids. One without a digest is a run's, and is not remembered."""
        for key in filter(self.waiting.__contains__, ids):  # one may have expired while its label was learned
            slot, digest = self.waiting.pop(key)
            self.free.append(slot)
            if digest is not None:
                self.closed.pop(key, None)
                self.closed[key] = state, digest
        for _ in range(len(self.closed) - (self.limit or MOST_ROWS)):
            self.closed.popitem(last=False)

    def _most(self) -> int:
        if self.limit or len(self.waiting) <= self.least:
            return self.limit or self.least
        return max(self.least, min(MOST_ROWS, MOST_BYTES // max(self.store.row_bytes, 1)))


def as_ids(ids: Any) -> list[str]:
    """The ids as text, so that 17 and "17" are one."""
    given = [ids] if isinstance(ids, str | bytes) or not hasattr(ids, "__iter__") else ids
    given = given.to_pylist() if hasattr(given, "to_pylist") else given
    try:
        texts = list(map(text_of, given))
    except ValueError:
        raise InputError("An id is a list or the like. Give a number or a text for each row.") from None
    if "" in texts:
        raise InputError(f"The id of row {texts.index('') + 1} is missing. Give each row one.")
    return texts


def digests_of(seen: Seen) -> list[int]:
    digests = [0] * len(seen.rows)
    for array in seen.arrays().values():
        rows = (
            (str(row).encode() for row in array.tolist()) if array.dtype == object else (row.tobytes() for row in array)
        )
        digests = list(map(zlib.crc32, rows, digests))
    return digests
