"""Frozen backbones' features, computed once and kept on disk for every fold and later run."""

import hashlib
import io
import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import keras
import numpy as np

from convert.networks.backbones import Backbone
from convert.networks.float_model import FloatModel
from edge.base.durable import write_atomically
from edge.imaging.pixels import Pixels

log = logging.getLogger(__name__)


def cached_features(
    frozen: keras.Model, backbone: Backbone, crops: Sequence[Pixels], folder: Path
) -> np.ndarray:
    """The output of `frozen`, a model around `backbone`, for each crop."""
    structure = [type(operation).__name__ for operation in frozen.operations]
    shapes = frozen.input.shape, frozen.output.shape
    key = hashlib.sha256(f"{backbone.digest} {structure} {shapes}".encode())
    for crop in crops:
        key.update(f"{crop.shape}".encode() + crop.tobytes())
    path = folder / f"{backbone.name}-{key.hexdigest()[:24]}.npy"
    with suppress(EOFError, FileNotFoundError, ValueError):
        return np.asarray(np.load(path))

    log.info("Computing the features of %s for %d cells, once.", backbone.name, len(crops))
    model = FloatModel.of_keras(backbone.name, frozen.input, features=frozen.output)
    features, content = model.run(crops, "features"), io.BytesIO()
    np.save(content, features)
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content.getvalue())
    return features
