from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from edge.rules.fmmn import CLEARANCE, Fmmn, contract, fit_fmmn, overlapping


def floats(*rows):
    return np.array(rows, np.float32)


def test_membership_worked_by_hand():
    box = floats([0.2, 0.2]), floats([0.4, 0.6])
    network = Fmmn(floats(0, 0), floats(1, 1), *box, np.array([1]), class_count=2, gamma=4)
    inside, past_one_face, past_two, far = network.memberships(
        [[0.3, 0.6], [0.5, 0.4], [0.1, 0.65], [1, 1]]
    )
    assert inside.tolist() == [0, 1]
    assert past_one_face[1] == pytest.approx((0.6 + 1 + 1 + 1) / 4)
    assert past_two[1] == pytest.approx((1 + 0.6 + 0.8 + 1) / 4)
    assert far[1] == pytest.approx((0 + 1 + 0 + 1) / 4)


def test_expansion_limits_the_sum_of_the_sides_and_not_each_side():
    network = fit_fmmn([[0, 0], [0.5, 0.05], [0.5, 0.2], [1, 1]], [0, 0, 0, 1], 2, theta=0.3)
    assert network.v == pytest.approx(floats([0, 0], [0.5, 0.2], [1, 1]))
    assert network.w == pytest.approx(floats([0.5, 0.05], [0.5, 0.2], [1, 1]))


def test_the_nearest_box_that_has_room_expands():
    network = fit_fmmn([[0], [0.3], [0.6], [0.4], [1]], [0, 0, 0, 0, 1], 2, theta=0.35)
    assert np.hstack([network.v, network.w]) == pytest.approx(floats([0, 0.3], [0.4, 0.6], [1, 1]))


def test_a_box_that_grows_into_another_class_is_contracted_where_the_overlap_is_least():
    network = fit_fmmn([[0, 0], [0.6, 0.8], [1, 1], [0.4, 0.2]], [0, 0, 1, 1], 2, theta=1)
    assert network.v == pytest.approx(floats([0, 0], [0.5, 0.2]))
    assert network.w == pytest.approx(floats([0.5, 0.8], [1, 1]))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ((0.1, 0.5, 0.3, 0.9), (0.1, 0.4, 0.4, 0.9)),
        ((0.3, 0.9, 0.1, 0.5), (0.4, 0.9, 0.1, 0.4)),
        ((0.1, 0.9, 0.2, 0.3), (0.3, 0.9, 0.2, 0.3)),
        ((0.1, 0.9, 0.7, 0.8), (0.1, 0.7, 0.7, 0.8)),
        ((0.7, 0.8, 0.1, 0.9), (0.7, 0.8, 0.1, 0.7)),
        ((0.2, 0.3, 0.1, 0.9), (0.2, 0.3, 0.3, 0.9)),
        ((0.0, 0.3, 0.0, 0.9), (0.0, 0.3, 0.3, 0.9)),
        ((0.2, 0.6, 0.2, 0.6), (0.2, 0.4, 0.4, 0.6)),
        ((0.0, 0.0, 0.0, 0.9), (0.0, 0.0, CLEARANCE, 0.9)),
        ((0.1, 0.9, 0.7, 0.7), (0.1, 0.7 - CLEARANCE, 0.7, 0.7)),
    ],
)
def test_contraction_cases_beside_a_dimension_that_is_zero_in_both(before, after):
    vj, wj, vk, wk = (floats(0, bound) for bound in before)
    assert overlapping(vk, wk, vj, wj)
    contract(vj, wj, vk, wk)
    assert (vj[1], wj[1], vk[1], wk[1]) == pytest.approx(after)
    assert not overlapping(vk, wk, vj, wj)


def test_a_point_inside_another_class_is_cut_out_of_it():
    network = fit_fmmn([[0, 0], [1, 1], [0.1, 0.5]], [0, 0, 1], 2, theta=1)
    assert network.memberships([[0.1, 0.5], [0.5, 0.5]]).argmax(axis=1).tolist() == [1, 0]


def test_constant_columns_and_values_out_of_range_are_safe():
    network = fit_fmmn([[7, 10], [7, 30]], [0, 1], 2, theta=0.1)
    assert network.memberships([[7, -500], [7, 900]]).tolist() == [[1, 0.75], [0.75, 1]]


@given(
    arrays(np.int8, (25, 3), elements=st.integers(0, 4), fill=st.nothing()),
    arrays(np.int8, 25, elements=st.integers(0, 2), fill=st.nothing()),
    st.floats(0, 1),
)
def test_boxes_stay_valid_and_classes_never_overlap_even_on_a_coarse_grid(points, labels, theta):
    network = fit_fmmn(points, labels, 3, theta)
    v, w = network.v, network.w
    assert ((v >= 0) & (v <= w) & (w <= 1)).all()
    assert ((w - v).mean(axis=1) <= theta + 1e-6).all()
    for j, k in combinations(range(len(v)), 2):
        one_point = (v[j] == w[j]).all() and (v[j] == v[k]).all() and (v[k] == w[k]).all()
        if network.labels[j] != network.labels[k] and not one_point:
            assert not overlapping(v[j], w[j], v[k], w[k])
