"""Everything in a bundle that is set after its models are made, each after what it needs."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from convert.data.datasets import Dataset, Field, spread
from convert.data.matching import f1, match, positions
from convert.evaluation.evaluate import judge_cells
from convert.training.augment import restain
from convert.tuning.flag_threshold import flag_threshold
from convert.tuning.slide_rule import derive_slide_rule
from convert.tuning.triage import fit_triage
from edge.bundle.files import Bundle, seal
from edge.bundle.interpreter import TfliteModel
from edge.imaging.crops import crop_nucleus
from edge.imaging.scaling import known_scale
from edge.imaging.stain import measure_stain, normalized
from edge.imaging.views import Views
from edge.rules.familiarity import ZOOM, Range, traits_of
from edge.screening.ensemble import Ensemble, debris_chance, run_member
from edge.screening.screener import Screener
from edge.upkeep.learning.examples import REFERENCE_FILE, Examples, Reference

log = logging.getLogger(__name__)

# Cells kept for learning on site. With fewer to learn from, a site's boxes reach the tested ones.
REFERENCE_LEARNT, REFERENCE_TESTED = 2000, 600
FAMILIAR_FIELDS = 100
RESTAININGS = 8
FAMILIAR_SHARES = (0.005, 0.995)
# In doublings. Members are trained on scales within a quarter of the true one, which is 0.32.
LEAST_ZOOM_TOLERANCE = 0.55
DEBRIS_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def with_settings(
    draft: Bundle, train: Dataset, validation: Dataset, um_per_px: float | None, own_finder: bool
) -> Bundle:
    """Another bundle's finder has other classes in mind, so only an `own_finder` may triage."""
    log.info("Setting the thresholds on the validation groups.")
    verdicts = judge_cells(draft, validation, um_per_px)
    threshold = flag_threshold(validation, verdicts, draft.manifest.abnormal)
    bundle = seal(replace(draft.manifest, flag_threshold=threshold), draft.files)
    if not bundle.manifest.finder:
        return bundle
    scale, plain = known_scale(um_per_px), Screener(bundle)
    manifest = replace(
        bundle.manifest,
        familiar=_familiar(plain, (*train.fields, *validation.fields), scale),
        debris_above=_debris_threshold(plain, validation.fields, scale),
        triage=fit_triage(plain, validation, scale) if own_finder else None,
    )
    screener = Screener(seal(manifest, bundle.files))
    rule = derive_slide_rule(screener, validation, verdicts, scale, train.fields)
    reference = Reference(
        learnt=_examples(bundle, train, REFERENCE_LEARNT, scale),
        tested=_examples(bundle, validation, REFERENCE_TESTED, scale),
    ).encode()
    return seal(replace(manifest, slide_rule=rule), {**bundle.files, REFERENCE_FILE: reference})


def _familiar(screener: Screener, fields: Sequence[Field], um_per_px: float) -> dict[str, Range]:
    """The models learnt from restained fields too. With no fields, only the scale is checked."""
    rng, traits = np.random.default_rng(0), []
    for field in spread(fields, FAMILIAR_FIELDS):
        pixels = field.read()
        detections = screener.locate(Views(pixels, um_per_px))
        sample = normalized(pixels[::8, ::8], detections.stain)
        stains = (
            detections.stain,
            *(measure_stain(restain(sample, rng)) for _ in range(RESTAININGS)),
        )
        traits += [traits_of(stain, detections.traits[ZOOM]) for stain in stains]
    ranges = {
        name: Range(*np.quantile([t[name] for t in traits], FAMILIAR_SHARES).round(3).tolist())
        for name in (traits[0] if traits else ())
    }
    seen = ranges.get(ZOOM, Range(0, 0))
    zoom = Range(min(seen.low, -LEAST_ZOOM_TOLERANCE), max(seen.high, LEAST_ZOOM_TOLERANCE))
    return ranges | {ZOOM: zoom}


def _debris_threshold(
    screener: Screener, fields: Sequence[Field], um_per_px: float
) -> float | None:
    """The best F1 of those that drop no labelled abnormal nucleus, if any beats dropping none."""
    manifest = screener.bundle.manifest
    (file,) = (member.file for member in manifest.members if member.name == manifest.fmmn.member)
    member, rows = TfliteModel(screener.bundle.files[file]), []
    for field in fields:
        pixels = field.read()
        detections = screener.locate(Views(pixels, um_per_px))
        if not len(detections.nuclei):
            continue
        seen = normalized(pixels, detections.stain)
        crops = [
            crop_nucleus(seen, x, y, screener.crop_um, um_per_px) for x, y in detections.nuclei
        ]
        outputs = run_member(member, crops)
        if "debris" not in outputs:
            return None
        partners = match(positions(field.nuclei), detections.nuclei, um_per_px).tolist()
        labels = dict(zip(partners, (nucleus.label for nucleus in field.nuclei), strict=True))
        chances = debris_chance(outputs, manifest.is_abnormal, manifest.flag_threshold)
        rows += [
            (c, at in labels, labels.get(at) in manifest.abnormal) for at, c in enumerate(chances)
        ]
    chance, matched, abnormal = np.reshape(rows, (-1, 3)).T
    labelled = sum(len(field.nuclei) for field in fields)

    def merit(threshold: float) -> float:
        kept = chance <= threshold
        return -1 if abnormal[~kept].any() else f1(matched[kept].sum(), labelled, int(kept.sum()))

    best = max((1.0, *reversed(DEBRIS_THRESHOLDS)), key=merit)
    return best if best < 1 else None


def _examples(bundle: Bundle, data: Dataset, most: int, um_per_px: float) -> Examples:
    manifest, ensemble = bundle.manifest, Ensemble(bundle)
    chosen = np.random.default_rng(0).permutation(len(data.labels)) < most
    crops = list(compress(data.crops(manifest.crop_um, um_per_px, manifest.normalized), chosen))
    scores = np.array([verdict.abnormality for verdict in ensemble.judge(crops)])
    abnormal = np.isin(data.labels, manifest.abnormal)[chosen]
    return Examples(ensemble.features(crops), scores, abnormal)
