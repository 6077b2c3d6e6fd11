"""From a bundle to a faster one: the same members as int8, and all else as it was."""

import logging
from dataclasses import asdict, astuple, replace

from convert.data.datasets import Dataset
from convert.data.seen import groups_seen_by
from convert.data.splits import split_by_group
from convert.evaluation.evaluate import EvaluatedCells, crops_for, evaluate
from convert.networks.from_tflite import keras_member
from convert.networks.model_set import float_member
from convert.quantizing.member import export_member, on_test_cells
from convert.quantizing.quantize import CORRECTED, INT8
from convert.quantizing.self_tests import record_self_test
from convert.training.base_bundle import in_classes_of
from convert.tuning.record import Conversion, conversion_of
from edge.base.errors import CallError, ConversionError, DataError
from edge.bundle.files import Bundle, seal
from edge.bundle.selftest import PICTURE

log = logging.getLogger(__name__)


def requantized(base: Bundle, data: Dataset) -> tuple[Bundle, Conversion, EvaluatedCells]:
    """A member that int8 would change stays as it is."""
    manifest, before = base.manifest, conversion_of(base)
    slow = [spec for spec in manifest.members if spec.scheme not in (INT8, CORRECTED)]
    if not slow:
        raise CallError("All of this bundle's members are int8 already.")
    data = in_classes_of(base, data)
    # Given the bundle's own data, these are the parts that it was made with.
    split = split_by_group(data, manifest.abnormal, manifest.provenance.get("seed", 0))
    split = replace(split, test=tuple(sorted({*split.test} - groups_seen_by(base, data))))
    if not split.test:
        raise DataError("The bundle has seen all of the test groups here: add other data.")
    train, validation, test = (data.only(groups) for groups in astuple(split))
    crops = [list(crops_for(manifest, part)) for part in (train, validation, test)]
    labels = [manifest.classes.index(label) for label in test.labels]
    files, self_tests, members = dict(base.files), dict(manifest.self_tests), [*manifest.members]
    trials, same_label = dict(before.quantization), dict(before.same_label_on_test)
    accuracy = dict(before.accuracy_on_test)
    for spec in slow:
        try:
            rebuilt = keras_member(spec.name, files[spec.file])
            model = float_member(spec.name, rebuilt, len(manifest.classes))
            result = export_member(model, crops[0], crops[1], manifest.is_abnormal, [CORRECTED])
        except ConversionError:
            log.info("%s stays %s.", spec.name, spec.scheme)
            continue
        files[spec.file] = result.content
        self_tests[spec.file] = record_self_test(result.content, files[PICTURE])
        members[members.index(spec)] = replace(spec, scheme=result.scheme)
        trials[spec.name] += result.trials
        same_label[spec.name], accuracy[spec.name] = on_test_cells(model, result, crops[2], labels)
    if files == base.files:
        raise ConversionError("No bundle was written, because int8 suits none of those members.")
    provenance = manifest.provenance | {"quantized_from": base.identity}
    manifest = replace(manifest, members=(*members,), self_tests=self_tests, provenance=provenance)
    evaluated = evaluate(seal(manifest, files), test)
    measured = Conversion(trials, before.fmmn, same_label, accuracy, evaluated.figures)
    return seal(replace(manifest, measured=asdict(measured)), files), measured, evaluated
