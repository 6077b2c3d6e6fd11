import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from convert.data.layouts import read_datasets
from convert.training.recipes import RECIPES
from convert.training.run_folder import begin_or_resume, check_folder, plan_run, read_run
from edge.base.errors import CallError
from tests.support.labelled_data import cell_tree, field_tree

RELEASED_RUN = Path(__file__).parents[2] / "support/released_run"
SLIDES = [f"slide{number}" for number in range(4)]


def planned(data):
    return plan_run(data, RECIPES["default"], ("HSIL",), seed=0)


@pytest.fixture
def labs(tmp_path):
    return [cell_tree(tmp_path / lab, *SLIDES) for lab in ("labA", "labB")]


@pytest.fixture
def run(labs, tmp_path):
    begin_or_resume(tmp_path / "run", planned(read_datasets(labs, [0.2, 0.4], ["north", "south"])))
    return read_run(tmp_path / "run")


def test_a_run_knows_the_scale_and_laboratory_of_each_of_its_folders(run, labs):
    part = run.read_data(labs[1:], (), ())
    assert {(cell.um_per_px, cell.lab) for cell in part.cell_images} == {(0.4, "south")}
    assert set(part.groups) == {f"south:{slide}" for slide in SLIDES}
    assert part.cell_digests < set(run.cells)


def test_scales_that_contradict_the_run_are_refused(run, labs):
    for scales in ([0.4, 0.2], [0.2]):
        with pytest.raises(CallError, match="check the order"):
            run.read_data(labs, scales, ())


def test_moved_folders_must_be_given_their_scales_again(run, labs, tmp_path):
    moved = [folder.rename(f"{folder}-moved") for folder in labs]
    with pytest.raises(CallError, match="several scales"):
        run.read_data(moved, (), ())
    check_folder(tmp_path / "run", planned(run.read_data(moved, [0.2, 0.4], ["north", "south"])))
    with pytest.raises(CallError, match="other data or settings"):
        check_folder(
            tmp_path / "run", planned(run.read_data(moved, [0.4, 0.2], ["north", "south"]))
        )


def test_a_run_that_release_0_2_0_made_keeps_its_own_split(labs, tmp_path):
    """It was begun on these three folders with `--um-per-px 0.25`."""
    folders = [field_tree(tmp_path / "fields", *(f"field{n}" for n in range(7))), *labs]
    folder = shutil.copytree(RELEASED_RUN, tmp_path / "run")
    run = read_run(folder)
    for scales in ([0.25], []):
        assert replace(planned(run.read_data(folders, scales, ())), recipe=run.recipe) == run
    rescaled = replace(planned(run.read_data(folders, [0.3], ())), recipe=run.recipe)
    with pytest.raises(CallError, match="other data or settings"):
        check_folder(folder, rescaled)
