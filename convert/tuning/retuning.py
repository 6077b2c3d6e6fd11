"""Setting a bundle's thresholds anew on one laboratory's data.

That data is scant beside what the bundle was made from. So a setting that it cannot vouch for is
kept, and one that guards against a miss only ever moves to the safe side.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

from convert.data.datasets import evenly_spaced
from convert.data.partly_labelled import PartlyLabelledField, Use
from convert.tuning.accepted_fields import locate_in_accepted
from convert.tuning.debris_threshold import sure_debris_threshold
from convert.tuning.familiar_ranges import FAMILIAR_FIELDS, familiar_ranges
from convert.tuning.flag_threshold import flag_threshold
from convert.tuning.settings import CutCells
from convert.tuning.slide_rule import derive_slide_rule, unusual_below
from convert.tuning.triage import safe_triage
from edge.bundle.files import Bundle, seal
from edge.rules.familiarity import Range
from edge.rules.outcome import HIGH_GRADE_SIGN, SlideRule
from edge.screening.ensemble import Ensemble
from edge.screening.screener import Screener

log = logging.getLogger(__name__)

# With fewer high-grade cells than this to vouch for it, the threshold stays under a ceiling.
LEAST_HIGH_GRADE, CEILING = 20, 0.45
# With fewer normal fields, a slide rule would allow so much for chance that it saw no lesion.
LEAST_NORMAL_FIELDS = 10


def with_signs_kept(new: SlideRule, old: SlideRule, high_grade_cells: int) -> SlideRule:
    """A sign that the data had too little to set stays as it was."""
    signs = {sign.name: sign for sign in (*old.signs, *new.signs)}
    if old.high_grade and high_grade_cells < LEAST_HIGH_GRADE:
        signs[HIGH_GRADE_SIGN] = old.high_grade
    return replace(new, signs=tuple(signs.values()))


def retuned(
    bundle: Bundle,
    cells: CutCells,
    slides: Sequence[PartlyLabelledField],
    sensitivity: float,
    new_fmmn: bool = False,
) -> Bundle:
    """The labels of `cells` are the bundle's classes."""
    old, data = bundle.manifest, cells.data
    verdicts = Ensemble(bundle).judge(cells.crops)
    threshold = flag_threshold(data, verdicts, old.abnormal, sensitivity)
    ceiling = max(CEILING, old.flag_threshold)
    if threshold > ceiling and data.high_grade.sum() < LEAST_HIGH_GRADE:
        log.info("The data has few high-grade cells, so the threshold stays at %g.", ceiling)
        threshold = ceiling
    if not (old.finder and old.slide_rule):
        return seal(replace(old, flag_threshold=threshold), bundle.files)

    plain, slides = Screener(bundle), [field for field in slides if field.use is not Use.TEST]
    others = evenly_spaced([field.unlabelled for field in slides], FAMILIAR_FIELDS)
    located = locate_in_accepted(plain, [*data.fields, *others])
    local = familiar_ranges(evenly_spaced(located, FAMILIAR_FIELDS)) if located else old.familiar
    labelled = [each for each in located if each.field.nuclei]
    sure = old.sure_debris_above and sure_debris_threshold(bundle, data, cells.crops)
    manifest = replace(
        old,
        flag_threshold=threshold,
        triage=old.triage and safe_triage(plain, data.cell_images, labelled, threshold),
        sure_debris_above=sure and max(sure, old.sure_debris_above or 0),
        familiar={
            name: Range(min(seen.low, local[name].low), max(seen.high, local[name].high))
            for name, seen in old.familiar.items()
        },
    )
    normal = sum(field.is_normal(old.abnormal) for field in data.fields)
    normal += sum(field.is_normal and field.use is Use.VALIDATION for field in slides)
    if normal >= LEAST_NORMAL_FIELDS:
        screener = Screener(seal(manifest, bundle.files))
        rule = derive_slide_rule(screener, data, verdicts, slides=slides)
        rule = with_signs_kept(rule, old.slide_rule, int(data.high_grade.sum()))
    else:
        log.info(
            "With under %d normal fields, the slide rule stays as it was.", LEAST_NORMAL_FIELDS
        )
        rule = replace(old.slide_rule, unusual_below=unusual_below(verdicts))
    if not new_fmmn:
        rule = replace(rule, unusual_below=min(rule.unusual_below, old.slide_rule.unusual_below))
    return seal(replace(manifest, slide_rule=rule), bundle.files)
