"""Making a model set of users' own files and of what they state about them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from convert.data import seen
from convert.data.classes import abnormal_classes, canonical, class_key
from convert.data.datasets import Dataset
from convert.data.splits import split_by_group
from convert.networks.model_set import Member, ModelSet, ShippedFinder
from convert.networks.pixel_scaling import SCALINGS
from convert.own.assumptions import verified_scaling
from convert.own.files import model_paths
from convert.own.graphs import load_own_model, with_scaling
from convert.training.run_folder import FINDER
from edge.base.errors import CallError, ConversionError
from edge.bundle.files import DEFAULT_BUNDLE, load_bundle
from edge.imaging.cuts import Cut

log = logging.getLogger(__name__)

CELLS_CHECKED = 300


@dataclass(frozen=True)
class OwnModelOptions:
    """What no model file records.

    `pixels` has one entry for all members, or one for each.
    """

    pixels: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    abnormal: tuple[str, ...] = ()
    input_px: int | None = None
    cut: Cut | None = None


def load_own_models(sources: tuple[Path, ...], data: Dataset, stated: OwnModelOptions) -> ModelSet:
    paths = list(model_paths(sources))
    if len(stated.pixels) not in (0, 1, len(paths)):
        raise CallError(f"--pixels takes one scaling, or one for each of the {len(paths)} models.")
    if data.fields and stated.cut is None:
        raise CallError("Labelled fields need --crop, which says what the members are shown.")
    classes = _class_order(data, stated.classes)
    abnormal = abnormal_classes(classes, stated.abnormal)
    split = split_by_group(data, abnormal, seed=0)
    models = [
        load_own_model(p, name, stated.input_px)
        for p, name in zip(paths, member_names(paths), strict=True)
    ]

    known = data.only(split.train + split.validation)
    labels = np.array([classes.index(label) for label in known.labels])
    chosen = _balanced_sample(labels)
    crops = [c for at, c in enumerate(known.crops(stated.cut, normalize=False)) if at in chosen]
    _check_class_counts({m.name: m.run(crops[:1], "logits").shape[1] for m in models}, classes)

    members = []
    for at, model in enumerate(models):
        scaled = {pixels: with_scaling(model, pixels) for pixels in SCALINGS}
        called = {pixels: m.run(crops, "logits").argmax(axis=1) for pixels, m in scaled.items()}
        given = stated.pixels[at % len(stated.pixels)] if stated.pixels else None
        pixels = verified_scaling(model.name, given, classes, labels[sorted(chosen)], called)
        log.info(
            "%s fits the data with pixels %s and classes %s.",
            model.name,
            pixels,
            ", ".join(classes),
        )
        members.append(Member(scaled[pixels], pixels))
    return ModelSet(
        members=tuple(members),
        finder=None,
        classes=classes,
        abnormal=abnormal,
        cut=stated.cut,
        normalized=False,
        split=split,
        seen=seen.fingerprints(known),
        provenance={"models": [path.name for path in paths]},
    )


def member_names(paths: Sequence[Path]) -> list[str]:
    stems = [path.resolve().stem for path in paths]
    return [
        f"{stem}-{number}" if [*stems, FINDER].count(stem) > 1 else stem
        for number, stem in enumerate(stems, 1)
    ]


def _class_order(data: Dataset, named: Sequence[str]) -> tuple[str, ...]:
    spelling = {class_key(name): name for name in data.classes}
    order = [
        spelling.get(class_key(canonical(name)), name)
        for name in named or data.folder_order or data.classes
    ]
    if len(set(order)) < len(order) or not set(data.classes) <= set(order):
        raise CallError(f"--classes must name each of {', '.join(data.classes)} once.")
    return tuple(order)


def _check_class_counts(counts: dict[str, int], classes: Sequence[str]) -> None:
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise ConversionError(f"The members disagree on the number of classes: {listed}.")
    if (count := min(counts.values())) != len(classes):
        raise ConversionError(
            f"The members have {count} classes and the data has {len(classes)}"
            f" ({', '.join(classes)}): name the members' with --classes, or use --task 2-class."
        )


def _balanced_sample(labels: np.ndarray) -> set[int]:
    rng, present = np.random.default_rng(0), np.unique(labels)
    each = max(1, CELLS_CHECKED // len(present))
    return {
        at for c in present for at in rng.permutation(np.flatnonzero(labels == c))[:each].tolist()
    }


def with_default_finder(models: ModelSet, cut: Cut) -> ModelSet:
    """Single images are not made white, so neither are the frames that these members will see."""
    finder = ShippedFinder.of(load_bundle(DEFAULT_BUNDLE))
    return replace(models, finder=finder, cut=cut, normalized=False)
