"""The nucleus finder: a small U-shaped network, and its loss."""

from dataclasses import dataclass

import keras
from keras import KerasTensor, layers, ops

from convert.timm_nets import NORM_MOMENTUM
from edge.screening.finder import TRIAGE, ZOOM, ZOOM_UNIT, ZOOM_WEIGHT

# What the exported graph takes. At 233 × 321 µm, one covers a usual field of a 40× objective.
TILE_SHAPE = (512, 704, 3)
# In the loss, beside finding. Triage is taught at nuclei only, which are a hundredth of a patch.
TRIAGE_WEIGHT = 4.0
GAUGE_WEIGHT = 0.04


@dataclass(frozen=True)
class Stage:
    """A stretch of training, with its shares of the recipe's epochs and learning rate.

    `sigma` is the width of the bump at each nucleus, in heat-map cells. Nuclei cover a hundredth of
    a field, so their cells count `nucleus_weight` extra. Abnormal ones are rare and matter most, so
    `abnormal_share` of the patches are placed on one.
    """

    epochs: float
    learning_rate: float
    sigma: float
    nucleus_weight: float
    abnormal_share: float

    def loss(self, target: KerasTensor, logits: KerasTensor) -> KerasTensor:
        """`target` has the two heat maps, 1 where they are known and 0 where not, and the zoom."""
        heat, known, zoom = target[..., :2], target[..., 2], target[:, 0, 0, 3]
        errors = ops.binary_crossentropy(heat, logits[..., :2], from_logits=True)
        finding = known * ops.mean((1 + self.nucleus_weight * heat) * errors, axis=-1)
        is_abnormal = heat[..., 1] / (heat[..., 0] + 1e-6)
        triage = ops.binary_crossentropy(is_abnormal, logits[..., TRIAGE], from_logits=True)
        say = ops.sigmoid(logits[..., ZOOM_WEIGHT])
        gauged = ops.sum(say * logits[..., ZOOM], axis=(1, 2)) / (ops.sum(say, axis=(1, 2)) + 1e-3)
        by_cell = finding + TRIAGE_WEIGHT * heat[..., 0] * triage
        return ops.mean(by_cell, axis=(1, 2)) + GAUGE_WEIGHT * (gauged / ZOOM_UNIT - zoom) ** 2


# Wide bumps forgive a loose click while the network learns what a nucleus is. Narrow ones then
# teach it to part touching nuclei, which gains two points of F1 on validation fields.
STAGES = (Stage(1, 1, 1.05, 5, 0.4), Stage(0.2, 1 / 4, 0.8, 8, 0.5))


def build_finder() -> keras.Model:
    """RGB from 0 to 255 in; the five maps that `edge.finder` names out."""

    def unit(x: KerasTensor, width: int, stride: int = 1, size: int = 3) -> KerasTensor:
        x = layers.Conv2D(width, size, stride, "same", use_bias=False)(x)
        return layers.ReLU()(layers.BatchNormalization(momentum=NORM_MOMENTUM)(x))

    def merge(coarse: KerasTensor, fine: KerasTensor) -> KerasTensor:
        width = fine.shape[-1]
        grown = layers.UpSampling2D(interpolation="bilinear")(unit(coarse, width, size=1))
        return unit(layers.Add()([grown, fine]), width)

    pixels = keras.Input((None, None, 3), name="pixels")
    by4 = unit(unit(unit(layers.Rescaling(1 / 64, -2.5)(pixels), 16, 2), 32, 2), 32)
    by8 = unit(unit(by4, 48, 2), 48)
    by16 = unit(unit(unit(by8, 64, 2), 64), 64)
    fine = merge(merge(by16, by8), by4)
    heat = layers.Conv2D(2, 1, bias_initializer=keras.initializers.Constant(-4.0))(fine)
    triage = layers.Conv2D(1, 1, kernel_initializer="zeros")(fine)
    gauge = layers.Conv2D(2, 1, kernel_initializer="zeros")(unit(by16, 32))
    maps = [heat, triage, layers.UpSampling2D(4, interpolation="bilinear")(gauge)]
    return keras.Model(pixels, layers.Concatenate()(maps), name="finder")
