"""What the gate and the monitor print and write in the same way. Users' text stays text."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bench.core.errors import InputError
from bench.report.document import TableSection, number, write_csv

MOST_ROWS, MOST_NAMES, LONGEST_NAME = 10, 5, 40


def as_text(tables: list[TableSection], lines: list[str]) -> str:
    parts = [table.text() + f"\n{table.note}".rstrip() for table in tables]
    return "\n\n".join([*parts, "\n".join(lines)])


def as_markdown(headline: str, lines: list[str], tables: list[TableSection]) -> str:
    def escape(line: str) -> str:
        return re.sub(r"[\\`*_|<>\[\]$&~]", r"\\\g<0>", line)

    points = "\n".join(f"- {escape(line)}" for line in lines)
    parts = [f"{table.markdown()}\n{table.note}".rstrip() for table in tables]
    page = "\n\n".join([f"### {headline}", points, *parts]) + "\n"
    return re.sub(r"(?<=[@#])(?=\w)", "\u200b", page)  # so that a class named @team or #1 notifies and links nothing


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows, as plain values that JSON can hold."""
    return json.loads(table.to_json(orient="records", double_precision=15, date_format="iso"))


def from_to(before: Iterable[float], after: Iterable[float]) -> list[str]:
    pairs = [(number(old), number(new)) for old, new in zip(before, after, strict=True)]
    return [f"{old or 'none'} to {new or 'none'}" if old or new else "" for old, new in pairs]


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMES:,} more" if len(names) > MOST_NAMES else ""
    return ", ".join(map(short, names[:MOST_NAMES])) + more


def short(name: str) -> str:
    name = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", name)
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME // 2]}…{name[1 - LONGEST_NAME // 2 :]}"


def check_outputs(inputs: list[Path | None], outputs: dict[str, object]) -> None:
    """`outputs` holds the value of each flag that may name a file to write."""
    used = {path.resolve() for path in inputs if path}
    for flag, path in outputs.items():
        if isinstance(path, Path) and not path.is_char_device() and not path.is_fifo():
            if path.resolve() in used:
                raise InputError(f"--{flag} would overwrite {path}, which this command also uses. Name another file.")
            used.add(path.resolve())


def in_folder(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def write_json(content: dict[str, Any], file: Path) -> None:
    in_folder(file).write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def write_offsets(repair: dict[str, Any], file: Path) -> None:
    """As a table if the name ends in .csv, and else with all that `repair` holds."""
    if file.suffix.lower() == ".csv":
        write_csv(pd.DataFrame({"class": repair["classes"], "offset": repair["offsets"]}), in_folder(file))
    else:
        write_json(repair, file)
