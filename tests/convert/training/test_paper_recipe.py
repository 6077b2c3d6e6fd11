"""The paper's three real architectures, from local files of random weights to a running bundle."""

import json
import os
import shutil
import subprocess
from functools import partial
from pathlib import Path

import keras
import numpy as np
import pytest

from convert import bundling
from convert.networks.backbones import BACKBONES
from convert.quantizing.member import export_member
from convert.quantizing.quantize import HALVED, INT8
from convert.training.recipes import RECIPES
from edge.imaging.decoding import read_image
from edge.imaging.scaling import resize
from edge.imaging.synthetic import UM_PER_PX

NAMES = RECIPES["paper"].backbones
SCALE = "--um-per-px", str(UM_PER_PX)


def pixels_of(image):
    return resize(read_image(image), 128, 128)


@pytest.fixture(scope="module")
def paper_bundle(edge_convert, labelled, tmp_path_factory):
    folder, images = tmp_path_factory.mktemp("paper"), sorted((labelled / "cells").glob("*/*"))
    for name in NAMES:
        keras.utils.set_random_seed(0)
        construct = getattr(keras.applications, BACKBONES[name].constructor)
        model = construct(include_top=False, weights=None, input_shape=(128, 128, 3))
        # Left at their first statistics, such deep networks give every image the same answer.
        for layer in model.layers:
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.momentum = 0.0
        model(np.float32([pixels_of(image) for image in images[::12]]) / 255, training=True)
        model.save_weights(folder / f"{name}.weights.h5")
    for label in ("HSIL", "NILM"):
        (folder / "cells" / label).mkdir(parents=True)
        for number, image in enumerate(sorted((labelled / "cells" / label).iterdir())[:7]):
            shutil.copy(image, folder / "cells" / label / f"{label}{number}.png")
    options = "--recipe", "paper", "--epochs", 1, "--weights", folder, "--cache", folder
    trained = edge_convert("train", folder / "cells", "--out", folder / "run", *options)
    assert trained.status == 0, trained.err
    given = "--data", folder / "cells", "--out", folder / "bundle", *SCALE, "--crop", "nucleus"
    with pytest.MonkeyPatch.context() as patch:
        # Each scheme that is tried takes half a minute with networks this large.
        patch.setattr(bundling, "export_member", partial(export_member, schemes=[INT8, HALVED]))
        converted = edge_convert("convert", folder / "run", *given)
    assert converted.status == 0, converted.err
    return folder


def votes(line):
    return np.array([list(line["members"][name].values()) for name in NAMES])


def test_they_train_convert_and_answer_as_in_keras(paper_bundle, edge_screen):
    folders, bundle = (paper_bundle / "cells").iterdir(), paper_bundle / "bundle"
    lines = edge_screen("classify", *folders, "--bundle", bundle, *SCALE, "--json").lines
    answers = np.array([votes(line) for line in lines])[..., 0]
    assert (np.ptp(answers, axis=0) > 0.02).all()
    xception = keras.saving.load_model(paper_bundle / "run/keras-xception.keras")
    assert [layer.units for layer in xception.layers if hasattr(layer, "units")] == [256, 32, 2]
    original = keras.ops.softmax(xception(np.float32([pixels_of(x["source"]) for x in lines])))
    assert np.corrcoef(answers[:, 1], original[:, 0])[0, 1] > 0.8


def test_they_screen_a_frame(paper_bundle, edge_screen, frames):
    bundle = "--bundle", paper_bundle / "bundle", "--all-models"
    frame, _ = edge_screen("run", frames / "a.png", "--slide", "S", *SCALE, *bundle, "--json").lines
    assert {tuple(cell["members"]) for cell in frame["cells"]} == {NAMES}


@pytest.mark.skipif(
    "TFLITE_RUNTIME_PYTHON" not in os.environ,
    reason="needs TFLITE_RUNTIME_PYTHON to name a Python with tflite-runtime, as .ci/run does",
)
def test_tflite_runtime_gives_the_same_answers(paper_bundle, edge_screen):
    call = "classify", *(paper_bundle / "cells").iterdir(), "--bundle", paper_bundle / "bundle"
    call += SCALE
    python, root = os.environ["TFLITE_RUNTIME_PYTHON"], Path(__file__).parents[3]
    other = subprocess.check_output([python, "-m", "edge", *call, "--json"], cwd=root)
    ours = np.array([votes(line) for line in edge_screen(*call, "--json").lines])[..., 0]
    theirs = np.array([votes(json.loads(line)) for line in other.splitlines()])[..., 0]
    for member in range(len(NAMES)):
        assert np.corrcoef(ours[:, member], theirs[:, member])[0, 1] > 0.8
