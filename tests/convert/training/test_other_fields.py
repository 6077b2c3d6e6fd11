from dataclasses import replace

import numpy as np
import pytest

from convert.data.partly_labelled import Use, read_partly_labelled
from convert.data.splits import Split
from convert.networks.model_set import Finder, ModelSet
from convert.training.finder_fields import of_partly_labelled
from convert.training.learners.fine_tuned import member_loss
from convert.training.other_fields import mine_partly_labelled
from convert.training.pools import Lesson, truth_of
from convert.training.recipes import RECIPES
from convert.training.run_folder import plan_run
from convert.tuning.slide_cells import slide_cells
from edge.base.errors import CallError, DataError
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.screening.ensemble import Ensemble

CLASSES, IS_ABNORMAL = ("HSIL", "LSIL", "NILM"), (True, True, False)


@pytest.fixture(scope="module")
def others(labelled):
    return read_partly_labelled(*([(labelled / name, UM_PER_PX)] for name in ("slides", "masked")))


def test_the_finder_is_taught_only_what_a_diagnosis_or_a_mask_says(others):
    high_grade, normal, *_, masked = (of_partly_labelled(field, UM_PER_PX) for field in others)
    assert high_grade is None
    assert normal.known.reshape(-1, 2).mean(axis=0).tolist() == [0, 1]
    cells = draw_smear(720, 560, 204, 0.5).cells
    assert {cell.abnormal for cell in cells} == {True, False}
    for cell in (cell for cell in cells if 30 < cell.x < 690 and 30 < cell.y < 530):
        # The large ones are nuclei for sure, and a mask says of none whether it is abnormal.
        assert masked.known[cell.y, cell.x].tolist() == [cell.abnormal, 0]
    assert masked.known.mean() > 0.9


def test_members_are_shown_each_slides_cells_as_what_they_are(others, screener, bundle):
    scale = screener.finder_spec.um_per_px
    pools = mine_partly_labelled(screener.finder, others, screener.crop_um, scale)
    scores = {
        pool.lesson: np.median([cell.abnormality for cell in Ensemble(bundle).judge(pool.crops)])
        for pool in pools
        if pool.crops and pool.only_for_sifting
    }
    assert scores[Lesson.HARMLESS] < bundle.manifest.flag_threshold < scores[Lesson.HIGH_GRADE]


@pytest.mark.parametrize(("lesson", "matters"), [(Lesson.HARMLESS, False), (Lesson.DEBRIS, True)])
def test_what_may_be_a_cell_or_debris_teaches_neither(lesson, matters):
    truth = np.array([truth_of(lesson, CLASSES, IS_ABNORMAL)] * 2)
    losses = member_loss(IS_ABNORMAL)(truth, np.float32([[0, 0, 1, -3], [0, 0, 1, 3]]))
    assert (float(losses[0]) != float(losses[1])) == matters


@pytest.mark.parametrize("classes", [CLASSES, ("a", "b", "c")])
@pytest.mark.parametrize("lesson", Lesson)
def test_a_lesson_is_abnormal_only_if_it_is_high_grade(lesson, classes):
    chances = truth_of(lesson, classes, IS_ABNORMAL)[:-1]
    assert chances.sum() == pytest.approx(1)
    assert (chances @ IS_ABNORMAL > 0.5) == (lesson is Lesson.HIGH_GRADE)


def test_a_run_refuses_normal_slides_alone_and_remembers_its_slides(others, two_scales):
    def planned(fields, recipe="default"):
        return plan_run(two_scales, RECIPES[recipe], ("HSIL",), 0, fields)

    with pytest.raises(DataError, match="both normal and high-grade"):
        planned([field for field in others if field.is_normal])
    with pytest.raises(CallError, match="default recipe"):
        planned(others, "paper")
    assert set(planned(others).seen) > set(planned([]).seen)
    assert (planned(others).has_slides, planned(others[-1:]).has_slides) == (True, False)


def test_the_fmmn_learns_the_classed_cells_of_slides_that_the_members_learnt(others, screener):
    class Ready(Finder):
        def network(self):
            return screener.finder

    finder, split = Ready(None, screener.finder_spec.um_per_px), Split((), (), ())
    models = ModelSet((), finder, CLASSES, CLASSES[:2], screener.crop_um, True, split, set(), {})
    assert slide_cells(models, others) == ([], [])
    taught = replace(models, learnt_from_slides=True)
    crops, labels = slide_cells(taught, others)
    assert len(crops) == labels.count(CLASSES.index("HSIL")) > 0
    assert slide_cells(taught, [replace(field, use=Use.TEST) for field in others]) == ([], [])
