"""The pretrained backbones that a recipe can name, and where their weights come from.

There is no random start: a member without its weights would only seem to work.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import keras
from huggingface_hub import hf_hub_download
from keras import KerasTensor, layers
from safetensors import SafetensorError
from safetensors.numpy import load_file

from convert.networks import timm_nets
from convert.networks.pixel_scaling import SCALINGS
from edge.base.errors import CallError, WeightsError

Network = Callable[[KerasTensor, timm_nets.Tensors], Iterator[KerasTensor]]


@dataclass(frozen=True)
class _Timm:
    repository: str
    pixels: str
    network: Network
    whole_network: Network | None = None

    def build(self, name: str, side: int, folder: Path | None, whole: bool) -> keras.Model:
        remedy = (
            f"save model.safetensors of huggingface.co/{self.repository} as {name}.safetensors in"
            " a folder, and name that folder with --weights"
        )
        try:
            path = folder / f"{name}.safetensors" if folder else self._download(remedy)
            tensors = load_file(path)
        except (OSError, SafetensorError) as error:
            raise WeightsError(
                f"The weights of {name} are missing or damaged: {remedy}."
            ) from error
        x = keras.Input((side, side, 3))
        if whole:
            return keras.Model(x, list((self.whole_network or self.network)(x, tensors))[-1])
        return keras.Model(x, list(islice(self.network(x, tensors), 2)))

    def _download(self, remedy: str) -> Path:
        try:
            return Path(hf_hub_download(self.repository, "model.safetensors"))
        except Exception as error:  # The hub's client shares no base class with its HTTP library.
            raise WeightsError(f"{self.repository} cannot be downloaded: {remedy}.") from error


@dataclass(frozen=True)
class _Application:
    """`taps` names the layers at strides 8 and 16."""

    constructor: str
    pixels: str
    taps: tuple[str, str]

    def build(self, name: str, side: int, folder: Path | None, whole: bool) -> keras.Model:
        files = [folder / f"{name}{suffix}" for suffix in (".weights.h5", ".h5")] if folder else []
        weights = str(next(filter(Path.exists, files), files[0])) if files else "imagenet"
        construct = getattr(keras.applications, self.constructor)
        try:
            with redirect_stdout(sys.stderr):
                model = construct(include_top=False, weights=weights, input_shape=(side, side, 3))
        except Exception as error:  # Keras raises a bare Exception when a download fails.
            cause = str(error).strip().partition("\n")[0][:200]
            raise WeightsError(
                f"{name} cannot be built ({cause}): save the no-top ImageNet weights of"
                f" keras.applications.{self.constructor} as {name}.h5 in a folder, and name that"
                " folder with --weights."
            ) from error
        if whole:
            return model
        return keras.Model(model.input, [model.get_layer(tap).output for tap in self.taps])


_DENSENET_TAPS = ("pool3_relu", "conv4_block9_0_relu")
_RESNET_TAPS = ("conv3_block4_out", "conv4_block2_out")
BACKBONES: dict[str, _Timm | _Application] = {
    "inception_v3": _Timm(
        "timm/inception_v3.tv_in1k",
        "-1..1",
        timm_nets.inception_v3,
        partial(timm_nets.inception_v3, padded=False),
    ),
    "densenet121": _Timm("timm/densenet121.tv_in1k", "imagenet", timm_nets.densenet121),
    "resnet18": _Timm("timm/resnet18.tv_in1k", "imagenet", timm_nets.resnet18),
    "resnet50": _Timm("timm/resnet50.a1_in1k", "imagenet", timm_nets.resnet50),
    "efficientnet_b0": _Timm("timm/efficientnet_b0.ra_in1k", "imagenet", timm_nets.efficientnet_b0),
    "efficientnet_lite0": _Timm(
        "timm/efficientnet_lite0.ra_in1k", "imagenet", timm_nets.efficientnet_lite0
    ),
    "mobilenetv2": _Timm("timm/mobilenetv2_100.ra_in1k", "imagenet", timm_nets.mobilenetv2),
    "mobilenetv3": _Timm("timm/mobilenetv3_large_100.ra_in1k", "imagenet", timm_nets.mobilenetv3),
    "keras-inception-v3": _Application("InceptionV3", "-1..1", ("mixed2", "mixed4")),
    "keras-xception": _Application(
        "Xception", "-1..1", ("block4_sepconv2_act", "block7_sepconv1_act")
    ),
    "keras-densenet121": _Application("DenseNet121", "imagenet", _DENSENET_TAPS),
    "keras-densenet169": _Application("DenseNet169", "imagenet", _DENSENET_TAPS),
    "keras-densenet201": _Application("DenseNet201", "imagenet", _DENSENET_TAPS),
    "keras-resnet50": _Application("ResNet50", "caffe", _RESNET_TAPS),
    "keras-resnet101": _Application("ResNet101", "caffe", _RESNET_TAPS),
    "keras-vgg16": _Application("VGG16", "caffe", ("block4_conv3", "block5_conv1")),
    "keras-vgg19": _Application("VGG19", "caffe", ("block4_conv4", "block5_conv1")),
}


@dataclass(frozen=True)
class Backbone:
    """`network` gives its last feature map if it is whole, or else those at strides 8 and 16."""

    name: str
    network: keras.Model
    pixels: str

    @property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for weight in self.network.get_weights():
            digest.update(weight.tobytes())
        return digest.hexdigest()

    def __call__(self, pixels: KerasTensor, scaling: str | None = None) -> KerasTensor:
        """Apply it to RGB from 0 to 255."""
        chosen = SCALINGS[scaling or self.pixels]
        ordered = keras.ops.flip(pixels, -1) if chosen.bgr else pixels
        return self.network(layers.Rescaling(chosen.scale, chosen.offset)(ordered))


def load_backbone(name: str, input_px: int, folder: Path | None, whole: bool = False) -> Backbone:
    """With ImageNet weights from `folder`, or else downloaded."""
    if name not in BACKBONES:
        raise CallError(f"There is no backbone {name}: choose from {', '.join(BACKBONES)}.")
    source = BACKBONES[name]
    return Backbone(name, source.build(name, input_px, folder, whole), source.pixels)
