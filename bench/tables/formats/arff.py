"""Tables in the formats of other learning tools: ARFF, KEEL and libsvm."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.core.errors import InputError
from bench.core.limits import check_bytes, check_values
from bench.tables.cells import Cells

ATTRIBUTE = re.compile(r"""@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(.*)""", re.IGNORECASE)
QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
COMMENT = re.compile(rf"({QUOTED})|(?:^|\s)%.*")
LIBSVM_LINE = re.compile(r"[+-]?[\d.,]+(\s+qid:\d+)?(\s+\d+:[-+.\deE]+)+\s*(#.*)?")
SNIFFED_LINES = 20


def is_arff(lines: list[str]) -> bool:
    return any(line.lstrip().lower().startswith("@relation") for line in lines)


def is_libsvm(lines: list[str]) -> bool:
    """Whether the lines look like libsvm, whose files seldom have a suffix. A row of zeros has only its label."""
    rows = [line.strip() for line in lines[:SNIFFED_LINES] if line.strip() and not line.startswith("#")]
    filled = [row for row in rows if not re.fullmatch(r"[+-]?[\d.]+", row)]
    return bool(filled) and all(map(LIBSVM_LINE.fullmatch, filled))


def read_arff(path: Path, lines: Iterable[str]) -> Cells:
    """Dense or sparse. KEEL's files are ARFF with ranges, and with lines that name the inputs and the output."""
    import arff

    roles: dict[str, list[str]] = {}
    try:
        found = arff.load(_plain_arff(lines, roles))
    except UnicodeDecodeError:
        raise
    except (arff.ArffException, ValueError, IndexError) as error:
        reason = f"line {error.line}" if isinstance(error, arff.ArffException) else "a line"
        raise InputError(
            f"Cannot read {path} as ARFF: {reason} does not fit the format or the attributes "
            f"({type(error).__name__}). Correct it, or save it as CSV."
        ) from None
    kinds, rows = dict(found["attributes"]), found["data"]
    check_values(path, len(rows) * len(kinds))
    if len(outputs := roles.get("output", [])) > 1:
        raise InputError(f"{path} has {len(outputs)} outputs. Name one in its @outputs line.")
    cells = {name: [row[position] for row in rows] for position, name in enumerate(kinds)}
    names = [name for name in kinds if not (roles.get("input") and outputs) or name in roles["input"] + outputs]
    nominal = tuple(name for name in names if isinstance(kinds[name], list))
    columns = [pa.chunked_array([cells[name]], pa.string()) for name in names]
    label = outputs[0] if outputs else _usual_label(names, nominal)
    return Cells(str(path), names, columns, np.arange(len(rows)) + 1, nominal=nominal, label=label)


def _usual_label(names: list[str], nominal: tuple[str, ...]) -> str | None:
    """The attribute named class, wherever it stands, or else the last if it is nominal."""
    named = [name for name in names if name.lower() == "class"]
    return next(iter(named + [name for name in names[-1:] if name in nominal]), None)


def _plain_arff(lines: Iterable[str], roles: dict[str, list[str]]) -> Iterator[str]:
    """Rewrite the lines for liac-arff, which knows no dates, ranges or tabs. All but nominal values become text."""
    for line in lines:
        line = COMMENT.sub(lambda found: found[1] or "", line).strip() if "%" in line else line.strip()
        if attribute := ATTRIBUTE.fullmatch(line):
            name, kind = attribute.groups()
            if kind.lower().startswith("relational"):
                raise ValueError(kind)
            yield f"@attribute {name} {kind[: kind.rfind('}') + 1] if kind.startswith('{') else 'string'}"
        elif role := re.fullmatch(r"@(input|output)s?\s+(.*)", line, re.IGNORECASE):
            roles[role[1].lower()] = [name.strip(" \t'\"") for name in role[2].split(",")]
            yield ""
        elif line.lower().startswith("@relation"):
            yield "@relation table"
        elif "," not in line and not line.startswith(("@", "{")):
            yield ",".join(re.findall(rf"{QUOTED}|\S+", line))  # Weka also takes tabs and spaces between values
        else:
            yield line.removesuffix(",").replace("<null>", "?")  # as MOA ends a row, and as KEEL writes a gap


def read_libsvm(path: Path, file: Path) -> Cells:
    """The columns are named by their indices, as the file counts them."""
    from sklearn.datasets import load_svmlight_file

    try:
        with file.open("rb") as content:
            if content.read(len(BOM_UTF8)) != BOM_UTF8:
                content.seek(0)
            values, labels = load_svmlight_file(content, zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"Cannot read {path} as libsvm ({str(error)[:200]}). Give each line one number as its label, and then "
            "index:value pairs in ascending order."
        ) from None
    if not len(labels):
        raise InputError(f"{path} is empty. Add the samples.")
    check_bytes(f"With its zeros, {path}", 8 * values.shape[0] * values.shape[1])
    indices = range(0 if (values.indices == 0).any() else 1, values.shape[1])
    dense = values.toarray(order="F")
    columns = [pa.chunked_array([column]) for column in [*(dense[:, index] for index in indices), labels]]
    rows = np.arange(len(labels)) + 1
    return Cells(str(path), [*map(str, indices), "label"], columns, rows, label="label", absent="zero")
