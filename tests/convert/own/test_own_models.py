import json
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from PIL import Image

from convert.data.layouts import read_datasets
from convert.own.assumptions import verified_scaling
from convert.own.graphs import load_own_model
from edge.base.errors import CallError, ConversionError
from edge.bundle.files import load_bundle
from edge.imaging.scaling import resize
from edge.imaging.synthetic import UM_PER_PX
from tests.support.labelled_data import COARSE_UM_PER_PX
from tests.support.own_models import trained_model

KERAS_2 = Path(__file__).parents[2] / "support/keras2"


def stacked(*stack):
    return keras.Sequential([keras.Input((8, 8, 3)), *stack])


@pytest.fixture(scope="module")
def models(labelled, tmp_path_factory):
    folder, cells = tmp_path_factory.mktemp("models"), read_datasets([labelled / "cells"])
    trained_model(cells, 24, "softmax").save(folder / "a.keras")
    trained_model(cells, 32, None).save(folder / "b.h5")
    trained_model(cells, 40, "softmax").export(str(folder / "c"), verbose=False)
    return folder


@pytest.fixture
def convert(edge_convert, labelled):
    return lambda *more: edge_convert(
        "convert", *more, "--data", labelled / "cells", "--out", "out"
    )


def test_all_three_formats_become_a_bundle_that_classifies(convert, models, edge_screen, labelled):
    assert convert(models, "--pixels", "0..1").status == 0
    lines = edge_screen(
        "classify", *(labelled / "cells").iterdir(), "--bundle", "out", "--json"
    ).lines
    right = [line["label"] == Path(line["source"]).parent.name for line in lines]
    assert np.mean(right) > 0.95
    image = np.asarray(Image.open(lines[0]["source"]))
    original = keras.saving.load_model(models / "a.keras")(resize(image, 24, 24)[None] / 255)[0]
    assert list(lines[0]["members"]) == ["a", "b", "c"]
    assert list(lines[0]["members"]["a"].values()) == pytest.approx(original.numpy(), abs=0.05)
    assert "trained elsewhere" in Path("out-report.html").read_text()
    assert set(json.loads(Path("out-report.json").read_text())["quantization"]) == {"a", "b", "c"}

    refusal = edge_screen("run", lines[0]["source"], "--slide", "S", "--bundle", "out")
    assert (refusal.status, "no finder" in refusal.err) == (1, True)


def test_the_default_finder_lets_own_members_screen_frames(
    edge_convert, models, labelled, edge_screen, frames
):
    scale = "--um-per-px", UM_PER_PX
    data = (
        "--data",
        labelled / "cells",
        *scale,
        "--data",
        labelled / "coarse",
        "--um-per-px",
        COARSE_UM_PER_PX,
    )
    finder = "--default-finder", "--crop-px", 96
    assert edge_convert("convert", models / "a.keras", *data, *finder, "--out", "out").status == 0
    manifest = load_bundle(Path("out")).manifest
    assert (manifest.crop_um, manifest.members[0].pixels) == (24, "0..1")
    slide = edge_screen("run", frames, "--slide", "S", "--bundle", "out", *scale, "--json").lines[
        -1
    ]
    assert 0 < slide["flagged_count"] < slide["cell_count"]


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (("--pixels", "0..255"), "--pixels 0..1: the pixel scaling"),
        (("--pixels", "0..1", "--classes", "NILM,HSIL"), "--classes HSIL,NILM: the class order"),
    ],
)
def test_a_wrong_statement_is_refused_with_its_remedy(convert, models, options, remedy):
    result = convert(models / "a.keras", *options)
    assert (result.status, remedy in result.err) == (1, True)
    assert not Path("out").exists()


def test_a_scaling_that_merely_hurts_is_refused_and_one_that_ties_must_be_stated():
    labels = np.arange(200) % 2
    worse = np.where(np.arange(200) < 20, 1 - labels, labels)
    with pytest.raises(ConversionError, match="pixel scaling"):
        verified_scaling("m", "0..1", "ab", labels, {"0..1": worse, "-1..1": labels})
    with pytest.raises(CallError, match="too close"):
        verified_scaling("m", None, "ab", labels, {"0..1": labels, "-1..1": labels})
    with pytest.raises(ConversionError, match="untrained"):
        verified_scaling("m", "0..1", "ab", labels, {"0..1": labels * 0, "-1..1": labels * 0})


def test_members_that_disagree_on_the_classes_are_refused(convert, models):
    stacked(layers.Flatten(), layers.Dense(3)).save("three.keras")
    assert "a has 2, three has 3" in convert(models / "a.keras", "three.keras").err


@pytest.mark.parametrize("name", ["code.keras", "code.h5"])
def test_a_keras_file_with_embedded_code_is_refused(convert, name):
    stacked(layers.Lambda(lambda x: x / 255), layers.Flatten(), layers.Dense(2)).save(name)
    result = convert(name)
    assert (result.status, "embedded code" in result.err) == (1, True)


def saved(function, folder):
    module = tf.Module()
    module.serve = tf.function(function, input_signature=[tf.TensorSpec((None, 8, 8, 3))])
    tf.saved_model.save(module, folder, module.serve)
    return folder


def test_a_saved_model_that_writes_a_file_is_refused_before_it_runs(convert):
    def serve(pixels):
        tf.io.write_file("written", "text")
        return pixels[:, 0, 0] @ tf.ones((3, 2))

    assert "WriteFile" in convert(saved(serve, "model")).err
    assert not Path("written").exists()


def test_an_operator_that_tflite_lacks_is_named(convert, models):
    model = keras.saving.load_model(models / "a.keras")

    def serve(pixels):
        return tf.math.asinh(model(tf.image.resize(pixels, (24, 24))))

    module = tf.Module()
    module.weights = [variable.value for variable in model.variables]
    module.serve = tf.function(serve, input_signature=[tf.TensorSpec((None, 32, 32, 3))])
    tf.saved_model.save(module, "model", module.serve)
    result = convert("model", "--pixels", "0..1")
    assert (result.status, "Asinh" in result.err) == (1, True)


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_a_file_that_is_no_model_gets_one_sentence(convert, content):
    Path("model.keras").write_bytes(content)
    result = convert("model.keras")
    assert (result.status, result.err.count("\n")) == (1, 1)


def test_one_sigmoid_output_is_the_second_class():
    model = stacked(layers.Flatten(), layers.Dense(1, "sigmoid"))
    model.save("binary.keras")
    crop = np.random.default_rng(0).integers(0, 2, (8, 8, 3), np.uint8)
    logits = load_own_model(Path("binary.keras"), "m", None).run([crop], "logits")
    assert tf.nn.softmax(logits)[0, 1].numpy() == pytest.approx(model(crop[None])[0, 0].numpy())


def test_a_file_written_by_keras_2_answers_as_it_did_there():
    # A Sequential model around a nested base, with `/` in names and a depthwise convolution.
    crop = np.arange(8 * 8 * 3, dtype=np.uint8).reshape(8, 8, 3) % 5
    model = load_own_model(KERAS_2 / "model.h5", "m", None)
    expected = json.loads((KERAS_2 / "expected.json").read_text())
    assert tf.nn.softmax(model.run([crop], "logits"))[0].numpy() == pytest.approx(
        expected, abs=1e-5
    )
    assert model.run([crop], "features").shape == (1, 5)
