"""`dataset=file`: a user's own samples, rid of leaks, and split."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from bench.core.errors import InputError
from bench.core.options import Count, Natural
from bench.core.seeds import generator
from bench.data import splits
from bench.data.dataset import Dataset
from bench.data.files import labels, leaks
from bench.data.files.contents import Contents
from bench.data.files.copies import exported_twice, groups_of, originals_of, without_chains
from bench.data.files.images import from_folders
from bench.data.files.notes import data_notes, held_out_notes, stream_notes
from bench.data.files.npz import from_npz
from bench.data.files.tables import from_cells, read_cells
from bench.metrics.log import UNKNOWN
from bench.tables.cells import Cells
from bench.tables.formats.files import is_parquet_folder
from bench.tables.infer.keys import Keys
from bench.tables.infer.label_copies import check_no_copy
from bench.tables.schema import Schema
from bench.tables.table import Table

STREAM_TEST_SHARE = 0.2


def load(
    path: str,
    test_path: str | None = None,
    test_share: Annotated[float, Field(gt=0, lt=1)] = 0.2,
    split_seed: Natural = 0,
    copies: Literal["together", "anywhere", "unscored"] = "together",
    scale: Literal["standard", "none"] = "standard",
    size: Count | None = None,
    **table_keys: Any,
) -> Dataset:
    """Load a user's data. conf/dataset/file.yaml explains the keys; those that describe a table are the schema's."""
    keys = keys_of(table_keys)
    samples = read(paths_of(path, test_path), keys, size)
    samples = labels.with_classes(samples, keys, path, test_path)
    originals = originals_of(samples)
    labelled, question = np.flatnonzero(samples.labels != ""), None
    rows = np.sort(labelled[np.unique(originals[labelled], return_index=True)[1]])
    if isinstance(table := samples.inputs, Table) and len(rows):
        if samples.groups is None:
            leaks.check_no_stamped_copies(table[rows], samples.labels[rows], path)
        check_no_copy(table[rows], samples.labels[rows], path)
        if samples.moments is None:
            question = leaks.question_of_clocks(table[rows], samples.labels[rows], rows >= samples.first_file, path)
    if copies == "anywhere":
        originals = np.arange(len(originals))
    rules = splits.Rules(None if test_path else test_share, split_seed)
    data = dataset_of(samples, originals, rules, path)
    data = replace(data, standardise=scale == "standard", split_refusal=question or data.split_refusal)
    if len(np.unique(originals)) == len(originals):
        return data
    unscored = originals if copies == "unscored" else exported_twice(samples, originals)
    return replace(data, copy_of=unscored, stream_notes=stream_notes(originals, unscored))


def keys_of(given: dict[str, Any]) -> Keys:
    """The schema's keys. The config's default label gives way to a schema's, or to that of a format such as ARFF."""
    return Keys.of(given | {"label": None} if given.get("label") == "label" else given, prefix="dataset.")


def paths_of(path: str, test_path: str | None) -> list[Path]:
    return [Path(name).expanduser() for name in [path, *filter(None, [test_path])]]


def form_of(path: Path) -> Literal["folder", "npz", "table"]:
    if path.is_dir() and not is_parquet_folder(path):
        return "folder"
    return "npz" if path.suffix.lower() == ".npz" else "table"


def read(paths: list[Path], keys: Keys, size: int | None = None) -> Contents:
    """Every row, with its label as it is written."""
    forms = set(map(form_of, paths))
    if len(forms) > 1:
        raise InputError(f"{paths[0]} and {paths[1]} are of different kinds. Save the training and test sets alike.")
    if size and forms != {"folder"}:
        raise InputError("dataset.size scales the images of a folder only. Leave it out.")
    for key in ("subclass", "time", "label_time", "group", "text", "categorical") if "folder" in forms else ():
        if getattr(keys, key):
            raise InputError(f"A folder of images has no {key} column. Leave dataset.{key} out.")
    if forms == {"table"}:
        known = Schema.given(keys.schema)
        files = read_cells(paths, keys, known)
        return from_cells(files, Schema.of(files[0], keys, known), keys)
    if keys.schema is not None:
        raise InputError("Only a table has a schema. Leave dataset.schema out.")
    return from_folders(paths, size) if forms == {"folder"} else from_npz(paths, keys)


