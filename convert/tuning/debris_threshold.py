"""The thresholds above which something that the finder picked is dropped as debris."""

from collections.abc import Sequence

import numpy as np

from convert.data.datasets import Dataset
from convert.data.matching import f1
from convert.tuning.accepted_fields import LocatedField
from edge.bundle.files import Bundle
from edge.bundle.interpreter import TfliteModel
from edge.imaging.crops import crop_nucleus
from edge.imaging.pixels import Pixels
from edge.imaging.stain import normalized
from edge.rules.fusion import sigmoid
from edge.screening.ensemble import debris_chance, run_member
from edge.screening.screener import Screener

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
# For what looks abnormal too. The least leaves room for stains that the member has not seen.
SURE_THRESHOLDS = (0.7, 0.8, 0.9, 0.95)
MOST_LOST_SHARE = 0.005


def _sifting_member(bundle: Bundle) -> TfliteModel | None:
    manifest = bundle.manifest
    (file,) = (member.file for member in manifest.members if member.name == manifest.fmmn.member)
    member = TfliteModel(bundle.files[file])
    return member if "debris" in member.output_shapes else None


def sure_threshold(chances: np.ndarray, high_grade: np.ndarray) -> float | None:
    """The lowest that drops hardly any of the abnormal cells with these chances of being debris."""
    for threshold in SURE_THRESHOLDS:
        lost = chances > threshold
        if lost.mean() <= MOST_LOST_SHARE and not lost[high_grade].any():
            return threshold
    return None


def sure_debris_threshold(bundle: Bundle, data: Dataset, crops: Sequence[Pixels]) -> float | None:
    if not (member := _sifting_member(bundle)):
        return None
    abnormal = [at for at, label in enumerate(data.labels) if label in bundle.manifest.abnormal]
    chances = sigmoid(run_member(member, [crops[at] for at in abnormal])["debris"][:, 0])
    return sure_threshold(chances, data.high_grade[abnormal])


def debris_threshold(screener: Screener, fields: Sequence[LocatedField]) -> float | None:
    """The best F1 of those that drop no labelled abnormal nucleus, if any beats dropping none."""
    manifest, rows = screener.bundle.manifest, []
    if not (member := _sifting_member(screener.bundle)):
        return None
    for located in fields:
        field, found = located.field, located.detections.nuclei
        if not len(found):
            continue
        pixels = normalized(field.read(), located.detections.stain)
        crops = [crop_nucleus(pixels, x, y, screener.crop_um, field.um_per_px) for x, y in found]
        labels = dict(zip(located.partners.tolist(), (n.label for n in field.nuclei), strict=True))
        outputs = run_member(member, crops)
        chances = debris_chance(outputs, manifest.is_abnormal, manifest.flag_threshold)
        rows += [
            (c, at in labels, labels.get(at) in manifest.abnormal) for at, c in enumerate(chances)
        ]
    chance, matched, abnormal = np.reshape(rows, (-1, 3)).T
    labelled = sum(len(located.field.nuclei) for located in fields)

    def merit(threshold: float) -> float:
        kept = chance <= threshold
        return -1 if abnormal[~kept].any() else f1(matched[kept].sum(), labelled, int(kept.sum()))

    best = max((1.0, *reversed(THRESHOLDS)), key=merit)
    return best if best < 1 else None
