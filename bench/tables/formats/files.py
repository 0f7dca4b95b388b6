"""The cells of a file: CSV, Parquet, Excel, JSON Lines, ARFF, KEEL or libsvm, compressed or not."""

import csv
import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from bench.core.errors import InputError, Setting
from bench.core.limits import check_bytes, check_file, check_values
from bench.tables.cells import Cells, FileFormat
from bench.tables.formats.arff import is_arff, is_libsvm, read_arff, read_libsvm
from bench.tables.formats.excel import read_excel
from bench.tables.formats.frames import as_cells, of_arrow, of_dicts
from bench.tables.formats.text import Key, encoding_of, first_lines, lines_of, read_text
from bench.tables.formats.unpack import unpacked

PARQUET, EXCEL, JSON = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xls"), (".jsonl", ".ndjson", ".json")
UNREAD_SUFFIXES = {".pkl", ".pickle", ".pt", ".npy", ".npz", ".ods", ".xlsb", ".tar", ".tgz", ".h5", ".feather"}


def is_parquet_folder(path: Path) -> bool:
    return path.is_dir() and (path.suffix.lower() in PARQUET or any(path.rglob("*.parquet")))


def read_file(path: Path, written: FileFormat, key: Key | None) -> Cells:
    """Read any supported file. What `written` leaves open is detected, and recorded in the cells' `file`."""
    try:
        if is_parquet_folder(path):
            cells = _read_parquet(path, path)
        else:
            check_file(path)
            with unpacked(path) as file:
                cells = _read(path, file, written, key)
    except UnicodeError as error:
        cause = f"{path} is not text in the encoding {getattr(error, 'encoding', written.encoding)}."
        raise InputError(cause, Setting("Or", "encoding", "NAME"), remedy="Save it as CSV in UTF-8.") from None
    except (pa.ArrowException, csv.Error, OSError, LookupError) as error:
        remedy = "Save it again, as Parquet or UTF-8 CSV."
        raise InputError(f"Cannot read {path}: {str(error)[:200]}.", remedy=remedy) from None
    if not len(cells):
        raise InputError(f"{path} has a header but no rows.", remedy="Add the samples.")
    return cells


def save_frame(frame: Any, folder: Path) -> Path:
    """Save a frame as Parquet, in a subfolder that is named by a hash of its content."""
    from pyarrow.parquet import write_table

    cells = as_cells(frame).in_arrow()
    columns = [cells.strings(at) if isinstance(one, list) else one for at, one in enumerate(cells.columns)]
    for at in (cells.index(name, "ignore") for name in cells.nominal):
        columns[at] = cells.strings(at).dictionary_encode()  # Parquet keeps only categories of text
    write_table(pa.table(columns, names=cells.names), content := pa.BufferOutputStream())
    file = folder / hashlib.sha256(packed := content.getvalue()).hexdigest()[:16] / "frame.parquet"
    if not file.is_file() or file.stat().st_size != len(packed):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(packed)
    return file


def _read(path: Path, file: Path, written: FileFormat, key: Key | None) -> Cells:
    suffix = file.suffix.lower()
    if suffix in UNREAD_SUFFIXES:
        raise InputError(f"{path}: {suffix} files are not read as tables.", remedy="Unpack it, or save it as CSV.")
    if suffix in PARQUET:
        return _read_parquet(path, file)
    if suffix in EXCEL:
        return read_excel(path, file, written, key)
    written = replace(written, encoding=written.encoding or encoding_of(file))
    if suffix in JSON:
        return replace(_read_json(path, file, written.encoding), file=FileFormat(written.encoding))
    lines = first_lines(file, written.encoding)
    if suffix == ".arff" or is_arff(lines):
        return replace(read_arff(path, lines_of(file, written.encoding)), file=FileFormat(written.encoding))
    if suffix in (".libsvm", ".svm", ".svmlight") or is_libsvm(lines):
        return read_libsvm(path, file)
    return read_text(path, file, written, key)


def _read_parquet(path: Path, file: Path) -> Cells:
    """Read a file, or a folder in which names such as month=3 are a column too."""
    from pyarrow.dataset import dataset

    parts = dataset(file, format="parquet", partitioning="hive")
    check_bytes(path, sum(Path(name).stat().st_size for name in parts.files))
    files = [part.metadata for part in parts.get_fragments()]
    groups = (metadata.row_group(group) for metadata in files for group in range(metadata.num_row_groups))
    check_values(path, sum(group.column(i).num_values for group in groups for i in range(group.num_columns)))
    schemas = [parts.schema, *(part.physical_schema for part in parts.get_fragments())]  # a later part may have more
    schema = pa.unify_schemas(schemas, promote_options="permissive") if len(files) > 1 else parts.schema
    return of_arrow(dataset(file, schema, format="parquet", partitioning="hive").to_table(), str(path))


def _read_json(path: Path, file: Path, encoding: str | None) -> Cells:
    """One object a line, or one array of objects."""
    records: list[Any] = []
    number, is_array = 0, "".join(first_lines(file, encoding)).lstrip().startswith("[")
    try:
        for line in ["".join(lines_of(file, encoding))] if is_array else lines_of(file, encoding):
            number += 1
            value = json.loads(line) if line.strip() else []
            records += value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        number += error.doc.rstrip().count("\n", 0, error.pos)
        cause = f"{path}, line {number} is not JSON ({error.msg})."
        raise InputError(cause, remedy="Write one object a line.") from None
    if not records:
        raise InputError(f"{path} is empty.", remedy="Add the samples.")
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path} is no list of objects.", remedy="Write one object a line.")
    check_values(path, len(records) * len({name for record in records for name in record}))
    return of_dicts(records, str(path))
