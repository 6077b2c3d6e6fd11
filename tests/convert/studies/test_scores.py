import numpy as np
import pytest

from convert.studies.scores import Scores, mcnemar, score
from convert.studies.voting import fusions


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
