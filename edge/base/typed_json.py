"""JSON values to frozen dataclasses and back, with every field's type checked."""

import re
from collections.abc import Callable
from dataclasses import is_dataclass
from types import GenericAlias, UnionType
from typing import Any, TypeVar, get_args, get_origin

import cattrs
from cattrs.gen import make_dict_structure_fn

T = TypeVar("T")
_Hook = Callable[[Any, Any], Any]

# Far more than any record has, and far less than would exhaust the stack of whatever copies it.
MAX_DEPTH = 32

_converter = cattrs.Converter()


def _only(kinds: tuple[type, ...], read: _Hook) -> _Hook:
    """cattrs alone would coerce: "false" to True, or a word to a tuple of its letters."""

    def checked(value: object, kind: Any) -> Any:
        if type(value) not in kinds:
            raise TypeError
        return read(value, kind)

    return checked


def _is_tuple(kind: object) -> bool:
    return get_origin(kind) is tuple


def _read_tuple(items: list[object], kind: Any) -> tuple[object, ...]:
    as_list: Any = GenericAlias(list, get_args(kind)[0])
    return tuple(_converter.structure(items, as_list))


def _is_number_or_record(kind: object) -> bool:
    return (
        isinstance(kind, UnionType) and kind.__args__[0] is int and is_dataclass(kind.__args__[1])
    )


def _read_number_or_record(value: object, kind: Any) -> Any:
    return _converter.structure(value, kind.__args__[isinstance(value, dict)])


for _kinds in ((str,), (bool,), (int,), (bytes,), (float, int)):
    _converter.register_structure_hook(_kinds[0], _only(_kinds, lambda value, kind: kind(value)))
_converter.register_structure_hook_func(_is_number_or_record, _read_number_or_record)
_converter.register_structure_hook_func(_is_tuple, _only((list,), _read_tuple))
_converter.register_structure_hook_factory(
    is_dataclass, lambda kind: _only((dict,), make_dict_structure_fn(kind, _converter))
)


def from_json(kind: type[T], value: object) -> T:
    """The inverse of `dataclasses.asdict`. Raises ValueError naming the first field that is off."""
    where = kind.__name__.lower()
    _check_storable(value, where, MAX_DEPTH)
    try:
        return _converter.structure(value, kind)
    except (cattrs.BaseValidationError, TypeError) as error:
        raise ValueError(cattrs.transform_error(error, where, _complaint)[0]) from error


def _complaint(error: BaseException, _kind: type | None) -> str:
    """A record's own checks raise ValueError, and say what is wrong."""
    return str(error) if isinstance(error, ValueError) else "missing or of the wrong type"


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
