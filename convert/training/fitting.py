"""The training loop: seeded, with progress, and resumable to the same result."""

import io
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
from keras.optimizers import Optimizer
from numpy.random import Generator
from tqdm import tqdm

from convert.training.loss_curve import LossCurve
from convert.training.optimizers import annealed_adamw
from convert.training.recipes import Schedule
from edge.base.durable import write_atomically
from edge.base.errors import DataError

Batch = tuple[np.ndarray, np.ndarray]
PendingBatch = Callable[[], Batch]
Loss = Callable[[keras.KerasTensor, keras.KerasTensor], keras.KerasTensor]


def shuffled_batches(count: int, batch_size: int, rng: Generator) -> list[np.ndarray]:
    """Indices in batches of one size. The few left over get their turn in another epoch."""
    batches = max(1, count // batch_size)
    return np.split(rng.permutation(count)[: batches * batch_size], batches)


@dataclass(frozen=True)
class FitPlan:
    """`batches` gives those of one epoch. `validation` is watched, and never learnt from."""

    loss: Loss
    batches: Callable[[Generator], list[PendingBatch]]
    schedule: Schedule
    validation: Batch | None = None
    optimizer: Callable[[float, int], Optimizer] = annealed_adamw


def fit(model: keras.Model, plan: FitPlan, seed: int, checkpoint: Path | None) -> LossCurve:
    """Train in place.

    Each epoch draws from its own generator, and the checkpoint holds every variable, the
    optimizer's and dropout's too, so a resumed run ends with the weights of an unbroken one.
    """
    epochs, steps = plan.schedule.epochs, len(plan.batches(np.random.default_rng(seed)))
    optimizer = plan.optimizer(plan.schedule.learning_rate, steps * epochs)
    model.compile(optimizer, plan.loss, jit_compile=False)
    optimizer.build(model.trainable_variables)
    variables = [*model.variables, *optimizer.variables]

    curve = LossCurve((), ())
    if checkpoint and checkpoint.exists():
        curve = _restore(checkpoint, variables)
    done = len(curve.training)
    with tqdm(desc=model.name, total=steps * epochs, initial=steps * done, mininterval=2) as bar:
        for epoch in range(done, epochs):
            losses = []
            for batch in _one_ahead(plan.batches(np.random.default_rng([seed, epoch]))):
                model.reset_metrics()
                losses.append(float(model.train_on_batch(*batch)))
                bar.update()
            watched = [_loss_on(model, plan.validation)] if plan.validation else []
            curve = LossCurve(
                (*curve.training, float(np.mean(losses))), (*curve.validation, *watched)
            )
            if checkpoint:
                _save(checkpoint, variables, curve)
            bar.set_postfix(epoch=f"{epoch + 1}/{epochs}", loss=f"{curve.training[-1]:.4f}")
    return curve


def _one_ahead(batches: list[PendingBatch]) -> Iterator[Batch]:
    """Each is made while the one before is learnt. They share a generator, so in their order."""
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(batches[0])
        for batch in batches[1:]:
            ready, coming = coming.result(), maker.submit(batch)
            yield ready
        yield coming.result()


def _loss_on(model: keras.Model, cells: Batch) -> float:
    return float(model.evaluate(*cells, verbose=0))


def _save(checkpoint: Path, variables: list[keras.Variable], curve: LossCurve) -> None:
    content, values = io.BytesIO(), [variable.numpy() for variable in variables]
    np.savez(content, *values, training=curve.training, validation=curve.validation)
    write_atomically(checkpoint, content.getvalue())


def _restore(checkpoint: Path, variables: list[keras.Variable]) -> LossCurve:
    try:
        with np.load(checkpoint) as saved:
            for index, variable in enumerate(variables):
                variable.assign(saved[f"arr_{index}"])
            return LossCurve(tuple(saved["training"].tolist()), tuple(saved["validation"].tolist()))
    except (EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise DataError(f"{checkpoint} is damaged: delete it to train that model anew.") from error
