import numpy as np

from convert.evaluation.intervals import rate


def test_an_interval_is_wider_when_the_misses_share_a_group():
    hits = np.arange(200) >= 20
    together, apart = rate(hits, np.arange(200) // 20), rate(hits, np.arange(200))
    assert together.share == apart.share == 0.9
    assert together.low < apart.low - 0.05


def test_no_misses_in_few_groups_is_not_certainty():
    assert rate(np.ones(300, bool), np.arange(300) // 100).low < 0.5
