"""Migrations of runs that an earlier version stored. They work in memory, and never change the files."""

import re
from typing import Any

# Format 1 names a built-in part by the module that held it. Its class or function now has a public name.
_BY_MODULE = re.compile(r"bench\.(?:learners|training|memory|data\.encoders)\.(?:\w+\.)*(\w+)")
_RENAMED = {"Edges": "EdgeEncoder", "Photos": "ImageEncoder", "Text": "TextEncoder", "PrototypeLearner": "Prototypes"}


def migrated_facts(facts: dict[str, Any]) -> dict[str, Any]:
    if facts["format"] > 1 or "config" not in facts:
        return facts
    return {**facts, "config": _with_public_names(facts["config"])}


def _with_public_names(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    option = {key: _with_public_names(item) for key, item in value.items()}
    if found := _BY_MODULE.fullmatch(str(option.get("_target_"))):
        option["_target_"] = f"bench.{_RENAMED.get(found[1], found[1])}"
    return option
