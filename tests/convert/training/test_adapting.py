"""Starting from a bundle: training its members further, or only setting its thresholds."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from convert.data.layouts import read_datasets
from convert.data.splits import split_unseen
from convert.evaluation.evaluate import judge_cells
from convert.networks.from_tflite import keras_member
from convert.training.base_bundle import classes_meant, in_classes_of
from convert.tuning.retuning import with_signs_kept
from edge.base.errors import ConversionError, DataError
from edge.bundle.files import load_bundle, save_bundle, seal
from edge.bundle.interpreter import TfliteModel
from edge.imaging.scaling import resize
from edge.imaging.synthetic import UM_PER_PX
from edge.rules.fusion import softmax
from edge.screening.ensemble import run_member

SCALE = "--um-per-px", UM_PER_PX


@pytest.fixture(scope="module")
def cells(labelled):
    return read_datasets([labelled / "cells"], [UM_PER_PX])


def test_each_shipped_member_is_rebuilt_as_it_answers(bundle, cells):
    crops = [cell.crop(bundle.manifest.crop_um) for cell in cells.cell_images[::5]]
    for member in bundle.manifest.members:
        model = keras_member(member.name, bundle.files[member.file])
        side = model.input.shape[1]
        logits = np.asarray(model(np.float32([resize(crop, side, side) for crop in crops])))
        shipped = run_member(TfliteModel(bundle.files[member.file]), crops)["logits"]
        assert np.abs(softmax(logits[:, :-1]) - softmax(shipped)).max() < 0.1
    with pytest.raises(ConversionError, match="own Keras file"):
        keras_member("fmmn", bundle.files[bundle.manifest.fmmn.file])


def test_a_label_that_the_bundle_lacks_stands_for_its_classes_of_that_kind(bundle, cells):
    manifest = bundle.manifest
    meant = classes_meant(["lsil", "im_Koilocytotic", "normal_columnar"], manifest)
    named = [{*np.array(manifest.classes)[row]} for row in meant]
    assert named == [{"LSIL"}, {*manifest.abnormal}, {"NILM"}]
    with pytest.raises(DataError, match="--map odd=CLASS"):
        classes_meant(["odd"], manifest)

    loose = cells.only(["field0"]).relabelled({"HSIL": "abnormal", "NILM": "benign"}.get)
    mapped = in_classes_of(bundle, loose)
    assert [n in manifest.abnormal for n in mapped.labels] == [
        n == "abnormal" for n in loose.labels
    ]
    assert not mapped.high_grade.any()


def test_training_from_the_shipped_bundle_keeps_the_rest_of_it(
    edge_convert, edge_screen, labelled, bundle, frames
):
    data = labelled / "cells", *SCALE, "--task", "2-class"
    trained = edge_convert("train", *data, "--from", "shipped", "--epochs", 2, "--out", "run")
    assert trained.status == 0, trained.err
    result = edge_convert("convert", "run", "--data", *data, "--out", "b")
    assert result.status == 0, result.err
    new, old = load_bundle(Path("b")), bundle.manifest
    assert (new.manifest.classes, new.manifest.crop_um) == (old.classes, old.crop_um)
    assert new.manifest.slide_rule.signs == old.slide_rule.signs
    assert new.manifest.triage.clear_below <= old.triage.clear_below
    changed = [name for name in old.model_files if new.files[name] != bundle.files[name]]
    assert {*old.model_files} - {*changed} == {old.finder.file}
    slide = edge_screen("run", frames, "--slide", "S", *SCALE, "--bundle", "b", "--json").lines[-1]
    assert 0 < slide["flagged_count"] < slide["cell_count"] / 2
    assert (
        "shaped that bundle"
        in edge_convert("train", *data, "--from", "b", "--epochs", 2, "--out", "run").err
    )


def test_thresholds_are_set_anew_at_the_sensitivity_asked_for(
    edge_convert, labelled, bundle, cells
):
    shares = []
    for name, asked in (("low", "70%"), ("high", "1")):
        more = "--sensitivity", asked, "--map", "hsil=LSIL", "--out", name
        result = edge_convert("convert", "shipped", "--data", labelled / "cells", *SCALE, *more)
        assert result.status == 0, result.err
        made = load_bundle(Path(name))
        assert all(made.files[n] == bundle.files[n] for n in bundle.manifest.model_files)
        assert made.manifest.provenance["thresholds_from"] == bundle.identity
        flagged = np.array([verdict.flagged for verdict in judge_cells(made, cells)])
        shares.append((made.manifest.flag_threshold, flagged[cells.high_grade].mean()))
    assert shares[0][0] >= shares[1][0]
    assert shares[0][0] <= 0.45  # It saw no high-grade cell that could vouch for more.
    assert shares[1][1] > 0.95
    assert (
        edge_convert("convert", "shipped", "--data", "x", "--sensitivity", 7, "--out", "c").status
        == 2
    )


def test_two_bundles_are_compared_on_what_neither_has_seen(
    edge_convert, labelled, bundle, converted
):
    save_bundle(seal(replace(bundle.manifest, flag_threshold=1.0), bundle.files), Path("deaf"))
    data = labelled / "fields", *SCALE, "--json", "--report", "r.html"
    (figures,) = edge_convert("evaluate", "shipped", *data, "--against", "deaf").lines
    rows = {(row["level"], row["measure"]): row for row in figures["differences"]}
    assert rows["cells", "AUC"]["interval"] == [0, 0]
    assert rows["cells", "AUC"]["verdict"] == "not shown to differ"
    assert rows["nuclei in fields", "abnormal found and flagged"]["verdict"] == "better"
    assert "Against bundle" in Path("r.html").read_text()

    (figures,) = edge_convert("evaluate", "shipped", *data, "--against", converted).lines
    assert figures["groups_left_out"] > 0
    assert figures["fields"]["nuclei"] == figures["against"]["fields"]["nuclei"]


def test_a_sign_that_local_data_cannot_set_is_kept(bundle):
    old = bundle.manifest.slide_rule
    local = [replace(sign, at_least=0.9) for sign in old.signs[:3]]
    for signs, cells, expected in (
        (local[1:], 0, old.signs[0]),
        (local, 1, old.signs[0]),
        (local, 20, local[0]),
    ):
        kept = with_signs_kept(replace(old, signs=tuple(signs)), old, cells).signs
        assert kept == (expected, *local[1:], old.signs[3])


def test_groups_that_a_bundle_has_seen_are_only_trained_on(cells):
    seen = {f"field{n}" for n in range(8)}
    split = split_unseen(cells, ["HSIL"], 0, seen)
    assert seen < set(split.train)
    assert not seen & {*split.validation, *split.test}
