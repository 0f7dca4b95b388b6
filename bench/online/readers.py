"""From the raw rows that a user gives a predictor to a Table or to images. A reader learns nothing."""

import functools
import logging
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from bench.core.codec import Storable
from bench.core.errors import InputError
from bench.online.embedding import IMAGES_AT_ONCE, TEXTS_AT_ONCE, Embedding, HashedWords
from bench.tables import dates, images
from bench.tables.cells import Cells
from bench.tables.column import Column
from bench.tables.formats.frames import as_cells, is_table
from bench.tables.schema import Schema
from bench.tables.table import ARRAY, Table, array_column
from bench.tables.values import LARGEST, LIST

log = logging.getLogger(__name__)
Rows = Table | np.ndarray  # an array holds what the learner takes, as it is


@dataclass(frozen=True)
class TableReader(Storable):
    schema: Schema
    embedding: Embedding | None = None  # of the texts or, in a table without any, of the numbers

    @staticmethod
    def of(schema: Schema, encoder: Any) -> "TableReader":
        """A reader for this schema. Without an encoder, the words of a text are hashed."""
        encoder = encoder or (HashedWords() if schema.of_kind("text") else None)
        return TableReader(schema, Embedding(encoder) if encoder else None)

    def read(self, rows: Any) -> Rows:
        cells = None if _is_array(rows, 2) else self._cells(rows)
        table = self._vectors(rows) if cells is None else self.schema.read(cells)
        if not self.embedding:
            return table
        if cells is None or not self.schema.of_kind("text"):
            return self.embedding.of_all(table.numbers.astype(np.float32).__getitem__, len(table), IMAGES_AT_ONCE)
        texts = self.schema.free_texts(cells)
        return table.with_embedded(self.embedding.of_all(texts.__getitem__, len(texts), TEXTS_AT_ONCE))

    def times(self, rows: Any) -> np.ndarray | None:
        """The rows' times in seconds, with NaN where a row has none."""
        if not (column := self.schema.with_role("time")):
            return None
        if not isinstance(rows, Cells) or rows.find(column.name) is None:
            _note_no_time(column.name)
            return np.full(len(rows), np.nan)
        return dates.seconds(column.times(rows, self.schema.index(rows, "time")))

    def label_times(self, rows: Any) -> np.ndarray | None:
        """When the labels arrived, in seconds. None unless the rows have both times."""
        columns = self.schema.with_role("time"), self.schema.with_role("label time")
        if not isinstance(rows, Cells) or not all(one and rows.find(one.name) is not None for one in columns):
            return None
        if len({one.kind for one in columns if one}) > 1:
            raise InputError("The time and the label time must both hold dates, or both numbers. Write them alike.")
        times = self.schema.label_times(rows)
        return None if times is None else dates.seconds(times)

    def _cells(self, rows: Any) -> Cells:
        """The rows as cells. A table of one column also takes that column alone."""
        first = self.schema.features[0]
        if first.name == ARRAY and first.format == LIST and ARRAY not in getattr(rows, "names", ()):
            raise InputError(f"The predictor learned from arrays. Give one of the shape (rows, {first.width}).")
        if isinstance(rows, Cells):
            return rows
        if len(self.schema.features) == 1:
            return as_cells(pd.DataFrame({first.name: list(rows)}))
        raise InputError(f"Give the rows as a DataFrame with columns such as {first.name!r}.")

    def _vectors(self, rows: Any) -> Table:
        """An array as a table. It has no names, so the table must hold only numbers, in the same order."""
        columns = self.schema.features
        if any(column.kinds != ("number",) for column in columns):
            raise InputError(f"Give the rows as a DataFrame with columns such as {columns[0].name!r}, not as an array.")
        try:
            numbers = np.array(rows, dtype=float)
        except (TypeError, ValueError):
            raise InputError("The array holds more than numbers. Give the rows as a DataFrame.") from None
        if numbers.shape[1] != (width := sum(column.width for column in columns)):
            raise InputError(
                f"The array has {numbers.shape[1]} columns. Give {width}, or a DataFrame with their names."
            )
        if (np.abs(numbers) > LARGEST).any():
            raise InputError("A value is infinite or too large. Correct it, or give NaN.")
        return Table.of_numbers(numbers, columns)