def dataset_of(samples: Contents, originals: np.ndarray, rules: splits.Rules, path: str) -> Dataset:
    """Split the samples into a data set. `originals` has, for each row, the row of which it is a copy."""
    class_names, subclass_names, class_of, subclasses = labels.classes_of(samples, path)
    together = without_chains(originals, samples.groups)
    groups, pending = groups_of(together, samples.groups), subclasses == UNKNOWN
    test, unused = _divided(samples, subclasses, groups, rules, path)
    rows = np.lexsort((test, pending) if samples.moments is None else (samples.moments, test, pending))
    data = Dataset(
        inputs=in_rows(samples.inputs, rows),
        subclasses=subclasses[rows],
        train_size=int((~test & ~pending).sum()),
        class_names=class_names,
        subclass_names=subclass_names,
        class_of=class_of,
        divisor=samples.divisor,
        file_rows=rows,
        times=samples.moments,
        label_times=samples.label_moments,
        groups=groups,
        ignored=samples.ignored,
        has_named_groups=samples.groups is not None,
        balances_groups=rules.balances_groups,
        unused=np.flatnonzero(unused[rows]),
        schema=samples.schema,
        originals=samples.originals,
        notes=data_notes(samples, together),
    )
    repeats = len(together) - len(np.unique(together))
    data = replace(data, test_notes=held_out_notes(data, samples, repeats, is_given=rules.share is None))
    return replace(data, split_refusal=data.refusal_of(*data.split("test"), rules.share))


def from_stream(cells: Cells, categorical: list[str]) -> Dataset:
    """A data set from rows that a library gave in their order of arrival. The latest are the test set."""
    keys = Keys("label", categorical=categorical, keep=[name for name in cells.names if name != "label"])
    samples = from_cells([cells], Schema.of(cells, keys), keys)
    class_names, subclass_names, class_of, subclasses = labels.classes_of(samples, cells.source)
    return Dataset(
        inputs=samples.inputs,
        subclasses=subclasses,
        train_size=round((1 - STREAM_TEST_SHARE) * len(subclasses)),
        class_names=class_names,
        subclass_names=subclass_names,
        class_of=class_of,
        is_stream=True,
        schema=samples.schema,
        originals=samples.originals,
    )


def _divided(
    samples: Contents, subclasses: np.ndarray, groups: np.ndarray | None, rules: splits.Rules, path: str
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the test rows, and of the rows that neither side may use."""
    known, rng = np.flatnonzero(subclasses != UNKNOWN), generator(rules.seed, "test")
    groups = None if groups is None else groups[known]
    test, unused = np.zeros((2, len(subclasses)), dtype=bool)
    if rules.share is None:
        test[known] = known >= samples.first_file
        unused[known] = splits.across(test[known], groups, generator(0, "test"))
    elif np.bincount(subclasses[known]).max() < 2:
        raise InputError(f"{path}: no class has two samples, so none can be tested. Check dataset.label.")
    else:
        times = None if samples.moments is None else samples.moments[known]
        sides = splits.divide(subclasses[known], times, groups, rules.share, rng, rules.balances_groups)
        test[known], unused[known] = sides
    if test[known].all():
        raise InputError(f"{path} has no row with a label. Check dataset.label.")
    if not (test & ~unused).any():
        cause, key = ("groups", "dataset.group") if samples.groups is not None else ("different rows", "dataset.copies")
        raise InputError(f"{path} has too few {cause} to keep some apart for a test. Add rows, or check {key}.")
    return test, unused


def in_rows(values: np.ndarray | Table, rows: np.ndarray) -> np.ndarray | Table:
    if isinstance(values, Table):
        return values[rows]
    if all((image == image[:1]).all() for image in values):
        values = values[:, :1]  # grey, however it was saved
    return np.ascontiguousarray(values[rows])
