from dataclasses import replace

import numpy as np
import pytest
from edge.upkeep.learning.examples import Examples, Reference, joined
from edge.upkeep.learning.reviewed import ReviewedSlide
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from edge.screening.site import NEVER, parse_site, shifted
from edge.upkeep.learning.trial import propose

FEATURES = 64
# Clusters of features, each with the score that the bundle gives it and the truth.
NORMAL, ABNORMAL, SITE_DEBRIS, SITE_ABNORMAL, SITE_MISSED = range(5)
SCORES = (0.03, 0.95, 0.4, 0.4, 0.05)
CENTRES = np.random.default_rng(0).normal(0, 1, (5, FEATURES))


def cluster(kind, count, seed, abnormal=None):
    features = CENTRES[kind] + np.random.default_rng([kind, seed]).normal(0, 0.3, (count, FEATURES))
    truth = kind in (ABNORMAL, SITE_ABNORMAL, SITE_MISSED) if abnormal is None else abnormal
    return Examples(
        features.astype(np.float32), np.full(count, SCORES[kind]), np.full(count, truth)
    )


def slide(*parts):
    known = joined(parts)
    return ReviewedSlide(known.abnormal.any(), known)


REFERENCE = Reference(*(joined([cluster(NORMAL, 60, s), cluster(ABNORMAL, 60, s)]) for s in (0, 1)))
DIRTY = [slide(cluster(SITE_DEBRIS, 30, seed), cluster(NORMAL, 30, seed)) for seed in (2, 3, 4)]
DISEASED = [slide(cluster(SITE_ABNORMAL, 20, seed)) for seed in (5, 6)]


@pytest.fixture
def learn(bundle):
    threshold = bundle.manifest.flag_threshold
    return lambda slides, in_use=None: propose(slides, REFERENCE, threshold, in_use)


def flagged_share(site, kind, bundle):
    fresh = cluster(kind, 50, 99)
    return np.mean(site.adjusted(fresh.features, fresh.scores) >= bundle.manifest.flag_threshold)


def test_a_sites_false_flags_go_and_every_abnormal_cell_stays(learn, bundle):
    site = learn(DIRTY + DISEASED).site
    assert flagged_share(site, SITE_DEBRIS, bundle) == 0
    assert flagged_share(site, SITE_ABNORMAL, bundle) == flagged_share(site, ABNORMAL, bundle) == 1


@pytest.mark.parametrize("diseased", [[], DISEASED[:1]])
def test_no_flag_is_lowered_without_abnormal_cells_on_two_slides(learn, diseased):
    proposal = learn(DIRTY + diseased)
    assert proposal.site is None
    assert "No flag is lowered until" in proposal.notes[0]


@pytest.mark.parametrize("kind", [ABNORMAL, SITE_ABNORMAL])
def test_slides_signed_normal_in_error_teach_nothing_and_do_not_hide_abnormal_cells(
    learn, bundle, kind
):
    mistaken = [slide(cluster(kind, 150, seed, abnormal=False)) for seed in (7, 8)]
    assert learn(mistaken + DISEASED).site is None
    site = learn(mistaken + DIRTY + DISEASED).site
    assert flagged_share(site, SITE_DEBRIS, bundle) <= 0.1
    assert flagged_share(site, kind, bundle) >= 0.98


def test_a_change_that_loses_a_held_back_abnormal_cell_is_refused(learn):
    like_debris = slide(cluster(SITE_DEBRIS, 10, 9, abnormal=True))
    proposal = learn([*DIRTY, *DISEASED, like_debris])
    assert proposal.site is None
    assert "loses abnormal cells" in proposal.notes[0]


def test_a_version_in_use_that_loses_cells_signed_since_stops_lowering(learn, bundle):
    in_use = learn(DIRTY + DISEASED).site
    like_debris = slide(cluster(SITE_DEBRIS, 10, 9, abnormal=True))
    proposal = learn([*DIRTY, *DISEASED, like_debris], in_use)
    assert "flag from 10 of" in proposal.notes[-1]
    assert flagged_share(proposal.site, SITE_DEBRIS, bundle) == 1
    assert learn(DIRTY + DISEASED[:1], in_use).site is None


def test_missed_cells_are_raised_even_where_nothing_may_be_lowered(learn, bundle):
    site = learn([slide(cluster(SITE_MISSED, 8, seed)) for seed in (1, 2)] + DIRTY).site
    assert site.lower_margin == NEVER
    assert flagged_share(site, SITE_MISSED, bundle) == flagged_share(site, SITE_DEBRIS, bundle) == 1
    assert flagged_share(site, NORMAL, bundle) == 0


def test_an_abnormal_cell_that_triage_cleared_switches_triage_off(learn):
    assert learn([*DIRTY, replace(DISEASED[0], triage_missed=True)]).site.distrusts_triage


def test_the_same_reviews_give_the_same_version_which_reads_back(learn):
    site, fresh = learn(DIRTY + DISEASED).site, cluster(SITE_DEBRIS, 5, 50)
    again = parse_site(site.content)
    assert (
        again.version
        == learn(DIRTY + DISEASED).site.version
        != learn(DIRTY[1:] + DISEASED).site.version
    )
    assert np.array_equal(*(s.adjusted(fresh.features, fresh.scores) for s in (site, again)))


@given(arrays(float, 8, elements=st.floats(0, 1)), arrays(float, (8, 4), elements=st.floats(0, 1)))
def test_a_direction_that_is_switched_off_moves_no_score_that_way(scores, memberships):
    assert np.array_equal(shifted(scores, memberships, NEVER, NEVER), scores)
    raised, lowered = (shifted(scores, memberships, *m) for m in ((NEVER, 0.02), (0.02, NEVER)))
    assert (scores - 1e-12 <= raised).all()
    assert (raised <= 1 + 1e-12).all()
    assert ((lowered >= 0) & (lowered <= scores + 1e-12)).all()
