"""Everything in a bundle that is set after its models are made, each after what it needs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from convert.data.datasets import Dataset, evenly_spaced
from convert.tuning.accepted_fields import locate_in_accepted
from convert.tuning.debris_threshold import debris_threshold
from convert.tuning.familiar_ranges import FAMILIAR_FIELDS, familiar_ranges
from convert.tuning.flag_threshold import flag_threshold
from convert.tuning.slide_rule import derive_slide_rule
from convert.tuning.triage import fit_triage
from edge.base.records import Verdict
from edge.bundle.files import Bundle, seal
from edge.imaging.decoding import Pixels
from edge.screening.ensemble import Ensemble
from edge.screening.screener import Screener
from edge.upkeep.learning.examples import REFERENCE_FILE, Examples, Reference

log = logging.getLogger(__name__)

# Cells kept for learning on site. With fewer to learn from, a site's boxes reach the tested ones.
REFERENCE_LEARNT, REFERENCE_TESTED = 2000, 600


@dataclass(frozen=True, eq=False)
class CutCells:
    """For each cell of `data`: its crop, and what the FMMN sees of it."""

    data: Dataset
    crops: Sequence[Pixels]
    features: np.ndarray

    def sample(self, most: int) -> np.ndarray:
        return np.flatnonzero(np.random.default_rng(0).permutation(len(self.crops)) < most)

    def examples(
        self, chosen: np.ndarray, verdicts: Sequence[Verdict], abnormal: Sequence[str]
    ) -> Examples:
        scores = np.array([verdict.abnormality for verdict in verdicts])
        return Examples(self.features[chosen], scores, np.isin(self.data.labels, abnormal)[chosen])


def with_settings(draft: Bundle, train: CutCells, validation: CutCells, own_finder: bool) -> Bundle:
    """Another bundle's finder has other classes in mind, so only an `own_finder` may triage."""
    log.info("Setting the thresholds on the validation groups.")
    ensemble, abnormal = Ensemble(draft), draft.manifest.abnormal
    verdicts = ensemble.judge(validation.crops)
    threshold = flag_threshold(validation.data, verdicts, abnormal)
    bundle = seal(replace(draft.manifest, flag_threshold=threshold), draft.files)
    if not bundle.manifest.finder:
        return bundle

    plain, held_out = Screener(bundle), validation.data.fields
    sample = evenly_spaced((*train.data.fields, *held_out), FAMILIAR_FIELDS)
    located = locate_in_accepted(plain, list(dict.fromkeys((*sample, *held_out))))
    located_held_out = [each for each in located if each.field in held_out]
    cell_images = validation.data.cell_images
    manifest = replace(
        bundle.manifest,
        familiar=familiar_ranges([each for each in located if each.field in sample]),
        debris_above=debris_threshold(plain, located_held_out),
        triage=fit_triage(plain, cell_images, located_held_out) if own_finder else None,
    )
    # The slide rule counts what the rig would count, so it comes after triage and debris.
    screener = Screener(seal(manifest, bundle.files))
    rule = derive_slide_rule(screener, validation.data, verdicts, train.data.fields)

    learnt, tested = train.sample(REFERENCE_LEARNT), validation.sample(REFERENCE_TESTED)
    reference = Reference(
        train.examples(learnt, ensemble.judge([train.crops[at] for at in learnt]), abnormal),
        validation.examples(tested, [verdicts[at] for at in tested], abnormal),
    )
    files = {**bundle.files, REFERENCE_FILE: reference.encode()}
    return seal(replace(manifest, slide_rule=rule), files)
