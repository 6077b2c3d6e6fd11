"""The folder that `train` fills and `convert` reads: Keras files, and a record of the run."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path

from convert.data.classes import is_high_grade
from convert.data.datasets import Dataset
from convert.data.laboratories import group_in_lab
from convert.data.layouts import read_datasets
from convert.data.partly_labelled import PartlyLabelledField, shaping_fingerprints
from convert.data.seen import fingerprint, fingerprints, groups_seen_by
from convert.data.splits import Split, split_unseen
from convert.training.recipes import Recipe
from edge.base.durable import write_atomically
from edge.base.errors import CallError, DataError
from edge.base.typed_json import from_json
from edge.bundle.files import Bundle

RECORD = "run.json"
FINDER = "finder"
BASE = "base-bundle"


@dataclass(frozen=True)
class RecordedFolder:
    """A folder of the run's images, known by a digest of its path, which may name a patient."""

    path_digest: str
    um_per_px: float | None
    lab: str


@dataclass(frozen=True)
class TrainingRun:
    """All that decides the weights. `crop_um` is None where there were no fields, so no finder.

    `um_per_px` is the scale that all its data shared, if there was one. `folders` may be moved
    between two calls, so they are not compared. `partly_labelled` is a digest of what was said
    of the fields that have only a diagnosis or a mask. `base` is the identity of the bundle that
    it starts from, whose finder it keeps.
    """

    recipe: Recipe
    seed: int
    classes: tuple[str, ...]
    abnormal: tuple[str, ...]
    um_per_px: float | None
    crop_um: float | None
    split: Split
    cells: tuple[str, ...]
    seen: tuple[str, ...]
    folders: tuple[RecordedFolder, ...] = field(default=(), compare=False)
    partly_labelled: str = ""
    has_slides: bool = False
    base: str = ""

    @property
    def model_names(self) -> tuple[str, ...]:
        return (*([] if self.crop_um is None or self.base else [FINDER]), *self.recipe.backbones)

    @property
    def mixed_scales(self) -> tuple[float | None, ...]:
        """Each folder's scale, if they differed."""
        scales = tuple(folder.um_per_px for folder in self.folders)
        return scales if len(set(scales)) > 1 else ()

    def read_data(
        self, roots: Sequence[Path], scales: Sequence[float | None], labs: Sequence[str]
    ) -> Dataset:
        """Data for this run. Scales and laboratories that are not given are as they were in it."""
        recorded = {folder.path_digest: folder for folder in self.folders}
        known = [recorded[digest] for digest in map(_path_digest, roots) if digest in recorded]
        if len(known) == len(roots):
            scales, labs = scales or [f.um_per_px for f in known], labs or [f.lab for f in known]
        elif self.mixed_scales and not scales:
            raise CallError(
                "The training run had data at several scales, and these are not all its folders:"
                " give --um-per-px once for each folder, and --lab too if you gave it to `train`."
            )
        elif not self.folders:  # A record without them took all its data for one laboratory's.
            labs = labs or ["unnamed"]
        data = read_datasets(roots, scales or [self.um_per_px], labs)
        for folder in data.folders if self.mixed_scales else ():
            before = recorded.get(_path_digest(folder.path))
            if before and before.um_per_px != folder.um_per_px:
                raise CallError(
                    f"The training run had {folder.path} at {before.um_per_px} µm per pixel, not"
                    f" {folder.um_per_px}: check the order of --um-per-px, or leave it out."
                )
        # A name that two laboratories shared in the run is not shared in a part of its data.
        groups = {group for part in astuple(self.split) for group in part}
        return data.regrouped(lambda i: group_in_lab(i) if group_in_lab(i) in groups else i.group)


def _path_digest(folder: Path) -> str:
    return hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]


def _check_partly_labelled(
    others: Sequence[PartlyLabelledField], data: Dataset, recipe: Recipe
) -> None:
    if others and not (data.fields and recipe.learner == "fine-tuned"):
        raise CallError("--slides and --masks need labelled fields, and the default recipe.")
    diagnoses = [other.diagnosis for other in others if other.diagnosis]
    has_both = any(map(is_high_grade, diagnoses)) and any(other.is_normal for other in others)
    if diagnoses and not has_both:
        raise DataError(
            "--slides needs both normal and high-grade slides. From normal ones alone, the models"
            " learn to take a crowded lesion for debris."
        )


def plan_run(
    data: Dataset,
    recipe: Recipe,
    abnormal: tuple[str, ...],
    seed: int,
    others: Sequence[PartlyLabelledField] = (),
    base: Bundle | None = None,
) -> TrainingRun:
    _check_partly_labelled(others, data, recipe)
    said = ascii([(other.um_per_px, other.diagnosis, other.use.value) for other in others])
    split = split_unseen(data, abnormal, seed, groups_seen_by(base, data) if base else ())
    needs_fields = data.fields and not base
    if needs_fields and not (data.only(split.train).fields and data.only(split.validation).fields):
        raise DataError(f"{len(data.fields)} labelled fields are too few to train a finder on.")
    seen = fingerprints(data.only(split.train + split.validation)) | shaping_fingerprints(others)
    scales = {image.um_per_px for image in data.images}
    return TrainingRun(
        recipe=recipe,
        seed=seed,
        classes=data.classes,
        abnormal=abnormal,
        um_per_px=scales.pop() if len(scales) == 1 else None,
        crop_um=base.manifest.crop_um if base else recipe.crop_um if data.fields else None,
        split=split,
        cells=tuple(sorted(data.cell_digests)),
        seen=tuple(sorted(seen)),
        folders=tuple(
            RecordedFolder(_path_digest(f.path), f.um_per_px, f.lab) for f in data.folders
        ),
        partly_labelled=fingerprint(said.encode()) if others else "",
        has_slides=any(other.diagnosis for other in others),
        base=base.identity if base else "",
    )


def model_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.keras"


def holds_run(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def read_run(folder: Path) -> TrainingRun:
    try:
        return from_json(TrainingRun, json.loads((folder / RECORD).read_bytes()))
    except ValueError as error:
        raise DataError(f"{folder / RECORD} is damaged ({error}): train again.") from error


def check_folder(folder: Path, run: TrainingRun) -> None:
    """Checkpoints of another run would leak its training cells into this one's test data."""
    if holds_run(folder):
        earlier = read_run(folder)
        if (earlier, earlier.mixed_scales) != (run, run.mixed_scales):
            raise CallError(
                f"{folder} holds a run with other data or settings, or of another release: repeat"
                " those to resume it, or name a new folder."
            )
    elif any(folder.glob("*.keras")) or any(folder.glob("*.npz")):
        raise CallError(f"{folder} already holds models: name a new folder.")


def begin_or_resume(folder: Path, run: TrainingRun) -> None:
    check_folder(folder, run)
    folder.mkdir(parents=True, exist_ok=True)
    if not holds_run(folder):
        write_atomically(folder / RECORD, json.dumps(asdict(run), indent=1).encode())
