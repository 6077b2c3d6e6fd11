import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from edge.rules.fusion import abnormality, fused_scores, rank_scores, settled, softmax, winners

logits = arrays(float, (3, 4), elements=st.floats(-30, 30))


def probability_scoring(score):
    grid = np.linspace(0, 1, 10001)
    return grid[np.abs(rank_scores(grid) - score).argmin()]


def test_rank_score_of_the_papers_example():
    assert rank_scores(0.261) == pytest.approx(0.175, abs=1e-3)


def test_fused_scores_and_winner_of_the_papers_example():
    # The text gives class 1's three rank scores, all four fused scores and each member's winner.
    # The remaining probabilities are only in its figure, so these are ones that fit the text.
    first = [0.261, probability_scoring(0.134), probability_scoring(0.148)]
    others = [[0.457, 0.047, 0.235], [0.286, 0.148, 0.162], [0.385, 0.216, 0.040]]
    members = np.column_stack([first, others])
    assert members.sum(axis=1) == pytest.approx(1, abs=0.01)
    assert members.argmax(axis=1).tolist() == [1, 0, 1]
    assert fused_scores(members) == pytest.approx([0.458, 0.426, 0.594, 0.588], abs=2e-3)
    assert winners(members) == 1


def test_rank_score_falls_steadily_to_zero():
    scores = rank_scores(np.linspace(0, 1, 101))
    assert (scores[0], scores[-1]) == pytest.approx((0.2116, 0), abs=1e-4)
    assert (np.diff(scores) < 0).all()


def test_fuzzy_rank_is_not_the_average():
    members = np.array([[0.6, 0.4, 0.0], [0.1, 0.5, 0.4], [0.2, 0.2, 0.6]])
    assert members.mean(axis=0).argmax() == 1
    assert winners(members) == 2


def test_doubt_spread_over_abnormal_classes_is_abnormal_though_normal_wins():
    members = np.array([[0.4, 0.3, 0.3]] * 3)
    assert winners(members) == 0
    assert abnormality(members, [False, True, True]) == pytest.approx(0.6)


@given(logits)
def test_order_of_members_does_not_matter(values):
    members = softmax(values)
    assert fused_scores(members) == pytest.approx(fused_scores(members[::-1]))


@given(logits, st.integers(0, 3))
def test_a_class_that_every_member_prefers_wins(values, preferred):
    values[:, preferred] = values.max(axis=1) + 0.1
    assert winners(softmax(values)) == preferred


@given(logits)
def test_a_third_member_never_changes_a_settled_label(values):
    members = softmax(values)
    for rival in [members[2], *np.eye(4)]:
        changed = winners([*members[:2], rival]) != winners(members[:2])
        assert not (changed and settled(members[:2]))


def test_two_sure_members_settle_a_label_and_two_unsure_ones_do_not():
    assert settled([[[0.9, 0.1], [0.6, 0.4]]] * 2).tolist() == [True, False]
