"""From a file's labels to classes."""

import itertools
import re
from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np
import pandas as pd

from bench.core.errors import InputError
from bench.core.limits import check_classes
from bench.data.files.contents import Contents
from bench.metrics.log import UNKNOWN
from bench.tables.cells import comparable_name, listing
from bench.tables.infer.keys import Keys
from bench.tables.labels import LabelRule, in_order, likeness
from bench.tables.table import Table


def with_classes(samples: Contents, keys: Keys, path: str, test_path: str | None) -> Contents:
    """The samples with each label under the name of its class, and empty where it has not arrived."""
    written, notes = pd.Categorical(samples.labels), list(samples.notes)
    columns = [comparable_name(column.name) for column in samples.schema.columns] if samples.schema else []
    for name in (name for name in keys.keep if comparable_name(name) not in columns and name not in written.categories):
        raise InputError(f"{path} has neither a feature column nor a class {name!r}. Check dataset.keep.")
    rule = samples.schema.labels if samples.schema else keys.label_rule(LabelRule(), [])
    if not isinstance(samples.inputs, Table):  # every image has a class, so a folder named null is one
        rule = replace(rule, keep=(*rule.keep, *(name for name in written.categories if not LabelRule().key(name))))
    rule.check(written.categories, path)
    named = rule.read(written)
    labels = np.array([*named.categories, ""], dtype=object)[named.codes]
    if marks := [name for name in written.categories if name and not rule.key(name) and name not in rule.pending]:
        notes.append(
            f"The label {listing(marks)} means that none has arrived. If it is a class, list it in dataset.keep."
        )
    if pending := np.count_nonzero(labels == ""):
        notes.append(f"{pending:,} of {len(labels):,} rows have no label yet. They are neither learned nor scored.")
    samples = replace(samples, labels=labels, notes=notes)
    if test_path:
        _check_test_labels(samples, list(rule.keep), test_path)
    return samples


def _check_test_labels(samples: Contents, keep: list[str], test_path: str) -> None:
    """Refuse a test label that looks like a misspelled training class. A class that is truly new is allowed."""
    trained, tested = (set(part.tolist()) - {""} for part in np.split(samples.labels, [samples.first_file]))
    check_classes(test_path, len(trained | tested))
    if not tested:
        raise InputError(f"{test_path} has no row with a label, so nothing can be scored. Leave dataset.test_path out.")
    for label, known in itertools.product(in_order(tested - trained - set(keep)), in_order(trained)):
        # Where the training classes are as close to each other, such as groupA and groupB, closeness means nothing.
        is_slip = _are_close(label, known) and not any(_are_close(known, other) for other in trained - {known})
        if is_slip or likeness(label) == likeness(known):
            raise InputError(
                f"{test_path} has class {label!r}, which the training set lacks. Is it {known!r}? Correct its "
                "spelling or, if it is a class of its own, list it in dataset.keep."
            )
    if trained and not tested & (trained | set(keep)):
        raise InputError(
            f"{test_path} has only classes that the training set lacks: {listing(in_order(tested))}, against "
            f"{listing(in_order(trained))}. Name the classes alike in both files."
        )


def _are_close(one: str, other: str) -> bool:
    """Whether a slip of one letter turns one word into the other."""
    one, other = one.casefold(), other.casefold()
    if max(len(one), len(other)) < 4 or abs(len(one) - len(other)) > 1:
        return False
    if re.findall(r"-?\d+", one) != re.findall(r"-?\d+", other):
        return False
    matched = sum(block.size for block in SequenceMatcher(None, one, other).get_matching_blocks())
    return matched >= max(len(one), len(other)) - 1


def classes_of(samples: Contents, path: str) -> tuple[list[str], list[str], np.ndarray, np.ndarray]:
    """Class names, subclass names, each subclass's class, and each sample's subclass."""
    labels = samples.labels.tolist()
    kinds = labels if samples.subclasses is None else samples.subclasses.tolist()
    pairs = {(label, kind) for label, kind in zip(labels, kinds, strict=True) if label}
    if not pairs:
        raise InputError(f"{path} has no row with a label. Check dataset.label.")
    check_classes(path, len(pairs))
    classes, kind_names = in_order(label for label, _ in pairs), in_order(kind for _, kind in pairs)
    if len(classes) < 2:
        cause = f"{path} has only the class {classes[0]!r}, and two or more are needed."
        raise InputError(
            cause, remedy="Check dataset.label. If a label such as NA is a class, list it in dataset.keep."
        )
    ordered = sorted(pairs, key=lambda pair: (classes.index(pair[0]), kind_names.index(pair[1])))
    names = [kind if len(kind_names) == len(pairs) else f"{label}/{kind}" for label, kind in ordered]
    index = {pair: position for position, pair in enumerate(ordered)}
    subclasses = np.array([index.get(pair, UNKNOWN) for pair in zip(labels, kinds, strict=True)])
    return classes, names, np.array([classes.index(label) for label, _ in ordered]), subclasses
