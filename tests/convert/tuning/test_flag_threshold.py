import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from convert.tuning.flag_threshold import safe_threshold, threshold_for


@given(st.lists(st.floats(0, 1), min_size=1, max_size=100))
def test_the_threshold_is_the_highest_that_flags_93_percent(values):
    scores = np.array(values)
    threshold = threshold_for(scores)
    assert np.mean(scores >= threshold) >= 0.93 > np.mean(scores > threshold)


def test_the_threshold_allows_for_a_hard_field_turning_up_twice():
    scores, fields = np.r_[np.full(4, 0.1), np.full(96, 0.9)], np.arange(100) // 4
    assert (threshold_for(scores), safe_threshold(scores, fields)) == (0.9, 0.1)
