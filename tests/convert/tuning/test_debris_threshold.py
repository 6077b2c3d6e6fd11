from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng

from convert.training.clumps import with_clump
from convert.tuning.debris_threshold import sure_threshold
from edge.bundle.files import seal
from edge.screening.ensemble import Ensemble


@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1), st.integers(0, 900))
def test_no_high_grade_cell_and_hardly_any_other_is_ever_sure_debris(cells, plain):
    chances, high_grade = map(np.array, zip(*cells, *[(0.0, False)] * plain, strict=True))
    if (threshold := sure_threshold(chances, high_grade)) is None:
        assert chances.max() > 0.95
    else:
        assert (chances[high_grade] <= threshold).all()
        assert (chances > threshold).mean() <= 0.005


def test_only_a_bundle_that_says_so_drops_what_it_suspects(bundle):
    glass, rng = np.full((96, 96, 3), 240, np.uint8), default_rng(0)
    clumps = [with_clump(glass, rng) for _ in range(20)]

    def kept(sure, may_be_debris=True):
        # At such a threshold, everything is suspected.
        manifest = replace(bundle.manifest, flag_threshold=0, triage=None, sure_debris_above=sure)
        ensemble = Ensemble(seal(manifest, bundle.files))
        return len(ensemble.sift(clumps, None, None, [may_be_debris] * len(clumps)))

    assert kept(None) == kept(0.7, may_be_debris=False) == len(clumps)
    assert kept(0.7) < len(clumps) / 2
