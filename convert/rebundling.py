"""From a bundle to one with the same models, and thresholds set on a laboratory's own data."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace

from convert.data import seen
from convert.data.datasets import Dataset
from convert.data.partly_labelled import PartlyLabelledField, shaping_fingerprints
from convert.data.splits import split_unseen
from convert.evaluation.evaluate import EvaluatedCells, crops_for, evaluate, truly_abnormal
from convert.training.base_bundle import in_classes_of
from convert.tuning.parts import as_slides, with_diagnosed
from convert.tuning.record import Conversion, conversion_of
from convert.tuning.retuning import retuned
from convert.tuning.settings import CutCells
from edge.bundle.files import Bundle, seal

log = logging.getLogger(__name__)


def rebuild_bundle(
    base: Bundle, data: Dataset, slides: Sequence[PartlyLabelledField], sensitivity: float
) -> tuple[Bundle, Conversion, EvaluatedCells]:
    """No model learns, so all but the test groups serve to set the thresholds."""
    manifest, before = base.manifest, conversion_of(base)
    used = seen.groups_seen_by(base, data)
    if used:
        log.info("Left out: %d groups that the bundle was made from.", len(used))
    kinds = zip(data.classes, truly_abnormal(data.classes, manifest), strict=True)
    split = split_unseen(data, [name for name, sick in kinds if sick], 0, used)
    data = data.only({image.group for image in data.images} - used)
    split = with_diagnosed(split, data)
    tuning = in_classes_of(base, data.only(split.train + split.validation))
    cells = CutCells(tuning, list(crops_for(manifest, tuning)))
    bundle = retuned(base, cells, [*slides, *as_slides(tuning, manifest)], sensitivity)
    saw = seen.decode(base.files.get(seen.FILE_NAME, b"")) | seen.fingerprints(tuning)
    files = {**bundle.files, seen.FILE_NAME: seen.encode(saw | shaping_fingerprints(slides))}
    provenance = manifest.provenance | {
        "thresholds_from": base.identity,
        "sensitivity": sensitivity,
    }
    bundle = seal(replace(bundle.manifest, provenance=provenance), files)
    evaluated = evaluate(bundle, data.only(split.test))
    measured = replace(before, test=evaluated.figures)
    return seal(replace(bundle.manifest, measured=asdict(measured)), files), measured, evaluated
