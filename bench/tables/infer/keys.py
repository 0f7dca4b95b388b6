"""What the user has said about a table. It overrules what is inferred, and a saved schema."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, get_type_hints

from bench.core.errors import InputError
from bench.core.options import checked
from bench.tables.cells import FileFormat, Separator, comparable_name
from bench.tables.labels import LabelCase, LabelRule
from bench.tables.values import text_of

OTHER_KEYS = ("_target_", "path", "test_path", "test_share", "split_seed", "copies", "scale", "size")  # of `dataset`


@dataclass(frozen=True)
class Keys:
    """The keys of `dataset` that describe a table. conf/dataset/file.yaml explains them."""

    label: str | None = None
    subclass: str | None = None
    time: str | None = None
    label_time: str | None = None
    group: str | None = None
    id: str | None = None
    text: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    label_case: LabelCase | None = None
    decimal: Literal["comma", "point"] | None = None
    day_first: bool | None = None
    time_format: str | None = None
    header: bool = True
    separator: Separator | None = None
    encoding: str | None = None
    sheet: str | None = None
    schema: Any = None  # a Schema or its file

    @staticmethod
    def of(given: dict[str, Any], prefix: str = "") -> "Keys":
        """Check the given keys. One name may stand for a list of one. Hydra reads a name like 2024 as a number."""
        kinds, values = get_type_hints(Keys), {}
        given = {key: value for key, value in given.items() if key not in OTHER_KEYS}
        if unknown := given.keys() - kinds.keys():
            raise InputError(
                f"Unknown key {prefix}{min(unknown)}.", remedy=f"Choose from: {', '.join([*OTHER_KEYS[1:], *kinds])}."
            )
        for key, value in ((key, value) for key, value in given.items() if value is not None):
            if kinds[key] == list[str]:
                value = [value] if isinstance(value, str | int | float) else list(value)
                if None in value:  # Hydra reads NULL so
                    raise InputError(f"{prefix}{key} lists nothing.", remedy=f"Quote it: \"{prefix}{key}=['NULL']\".")
                value = [text_of(str(name)) for name in value]
            elif kinds[key] == str | None:
                value = str(value)
            values[key] = checked(prefix + key, value, kinds[key])
        return Keys(**values)

    def file_format(self, known: FileFormat) -> FileFormat:
        given = {own.name: getattr(self, own.name) for own in fields(FileFormat)}
        return replace(known, **{key: value for key, value in given.items() if value not in (None, True)})

    def label_rule(self, known: LabelRule, columns: list[str]) -> LabelRule:
        """The known rule, with what these keys add. `keep` names columns as well as classes."""
        keep = {
            *known.keep,
            *(name for name in self.keep if comparable_name(name) not in map(comparable_name, columns)),
        }
        pending = {*known.pending, *self.pending}
        return LabelRule(self.label_case or known.case, tuple(sorted(keep - set(self.pending))), tuple(sorted(pending)))
