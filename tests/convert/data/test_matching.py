import numpy as np

from convert.data.matching import match


def test_a_found_nucleus_serves_one_labelled_one_within_20_px_of_cric():
    labelled = np.array([(0, 0), (12, 0), (100, 0), (200, 0), (205, 0)])
    found = np.array([(10, 0), (32, 0), (121, 0), (201, 0)])
    assert match(labelled, found, 0.228).tolist() == [0, 1, -1, 3, -1]
    assert match(labelled, found[:0], 0.228).tolist() == [-1] * 5
