"""The features that the second paper's study runs on: a backbone's, or a user's own model's."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import keras
import numpy as np

from convert.networks.backbones import load_backbone
from convert.networks.feature_cache import cached_features
from convert.own.files import model_paths
from convert.own.graphs import load_own_model, with_scaling
from convert.own.loading import member_names
from edge.imaging.pixels import Pixels


def backbone_features(
    name: str, crops: Sequence[Pixels], input_px: int, weights: Path | None, cache: Path
) -> np.ndarray:
    """The mean of its last feature map."""
    backbone = load_backbone(name, input_px, weights, whole=True)
    pixels = keras.Input((input_px, input_px, 3))
    frozen = keras.Model(pixels, keras.layers.GlobalAveragePooling2D()(backbone(pixels)))
    return cached_features(frozen, backbone, crops, cache)


def own_features(
    sources: tuple[Path, ...], crops: Sequence[Pixels], input_px: int, pixels: str
) -> Iterator[tuple[str, np.ndarray]]:
    """What enters each model's last layer, as AlexNet's fc7 does."""
    paths = list(model_paths(sources))
    for path, name in zip(paths, member_names(paths), strict=True):
        yield (
            name,
            with_scaling(load_own_model(path, name, input_px), pixels).run(crops, "features"),
        )
