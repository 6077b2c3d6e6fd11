import json
from dataclasses import asdict, dataclass, field
from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.base.faults import Oddity
from edge.base.typed_json import from_json


@dataclass(frozen=True)
class Inner:
    counts: dict[Oddity, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Record:
    name: str
    holds: bool
    size: float
    words: tuple[str, ...]
    inner: Inner | None
    anything: Any = None


SOUND = {"name": "a", "holds": False, "size": 1, "words": [], "inner": {"counts": {"pale": 1}}}
records = st.builds(
    Record,
    st.text(),
    st.booleans(),
    st.floats(-1e9, 1e9),
    st.lists(st.text()).map(tuple),
    st.none() | st.builds(Inner, st.dictionaries(st.sampled_from(Oddity), st.integers(0, 99))),
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)


@given(records)
def test_a_record_survives_json(record):
    assert from_json(Record, json.loads(json.dumps(asdict(record)))) == record


@given(st.sampled_from(["name", "holds", "size", "words"]), values)
def test_a_value_is_taken_as_it_is_or_refused_and_never_coerced(name, value):
    try:
        taken = getattr(from_json(Record, SOUND | {name: value}), name)
    except ValueError:
        return
    kinds = {"name": [str], "holds": [bool], "size": [int, float], "words": [list]}[name]
    assert type(value) in kinds
    assert taken == {"size": float, "words": tuple}.get(name, type(value))(value)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"holds": "false"}, "holds"),
        ({"words": "NILM"}, "words"),
        ({"size": True}, "size"),
        ({"size": float("nan")}, "size"),
        ({"name": "\ud800"}, "name"),
        ({"inner": ""}, "inner"),
        ({"inner": {"counts": []}}, "inner"),
        ({"inner": {"counts": {"mauve": 1}}}, "inner"),
        ({"anything": json.loads("[" * 40 + "]" * 40)}, "nested too deeply"),
    ],
)
def test_what_is_off_is_named(change, named):
    from_json(Record, SOUND)
    with pytest.raises(ValueError, match=named):
        from_json(Record, SOUND | change)
