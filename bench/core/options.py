"""Turn a config option (a `_target_` and its keys) into an object. The target's annotations are its schema."""

import functools
import inspect
from collections.abc import Callable, Mapping
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from bench.core.errors import InputError
from bench.core.targets import LIBRARIES, locate

HYDRA_KEYS = {"_target_", "_args_", "_partial_", "_recursive_", "_convert_"}
Config = dict[str, Any]
Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
AtLeastOne = Annotated[float, Field(ge=1, allow_inf_nan=False)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(gt=0, le=1)]


@functools.cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[annotation], config=ConfigDict(arbitrary_types_allowed=True))


def checked(key: str, value: Any, annotation: Any) -> Any:
    try:
        return _adapter(annotation).validate_python([value], strict=True)[0]
    except ValidationError as error:
        raise InputError(f"{key}={value!r}: {error.errors()[0]['msg'].lower()}.") from None


def bind(group: str, option: Mapping[str, Any], given: int = 0) -> Callable[..., Any]:
    """The option's target with its checked keys bound. The caller passes the first `given` arguments itself."""
    keys = {key: value for key, value in option.items() if key not in HYDRA_KEYS}
    target, name = target_of(group, option), option["_target_"]
    positional = [_built(group, value) for value in option.get("_args_", [])]
    parameters = dict(list(inspect.signature(target).parameters.items())[given + len(positional) :])
    named = {key: p for key, p in parameters.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    takes_any_key = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    if (unknown := keys.keys() - named.keys()) and not takes_any_key:
        raise InputError(f"Unknown key {group}.{min(unknown)}. {name} takes: {', '.join(named) or 'no keys'}.")
    if missing := [key for key, p in named.items() if p.default is p.empty and key not in keys]:
        raise InputError(f"{group}.{missing[0]} is missing. Set it in the option's YAML.")
    hints = _hints(target)
    for key, value in keys.items():
        if nested_targets(value) and option.get("_recursive_", True) and not _wants_config(hints.get(key)):
            keys[key] = _built(f"{group}.{key}", value)
        else:
            keys[key] = checked(f"{group}.{key}", value, hints.get(key, Any))
    if positional:
        return lambda *arguments: target(*arguments, *positional, **keys)
    return functools.partial(target, **keys)


def build(group: str, option: Mapping[str, Any], *arguments: Any) -> Any:
    return bind(group, option, len(arguments))(*arguments)


def target_of(group: str, option: Mapping[str, Any]) -> Any:
    if not isinstance(name := option.get("_target_"), str):
        raise InputError(f"The {group} option has no _target_. Give it one, such as my_module.MyClass.")
    return locate(name)


def nested_options(value: Any) -> list[Mapping[str, Any]]:
    """Every node with a `_target_`, at any depth."""
    if isinstance(value, list):
        return [option for item in value for option in nested_options(item)]
    if not isinstance(value, Mapping):
        return []
    return ([value] if "_target_" in value else []) + nested_options(list(value.values()))


def nested_targets(value: Any) -> list[str]:
    return [str(option["_target_"]) for option in nested_options(value)]


def _built(key: str, value: Any) -> Any:
    """Instantiate nested options, as hydra.utils.instantiate would. That cannot find a notebook's classes."""
    if isinstance(value, list):
        return [_built(key, item) for item in value]
    if not isinstance(value, dict):
        return value
    deeper = value.get("_recursive_", True)
    keys = {k: _built(f"{key}.{k}", item) if deeper else item for k, item in value.items() if k not in HYDRA_KEYS}
    if "_target_" not in value:
        return keys
    call = functools.partial(target_of(key, value), *_built(key, value.get("_args_", [])), **keys)
    try:
        return call if value.get("_partial_") else call()
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot build {key}: {error}. Correct its keys.") from error


def _wants_config(annotation: Any) -> bool:
    """Whether an argument may be a dict. If so, it gets its nested `_target_` as written, not instantiated."""
    if get_origin(annotation) in (Union, UnionType):
        return any(map(_wants_config, get_args(annotation)))
    kind = get_origin(annotation) or annotation
    return isinstance(kind, type) and issubclass(kind, Mapping)


def _hints(target: Any) -> dict[str, Any]:
    if str(getattr(target, "__module__", "")).partition(".")[0] in LIBRARIES:
        return {}  # their annotations ask for tuples, which YAML cannot write
    try:
        return get_type_hints(target.__init__ if inspect.isclass(target) else target, include_extras=True)
    except NameError:  # a name that is imported for type checkers only
        return {}
