from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from convert.data.datasets import CellImage, Dataset
from convert.data.laboratories import with_labs_apart
from convert.data.layouts import read_datasets
from edge.base.errors import CallError
from tests.support.labelled_data import HASH, cell_tree, field_tree


def groups(*folders, scales=(0.25,), labs=()):
    return set(read_datasets(folders, scales, labs).groups)


def test_two_laboratories_slides_of_one_name_are_two_groups(tmp_path):
    a, b = cell_tree(tmp_path / "labA", "slide1", "slide2"), cell_tree(tmp_path / "labB", "slide1")
    assert groups(a, b) == groups(b, a) == {"labA:slide1", "labB:slide1", "slide2"}
    assert groups(a, b, labs=["north", "south"]) == {"north:slide1", "south:slide1", "slide2"}


def test_folders_given_one_laboratory_share_their_slides(tmp_path):
    folders = [cell_tree(tmp_path / name, "slide1") for name in ("may", "other", "june")]
    assert groups(*folders, labs=["north"]) == {"slide1"}
    data = read_datasets(folders, labs=["north", "south", "north"])
    assert data.groups[::2] == ["north:slide1", "south:slide1", "north:slide1"]


def test_folders_of_one_name_are_told_apart_by_their_parents(tmp_path):
    a, b = cell_tree(tmp_path / "a/cells", "slide1"), cell_tree(tmp_path / "b/cells", "slide1")
    assert groups(a, b) == {"a/cells:slide1", "b/cells:slide1"}


def test_the_parts_of_a_set_that_came_split_are_one_laboratory(tmp_path):
    parts = [cell_tree(tmp_path / "set" / part, "slide1") for part in ("train", "Test")]
    assert groups(*parts) == {"slide1"}


def test_cells_with_the_names_and_scale_of_fields_are_taken_as_cut_from_them(tmp_path):
    fields, cells = field_tree(tmp_path / "fields", "p17_1"), cell_tree(tmp_path / "cells", "p17")
    assert groups(cells, fields) == {"p17"}
    assert groups(cells, fields, scales=[0.25, 0.5]) == {"cells:p17", "fields:p17"}
    assert groups(cells, fields, labs=["a", "b"]) == {"a:p17", "b:p17"}
    with pytest.raises(CallError, match="--lab once for each"):
        groups(cells, fields, field_tree(tmp_path / "more", "p17_1"))


@pytest.mark.parametrize("name", [HASH, "s1-0a1b2c3d"])
def test_a_name_that_cannot_recur_by_chance_is_one_group_in_any_laboratory(tmp_path, name):
    a, b = cell_tree(tmp_path / "a", name), cell_tree(tmp_path / "b", name)
    assert groups(a, b) == groups(a, b, scales=[0.2, 0.4], labs=["x", "y"]) == {name}


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["s1", "s2", "s3"]))))
def test_cells_share_a_group_exactly_when_they_share_laboratory_and_name(pairs):
    data = Dataset(tuple(CellImage(Path(), name, "NILM", None, lab) for lab, name in pairs))
    apart = with_labs_apart(data).groups
    assert len(set(apart)) == len(set(pairs)) == len(set(zip(apart, pairs, strict=True)))
