"""From Keras models to a bundle: quantize, fit the FMMN, set thresholds, measure."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import asdict, astuple, replace
from importlib.metadata import version

import numpy as np
import tensorflow as tf

from convert.data import seen
from convert.data.datasets import Dataset, evenly_spaced
from convert.data.partly_labelled import PartlyLabelledField, shaping_fingerprints
from convert.evaluation.evaluate import EvaluatedCells, evaluate
from convert.evaluation.heat_maps import heat_maps
from convert.networks.finder import TILE_SHAPE
from convert.networks.model_set import Finder, ModelSet, ShippedFinder
from convert.quantizing.finder import export_finder
from convert.quantizing.fmmn import export_fmmn
from convert.quantizing.member import export_member, on_test_cells
from convert.quantizing.quantize import Quantized
from convert.quantizing.self_tests import record_self_test, synthetic_picture
from convert.training.run_folder import FINDER
from convert.tuning.accepted_fields import accepted_fields
from convert.tuning.finder_threshold import TUNING_FIELDS, finder_threshold
from convert.tuning.flag_threshold import SENSITIVITY
from convert.tuning.fmmn import SLACK, choose_fmmn
from convert.tuning.misfit import refuse_a_misfit
from convert.tuning.parts import as_slides, with_diagnosed
from convert.tuning.record import Conversion
from convert.tuning.reference_cells import reference_cells
from convert.tuning.retuning import retuned
from convert.tuning.settings import CutCells, with_settings
from convert.tuning.slide_cells import slide_cells
from edge.base.errors import CallError
from edge.bundle.files import Bundle, seal
from edge.bundle.manifest import FinderSpec, FmmnSpec, Manifest, MemberSpec
from edge.bundle.selftest import PICTURE
from edge.imaging.cuts import CellShape, FieldSize
from edge.screening.ensemble import run_member
from edge.upkeep.learning.reference_cells import REFERENCE_FILE

log = logging.getLogger(__name__)

_INHERITED = (
    "flag_threshold",
    "slide_rule",
    "debris_above",
    "sure_debris_above",
    "triage",
    "familiar",
)


def _quantized_finder(
    finder: Finder, train: Dataset, validation: Dataset, abnormal: Collection[str]
) -> tuple[FinderSpec, Quantized]:
    # The finder needs some threshold, even where the rig would reject every one of these fields.
    fields = evenly_spaced(accepted_fields(validation.fields) or validation.fields, TUNING_FIELDS)
    maps = heat_maps(finder.network(), TILE_SHAPE, finder.um_per_px, fields)
    weight, threshold = finder_threshold(maps, abnormal)
    quantized = export_finder(finder, train.fields, maps, weight, threshold)
    spec = FinderSpec(
        f"{FINDER}.tflite", quantized.scheme, finder.um_per_px, threshold, weight, normalized=True
    )
    return spec, quantized


def _with_settings(
    draft: Bundle,
    train: CutCells,
    validation: CutCells,
    models: ModelSet,
    slides: Sequence[PartlyLabelledField],
    sensitivity: float,
) -> Bundle:
    if models.base:
        kept = {name: getattr(models.base.manifest, name) for name in _INHERITED}
        draft = seal(replace(draft.manifest, **kept), draft.files)
        bundle = retuned(draft, validation, slides, sensitivity, new_fmmn=True)
    else:
        bundle = with_settings(draft, train, validation, models, slides, sensitivity)
    if not bundle.manifest.finder:
        return bundle
    cells = reference_cells(bundle, (train.data, train.crops), (validation.data, validation.crops))
    return seal(bundle.manifest, {**bundle.files, REFERENCE_FILE: cells.encode()})


def _with_seen(bundle: Bundle, finder: Finder | ShippedFinder | None) -> Bundle:
    if not isinstance(finder, ShippedFinder):
        return bundle
    saw = seen.decode(bundle.files[seen.FILE_NAME]) | finder.saw
    return seal(bundle.manifest, {**bundle.files, seen.FILE_NAME: seen.encode(saw)})


def build_bundle(
    models: ModelSet,
    data: Dataset,
    slides: Sequence[PartlyLabelledField] = (),
    sensitivity: float = SENSITIVITY,
) -> tuple[Bundle, Conversion, EvaluatedCells]:
    """Every choice is made on the validation set. The test set is only measured."""
    if slides and not models.finder:
        raise CallError("--slides sets the slide rule, and a bundle with no finder has none.")

    def labels_of(part: Dataset) -> np.ndarray:
        return np.array([models.classes.index(label) for label in part.labels])

    split = with_diagnosed(models.split, data)
    train, validation, test = (data.only(groups) for groups in astuple(split))
    train_crops, validation_crops, test_crops = (
        list(part.crops(models.cut, normalize=models.normalized))
        for part in (train, validation, test)
    )
    is_abnormal = [name in models.abnormal for name in models.classes]
    originals = {member.model.name: member for member in models.members}
    quantized = {
        name: export_member(member.model, train_crops, validation_crops, is_abnormal)
        for name, member in originals.items()
    }
    members = tuple(
        MemberSpec(name, f"member-{number}.tflite", quantized[name].scheme, member.pixels)
        for number, (name, member) in enumerate(originals.items(), 1)
    )
    files = {spec.file: quantized[spec.name].content for spec in members}

    # From the quantized member, because those are the features that it will meet on the rig.
    source = members[-1].name
    more_crops, more_labels = slide_cells(models, slides)
    learnt, checked = (
        run_member(quantized[source].model, crops)["features"]
        for crops in (train_crops + more_crops, validation_crops)
    )
    network, theta, thetas = choose_fmmn(
        (learnt, np.array([*labels_of(train), *more_labels])),
        (checked, labels_of(validation)),
        len(models.classes),
        slack=SLACK,
    )
    log.info("The FMMN has %d hyperboxes at θ %g.", theta.hyperboxes, theta.theta)
    fmmn = FmmnSpec("fmmn.tflite", source, theta.theta, theta.hyperboxes)
    files[fmmn.file] = export_fmmn(network)

    finder, trials = None, {name: result.trials for name, result in quantized.items()}
    if isinstance(models.finder, Finder):
        finder, result = _quantized_finder(models.finder, train, validation, models.abnormal)
        files[finder.file], trials[FINDER] = result.content, result.trials
    elif models.finder:
        finder = models.finder.spec
        files[finder.file] = models.finder.content

    # Members that judge whole fields have learnt those of the training set.
    groups = split.validation + split.train * (not isinstance(models.cut, FieldSize))
    screened = Dataset(diagnosed=data.only(groups).diagnosed)
    picture = synthetic_picture()
    self_tests = {name: record_self_test(content, picture) for name, content in files.items()}
    files |= {
        PICTURE: picture,
        seen.FILE_NAME: seen.encode(
            models.seen | seen.fingerprints(screened) | shaping_fingerprints(slides)
        ),
    }
    manifest = Manifest(
        classes=models.classes,
        abnormal=models.abnormal,
        crop_um=models.crop_um,
        flag_threshold=0.0,
        members=members,
        fmmn=fmmn,
        finder=finder,
        slide_rule=None,
        checksums={},
        self_tests=self_tests,
        provenance={
            **models.provenance,
            "edge_screen": version("edge-screen"),
            "tensorflow": tf.__version__,
            "groups": {part: len(groups) for part, groups in asdict(models.split).items()},
        },
        measured={},
        normalized=models.normalized,
        cell_shape=models.cut if isinstance(models.cut, CellShape) else None,
        field_size=models.cut if isinstance(models.cut, FieldSize) else None,
    )
    cut = CutCells(train, train_crops), CutCells(validation, validation_crops)
    slides = [*slides, *as_slides(screened, manifest)]
    bundle = _with_settings(seal(manifest, files), *cut, models, slides, sensitivity)

    log.info("Measuring the bundle on the test groups.")
    same_label, accuracy = {}, {}
    for name, member in originals.items():
        same_label[name], accuracy[name] = on_test_cells(
            member.model, quantized[name], test_crops, labels_of(test)
        )
    # What only a borrowed finder has seen is still new to the members, so it can measure those.
    whole = _with_seen(bundle, models.finder)
    evaluated = evaluate(whole if test.fields else bundle, test)
    if isinstance(models.finder, ShippedFinder) and not models.base:
        refuse_a_misfit(evaluated)
    measured = Conversion(trials, thetas, same_label, accuracy, evaluated.figures)
    manifest = replace(bundle.manifest, measured=asdict(measured))
    return seal(manifest, whole.files), measured, evaluated
