"""Dividing all of a conversion's data into what sets its settings and what measures it."""

from dataclasses import astuple, replace
from pathlib import Path

from convert.data.datasets import Dataset
from convert.data.partly_labelled import PartlyLabelledField, Use
from convert.data.splits import Split
from convert.evaluation.evaluate import truly_abnormal
from edge.bundle.manifest import Manifest


def with_diagnosed(split: Split, data: Dataset) -> Split:
    """Diagnosed fields that share no group with a cell go to validation and test in turn."""
    placed = {group for part in astuple(split) for group in part}
    loose = sorted({(f.label, f.group) for f in data.diagnosed if f.group not in placed})
    groups = list(dict.fromkeys(group for _, group in loose))
    return replace(
        split, validation=(*split.validation, *groups[::2]), test=(*split.test, *groups[1::2])
    )


def as_slides(data: Dataset, manifest: Manifest) -> list[PartlyLabelledField]:
    """Its diagnosed fields, to set the slide rule on."""
    fields = [field for field in data.diagnosed if manifest.finder]
    kinds = truly_abnormal([field.label for field in fields], manifest)
    return [
        PartlyLabelledField(
            field.path,
            Path(field.lab, field.slide),
            field.um_per_px,
            Use.VALIDATION,
            "abnormal" if abnormal else "normal",
        )
        for field, abnormal in zip(fields, kinds, strict=True)
        if field.um_per_px
    ]
