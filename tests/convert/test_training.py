import json
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from sklearn.datasets import load_sample_image

from convert.networks.backbones import BACKBONES, load_backbone
from convert.training.fitting import FitPlan, fit
from convert.training.recipes import Schedule
from edge.base.errors import WeightsError
from edge.bundle.files import load_bundle
from edge.imaging.scaling import resize
from edge.imaging.synthetic import UM_PER_PX

SCALE = ("--um-per-px", UM_PER_PX)


@pytest.fixture(scope="module")
def train(edge_convert, labelled, narrow_weights):
    data = labelled / "fields", labelled / "cells"
    settings = "--backbones", "resnet18", "--weights", narrow_weights, "--epochs", 20, *SCALE
    return lambda out, *more: edge_convert("train", *data, "--out", out, *settings, *more)


@pytest.fixture(scope="module")
def trained(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    assert train(folder).status == 0
    return folder


@pytest.fixture(scope="module")
def converted(edge_convert, labelled, trained):
    data = "--data", labelled / "fields", "--data", labelled / "cells"
    result = edge_convert("convert", trained, *data, "--out", trained / "bundle")
    assert result.status == 0, result.err
    return trained / "bundle"


def test_trained_models_screen_frames(converted, edge_screen, frames):
    measured = load_bundle(converted).manifest.measured["test"]
    assert measured["cells"]["auc"] > 0.9
    assert measured["fields"]["f1"] > 0.5
    result = edge_screen("run", frames, "--slide", "S", "--bundle", converted, *SCALE, "--json")
    assert result.lines[-1]["cell_count"] > 10


def test_evaluation_leaves_out_what_shaped_the_bundle(converted, edge_convert, labelled):
    (line,) = edge_convert("evaluate", converted, labelled / "cells", *SCALE, "--json").lines
    assert (line["groups_left_out"], line["cells"]["groups"]) == (12, 2)
    assert line["cells"] == load_bundle(converted).manifest.measured["test"]["cells"]


def test_the_report_says_when_it_measured_training_images(converted, edge_convert, labelled):
    group = json.loads((converted.parent / "run.json").read_text())["split"]["train"][0]
    for at, image in enumerate((labelled / "cells").glob(f"*/{group}_*")):
        Path("copy/NILM").mkdir(parents=True, exist_ok=True)
        shutil.copy(image, f"copy/NILM/<script>{at}.png")
    result = edge_convert("evaluate", converted, "copy", *SCALE, "--report", "page.html")
    page = Path("page.html").read_text()
    assert "also training" in result.out
    assert "also training" in page
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert page.count("src=") == page.count('src="data:') > 0
    assert json.loads(Path("page.json").read_text())["evaluation"]["on_seen_data"]


def test_a_finished_run_is_not_trained_again_and_another_cannot_take_its_folder(train, trained):
    before = (trained / "resnet18.keras").stat().st_mtime_ns
    assert train(trained).status == 0
    other = train(trained, "--seed", 1)
    assert (other.status, "other data or settings" in other.err) == (2, True)
    assert (trained / "resnet18.keras").stat().st_mtime_ns == before


def test_missing_weights_name_the_option_and_train_nothing(train, tmp_path):
    result = train("run", "--backbones", "keras-xception")
    assert (result.status, "--weights" in result.err) == (1, True)
    assert not (tmp_path / "run").exists()


def test_fields_of_unknown_scale_are_refused(edge_convert, labelled):
    result = edge_convert("train", labelled / "fields", "--out", "run")
    assert (result.status, "--um-per-px" in result.err) == (2, True)


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path):
    def weights_after(checkpoint, stop_at=None):
        keras.utils.set_random_seed(0)
        stack = [
            keras.layers.BatchNormalization(),
            keras.layers.Dropout(0.5),
            keras.layers.Dense(1),
        ]
        model, served = keras.Sequential([keras.Input((4,)), *stack]), []

        def batch(rng):
            served.append(1)
            if len(served) == stop_at:
                raise KeyboardInterrupt
            return rng.normal(size=(8, 4)), rng.normal(size=(8, 1))

        plan = FitPlan(
            keras.losses.mean_squared_error,
            lambda rng: [lambda: batch(rng)] * 3,
            Schedule(4, 8, 0.1),
        )
        fit(model, plan, 0, checkpoint)
        return np.concatenate([weight.ravel() for weight in model.get_weights()]), len(served)

    with pytest.raises(KeyboardInterrupt):
        weights_after(tmp_path / "saved.npz", stop_at=8)
    resumed, batches = weights_after(tmp_path / "saved.npz")
    assert batches == 6
    assert np.array_equal(resumed, weights_after(None)[0])


@pytest.mark.parametrize("name", [name for name in BACKBONES if not name.startswith("keras")])
def test_a_backbone_with_its_own_classifier_sees_a_pagoda_as_a_building(name):
    try:
        backbone = load_backbone(name, 224, None, whole=True)
    except WeightsError as error:
        if "cannot be downloaded" not in str(error):
            raise
        pytest.skip("needs huggingface.co")
    tensors = load_file(hf_hub_download(BACKBONES[name].repository, "model.safetensors"))
    head = "fc" if "fc.bias" in tensors else "classifier"
    pagoda = resize(load_sample_image("china.jpg")[:, :440], 224, 224).astype(np.float32)
    features = np.mean(backbone(np.array([pagoda, pagoda])), axis=(0, 1, 2))
    if name == "mobilenetv3":  # Its last convolution comes after the pooling.
        widened = tensors["conv_head.weight"][..., 0, 0] @ features + tensors["conv_head.bias"]
        features = widened * np.clip(widened + 3, 0, 6) / 6
    logits = tensors[f"{head}.weight"] @ features + tensors[f"{head}.bias"]
    buildings = {442: "bell cote", 483: "castle", 663: "monastery", 698: "palace", 832: "stupa"}
    assert logits.argmax() in buildings


def test_a_run_is_not_converted_without_fields_or_with_other_labels(
    edge_convert, trained, labelled
):
    result = edge_convert("convert", trained, "--data", labelled / "cells", "--out", "bundle")
    assert (result.status, "lacks labelled fields" in result.err) == (2, True)
    data = "--data", labelled / "fields", "--task", "2-class"
    assert "not the cells and labels" in edge_convert("convert", trained, *data, "--out", "b").err


def test_members_are_not_trained_before_the_finder_that_they_learn_from(train):
    result = train("run", "--only", "resnet18")
    assert (result.status, "--only finder" in result.err) == (2, True)
