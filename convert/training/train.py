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

from convert.data.datasets import Dataset
from convert.data.partly_labelled import PartlyLabelledField, Use
from convert.networks.finder import build_finder
from convert.training.adapting import Adapting, drawn_crops
from convert.training.base_bundle import classes_meant, member_files
from convert.training.debris import mine_unlabelled
from convert.training.finder_loss import PHASES
from convert.training.finder_patches import PatchBatches
from convert.training.fitting import FitPlan, fit
from convert.training.learners import LEARNERS
from convert.training.learners.base import TrainingInputs
from convert.training.loss_curve import LossCurve
from convert.training.optimizers import annealed_muon
from convert.training.other_fields import mine_partly_labelled
from convert.training.pools import Pool
from convert.training.recipes import Schedule
from convert.training.run_folder import BASE, FINDER, TrainingRun, begin_or_resume, model_path
from convert.training.trained_models import load_finder
from edge.base.durable import write_atomically
from edge.base.errors import CallError
from edge.bundle.files import Bundle, save_bundle

log = logging.getLogger(__name__)


def train(
    run: TrainingRun,
    data: Dataset,
    folder: Path,
    weights: Path | None,
    cache: Path,
    only: Sequence[str] = (),
    partly_labelled: Sequence[PartlyLabelledField] = (),
) -> None:
    """Train those of the run's models, or of the `only` ones, that `folder` does not yet hold."""
    pending = _pending(run, folder, only)
    others = [field for field in partly_labelled if field.use is Use.TRAIN]
    cells = data.only(run.split.train + run.split.validation)
    inputs = TrainingInputs(
        run.recipe,
        list(cells.crops(run.crop_um)),
        np.array([run.classes.index(label) for label in cells.labels]),
        [name in run.abnormal for name in run.classes],
        weights,
        cache,
        memoized(partial(_unlabelled_crops, run, data, others, folder))
        if FINDER in run.model_names
        else None,
        run.classes,
        run.crop_um is None and any(cell.off_centre for cell in cells.cell_images),
    )
    # Made first, so that missing weights stop the run before it has spent any time.
    learners = {n: LEARNERS[run.recipe.learner](n, inputs) for n in pending if n != FINDER}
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
            model, curve = _train_finder(run, data.only(run.split.train), others, checkpoint)
        else:
            # A seed for each member, or all would meet the same cells with the same augmentation.
            seed = run.seed + run.recipe.backbones.index(name)
            sets = np.flatnonzero(is_training), np.flatnonzero(~is_training)
            fitted = learners.pop(name).fit(*sets, seed, checkpoint)
            model, curve = fitted.model(), fitted.curve
        _keep(model, curve, folder, name)


def adapt(
    run: TrainingRun, data: Dataset, folder: Path, base: Bundle, only: Sequence[str] = ()
) -> None:
    """Train the members of `base` further, those that `folder` does not yet hold."""
    manifest, cells, held = base.manifest, *map(data.only, (run.split.train, run.split.validation))
    meant = classes_meant(cells.labels, manifest, run.abnormal)
    crops, held_crops = (
        [*p.crops(manifest.cut, normalize=manifest.normalized)] for p in (cells, held)
    )
    drawn, files = drawn_crops(manifest.crop_um or run.recipe.crop_um), member_files(manifest)
    # Made first, so that a member that cannot be trained stops the run before it has begun.
    members = {
        name: Adapting(name, base.files[files[name]], crops, meant, drawn)
        for name in _pending(run, folder, only)
    }
    begin_or_resume(folder, run)
    if not (folder / BASE).exists():
        save_bundle(base, folder / BASE)
    log.info("Training on %d cells in %d groups.", len(crops), len(run.split.train))
    for name, member in members.items():
        seed, checkpoint = run.seed + [*files].index(name), folder / f"{name}.checkpoint.npz"
        model, curve = member.fit(manifest.is_abnormal, run.recipe.members, seed, checkpoint)
        kept = member.go_back(held_crops, np.isin(held.labels, run.abnormal), manifest.is_abnormal)
        log.info("%s keeps %.0f%% of the change.", name, 100 * kept)
        _keep(model, curve, folder, name)


def _pending(run: TrainingRun, folder: Path, only: Sequence[str]) -> list[str]:
    if not set(only) <= set(run.model_names):
        raise CallError(f"--only takes one of {', '.join(run.model_names)}.")
    missing = [name for name in run.model_names if not model_path(folder, name).exists()]
    return [name for name in missing if name in only or not only]


def _keep(model: keras.Model, curve: LossCurve, folder: Path, name: str) -> None:
    write_atomically(folder / f"{name}.losses.json", json.dumps(asdict(curve)).encode())
    _save(model, model_path(folder, name))
    for used in folder.glob(f"{name}.checkpoint.*"):
        used.unlink()


def _unlabelled_crops(
    run: TrainingRun, data: Dataset, others: Sequence[PartlyLabelledField], folder: Path
) -> list[Pool]:
    if not model_path(folder, FINDER).exists():
        raise CallError(f"Members learn from what the finder picks: train --only {FINDER} first.")
    recipe, fields = run.recipe, data.only(run.split.train).fields
    finder = load_finder(folder, recipe).network()
    sizes = recipe.crop_um, recipe.finder_um_per_px
    mined = mine_unlabelled(finder, fields, run.abnormal, *sizes)
    return mined.pools + mine_partly_labelled(finder, others, *sizes)


def _train_finder(
    run: TrainingRun, data: Dataset, others: Sequence[PartlyLabelledField], checkpoint: Path
) -> tuple[keras.Model, LossCurve]:
    model, schedule = build_finder(), run.recipe.finder
    patches = PatchBatches(
        data, run.abnormal, run.recipe.finder_um_per_px, schedule.batch_size, others
    )
    losses: list[float] = []
    for number, phase in enumerate(PHASES):
        epochs = max(1, round(schedule.epochs * phase.epochs))
        rate = schedule.learning_rate * phase.learning_rate
        part = Schedule(epochs, schedule.batch_size, rate)
        plan = FitPlan(phase.loss, partial(patches, phase), part, optimizer=annealed_muon)
        losses += fit(
            model, plan, run.seed + number, checkpoint.with_suffix(f".{number}.npz")
        ).training
    return model, LossCurve(tuple(losses), ())


def _save(model: keras.Model, path: Path) -> None:
    """Without loss and optimizer, so that plain Keras opens the file."""
    unfinished = path.with_name(f".{path.name}")
    keras.Model(model.input, model.output, name=model.name).save(unfinished)
    unfinished.replace(path)
