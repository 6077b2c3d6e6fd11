from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from convert.data.layouts import read_datasets
from convert.evaluation.evaluate import judge_cells
from convert.networks.from_tflite import keras_member
from convert.networks.model_set import float_member
from convert.networks.tflite import exporter
from convert.quantizing import corrected, member
from convert.quantizing.self_tests import record_self_test
from edge.bundle.files import load_bundle, save_bundle, seal
from edge.bundle.selftest import PICTURE
from edge.imaging.synthetic import UM_PER_PX


@pytest.fixture(scope="module")
def slow(bundle, tmp_path_factory):
    """The shipped bundle, with its last member as float16."""
    old, (*others, last) = bundle.manifest, bundle.manifest.members
    rebuilt = keras_member(last.name, bundle.files[last.file])
    model = float_member(last.name, rebuilt, len(old.classes))
    with exporter(last.name, model.graph, model.shape) as export:
        content = export("float16")
    manifest = replace(
        old,
        members=(*others, replace(last, scheme="float16")),
        self_tests=old.self_tests | {last.file: record_self_test(content, bundle.files[PICTURE])},
    )
    folder = tmp_path_factory.mktemp("slow") / "bundle"
    save_bundle(seal(manifest, {**bundle.files, last.file: content}), folder)
    return folder


@pytest.fixture
def quantize(edge_convert, labelled, monkeypatch):
    monkeypatch.setattr(corrected, "MOST_LAYERS", 2)
    data = "--data", labelled / "cells", "--um-per-px", UM_PER_PX
    return lambda bundle: edge_convert("quantize", bundle, *data, "--out", "fast")


def test_only_the_slow_member_changes_and_it_answers_as_before(
    quantize, slow, labelled, monkeypatch
):
    monkeypatch.setattr(member, "MIN_SAME_LABEL", 0.9)  # Of so few cells, one is several points.
    monkeypatch.setattr(member, "MIN_ABNORMAL_KEPT", 0.8)
    result = quantize(slow)
    assert result.status == 0, result.err
    old, new = load_bundle(slow), load_bundle(Path("fast"))
    last = new.manifest.members[-1]
    assert [name for name in old.files if old.files[name] != new.files[name]] == [last.file]
    assert (last.scheme, new.manifest.provenance["quantized_from"]) == (
        "int8-corrected",
        old.identity,
    )
    for setting in ("flag_threshold", "slide_rule", "triage", "debris_above", "familiar"):
        assert getattr(new.manifest, setting) == getattr(old.manifest, setting)
    cells = read_datasets([labelled / "cells"], [UM_PER_PX])
    scores = [[verdict.abnormality for verdict in judge_cells(b, cells)] for b in (old, new)]
    np.testing.assert_allclose(*scores, atol=0.05)


def test_no_bundle_is_written_that_would_be_no_faster(quantize, slow, monkeypatch):
    assert "int8 already" in quantize("shipped").err
    monkeypatch.setattr(member, "MIN_SAME_LABEL", 1.1)
    result = quantize(slow)
    assert (result.status, "stays float16" in result.err, Path("fast").exists()) == (1, True, False)
