"""Learning from made-up slides, whose cells are clusters of features."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from edge.rules.bethesda import Result
from edge.rules.outcome import Sign, SlideRule
from edge.screening.site import parse_site
from edge.upkeep.learning.choosing import is_unsafe, propose
from edge.upkeep.learning.fitting import lesion_of
from edge.upkeep.learning.gathering import OTHER_CELLS, TOP_CELLS, sample
from edge.upkeep.learning.known_slide import KnownSlide
from edge.upkeep.learning.lines import has_priority, priority_lines
from edge.upkeep.learning.needs import Needs
from edge.upkeep.learning.proposal import Doubt, Note, Refusal
from edge.upkeep.learning.reference_cells import Reference, ReferenceCells
from edge.upkeep.learning.trial import Rate

FEATURES, THRESHOLD = 24, 0.25
RULE = SlideRule(
    (
        Sign("high-grade", ("HSIL",), 0.5, 0.001, 0.05, 0.003),
        Sign("abnormal", ("HSIL", "LSIL"), 0.4, 0.02, 0.3, 0.04),
    ),
    0.5,
)
# Each kind of cell has a cluster, and the score that the bundle gives it.
SCORES = {"plain": 0.05, "debris": 0.5, "low": 0.6, "high": 0.6, "faint": 0.1}
_DRAWN = np.random.default_rng(0).normal(0, 1, (len(SCORES) + 1, FEATURES))
CENTRES, STAIN = dict(zip(SCORES, _DRAWN, strict=False)), _DRAWN[-1]


def cells(seed, **counts):
    kinds = np.repeat([*counts], [*counts.values()])
    noise = np.random.default_rng(seed).normal(0, 0.4, (len(kinds), FEATURES))
    features = np.array([CENTRES[kind] for kind in kinds]) + noise
    return kinds, features.astype(np.float32), np.array([SCORES[kind] for kind in kinds])


def slide(seed, diagnosis="NILM", marked=None, **counts):
    kinds, features, scores = cells(seed, **({"plain": 80, "debris": 20} | counts))
    ones = np.ones(len(kinds))
    return KnownSlide(
        barcode=f"S{seed}",
        diagnosis=Result(diagnosis),
        cell_count=len(kinds),
        features=features + STAIN,
        memberships=ones,
        scores=scores,
        least_scores=0 * ones,
        certainties=ones,
        signs=np.zeros((len(kinds), 2), bool),
        stands_for=ones,
        marks=np.where(kinds == marked, 1, np.nan),
    )


def reference_cells(seed):
    kinds, features, scores = cells(seed, plain=100, low=50, high=50)
    return ReferenceCells(features, scores, kinds != "plain")


REFERENCE = Reference(reference_cells(100), reference_cells(101))
NORMAL = [slide(seed) for seed in range(6)]
LOW = [slide(seed, "LSIL", low=30) for seed in range(10, 15)]
HIGH = [slide(seed, "HSIL", high=30) for seed in range(20, 24)]


def learn(*slides):
    return propose(slides, REFERENCE, RULE, THRESHOLD)


def gets_priority(known, site):
    return has_priority(known, known.scores_under(site), RULE, site.lines)


def flagged(site, kind):
    return np.mean(slide(99, **{"plain": 0, "debris": 0, kind: 50}).scores_under(site) >= THRESHOLD)


@pytest.fixture(scope="module")
def proposal():
    return learn(*NORMAL, *LOW[:2], *HIGH[:2])


def test_diagnoses_alone_cure_false_flags_and_priorities_and_keep_the_lesions(proposal):
    site, trial = proposal.site, proposal.trial
    assert (trial.false_priorities.before.count, trial.false_priorities.after.count) == (6, 0)
    assert (trial.misses.after.count, trial.misses.after.of, proposal.doubts) == (0, 4, ())
    assert [flagged(site, kind) for kind in ("debris", "low", "high")] == [0, 1, 1]
    assert [gets_priority(s, site) for s in (slide(50), LOW[4], HIGH[3])] == [False, True, True]


def test_the_figures_are_given_with_their_intervals(proposal):
    row = ("Normal slides with priority", "6 of 6, 100% (61% to 100%)", "0 of 6, 0% (0% to 39%)")
    assert proposal.table[1] == row
    misses = proposal.as_json()["trial"]["misses"]["after"]
    assert misses == {"count": 0, "of": 4, "low": 0, "high": 0.49}


def test_a_grade_that_the_site_has_not_seen_keeps_its_flags_and_priority():
    proposal = learn(*NORMAL[:5], *LOW)
    assert Note.NO_HIGH_GRADE in proposal.notes
    assert max(proposal.site.lines.values()) <= 1
    assert (flagged(proposal.site, "high"), gets_priority(HIGH[0], proposal.site)) == (1, True)


@pytest.mark.parametrize(
    ("slides", "needed"),
    [
        (NORMAL, "3 more abnormal slides are needed."),
        (NORMAL + LOW[:2], "1 more abnormal slide is needed."),
        (NORMAL[:2] + LOW, "2 more normal slides are needed."),
        ([], "4 more normal slides are needed."),
    ],
)
def test_too_few_of_either_kind_are_refused_with_what_is_needed(slides, needed):
    proposal = learn(*slides)
    assert (proposal.site, proposal.refusal) == (None, Refusal.TOO_FEW_SLIDES)
    assert needed in proposal.sentences


def test_normal_slides_given_as_abnormal_do_not_stand_in_for_abnormal_ones():
    proposal = learn(*NORMAL, *(slide(seed, "HSIL") for seed in range(30, 34)))
    assert (proposal.site, proposal.refusal) == (None, Refusal.NO_CONTRAST)


@pytest.mark.parametrize("count", [1, 2])
def test_high_grade_slides_given_as_normal_are_named_and_not_learnt_from(count):
    wrong = [slide(seed, high=60) for seed in range(30, 30 + count)]
    proposal = learn(*NORMAL, *wrong, *LOW)
    assert proposal.doubts == tuple(Doubt(s.barcode, Result.NILM) for s in wrong)
    assert "Slide S30 is recorded as NILM but looks abnormal" in " ".join(proposal.sentences)
    assert proposal.trial.false_priorities.after.count == count
    assert flagged(proposal.site, "high") == 1


def test_leaving_a_doubted_slide_out_can_leave_too_few():
    proposal = learn(*NORMAL[:3], slide(30, high=60), *LOW)
    assert (proposal.refusal, proposal.needs.more_normal) == (Refusal.DOUBTFUL_DIAGNOSES, 1)


def test_an_abnormal_slide_that_shows_nothing_is_named():
    proposal = learn(*NORMAL, *LOW, slide(30, "HSIL", debris=0))
    assert proposal.doubts == (Doubt("S30", Result.HSIL),)
    assert proposal.trial.high_grade_misses.after.count == 1


def test_a_change_that_costs_a_held_back_slide_its_priority_is_refused(proposal):
    slides = (*NORMAL, *LOW, slide(30, "HSIL"))
    refused = learn(*slides)
    assert (refused.site, refused.refusal, refused.lost) == (None, Refusal.LOSES_SLIDES, ("S30",))
    assert is_unsafe(proposal.site, slides, RULE, THRESHOLD)
    assert not is_unsafe(proposal.site, slides[:-1], RULE, THRESHOLD)


def test_a_change_that_unflags_cells_signed_as_abnormal_is_refused(proposal):
    slides = (*NORMAL, *LOW, slide(30, "LSIL", low=30, debris=3, marked="debris"))
    assert learn(*slides).refusal is Refusal.LOSES_CELLS
    assert is_unsafe(proposal.site, slides, RULE, THRESHOLD)


def test_a_change_that_unflags_the_bundles_lesions_in_the_sites_stain_is_refused():
    _, features, scores = cells(102, debris=50)
    tested = ReferenceCells(features, scores, np.ones(50, bool))
    proposal = propose([*NORMAL, *LOW], replace(REFERENCE, tested=tested), RULE, THRESHOLD)
    assert (proposal.refusal, proposal.trial.restained.after.count) == (Refusal.LOSES_CELLS, 0)


def test_marks_teach_it_to_flag_cells_that_the_bundle_misses():
    marked = [slide(seed, "LSIL", low=30, faint=8, marked="faint") for seed in range(30, 34)]
    unmarked = [replace(each, marks=each.marks * np.nan) for each in marked]
    assert [flagged(learn(*NORMAL, *s).site, "faint") for s in (unmarked, marked)] == [0, 1]


def test_an_abnormal_cell_that_triage_cleared_switches_triage_off():
    proposal = learn(*NORMAL, *LOW[:3], replace(HIGH[0], triage_missed=True))
    assert proposal.site.distrusts_triage
    assert Note.TRIAGE_OFF in proposal.notes


@pytest.mark.parametrize("others", [[], NORMAL])
def test_slides_whose_cells_triage_has_all_cleared_still_count(others):
    arrays = {name: v[:0] for name, v in vars(NORMAL[0]).items() if isinstance(v, np.ndarray)}
    cleared = [replace(each, **arrays) for each in (*NORMAL, LOW[0])]
    trial = learn(*cleared, *others, *LOW).trial
    assert (trial.normal_slides, trial.misses.after.count) == (6 + len(others), 1)


def test_a_change_that_gains_nothing_is_refused():
    clean = [slide(seed, debris=0) for seed in range(5)]
    sick = [slide(seed, "LSIL", debris=0, low=30) for seed in range(10, 13)]
    assert learn(*clean, *sick).refusal is Refusal.NO_GAIN


def test_the_same_slides_give_the_same_version_which_reads_back(proposal):
    site, again = proposal.site, parse_site(proposal.site.content)
    assert again.version == site.version == learn(*NORMAL, *LOW[:2], *HIGH[:2]).site.version
    assert site.version != replace(site, lines={"abnormal": 2.0}).version
    assert np.array_equal(HIGH[3].scores_under(site), HIGH[3].scores_under(again))


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(["NILM"] * 5 + ["HSIL"]), min_size=4, max_size=6),
    st.lists(st.sampled_from(["LSIL"] * 5 + ["NILM"]), min_size=3, max_size=5),
    st.lists(st.sampled_from(["HSIL", "NILM"]), max_size=3),
)
def test_whatever_the_diagnoses_no_high_grade_slide_loses_priority(normal, low, high):
    pairs = zip((NORMAL, LOW, HIGH), (normal, low, high), strict=True)
    slides = [replace(s[at], diagnosis=Result(d)) for s, ds in pairs for at, d in enumerate(ds)]
    site = learn(*slides).site
    assert site is None or gets_priority(HIGH[3], site)


@given(st.lists(st.integers(0, 60), min_size=2, max_size=8), st.integers(8, 60), st.booleans())
def test_no_line_is_drawn_above_an_abnormal_slide_that_had_priority(debris, lesion, high_grade):
    sick = slide(9, "HSIL" if high_grade else "LSIL", debris=0, low=lesion)
    slides = [sick, *(slide(0, debris=count) for count in debris)]
    lines = priority_lines({each: each.scores for each in slides}, RULE)
    assert has_priority(sick, sick.scores, RULE, lines)
    assert high_grade or max(lines.values()) <= 1


@pytest.mark.parametrize(("lesion", "least", "most"), [(0, 3, 30), (40, 40, 130), (900, 399, 400)])
def test_only_as_many_cells_are_taken_for_a_lesion_as_the_slide_has_to_spare(lesion, least, most):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1, 2000) + 6 * (np.arange(2000) < lesion)
    normal = rng.normal(0, 1, 8000), np.full(8000, 1 / 8000)
    taken = lesion_of(slide(0, plain=2000, debris=0), logits, normal)
    assert least <= taken.sum() <= most


@given(st.integers(0, 20000))
def test_a_sample_is_bounded_has_the_top_cells_and_stands_for_them_all(count):
    cells = sample(range(count))
    assert len(cells) == min(count, TOP_CELLS + OTHER_CELLS)
    assert all(cells[at] == 1 for at in range(min(count, TOP_CELLS)))
    assert sum(cells.values()) == pytest.approx(count)


@given(st.integers(0, 50), st.integers(1, 50))
def test_intervals_are_wilsons(count, more):
    rate, wilson = Rate.counted(count, count + more), binomtest(count, count + more)
    assert (rate.low, rate.high) == pytest.approx(wilson.proportion_ci(method="wilson"), abs=1e-3)


@pytest.mark.parametrize(("normal", "abnormal"), [(6, 4), (5, 5), (7, 3)])
def test_ten_slides_are_enough(normal, abnormal):
    assert Needs.of([Result.NILM] * normal + [Result.AGC] * abnormal).met
