"""A schema as YAML. docs/schema.md gives the format."""

from collections import Counter
from dataclasses import asdict, fields, replace
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from bench.core.errors import InputError
from bench.tables.cells import FileFormat
from bench.tables.column import Column
from bench.tables.dates import ISO
from bench.tables.labels import LabelRule
from bench.tables.values import CATEGORY_FORMATS, LIST, NUMBER_FORMATS

MARK, FORMAT = "skewbench_schema", 1
FORMATS: dict[str, tuple[str, ...]] = {"number": NUMBER_FORMATS, "category": CATEGORY_FORMATS, "timestamp": (ISO,)}
PREFACE = """\
# role: feature, label, subclass, time, label time, group, id or ignored
# kind: number, category, timestamp or text
"""


def dump(columns: tuple[Column, ...], labels: LabelRule, file: FileFormat) -> str:
    entries = {one.name: {"role": one.role, "kind": one.kind} | _unusual(one) for one in columns}
    content = {MARK: FORMAT, "file": _unusual(file), "labels": _unusual(labels), "columns": entries}
    return PREFACE + yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=120)


def _unusual(part: Any) -> dict[str, Any]:
    usual = {own.name: own.default for own in fields(part)}
    return {key: value for key, value in asdict(part).items() if key != "name" and value != usual[key]}


def load(text: str | bytes, path: str) -> tuple[tuple[Column, ...], LabelRule, FileFormat]:
    try:
        content = yaml.load(text, yaml.BaseLoader)  # all is text, so a column named `no` keeps its name
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {' '.join(str(error).split())[:200]}.", remedy="Correct it.") from None
    if not isinstance(content, dict) or MARK not in content or not isinstance(content.get("columns"), dict):
        raise InputError(f"{path} is no schema.", remedy="Give a file that Schema.save or a sweep wrote.")
    if content[MARK] != str(FORMAT):
        raise InputError(
            f"{path} has format {content[MARK]}; the latest known is {FORMAT}.", remedy="Upgrade skewbench."
        )
    if unknown := content.keys() - {MARK, "file", "labels", "columns"}:
        raise InputError(f"there is no part {min(unknown)!r}.", place=path, remedy="Use file, labels and columns.")
    columns = [_column(name, entry, f"{path}, column {name!r}") for name, entry in content["columns"].items()]
    for role, count in Counter(column.role for column in columns).items():
        if count > 1 and role not in ("feature", "id", "ignored"):
            raise InputError(f"{count} columns have the role {role}.", place=path, remedy="Give it to one.")
    labels = _built(LabelRule, content.get("labels"), f"{path}, labels")
    return tuple(columns), labels, _built(FileFormat, content.get("file"), f"{path}, file")


def _built(kind: Any, entry: Any, place: str, **given: str) -> Any:
    known = [own.name for own in fields(kind) if own.name not in given]
    if not isinstance(entry := entry or {}, dict) or entry.keys() - set(known):
        raise InputError("an entry is not known.", place=place, remedy=f"Use only: {', '.join(known)}.")
    try:
        return TypeAdapter(kind).validate_python({k: v for k, v in entry.items() if v not in ("", "null", "~")} | given)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]} is {first['input']!r}.", place=place, remedy=f"{first['msg']}.") from None


def _column(name: str, entry: Any, place: str) -> Column:
    """One column of the file. Entries that do not fit its kind are dropped, so that a user can just edit the kind."""
    column = _built(Column, entry, place, name=name)
    owners = [kind for kind, formats in FORMATS.items() if column.format in formats]
    owners += ["timestamp"] if "%" in (column.format or "") else []
    if column.format and not owners:
        choices = ", ".join(FORMATS.get(column.kind, ())) + (" or such as %d/%m/%Y" * (column.kind == "timestamp"))
        raise InputError(f"there is no format {column.format!r}.", place=place, remedy=f"Use {choices or 'none'}.")
    if column.width < 1:
        raise InputError(f"width is {column.width}.", place=place, remedy="Give the length of the lists.")
    if "text" in column.mixed:
        raise InputError("text cannot be mixed.", place=place, remedy="Use number, timestamp and category.")
    if column.kind not in owners:
        column = replace(column, format=None)
    if column.kind != "number":
        column = replace(column, also_category=False, mixed=())
    return column if column.format == LIST else replace(column, width=1)
