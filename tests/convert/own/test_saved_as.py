"""Models as people save them. Each must answer as its original does, in TensorFlow and TFLite."""

from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from keras import layers

from convert.data.layouts import read_datasets
from convert.networks.tflite import exporter
from convert.own.graphs import load_own_model
from edge.base.errors import ConversionError
from edge.bundle.interpreter import TfliteModel

pytestmark = pytest.mark.filterwarnings("ignore:You are saving your model as an HDF5")
CROPS = np.random.default_rng(0).integers(256, size=(3, 8, 8, 3), dtype=np.uint8)
KERAS = pytest.mark.parametrize("library", [keras, tf_keras], ids=["keras-3", "keras-2"])


def classifier(library=keras, first=lambda x: x, policy="float32", gain=1.0):
    library.utils.set_random_seed(0)
    pixels, make = library.Input((8, 8, 3)), library.layers
    x = make.Conv2D(4, 3, dtype=policy)(first(pixels))
    x = make.BatchNormalization(dtype=policy)(make.Rescaling(gain, dtype=policy)(x))
    x = make.Dropout(0.5, dtype=policy)(make.Flatten(dtype=policy)(x))
    return library.Model(pixels, make.Dense(3, "softmax", dtype=policy)(x))


def saved(model, name):
    if "." in name:
        model.save(name)
    elif isinstance(model, keras.Model):
        model.export(name, verbose=False)
    else:
        tf.saved_model.save(model, name)
    return Path(name)


def assert_agrees(model, path, within=1e-4, as_tflite=False):
    expected = np.asarray(model(CROPS.astype(np.float32), training=False), np.float32)
    assert np.ptp(expected, axis=0).max() > 2 * within
    loaded = load_own_model(path, "m", None)
    logits = loaded.run(CROPS, "logits")
    if as_tflite:
        with exporter("m", loaded.graph, loaded.shape) as export:
            logits = [*map(TfliteModel(export("float32")), CROPS)]
        logits = [answer["logits"] for answer in logits]
    assert tf.nn.softmax(logits).numpy() == pytest.approx(expected, abs=within)


@KERAS
@pytest.mark.parametrize("name", ["m.keras", "m.h5", "m"])
@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16", "float16"])
def test_half_precision(library, name, policy):
    model = classifier(library, policy=policy, gain=0.01)
    assert_agrees(model, saved(model, name), 0.02, as_tflite=name == "m")


@KERAS
@pytest.mark.parametrize("name", ["m.keras", "m.h5"])
@pytest.mark.parametrize("in_lambda", [True, False])
@pytest.mark.parametrize(("backbone", "gain"), [("xception", 1), ("vgg16", 0.01), ("densenet", 1)])
def test_a_backbones_own_preprocessing(library, name, in_lambda, backbone, gain):
    if (library, name, in_lambda, backbone) == (tf_keras, "m.keras", False, "vgg16"):
        name = "m"  # Keras 2 cannot write that one as .keras.
    first = getattr(library.applications, backbone).preprocess_input
    model = classifier(library, library.layers.Lambda(first) if in_lambda else first, gain=gain)
    assert_agrees(model, saved(model, name))


@pytest.mark.parametrize("name", ["m.keras", "m.h5"])
def test_named_functions_in_a_sequential_model_and_a_nested_one(name):
    stack = [
        layers.Lambda(keras.ops.divide, arguments={"x2": 99.0}),
        layers.Lambda(keras.activations.tanh),
    ]
    model = classifier(first=keras.Sequential([keras.Input((8, 8, 3)), *stack]))
    assert_agrees(model, saved(model, name))


@KERAS
@pytest.mark.parametrize("name", ["m.keras", "m"])
def test_augmenting_layers_are_left_out(library, name):
    make = library.layers
    stack = [make.RandomFlip(), make.RandomRotation(0.2), make.RandomZoom(0.2)]
    augment = library.Sequential([*stack, make.RandomContrast(0.3), make.GaussianNoise(0.9)])
    model = classifier(library, lambda x: make.RandomBrightness(0.4)(augment(x)), gain=0.01)
    assert_agrees(model, saved(model, name), as_tflite=name == "m")


