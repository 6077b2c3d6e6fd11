"""From Keras models to a bundle: quantize, fit the FMMN, set thresholds, measure."""

import logging
from dataclasses import asdict, astuple, dataclass, replace
from importlib.metadata import version

import numpy as np
import tensorflow as tf

from convert.data import seen
from convert.data.datasets import Dataset
from convert.evaluation.evaluate import EvaluatedCells, evaluate
from convert.networks.model_set import Finder, ModelSet
from convert.quantizing.finder import export_finder
from convert.quantizing.fmmn import export_fmmn
from convert.quantizing.member import export_member
from convert.quantizing.self_tests import record_self_test, synthetic_picture
from convert.training.run_folder import FINDER
from convert.tuning.fmmn import choose_fmmn
from convert.tuning.record import Conversion
from convert.tuning.settings import with_settings
from edge.bundle.files import Bundle, seal
from edge.bundle.manifest import FmmnSpec, Manifest, MemberSpec
from edge.bundle.selftest import PICTURE
from edge.imaging.decoding import Pixels
from edge.imaging.scaling import known_scale
from edge.screening.ensemble import run_member

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Side:
    data: Dataset
    crops: list[Pixels]
    labels: np.ndarray


def _side(models: ModelSet, data: Dataset, groups: tuple[str, ...]) -> _Side:
    side = data.only(groups)
    labels = np.array([models.classes.index(label) for label in side.labels])
    return _Side(
        side, list(side.crops(models.crop_um, models.um_per_px, models.normalized)), labels
    )


def build_bundle(models: ModelSet, data: Dataset) -> tuple[Bundle, Conversion, EvaluatedCells]:
    """Every choice is made on the validation side. The test side is only measured."""
    um_per_px = models.um_per_px
    train, validation, test = (_side(models, data, groups) for groups in astuple(models.split))
    is_abnormal = [name in models.abnormal for name in models.classes]
    originals = {member.model.name: member for member in models.members}
    quantized = {
        name: export_member(member.model, train.crops, validation.crops, is_abnormal)
        for name, member in originals.items()
    }
    members = tuple(
        MemberSpec(name, f"member-{number}.tflite", quantized[name].scheme, member.pixels)
        for number, (name, member) in enumerate(originals.items(), 1)
    )
    files = {spec.file: quantized[spec.name].content for spec in members}

    # From the quantized member, because those are the features that it will meet on the rig.
    source = members[-1].name
    learnt, checked = (
        (run_member(quantized[source].model, side.crops)["features"], side.labels)
        for side in (train, validation)
    )
    network, theta, thetas = choose_fmmn(learnt, checked, len(models.classes))
    log.info("The FMMN has %d hyperboxes at θ %g.", theta.hyperboxes, theta.theta)
    fmmn = FmmnSpec("fmmn.tflite", source, theta.theta, theta.hyperboxes)
    files[fmmn.file] = export_fmmn(network)

    finder, trials = None, {name: result.trials for name, result in quantized.items()}
    if isinstance(models.finder, Finder):
        fields = train.data.fields, validation.data.fields
        finder, result = export_finder(
            models.finder, *fields, models.abnormal, known_scale(um_per_px)
        )
        files[finder.file], trials[FINDER] = result.content, result.trials
    elif models.finder:
        finder = models.finder.spec
        files[finder.file] = models.finder.content

    picture = synthetic_picture()
    self_tests = {name: record_self_test(content, picture) for name, content in files.items()}
    files |= {PICTURE: picture, seen.FILE_NAME: seen.encode(models.seen)}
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
            "groups": {side: len(groups) for side, groups in asdict(models.split).items()},
        },
        measured={},
        normalized=models.normalized,
    )
    own_finder = isinstance(models.finder, Finder)
    bundle = with_settings(
        seal(manifest, files), train.data, validation.data, um_per_px, own_finder
    )

    log.info("Measuring the bundle on the test groups.")
    same_label, accuracy = {}, {}
    for name, member in originals.items():
        before = member.model.run(test.crops, "logits").argmax(axis=1)
        after = run_member(quantized[name].model, test.crops)["logits"].argmax(axis=1)
        same_label[name] = round(float(np.mean(before == after)), 4)
        accuracy[name] = tuple(np.mean([before, after] == test.labels, axis=1).round(4).tolist())
    evidence = evaluate(bundle, test.data, um_per_px)
    measured = Conversion(trials, thetas, same_label, accuracy, evidence.figures)
    manifest = replace(bundle.manifest, measured=asdict(measured))
    return seal(manifest, bundle.files), measured, evidence
