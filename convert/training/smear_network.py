"""Train the small network that judges a frame's appearance.

python -m convert.training.smear_network DATA edge/imaging/smear_network.npz

DATA holds cric/, lbc/ and bttfa/. Every second field of CRIC and BTTFA and slide of LBC is left
out, for `benchmarks.frame_checks` to report on. It takes some ten minutes of one core.
"""

from collections.abc import Sequence
from pathlib import Path

import click
import cv2
import keras
import numpy as np
from keras import layers, ops
from numpy.random import Generator

from convert.training.augment import degrade, random_pose, restain, warp
from convert.training.non_smears import draw_non_smear
from edge.imaging import synthetic
from edge.imaging.decoding import read_image
from edge.imaging.folders import images_in
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import reduced, rescale
from edge.imaging.smear_network import (
    PATCH_PX,
    PATCH_UM_PER_PX,
    SMEAR,
    STRIDES,
    ZOOM,
    ZOOM_PRECISION,
    network_input,
)
from edge.imaging.stain import measure_stain, normalized

WIDTHS, KERNELS = (16, 32, 40, 48), (4, 3, 3, 3)
PATCHES, EPOCHS, BATCH = 180_000, 7, 128
DRAWN_NON_SMEARS, DRAWN_SMEARS = 14_000, 8
# Of CRIC, LBC, BTTFA and the demo's drawn smear.
SHARES = (0.45, 0.35, 0.15, 0.05)
# Fields are held this much finer than the patches, so that they can be enlarged.
FINER = 2
# In grey levels. A patch that varies less shows nothing to learn from.
MIN_SPREAD = 7
UNKNOWN = -1


def _held(pixels: Pixels, um_per_px: float) -> Pixels:
    scaled = rescale(pixels, um_per_px * FINER / PATCH_UM_PER_PX)
    return normalized(scaled, measure_stain(scaled))


def _laboratories(folder: Path) -> list[list[Pixels]]:
    slides = [s for of in sorted((folder / "lbc").glob("*/")) for s in sorted(of.glob("*/"))[::2]]
    # Only the middle of LBC's and BTTFA's pictures, whose borders are streaked or padded.
    return [
        [_held(read_image(path), 0.228) for path in images_in(folder / "cric/images")[::2]],
        [_held(read_image(p)[56:-56, 56:-56], 0.47) for s in slides for p in images_in(s)],
        [
            _held(read_image(p)[48:-48, 64:-64], 0.7)
            for p in images_in(folder / "bttfa/images")[::2]
        ],
        [
            _held(synthetic.draw_smear(1000, 1000, seed, seed / 10).pixels, synthetic.UM_PER_PX)
            for seed in range(DRAWN_SMEARS)
        ],
    ]


def _cut(pictures: Sequence[Pixels], step_px: float, rng: Generator) -> Pixels:
    """A patch in any pose, with `step_px` of the picture's pixels to each of its own."""
    finer = int(np.clip(round(step_px), 1, 3))
    while True:
        picture = pictures[int(rng.integers(len(pictures)))]
        x, y = rng.uniform(0.1, 0.9, 2) * picture.shape[1::-1]
        cut = warp(picture, x, y, random_pose(rng, 0) * step_px / finer, PATCH_PX * finer)
        patch = reduced(cut, finer)
        # The rig looks at a frame's busiest places, which is where lesions are.
        if patch[..., 1].std() > MIN_SPREAD * np.exp(rng.uniform(0, 1.6)):
            return patch


def _thick(patch: Pixels, fields: Sequence[Pixels], step_px: float, rng: Generator) -> Pixels:
    """As on a conventional smear: deeply stained, on mucus and other cells, or under dirt."""
    under = cv2.GaussianBlur(_cut(fields, step_px, rng), (0, 0), np.exp(rng.uniform(-1, 2)))
    film = _cut(fields, step_px, rng).mean(axis=(0, 1))
    top, below, mucus = (-np.log((levels + 1.0) / 256) for levels in (patch, under, film))
    density = top * rng.uniform(0.6, 1.5) + below * rng.uniform(0, 0.9) + mucus * rng.uniform(0, 1)
    grey = density.mean(axis=2, keepdims=True)
    density = grey + (density - grey) * rng.uniform(0.8, 1.8)
    floor = rng.uniform(0, 50)
    light = (256 * np.exp(-density)).clip(floor * rng.random(), 255)
    return np.asarray(floor + light * (1 - floor / 255), np.uint8)


def _photographed(patch: Pixels, rng: Generator) -> Pixels:
    """Its white is that of the glass, or where none is in view that of its own clearest part."""
    chance = rng.random()
    if chance < 0.3:
        patch = degrade(patch, rng)
    elif chance < 0.55:
        more, soft = rng.uniform(0, 1.2), cv2.GaussianBlur(patch, (0, 0), rng.uniform(0.6, 2.5))
        patch = np.asarray(cv2.addWeighted(patch, 1 + more, soft, -more, 0))
    if rng.random() < 0.6:
        stained = restain(np.vstack([patch, np.full_like(patch[:8], 255)]), rng)
        patch = normalized(stained, measure_stain(stained))[:PATCH_PX]
    chance = rng.random()
    if chance < 0.3:
        return normalized(patch, measure_stain(patch))
    if chance < 0.55:
        shade = np.exp(-abs(rng.normal(0, 0.3)) + rng.normal(0, 0.05, 3))
        return np.asarray((patch * shade).clip(0, 255), np.uint8)
    return patch


