"""Turn a config option (a `_target_` and its keys) into an object. The target's annotations are its schema."""

import functools
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from typing import Annotated, Any, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from bench.core.errors import InputError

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
    keys = dict(option)
    name = keys.pop("_target_", None)
    if not isinstance(name, str):
        raise InputError(f"The {group} option has no _target_. Give it one, such as my_module.MyClass.")
    try:
        target = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, SyntaxError, ValueError) as error:
        raise InputError(f"Cannot load {name}: {error}. Put your module in the --config-dir folder.") from None
    parameters = dict(list(inspect.signature(target).parameters.items())[given:])
    hints = get_type_hints(target.__init__ if inspect.isclass(target) else target, include_extras=True)
    named = {key: p for key, p in parameters.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    takes_any_key = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    if (unknown := keys.keys() - named.keys()) and not takes_any_key:
        raise InputError(f"Unknown key {group}.{min(unknown)}. {name} takes: {', '.join(named) or 'no keys'}.")
    if missing := [key for key, p in named.items() if p.default is p.empty and key not in keys]:
        raise InputError(f"{group}.{missing[0]} is missing. Set it in the option's YAML.")
    return functools.partial(target, **{k: checked(f"{group}.{k}", v, hints.get(k, Any)) for k, v in keys.items()})


def build(group: str, option: Mapping[str, Any], *arguments: Any) -> Any:
    return bind(group, option, len(arguments))(*arguments)