def test_a_layer_that_was_forced_to_act_as_in_training_is_not():
    noise = tf_keras.layers.GaussianNoise(50)
    forced = classifier(tf_keras, lambda x: noise(x, training=True), gain=0.01)
    assert_agrees(classifier(tf_keras, gain=0.01), saved(forced, "m.h5"))


class Halved(layers.Layer):
    def call(self, x):
        return x / 200


@pytest.mark.parametrize(
    ("first", "name", "remedy", "mended"),
    [
        (lambda: layers.Lambda(lambda x: x / 255), "m.keras", "model.export", "m"),
        (lambda: layers.Lambda(lambda x: x / 255), "m.h5", "model.export", "m"),
        (Halved, "m.keras", "model.export", "m"),
        (Halved, "m.h5", "model.export", "m"),
    ],
)
def test_the_remedy_that_a_refusal_names_works(first, name, remedy, mended):
    model = classifier(first=first())
    with pytest.raises(ConversionError, match=remedy):
        load_own_model(saved(model, name), "m", None)
    assert_agrees(model, saved(model, mended))


def test_the_remedy_for_a_random_crop_works():
    crop = tf_keras.layers.RandomCrop(6, 6)
    forced = classifier(tf_keras, lambda x: crop(x, training=True), gain=0.01)
    with pytest.raises(ConversionError, match=r"random numbers.*model\.save"):
        load_own_model(saved(forced, "m"), "m", None)
    plain = classifier(tf_keras, crop, gain=0.01)
    plain.set_weights(forced.get_weights())
    assert_agrees(plain, saved(forced, "m.keras"))


def test_the_remedies_for_a_wrong_input_or_output_work():
    model = classifier(gain=0.01)
    several = keras.Model(model.input, [model.layers[1].output, model.output])
    with pytest.raises(ConversionError, match=r"model\.outputs\[N\]"):
        load_own_model(saved(several, "a.keras"), "m", None)
    assert_agrees(model, saved(keras.Model(several.input, several.outputs[1]), "b.keras"))

    first = keras.Sequential([keras.Input((3, 8, 8)), layers.Permute((2, 3, 1)), model])
    with pytest.raises(ConversionError, match="Permute"):
        load_own_model(saved(first, "c.keras"), "m", None)
    turned = keras.Sequential([keras.Input((8, 8, 3)), layers.Permute((3, 1, 2)), first])
    assert_agrees(model, saved(turned, "d.keras"))

    model.export("e", verbose=False, input_signature=[tf.TensorSpec((4, 8, 8, 3))])
    with pytest.raises(ConversionError, match=r"batches of 4.*model\.save"):
        load_own_model(Path("e"), "m", None)
    pixels = keras.Input((8, 8, 3), batch_size=4)
    assert_agrees(model, saved(keras.Model(pixels, model(pixels)), "f.keras"))


def test_a_lambda_that_names_any_other_function_is_refused():
    model = classifier(first=layers.Lambda(keras.ops.stop_gradient))
    with pytest.raises(ConversionError, match="embedded code"):
        load_own_model(saved(model, "m.keras"), "m", None)


@pytest.mark.parametrize(
    "name",
    [
        "mixed-precision.keras",
        "lambda-preprocess.keras",
        "inline-preprocess.h5",
        "augmenting-saved-model",
    ],
)
def test_real_files_of_each_kind_tell_cells_apart(real_data, name):
    cells = read_datasets([real_data / "cric-cells"]).cell_images
    cells = [cell for cell in cells if cell.label in ("HSIL", "NILM")][::40]
    model = load_own_model(real_data.parent / "cases/models" / name, "m", None)
    called = model.run([cell.crop(None) for cell in cells], "logits").argmax(axis=1)
    assert np.mean(called == [cell.label == "NILM" for cell in cells]) > 0.8
