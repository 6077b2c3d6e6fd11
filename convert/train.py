"""Training a recipe's finder and members on labelled data."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache as memoized
from functools import partial
from pathlib import Path

import keras
import numpy as np

from convert.datasets import Dataset
from convert.debris import Unlabelled, mine_unlabelled
from convert.finder_net import STAGES, build_finder
from convert.finder_patches import PatchBatches
from convert.fitting import Lesson, fit
from convert.learners import LEARNERS
from convert.learners.base import Materials
from convert.measurements import LossCurve
from convert.model_set import load_finder
from convert.recipes import Recipe, Schedule
from convert.seen import fingerprints
from convert.splits import split_by_group
from convert.training_run import FINDER, TrainingRun, begin_or_resume, model_path
from edge.base.durable import write_atomically
from edge.base.errors import CallError, DataError
from edge.imaging.scaling import known_scale

log = logging.getLogger(__name__)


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
    cells = tuple(sorted(data.cell_marks))
    return TrainingRun(
        recipe, seed, data.classes, abnormal, um_per_px, crop_um, split, cells, tuple(seen)
    )


def train(
    run: TrainingRun,
    data: Dataset,
    folder: Path,
    weights: Path | None,
    cache: Path,
    only: Sequence[str] = (),
) -> None:
    """Train those of the run's models, or of the `only` ones, that `folder` does not yet hold."""
    if not set(only) <= set(run.model_names):
        raise CallError(f"--only takes one of {', '.join(run.model_names)}.")
    missing = [name for name in run.model_names if not model_path(folder, name).exists()]
    pending = [name for name in missing if name in only or not only]
    cells = data.only(run.split.train + run.split.validation)
    materials = Materials(
        run.recipe,
        list(cells.crops(run.crop_um, run.um_per_px)),
        np.array([run.classes.index(label) for label in cells.labels]),
        [name in run.abnormal for name in run.classes],
        weights,
        cache,
        memoized(partial(_mine, run, data, folder)) if FINDER in run.model_names else None,
    )
    # Made first, so that missing weights stop the run before it has spent any time.
    learners = {n: LEARNERS[run.recipe.learner](n, materials) for n in pending if n != FINDER}
    begin_or_resume(folder, run)
    is_training = np.isin(cells.groups, run.split.train)
    log.info(
        "Training on %d cells in %d groups; %d groups are kept for validation and %d for test.",
        is_training.sum(),
        *map(len, (run.split.train, run.split.validation, run.split.test)),
    )
    for name in pending:
        keras.utils.set_random_seed(run.seed)
        checkpoint = folder / f"{name}.checkpoint.npz"
        if name == FINDER:
            model, curve = _train_finder(run, data.only(run.split.train), checkpoint)
        else:
            # A seed for each member, or all would meet the same cells in the same guise.
            seed = run.seed + run.recipe.backbones.index(name)
            sides = np.flatnonzero(is_training), np.flatnonzero(~is_training)
            fitted = learners.pop(name).fit(*sides, seed, checkpoint)
            model, curve = fitted.model(), fitted.curve
        write_atomically(folder / f"{name}.losses.json", json.dumps(asdict(curve)).encode())
        _save(model, model_path(folder, name))
        for spent in folder.glob(f"{name}.checkpoint.*"):
            spent.unlink()


def _mine(run: TrainingRun, data: Dataset, folder: Path) -> Unlabelled:
    if not model_path(folder, FINDER).exists():
        raise CallError(f"Members learn from what the finder picks: train --only {FINDER} first.")
    recipe, fields = run.recipe, data.only(run.split.train).fields
    scales = known_scale(run.um_per_px), recipe.finder_um_per_px
    finder = load_finder(folder, recipe).network()
    return mine_unlabelled(finder, fields, run.abnormal, recipe.crop_um, *scales)


def _train_finder(
    run: TrainingRun, data: Dataset, checkpoint: Path
) -> tuple[keras.Model, LossCurve]:
    model, schedule = build_finder(), run.recipe.finder
    scales = known_scale(run.um_per_px), run.recipe.finder_um_per_px
    patches = PatchBatches(data, run.abnormal, *scales, schedule.batch_size)
    losses: list[float] = []
    for number, stage in enumerate(STAGES):
        epochs = max(1, round(schedule.epochs * stage.epochs))
        rate = schedule.learning_rate * stage.learning_rate
        lesson = Lesson(
            stage.loss, partial(patches, stage), Schedule(epochs, schedule.batch_size, rate)
        )
        losses += fit(
            model, lesson, run.seed + number, checkpoint.with_suffix(f".{number}.npz")
        ).training
    return model, LossCurve(tuple(losses), ())


def _save(model: keras.Model, path: Path) -> None:
    """Without loss and optimizer, so that plain Keras opens the file."""
    unfinished = path.with_name(f".{path.name}")
    keras.Model(model.input, model.output, name=model.name).save(unfinished)
    unfinished.replace(path)
