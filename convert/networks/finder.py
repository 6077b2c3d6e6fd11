"""The nucleus finder: a small U-shaped network."""

import keras
from keras import KerasTensor, layers

from convert.networks.timm_nets import NORM_MOMENTUM

# What the exported graph takes. At 233 × 321 µm, one covers a usual field of a 40× objective.
TILE_SHAPE = (512, 704, 3)


def build_finder() -> keras.Model:
    """RGB from 0 to 255 in; the five maps that `edge.screening.finder` names out."""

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
    zoom = layers.Conv2D(2, 1, kernel_initializer="zeros")(unit(by16, 32))
    maps = [heat, triage, layers.UpSampling2D(4, interpolation="bilinear")(zoom)]
    return keras.Model(pixels, layers.Concatenate()(maps), name="finder")
