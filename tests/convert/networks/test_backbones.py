import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from sklearn.datasets import load_sample_image

from convert.networks.backbones import BACKBONES, load_backbone
from edge.base.errors import WeightsError
from edge.imaging.scaling import resize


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
