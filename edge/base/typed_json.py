"""Reading JSON values into frozen dataclasses, with every field's type checked."""

import re
from dataclasses import MISSING, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")

# Far more than any record has, and far less than would exhaust the stack of whatever copies it.
MAX_DEPTH = 32


def from_json(kind: type[T], value: object) -> T:
    """The inverse of `dataclasses.asdict`. Raises ValueError naming the first field that is off."""
    where = kind.__name__.lower()
    _check_storable(value, where, MAX_DEPTH)
    return cast(T, _read(kind, value, where))


def _check_storable(value: object, where: str, depth_left: int) -> None:
    """Python's reader gives NaN, endless integers and half characters, which SQLite cannot keep."""
    if depth_left < 0:
        raise ValueError(f"{where} is nested too deeply")
    if isinstance(value, dict):
        for key, item in value.items():
            _check_storable(key, where, depth_left)
            _check_storable(item, f"{where}.{key}", depth_left - 1)
    elif isinstance(value, list):
        for at, item in enumerate(value):
            _check_storable(item, f"{where}[{at}]", depth_left - 1)
    elif isinstance(value, int | float) and not abs(value) < 2**63:
        raise ValueError(f"{where} is not a number of ordinary size")
    elif isinstance(value, str) and re.search(r"[\ud800-\udfff]", value):
        raise ValueError(f"{where} is not Unicode text")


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
    if kind is float and type(value) is int:
        return float(value)
    if type(value) is kind:
        return value
    raise ValueError(f"{where} is missing or of the wrong type")
