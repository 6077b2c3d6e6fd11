from importlib.util import find_spec

import click
import numpy as np
import pytest

from benchmarks.speed import ncnn_graph, peer, peer_ncnn, peer_onnx
from benchmarks.speed.peer import Trial, best, logits_gap
from edge.bundle.files import DEFAULT_BUNDLE, load_bundle
from edge.bundle.interpreter import TfliteModel

SHAPE = (20, 24, 3)
CELLS = list(np.random.default_rng(0).integers(0, 256, (6, *SHAPE), np.uint8))


def needs(*packages):
    absent = not all(map(find_spec, packages))
    return pytest.mark.skipif(absent, reason=f"needs {', '.join(packages)}, of the peer extra")


def exported(build):
    import keras

    from convert.networks.tflite import exporter

    keras.utils.set_random_seed(0)
    pixels = keras.Input(SHAPE)
    model = keras.Model(pixels, build(pixels))
    with exporter("member", lambda x: {"logits": model(x)}, SHAPE) as export:
        return export("float32")


def every_operator(pixels):
    from keras import layers, ops

    biased = {"bias_initializer": "random_normal"}
    x = pixels * np.float32([0.01, 0.02, 0.03]) - np.float32([1, 2, 3])
    x = layers.Conv2D(8, 3, 2, activation="relu6", **biased)(
        layers.ZeroPadding2D(((1, 2), (3, 0)))(x)
    )
    x = layers.DepthwiseConv2D((3, 5), padding="same", activation="relu", **biased)(x)
    x = layers.Conv2D(16, 3, 2, "same", activation="hard_silu", **biased)(x)
    squeezed = ops.mean(x, (1, 2), keepdims=True)
    excited = x * layers.Conv2D(16, 1, activation="sigmoid", **biased)(squeezed)
    x = layers.ReLU()(x + layers.Conv2D(16, 1, **biased)(excited)) * 1.5
    parts = [
        layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x)),
        layers.AveragePooling2D(2, padding="same")(x),
        layers.Cropping2D(((1, 2), (3, 0)))(x),
    ]
    return layers.Dense(6, **biased)(layers.Concatenate()([ops.mean(p, (1, 2)) for p in parts]))


@pytest.fixture(scope="module")
def member(tmp_path_factory):
    file = tmp_path_factory.mktemp("peer") / "member.tflite"
    file.write_bytes(exported(every_operator))
    return file


def assert_answer_alike(member, forms):
    model = TfliteModel(member.read_bytes())
    logits = [model(cell)["logits"] for cell in CELLS]
    for form, load in forms.items():
        gap = max(map(logits_gap, logits, map(load(1), CELLS)))
        rounded = "int8" in form or "16" in form
        assert gap < np.abs(logits).max() * (0.05 if rounded else 1e-4), form
        assert gap > 1e-4 or "int8" not in form, f"{form} was not quantized"


@needs(*peer_ncnn.PACKAGES)
def test_ncnn_answers_as_litert_does_in_every_form(member):
    assert_answer_alike(member, peer_ncnn.forms(member, CELLS))


@needs(*peer_onnx.PACKAGES)
def test_onnx_runtime_answers_as_litert_does_in_every_form(member):
    peer_onnx.prepare([member])
    assert_answer_alike(member, peer_onnx.forms(member, member, CELLS))


@needs(*peer_ncnn.PACKAGES)
def test_ncnn_is_spared_the_padding_and_conversions_that_its_tools_remove(member):
    layers = ncnn_graph.read_layers(member.read_bytes())
    assert [layer.kind for layer in layers].count("Padding") == 1
    ranges = {layer.outputs[0]: 1.0 for layer in layers}
    int8 = [each for each in ncnn_graph.quantized(layers, ranges) if "Convolution" in each.kind]
    assert [layer.parameters[8] for layer in int8] == [101, 101, 1, 1, 1]


@needs(*peer_ncnn.PACKAGES)
def test_an_operator_that_has_no_translation_is_named():
    from keras import ops

    with pytest.raises(click.ClickException, match="TANH"):
        ncnn_graph.read_layers(exported(ops.tanh))


def test_a_peer_is_credited_with_its_fastest_form_that_answers_alike():
    slow, fast, ruined = Trial("a", 3, 0.01), Trial("b", 2, 0.1), Trial("c", 1, 4)
    assert best([slow, ruined, fast]) == fast
    assert best([Trial("d", 0.5, 9), ruined]) == ruined


def test_the_logits_are_found_among_unnamed_outputs():
    logits = np.float32([1, 2, 3])
    features, debris = np.arange(1, 99), np.float32([1])
    assert logits_gap(logits, [features, debris, np.float32([1, 2.5, 3])]) == 0.5
    assert logits_gap(logits, [np.float32([1, 2, 3.25, 70])]) == 0.25


def test_peers_that_are_not_installed_are_named_and_left_out(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(peer, "PACKAGES", {"Another": ("no_such_runtime",)})
    peer.print_peers(tmp_path, load_bundle(DEFAULT_BUNDLE), CELLS)
    out, err = capsys.readouterr()
    assert not out
    assert "Another is left out" in err
