import numpy as np
import pytest
import tensorflow as tf

from convert.networks.float_model import FloatModel
from convert.quantizing.corrected import FLOAT_LAYERS
from convert.quantizing.fmmn import export_fmmn
from convert.quantizing.member import compare_labels, export_member
from convert.quantizing.quantize import quantize
from convert.quantizing.trials import Check
from edge.base.errors import ConversionError
from edge.bundle.interpreter import TfliteModel
from edge.rules.fmmn import fit_fmmn
from edge.screening.ensemble import run_member

CROPS = list(np.random.default_rng(0).integers(0, 256, (200, 8, 8, 3), np.uint8))


def red_or_green(outlier):
    """A channel `outlier` times larger shares the others' int8 scale, as in DenseNet."""
    first = np.diag([1, 1, outlier]).astype(np.float32)[None, None]
    last = np.float32([[1, -1], [-1, 1], [0, 0]])

    def graph(pixels):
        x = pixels[:, :1, :1]
        for _ in range(FLOAT_LAYERS):
            x = tf.nn.relu(tf.nn.conv2d(x, np.eye(3, dtype=np.float32)[None, None], 1, "VALID") + 1)
        features = tf.reduce_mean(tf.nn.conv2d(x, first, 1, "VALID"), (1, 2))
        return {"logits": features @ last, "features": features}

    return FloatModel("member", graph, (8, 8, 3))


def test_the_fmmn_graph_agrees_with_numpy():
    rng = np.random.default_rng(0)
    features = np.maximum(rng.normal(size=(160, 300)), 0) * np.arange(300)
    network = fit_fmmn(features[:100], rng.integers(0, 3, 100), 4, theta=0.35)
    graph, expected = TfliteModel(export_fmmn(network)), network.memberships(features * 1.1)
    answers = np.array([graph(row)["memberships"] for row in features * 1.1])
    assert len(network.v) > 10
    np.testing.assert_allclose(answers, expected, atol=2e-6)
    assert (answers.argmax(axis=1) == expected.argmax(axis=1)).all()


def test_int8_is_kept_where_it_is_faithful():
    assert export_member(red_or_green(1), CROPS, CROPS, [True, False]).scheme == "int8"


def test_a_ruined_int8_model_is_refused_and_the_next_scheme_taken():
    ruined, _corrected, kept = export_member(red_or_green(1000), CROPS, CROPS, [True, False]).trials
    assert (ruined.scheme, ruined.check.passed) == ("int8", False)
    assert ruined.check.agreement < 0.8
    assert (kept.scheme, kept.check.passed) == ("dynamic-range", True)


def mobile(outlier=1.0):
    """With a depthwise layer, whose one large weight has the others rounded badly."""
    rng = np.random.default_rng(0)
    first, last = (rng.normal(size=s).astype(np.float32) for s in ((1, 1, 3, 128), (128, 2)))
    depthwise = np.full((3, 3, 128, 1), 0.4, np.float32)
    depthwise[0, 0] = outlier

    def graph(pixels):
        wide = tf.nn.relu(tf.nn.conv2d(pixels / 255, first, 1, "VALID") + 1)
        mixed = tf.nn.depthwise_conv2d(wide, depthwise, [1] * 4, "VALID") + 0.1
        return {"logits": tf.reduce_mean(tf.nn.relu(mixed), (1, 2)) @ last}

    return FloatModel("member", graph, (8, 8, 3))


def test_corrected_int8_takes_off_what_rounding_has_added(monkeypatch):
    monkeypatch.setattr("convert.quantizing.corrected.FLOAT_LAYERS", 0)
    model, errors, unseen = mobile(outlier=127), [], CROPS[100:]
    original = model.run(unseen, "logits")

    def check(quantized):
        errors.append(abs(run_member(quantized, unseen)["logits"] - original).mean())
        return Check(1.0, len(errors) == 2, "")

    kept = quantize(model, CROPS[:100], check)
    assert (kept.scheme, kept.model.xnnpack_share()) == ("int8-corrected", 1)
    assert errors[1] < errors[0] / 5


def test_a_scheme_that_xnnpack_cannot_run_is_passed_over():
    verdicts = iter([False, False, True])
    kept = quantize(mobile(), CROPS[:2], lambda _: Check(1.0, next(verdicts), ""))
    assert (kept.scheme, kept.model.xnnpack_share()) == ("float16", 1)


def test_when_no_scheme_passes_the_error_says_why():
    with pytest.raises(ConversionError, match=r"No bundle was written.*as float16 it is wrong"):
        quantize(red_or_green(1), CROPS[:2], lambda _: Check(0.5, False, "it is wrong"))


def test_losing_the_few_abnormal_cells_fails_though_nearly_all_labels_agree():
    original = np.eye(2)[[0] * 995 + [1] * 5]
    check = compare_labels(original, np.eye(2)[[0] * 1000], [False, True])
    assert (check.agreement, check.passed) == (0.995, False)
