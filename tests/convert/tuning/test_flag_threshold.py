import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from convert.data.datasets import CellImage, Dataset
from convert.tuning.flag_threshold import flag_threshold, safe_threshold, threshold_for
from edge.base.records import Verdict


@given(st.lists(st.floats(0, 1), min_size=1, max_size=100))
def test_the_threshold_is_the_highest_that_flags_93_percent(values):
    scores = np.array(values)
    threshold = threshold_for(scores)
    assert np.mean(scores >= threshold) >= 0.93 > np.mean(scores > threshold)


def test_the_threshold_allows_for_a_hard_field_turning_up_twice():
    scores, fields = np.r_[np.full(4, 0.1), np.full(96, 0.9)], np.arange(100) // 4
    assert (threshold_for(scores), safe_threshold(scores, fields)) == (0.9, 0.1)


def test_merging_the_classes_keeps_the_guard_on_high_grade_cells():
    labels, scores = ["HSIL"] + ["LSIL"] * 99, [0.1] + [0.9] * 99
    data = Dataset(tuple(CellImage(None, str(at), label) for at, label in enumerate(labels)))
    verdicts = [Verdict("", score, False, {}, None) for score in scores]
    merged = data.two_class(["HSIL", "LSIL"])
    assert flag_threshold(merged, verdicts, ["abnormal"]) == 0.1
    assert flag_threshold(data.relabelled(lambda _: "LSIL"), verdicts, ["LSIL"]) == 0.9
