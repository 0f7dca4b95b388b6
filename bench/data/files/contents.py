"""What `dataset=file` gets from a reader."""

from dataclasses import dataclass, field

import numpy as np

from bench.data.dataset import Originals
from bench.tables.schema import Schema
from bench.tables.table import Table


@dataclass(frozen=True)
class Contents:
    """The samples of the training file, followed by those of the test file."""

    inputs: np.ndarray | Table  # an array holds images
    labels: np.ndarray  # text, and empty where a label has not arrived
    first_file: int  # how many rows it has
    subclasses: np.ndarray | None = None
    moments: np.ndarray | None = None
    originals: Originals | None = None
    label_moments: np.ndarray | None = None
    groups: np.ndarray | None = None  # text, and empty for a row that belongs to none
    divisor: float = 1.0  # of images
    notes: list[str] = field(default_factory=list)
    schema: Schema | None = None  # of a table
    ignored: dict[str, np.ndarray] = field(default_factory=dict)  # those of its ignored columns that hold numbers
