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
from convert.tuning.reference_cells import reference_cells
from convert.tuning.slide_rule import derive_slide_rule
from convert.tuning.triage import fit_triage
from edge.bundle.files import Bundle, seal
from edge.imaging.decoding import Pixels
from edge.screening.ensemble import Ensemble
from edge.screening.screener import Screener
from edge.upkeep.learning.reference_cells import REFERENCE_FILE

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class CutCells:
    """For each cell of `data`: its crop, and what the FMMN sees of it."""

    data: Dataset
    crops: Sequence[Pixels]
    features: np.ndarray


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

    reference = reference_cells(
        bundle, (train.data, train.crops), (validation.data, validation.crops)
    )
    files = {**bundle.files, REFERENCE_FILE: reference.encode()}
    return seal(replace(manifest, slide_rule=rule), files)
