from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from convert.data.datasets import CellImage, Dataset
from convert.data.splits import split_by_group
from edge.base.errors import DataError


@given(st.lists(st.tuples(st.integers(0, 20), st.booleans()), min_size=1, max_size=60))
def test_a_split_parts_no_group_and_gives_each_set_both_kinds(pairs):
    data = Dataset(tuple(CellImage(Path(), f"g{g}", "HSIL" if s else "NILM") for g, s in pairs * 3))
    try:
        split = split_by_group(data, ["HSIL"], seed=0)
    except DataError:
        assert min(len({g for g, s in pairs if s == kind}) for kind in (True, False)) < 6
        return
    assert sorted(split.train + split.validation + split.test) == sorted(set(data.groups))
    for part in (split.train, split.validation, split.test):
        assert data.only(part).classes == ("HSIL", "NILM")
