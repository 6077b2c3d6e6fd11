import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from convert.data.matching import match
from convert.evaluation.intervals import rate
from convert.studies.scores import Scores, mcnemar, score
from convert.studies.voting import fusions
from convert.tuning.flag_threshold import safe_threshold, threshold_for


@given(st.lists(st.floats(0, 1), min_size=1, max_size=100))
def test_the_threshold_is_the_highest_that_flags_93_percent(values):
    scores = np.array(values)
    threshold = threshold_for(scores)
    assert np.mean(scores >= threshold) >= 0.93 > np.mean(scores > threshold)


def test_a_found_nucleus_serves_one_labelled_one_within_20_px_of_cric():
    labelled = np.array([(0, 0), (12, 0), (100, 0), (200, 0), (205, 0)])
    found = np.array([(10, 0), (32, 0), (121, 0), (201, 0)])
    assert match(labelled, found, 0.228).tolist() == [0, 1, -1, 3, -1]
    assert match(labelled, found[:0], 0.228).tolist() == [-1] * 5


def test_an_interval_is_wider_when_the_misses_share_a_group():
    hits = np.arange(200) >= 20
    together, apart = rate(hits, np.arange(200) // 20), rate(hits, np.arange(200))
    assert together.share == apart.share == 0.9
    assert together.low < apart.low - 0.05


def test_no_misses_in_few_groups_is_not_certainty():
    assert rate(np.ones(300, bool), np.arange(300) // 100).low < 0.5


def test_scores_worked_by_hand():
    truth, called = np.array([0, 0, 0, 0, 1]), np.array([0, 0, 0, 1, 1])
    assert score(truth, called, [True, False]) == Scores(80, 100, 75, 100, 85.71)
    three = score(np.array([0, 0, 1, 2]), np.array([0, 1, 1, 1]), [True, True, False])
    assert three == Scores(50, 44.44, 50, 77.78, 38.89)


def test_mcnemar_counts_only_the_cells_on_which_they_differ():
    truth = np.zeros(20, int)
    result = mcnemar(truth, np.arange(20) < 1, (np.arange(20) >= 1) & (np.arange(20) < 10))
    assert (result.only_first, result.only_second) == (9, 1)
    assert result.p == pytest.approx(22 / 1024)


def test_the_fusions_differ_as_they_should():
    members = np.array([[[0.55, 0.45]], [[0.55, 0.45]], [[0.05, 0.95]]])
    called = fusions(members, np.array([0.99, 0.99, 0.55]))
    assert {name: int(labels[0]) for name, labels in called.items()} == {
        "fuzzy rank": 1,
        "majority vote": 0,
        "average": 1,
        "weighted average": 0,
    }


def test_the_threshold_allows_for_a_hard_field_turning_up_twice():
    scores, fields = np.r_[np.full(4, 0.1), np.full(96, 0.9)], np.arange(100) // 4
    assert (threshold_for(scores), safe_threshold(scores, fields)) == (0.9, 0.1)
