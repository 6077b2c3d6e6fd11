"""Reading JSON values into frozen dataclasses, with every field's type checked."""

import math
from dataclasses import MISSING, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")


def from_json(kind: type[T], value: object) -> T:
    """The inverse of `dataclasses.asdict`. Raises ValueError naming the first field that is off."""
    return cast(T, _read(kind, value, kind.__name__.lower()))


def _read(kind: Any, value: object, where: str) -> object:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if origin is UnionType and NoneType in arguments:
        return None if value is None else _read(arguments[0], value, where)
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        hints = get_type_hints(kind)
        keys = [
            field.name
            for field in fields(kind)
            if field.name in value or (field.default is field.default_factory is MISSING)
        ]
        return kind(**{key: _read(hints[key], value.get(key), f"{where}.{key}") for key in keys})
    if origin is tuple and isinstance(value, list):
        return tuple(_read(arguments[0], item, f"{where}[{at}]") for at, item in enumerate(value))
    if origin is dict and isinstance(value, dict):
        return {key: _read(arguments[1], item, f"{where}.{key}") for key, item in value.items()}
    if kind is float:
        if type(value) is int and abs(value) < 2**53:
            return float(value)
        if type(value) is float and math.isfinite(value):
            return value
    elif type(value) is kind:
        return value
    raise ValueError(f"{where} is missing or of the wrong type")
