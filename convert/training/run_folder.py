"""The folder that `train` fills and `convert` reads: Keras files, and a record of the run."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from convert.data.datasets import Dataset
from convert.data.seen import fingerprints
from convert.data.splits import Split, split_by_group
from convert.training.recipes import Recipe
from edge.base.durable import write_atomically
from edge.base.errors import CallError, DataError
from edge.base.typed_json import from_json
from edge.imaging.scaling import known_scale

RECORD = "run.json"
FINDER = "finder"


@dataclass(frozen=True)
class TrainingRun:
    """All that decides the weights. `crop_um` is None where there were no fields, so no finder."""

    recipe: Recipe
    seed: int
    classes: tuple[str, ...]
    abnormal: tuple[str, ...]
    um_per_px: float | None
    crop_um: float | None
    split: Split
    cells: tuple[str, ...]
    seen: tuple[str, ...]

    @property
    def model_names(self) -> tuple[str, ...]:
        return (*([] if self.crop_um is None else [FINDER]), *self.recipe.backbones)


def plan_run(
    data: Dataset, recipe: Recipe, um_per_px: float | None, abnormal: tuple[str, ...], seed: int
) -> TrainingRun:
    if data.fields or um_per_px is not None:
        known_scale(um_per_px)
    split = split_by_group(data, abnormal, seed)
    if data.fields and not (data.only(split.train).fields and data.only(split.validation).fields):
        raise DataError(f"{len(data.fields)} labelled fields are too few to train a finder on.")
    seen = sorted(fingerprints(data.only(split.train + split.validation)))
    crop_um = recipe.crop_um if data.fields else None
    cells = tuple(sorted(data.cell_digests))
    return TrainingRun(
        recipe, seed, data.classes, abnormal, um_per_px, crop_um, split, cells, tuple(seen)
    )


def model_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.keras"


def read_run(folder: Path) -> TrainingRun:
    try:
        return from_json(TrainingRun, json.loads((folder / RECORD).read_bytes()))
    except ValueError as error:
        raise DataError(f"{folder / RECORD} is damaged ({error}): train again.") from error


def begin_or_resume(folder: Path, run: TrainingRun) -> None:
    """Checkpoints of another run would leak its training cells into this one's test data."""
    if (folder / RECORD).exists():
        if read_run(folder) != run:
            raise CallError(
                f"{folder} holds a run with other data or settings: repeat those to resume it,"
                " or name a new folder."
            )
    elif any(folder.glob("*.keras")) or any(folder.glob("*.npz")):
        raise CallError(f"{folder} already holds models: name a new folder.")
    else:
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / RECORD, json.dumps(asdict(run), indent=1).encode())
