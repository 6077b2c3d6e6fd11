"""The float models that go into one bundle, and what must be known about them."""

from dataclasses import dataclass
from typing import Any

from convert.data.splits import Split
from convert.networks.finder import TILE_SHAPE
from convert.networks.float_model import FloatModel
from convert.networks.tflite import exporter
from edge.bundle.interpreter import TfliteModel
from edge.bundle.manifest import FinderSpec


@dataclass(frozen=True)
class Member:
    """`model` gives logits and features, and scales its own input as `pixels` records."""

    model: FloatModel
    pixels: str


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
    """The finder of the bundle that ships with edge-screen, which is taken as it is."""

    spec: FinderSpec
    content: bytes


@dataclass(frozen=True)
class ModelSet:
    """`seen` has the fingerprints of the training and validation images of `split`."""

    members: tuple[Member, ...]
    finder: Finder | ShippedFinder | None
    classes: tuple[str, ...]
    abnormal: tuple[str, ...]
    crop_um: float | None
    normalized: bool
    split: Split
    seen: frozenset[str]
    provenance: dict[str, Any]
    learnt_from_slides: bool = False