def _example(
    laboratories: Sequence[Sequence[Pixels]], others: Sequence[Pixels], rng: Generator
) -> tuple[Pixels, tuple[int, int, float]]:
    """A patch, whether it is of a smear, whether red and blue are swapped, and its zoom."""
    chance = rng.random()
    if chance < 0.4:
        return _photographed(_cut(others, 2 ** rng.uniform(-0.7, 1.2), rng), rng), (0, UNKNOWN, 0)
    fields = laboratories[rng.choice(len(SHARES), p=SHARES)]
    zoom = float(np.clip(rng.normal(0, 0.75), -2, 2))
    patch = _cut(fields, FINER / 2**zoom, rng)
    if chance < 0.42:
        # Light spots on a dark ground, in a smear's own colours.
        grey = patch.mean(axis=2, keepdims=True)
        patch = np.asarray((patch + grey.max() + grey.min() - 2 * grey).clip(0, 255), np.uint8)
        return _photographed(patch, rng), (0, UNKNOWN, 0)
    patch = _thick(patch, fields, FINER / 2**zoom, rng) if rng.random() < 0.4 else patch
    patch = _photographed(patch, rng)
    return (patch[..., ::-1], (1, 1, zoom)) if chance < 0.54 else (patch, (1, 0, zoom))


def _loss(labels: keras.KerasTensor, answers: keras.KerasTensor) -> keras.KerasTensor:
    kinds = labels[:, :2]
    errors = ops.binary_crossentropy(ops.relu(kinds), answers[:, :2], from_logits=True)
    # Gaussian, with a precision that the network states for each patch.
    precision = answers[:, ZOOM_PRECISION]
    zoom = (ops.exp(precision) * (answers[:, ZOOM] - labels[:, ZOOM]) ** 2 - precision) / 2
    return ops.sum(ops.where(kinds == UNKNOWN, 0.0, errors), axis=-1) + labels[:, SMEAR] * zoom / 2


def build_network() -> keras.Model:
    x = patches = keras.Input((PATCH_PX, PATCH_PX, 3))
    for width, kernel, stride in zip(WIDTHS, KERNELS, STRIDES, strict=True):
        x = layers.Conv2D(width, kernel, stride, use_bias=False)(x)
        x = layers.ReLU()(layers.BatchNormalization(momentum=0.95)(x))
    pooled = [layers.GlobalAveragePooling2D()(x), layers.GlobalMaxPooling2D()(x)]
    return keras.Model(patches, layers.Dense(4)(layers.Concatenate()(pooled)))


def weights_of(model: keras.Model) -> list[np.ndarray]:
    """Each layer's kernel and then its bias, with batch normalization folded in."""
    *convolutions, kernel, bias = model.get_weights()
    folded = []
    for at in range(0, len(convolutions), 5):
        weights, gamma, beta, mean, variance = convolutions[at : at + 5]
        gain = gamma / np.sqrt(variance + 1e-3)
        folded += [weights * gain, beta - mean * gain]
    return [*folded, kernel, bias]


@click.command(help=__doc__)
@click.argument("folder", metavar="DATA", type=click.Path(exists=True, path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
def main(folder: Path, out: Path) -> None:
    keras.utils.set_random_seed(0)
    rng, laboratories = np.random.default_rng(0), _laboratories(folder)
    others = [draw_non_smear(rng) for _ in range(DRAWN_NON_SMEARS)]
    others = [normalized(other, measure_stain(other)) for other in others]
    examples = [_example(laboratories, others, rng) for _ in range(PATCHES)]
    patches = np.array([patch for patch, _ in examples])
    labels = np.array([label for _, label in examples], np.float32)
    model, steps = build_network(), PATCHES // BATCH
    rate = keras.optimizers.schedules.CosineDecay(0.006, EPOCHS * steps)
    model.compile(keras.optimizers.AdamW(rate, weight_decay=0.02, global_clipnorm=2), _loss)
    for epoch in range(EPOCHS):
        losses = []
        for chosen in rng.permutation(steps * BATCH).reshape(steps, BATCH):
            turned = np.rot90(patches[chosen], int(rng.integers(4)), (1, 2))
            losses.append(model.train_on_batch(network_input(turned), labels[chosen]))
        click.echo(f"Epoch {epoch + 1} of {EPOCHS}: loss {np.mean(losses):.3f}")
    np.savez(out, *(weights.astype(np.float16) for weights in weights_of(model)))


if __name__ == "__main__":
    main()
