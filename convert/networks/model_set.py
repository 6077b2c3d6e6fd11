"""The float models that go into one bundle, and what must be known about them."""

from dataclasses import dataclass
from typing import Any

import keras

from convert.data import seen
from convert.data.splits import Split
from convert.networks.finder import TILE_SHAPE
from convert.networks.float_model import FloatModel
from convert.networks.tflite import exporter
from edge.bundle.files import Bundle
from edge.bundle.interpreter import TfliteModel
from edge.bundle.manifest import FinderSpec
from edge.imaging.cuts import Cut


@dataclass(frozen=True)
class Member:
    """`model` gives logits and features, and scales its own input as `pixels` records."""

    model: FloatModel
    pixels: str


def float_member(name: str, model: keras.Model, class_count: int) -> FloatModel:
    """Of one that ends in a dense layer. A column past the classes is its debris score."""
    outputs = {"logits": model.output, "features": model.layers[-1].input}
    if model.output.shape[1] > class_count:
        outputs |= {"logits": model.output[:, :-1], "debris": model.output[:, -1:]}
    return FloatModel.of_keras(name, model.input, **outputs)


@dataclass(frozen=True)
class Finder:
    model: FloatModel
    um_per_px: float

    def network(self) -> TfliteModel:
        """As float32 TFLite, because on one thread oneDNN takes seconds for a batch of one."""
        with exporter(self.model.name, self.model.graph, TILE_SHAPE) as export:
            return TfliteModel(export("float32"))


@dataclass(frozen=True)
class ShippedFinder:
    """Another bundle's finder, which is taken as it is. It `saw` images of these fingerprints."""

    spec: FinderSpec
    content: bytes
    saw: frozenset[str]

    @classmethod
    def of(cls, bundle: Bundle) -> "ShippedFinder | None":
        spec = bundle.manifest.finder
        saw = seen.decode(bundle.files.get(seen.FILE_NAME, b""))
        return cls(spec, bundle.files[spec.file], saw) if spec else None


@dataclass(frozen=True)
class ModelSet:
    """`seen` has the fingerprints of the training and validation images of `split`.

    The members of a `base` were trained further to make these.
    """

    members: tuple[Member, ...]
    finder: Finder | ShippedFinder | None
    classes: tuple[str, ...]
    abnormal: tuple[str, ...]
    cut: Cut | None
    normalized: bool
    split: Split
    seen: frozenset[str]
    provenance: dict[str, Any]
    learnt_from_slides: bool = False
    base: Bundle | None = None

    @property
    def crop_um(self) -> float | None:
        return self.cut if isinstance(self.cut, float | int) else None
