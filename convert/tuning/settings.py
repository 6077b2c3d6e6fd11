"""Everything in a bundle that is set after its models are made, each after what it needs."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from convert.data.datasets import Dataset, evenly_spaced
from convert.data.partly_labelled import PartlyLabelledField, Use
from convert.networks.model_set import Finder, ModelSet
from convert.tuning.accepted_fields import locate_in_accepted
from convert.tuning.debris_threshold import debris_threshold, sure_debris_threshold
from convert.tuning.familiar_ranges import FAMILIAR_FIELDS, familiar_ranges
from convert.tuning.flag_threshold import flag_threshold
from convert.tuning.slide_rule import derive_slide_rule
from convert.tuning.triage import fit_triage
from edge.bundle.files import Bundle, seal
from edge.imaging.pixels import Pixels
from edge.screening.ensemble import Ensemble
from edge.screening.screener import Screener

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class CutCells:
    """With a crop for each cell of `data`."""

    data: Dataset
    crops: Sequence[Pixels]


def with_settings(
    draft: Bundle,
    train: CutCells,
    validation: CutCells,
    models: ModelSet,
    slides: Sequence[PartlyLabelledField],
    sensitivity: float,
) -> Bundle:
    """`draft` holds the quantized `models`."""
    log.info("Setting the thresholds on the validation groups.")
    ensemble, abnormal = Ensemble(draft), draft.manifest.abnormal
    verdicts = ensemble.judge(validation.crops)
    threshold = flag_threshold(validation.data, verdicts, abnormal, sensitivity)
    bundle = seal(replace(draft.manifest, flag_threshold=threshold), draft.files)
    if not bundle.manifest.finder:
        return bundle

    plain, held_out = Screener(bundle), validation.data.fields
    slides = [field for field in slides if field.use is not Use.TEST]
    known = (*train.data.fields, *held_out, *(field.unlabelled for field in slides))
    sample = evenly_spaced(known, FAMILIAR_FIELDS)
    located = locate_in_accepted(plain, list(dict.fromkeys((*sample, *held_out))))
    located_held_out = [each for each in located if each.field in held_out]
    # Another bundle's finder has other classes in mind, so it may not triage.
    own_finder = isinstance(models.finder, Finder)
    cell_images = validation.data.cell_images
    manifest = replace(
        bundle.manifest,
        familiar=familiar_ranges([each for each in located if each.field in sample]),
        debris_above=debris_threshold(plain, located_held_out) if own_finder else None,
        triage=fit_triage(plain, cell_images, located_held_out) if own_finder else None,
    )
    # Only a member that has learnt from real slides' debris may overrule a suspicion.
    if models.learnt_from_slides:
        sure = sure_debris_threshold(bundle, validation.data, validation.crops)
        manifest = replace(manifest, sure_debris_above=sure)
    # The slide rule counts what the rig would count, so it comes after triage and debris.
    screener = Screener(seal(manifest, bundle.files))
    rule = derive_slide_rule(screener, validation.data, verdicts, train.data.fields, slides)
    return seal(replace(manifest, slide_rule=rule), bundle.files)
