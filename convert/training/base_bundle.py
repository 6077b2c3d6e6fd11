"""The bundle that a run starts from, and a laboratory's cells in that bundle's classes."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from convert.data.classes import class_key, known_abnormal
from convert.data.datasets import Dataset
from convert.training.run_folder import FINDER
from edge.base.errors import CallError, DataError
from edge.bundle.files import DEFAULT_BUNDLE, MANIFEST_CHECKSUM, Bundle, load_bundle
from edge.bundle.manifest import Manifest
from edge.screening.ensemble import Ensemble

SHIPPED = "shipped"


def is_bundle(path: Path) -> bool:
    return (path / MANIFEST_CHECKSUM).exists() or (str(path) == SHIPPED and not path.exists())


def named_bundle(path: Path) -> Bundle:
    """`shipped` is the one that comes with edge-screen, unless a folder has that name."""
    return load_bundle(DEFAULT_BUNDLE if str(path) == SHIPPED and not path.exists() else path)


def member_files(manifest: Manifest) -> dict[str, str]:
    """By the members' names, which become those of files in the run's folder."""
    if any(not re.fullmatch(r"\w[\w .-]*", m.name) or m.name == FINDER for m in manifest.members):
        raise CallError("A member of that bundle has a name that no file may have.")
    return {member.name: member.file for member in manifest.members}


def classes_meant(
    labels: Sequence[str], manifest: Manifest, abnormal: Sequence[str] = ()
) -> np.ndarray:
    """Which of the bundle's classes each label may stand for, (cells, classes).

    One that the bundle lacks may be any of its normal classes, or any of its abnormal ones.
    """
    keys, is_abnormal, rows = (
        [*map(class_key, manifest.classes)],
        np.array(manifest.is_abnormal),
        {},
    )
    for label in set(labels):
        kind = label in abnormal if abnormal else known_abnormal(label)
        if class_key(label) in keys:
            rows[label] = np.array(keys) == class_key(label)
        elif kind is None:
            raise DataError(
                f"The bundle has no class {label}, and that name does not say whether it is"
                f" abnormal: give --map {label}=CLASS, with one of {', '.join(manifest.classes)}."
            )
        else:
            rows[label] = is_abnormal == kind
    return np.array([rows[label] for label in labels]).reshape(len(labels), len(keys))


def in_classes_of(bundle: Bundle, data: Dataset, abnormal: Sequence[str] = ()) -> Dataset:
    """Where a cell's label may stand for several, it gets the likeliest by the bundle's members."""
    manifest = bundle.manifest
    meant = classes_meant(data.labels, manifest, abnormal)
    chances = meant.astype(float)
    if (meant.sum(axis=1) > 1).any():
        ensemble = Ensemble(bundle)
        for at, crop in enumerate(data.crops(manifest.cut, normalize=manifest.normalized)):
            if meant[at].sum() > 1:
                votes = ensemble.judge([crop])[0].members.values()
                chances[at] *= 1 + np.mean([[*vote.values()] for vote in votes], axis=0)
    return data.with_labels(manifest.classes[at] for at in chances.argmax(axis=1))