@dataclass(frozen=True)
class ImageReader(Storable):
    shape: tuple[int, ...]
    divisor: float
    size: int | None = None  # to which photos are scaled
    embedding: Embedding | None = None

    def read(self, rows: Any) -> np.ndarray:
        rows = rows.tolist() if isinstance(rows, pd.Series) else rows
        if not self.embedding:
            return self._pixels(rows)
        read = self._photos if self.embedding.takes == "photos" else self._pixels
        return self.embedding.of_all(lambda part: read(rows[part]), len(rows), IMAGES_AT_ONCE)

    def times(self, rows: Any) -> None:
        return None

    label_times = times

    def _photos(self, rows: Any) -> list[Image.Image]:
        return list(map(images.open_image, rows)) if images.are_photos(rows) else images.as_photos(self._pixels(rows))

    def _pixels(self, rows: Any) -> np.ndarray:
        """The scaled pixels. Fractions from 0 to 1 are taken as scaled already."""
        if images.are_photos(rows):
            return images.scaled(
                images.in_shape(images.pixels_of(rows, self.shape[0] == 1, self.size), self.shape), 255
            )
        raw = images.in_shape(_stacked(rows), self.shape)
        if raw.dtype.kind not in "biuf" or not np.isfinite(raw).all():
            raise InputError("The images hold more than finite numbers. Correct them.")
        if self.divisor > 1 and (raw.min() < 0 or raw.max() > self.divisor):
            raise InputError(f"The pixels run from {raw.min():g} to {raw.max():g}. Give 0 to {self.divisor:g}.")
        return images.scaled(raw, 1 if raw.dtype.kind in "fb" and raw.max() <= 1 else self.divisor)


RowReader = TableReader | ImageReader


def as_batch(rows: Any, reader: RowReader | None, with_kinds: bool = False) -> Any:
    """Any table as its cells. One text, one image file, and one row as a dict or a Series are taken too."""
    if isinstance(rows, pd.Series) and _is_one_row(rows, reader):
        return as_cells([rows.to_dict()])
    if is_table(rows):
        return as_cells(rows, with_kinds=with_kinds)
    if hasattr(rows, "to_pandas"):  # a column of Arrow or polars
        return rows.to_pandas()
    if hasattr(rows, "toarray"):
        raise InputError("The rows are a sparse matrix. Give rows.toarray(), or the texts that they were made of.")
    if isinstance(rows, str | os.PathLike | Image.Image):
        return [rows]
    if not hasattr(rows, "__len__"):
        raise InputError(f"A {type(rows).__name__} is no batch of rows. Give a DataFrame, an array or a list.")
    return rows


def index_of(rows: Any, reader: RowReader | None) -> pd.Index | None:
    if isinstance(rows, pd.Series) and _is_one_row(rows, reader):
        return None if rows.name is None else pd.Index([rows.name])
    return rows.index if isinstance(rows, pd.DataFrame | pd.Series) else None


def _is_one_row(cells: pd.Series, reader: RowReader | None) -> bool:
    if not isinstance(reader, TableReader):
        return False
    needed = [column.name for column in reader.schema.features if not column.optional]
    return bool(needed) and set(map(str, cells.index)).issuperset(needed)


def reader_for(rows: Any, encoder: Any) -> RowReader:
    """A reader for rows like these, which are no table."""
    embedding = Embedding(encoder) if encoder else None
    rows = rows if hasattr(rows, "ndim") and not isinstance(rows, pd.Series) else list(rows)
    is_text = isinstance(rows[0], str)
    if images.are_photos(rows) and (not is_text or (embedding and embedding.takes in ("photos", "images"))):
        width, height = images.open_image(rows[0]).size
        return ImageReader((3, height, width), 255.0, None, embedding)
    if is_text:
        return TableReader.of(Schema((Column("text", kind="text", why="a list of texts"),)), encoder)
    if _is_array(rows, 2):
        return TableReader(Schema((array_column(len(rows[0])),)), embedding)
    if _is_array(rows, 3) or _is_array(rows, 4):
        raw = images.channels_first(_stacked(rows))
        return ImageReader(raw.shape[1:], 255.0 if raw.dtype.kind in "iu" else 1.0, None, embedding)
    raise InputError("Give the rows as a DataFrame, an array with a row a sample, texts or images.")


@functools.lru_cache(maxsize=64)  # so that it is said once
def _note_no_time(name: str) -> None:
    log.warning("The rows have no column %r, so the predictor must do without their times. Add it.", name)


def _stacked(pixels: Any) -> np.ndarray:
    try:
        return np.asarray(pixels)
    except ValueError:
        raise InputError("The images differ in size. Give them all one size.") from None


def _is_array(rows: Any, dimensions: int) -> bool:
    if isinstance(rows, list | tuple):
        return bool(rows) and np.ndim(rows[0]) == dimensions - 1
    return getattr(rows, "ndim", None) == dimensions
