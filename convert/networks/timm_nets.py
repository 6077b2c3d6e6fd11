"""ImageNet networks written in Keras and filled with timm's PyTorch weights.

Each yields three feature maps: at stride 8, part of the way through stride 16, and its last. They
are generators, so a member that is cut at mid-level never builds the rest.
"""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from keras import KerasTensor, layers

from edge.base.errors import WeightsError

Tensors = Mapping[str, np.ndarray]

# Runs are a few thousand steps long, so Keras's 0.99 would leave ImageNet's statistics in place.
NORM_MOMENTUM = 0.9


class _Layers:
    """Makes Keras layers whose shapes and values come from a PyTorch state dict."""

    def __init__(self, tensors: Tensors, epsilon: float = 1e-5) -> None:
        self._tensors = tensors
        self._epsilon = epsilon

    def _tensor(self, name: str) -> np.ndarray:
        if name not in self._tensors:
            raise WeightsError(f"The weights have no tensor {name}: they are for another backbone.")
        return self._tensors[name]

    def conv(self, x: KerasTensor, name: str, stride: int = 1, padded: bool = True) -> KerasTensor:
        kernel = self._tensor(f"{name}.weight").transpose(2, 3, 1, 0)
        size, padding = kernel.shape[:2], "same" if padded else "valid"
        # With a stride, Keras pads one side only and PyTorch both. And left to pad a kernel that
        # is wider than the map, oneDNN trains it with a routine many times slower.
        if padded and (max(size) > 3 or (stride > 1 and max(size) > 1)):
            x, padding = layers.ZeroPadding2D((size[0] // 2, size[1] // 2))(x), "valid"
        layer = layers.Conv2D(
            kernel.shape[3], size, stride, padding, use_bias=False, name=_label(name)
        )
        y = layer(x)
        layer.set_weights([kernel])
        return y

    def depthwise(self, x: KerasTensor, name: str, stride: int) -> KerasTensor:
        kernel = self._tensor(f"{name}.weight").transpose(2, 3, 0, 1)
        padded = layers.ZeroPadding2D(len(kernel) // 2)(x) if stride > 1 else x
        padding = "valid" if stride > 1 else "same"
        layer = layers.DepthwiseConv2D(
            len(kernel), stride, padding, use_bias=False, name=_label(name)
        )
        y = layer(padded)
        layer.set_weights([kernel])
        return y

    def pointwise_with_bias(self, x: KerasTensor, name: str, activation: str) -> KerasTensor:
        kernel = self._tensor(f"{name}.weight").transpose(2, 3, 1, 0)
        layer = layers.Conv2D(kernel.shape[3], 1, activation=activation, name=_label(name))
        y = layer(x)
        layer.set_weights([kernel, self._tensor(f"{name}.bias")])
        return y

    def norm(self, x: KerasTensor, name: str) -> KerasTensor:
        layer = layers.BatchNormalization(
            momentum=NORM_MOMENTUM, epsilon=self._epsilon, name=_label(name)
        )
        y = layer(x)
        parts = ("weight", "bias", "running_mean", "running_var")
        layer.set_weights([self._tensor(f"{name}.{part}") for part in parts])
        return y

    def norm_relu(self, x: KerasTensor, name: str) -> KerasTensor:
        return layers.ReLU()(self.norm(x, name))


def _label(name: str) -> str:
    return name.replace(".", "_")


def _halve(x: KerasTensor, padded: bool = True) -> KerasTensor:
    return layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x) if padded else x)


def _resnet(
    x: KerasTensor, tensors: Tensors, blocks: tuple[int, ...], convs: int
) -> Iterator[KerasTensor]:
    make = _Layers(tensors)
    x = _halve(make.norm_relu(make.conv(x, "conv1", 2), "bn1"))
    for stage, count in enumerate(blocks, 1):
        for block in range(count):
            at, stride, y = f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1, x
            for n in range(1, convs + 1):
                y = make.conv(y, f"{at}.conv{n}", stride if n == convs - 1 else 1)
                y = (make.norm if n == convs else make.norm_relu)(y, f"{at}.bn{n}")
            if x.shape != y.shape:
                x = make.norm(make.conv(x, f"{at}.downsample.0", stride), f"{at}.downsample.1")
            x = layers.ReLU()(layers.Add()([x, y]))
            if (stage, block) in ((2, count - 1), (3, 1), (4, count - 1)):
                yield x


resnet18 = partial(_resnet, blocks=(2, 2, 2, 2), convs=2)
resnet50 = partial(_resnet, blocks=(3, 4, 6, 3), convs=3)


def _mobile(
    x: KerasTensor,
    tensors: Tensors,
    stages: tuple[tuple[int, int, str], ...],
    stem: str,
    gating: tuple[str, str],
    head: tuple[str, str],
) -> Iterator[KerasTensor]:
    """Inverted residual blocks. Each stage is its number of blocks, its stride and activation."""
    make = _Layers(tensors)
    x = layers.Activation(stem)(make.norm(make.conv(x, "conv_stem", 2), "bn1"))
    for stage, (count, stride, activation) in enumerate(stages):
        for block in range(count):
            at, y = f"blocks.{stage}.{block}", x
            norms = (f"{at}.bn{number}" for number in (1, 2, 3))
            if stage:
                y = make.norm(make.conv(y, f"{at}.conv_pw"), next(norms))
                y = layers.Activation(activation)(y)
            y = make.depthwise(y, f"{at}.conv_dw", 1 if block else stride)
            y = layers.Activation(activation)(make.norm(y, next(norms)))
            if f"{at}.se.conv_reduce.weight" in tensors:
                gate = layers.GlobalAveragePooling2D(keepdims=True)(y)
                for part, gate_activation in zip(("reduce", "expand"), gating, strict=True):
                    gate = make.pointwise_with_bias(gate, f"{at}.se.conv_{part}", gate_activation)
                y = layers.Multiply()([y, gate])
            y = make.norm(make.conv(y, f"{at}.conv_pw{'l' * bool(stage)}"), next(norms))
            x = layers.Add()([x, y]) if x.shape == y.shape else y
        if stage in (2, 4):
            yield x
    yield layers.Activation(stem)(make.norm(make.conv(x, head[0]), head[1]))


efficientnet_b0 = partial(
    _mobile,
    stages=tuple(zip((1, 2, 2, 3, 3, 4, 1), (1, 2, 2, 2, 1, 2, 1), ["silu"] * 7, strict=True)),
    stem="silu",
    gating=("silu", "sigmoid"),
    head=("conv_head", "bn2"),
)
mobilenetv3 = partial(
    _mobile,
    stages=(
        *((1, 1, "relu"), (2, 2, "relu"), (3, 2, "relu")),
        *((4, 2, "hard_silu"), (2, 1, "hard_silu"), (3, 2, "hard_silu")),
    ),
    stem="hard_silu",
    gating=("relu", "hard_sigmoid"),
    head=("blocks.6.0.conv", "blocks.6.0.bn1"),
)


def _relu6_mobile(*blocks: int) -> partial[Iterator[KerasTensor]]:
    """With no gates and no smooth activations, which is what int8 needs."""
    stages = tuple(zip(blocks, (1, 2, 2, 2, 1, 2, 1), ["relu6"] * 7, strict=True))
    return partial(_mobile, stages=stages, stem="relu6", gating=("", ""), head=("conv_head", "bn2"))


efficientnet_lite0 = _relu6_mobile(1, 2, 2, 3, 3, 4, 1)
mobilenetv2 = _relu6_mobile(1, 2, 3, 4, 3, 3, 1)


def densenet121(x: KerasTensor, tensors: Tensors) -> Iterator[KerasTensor]:
    make = _Layers(tensors)

    def dense(x: KerasTensor, block: int, last: int, first: int = 1) -> KerasTensor:
        for layer in range(first, last + 1):
            at = f"features.denseblock{block}.denselayer{layer}"
            y = make.conv(make.norm_relu(x, f"{at}.norm1"), f"{at}.conv1")
            y = make.conv(make.norm_relu(y, f"{at}.norm2"), f"{at}.conv2")
            x = layers.Concatenate()([x, y])
        return x

    def transition(x: KerasTensor, number: int) -> KerasTensor:
        # A 1x1 convolution and an average commute, and pooling first is a quarter of the work.
        return make.conv(layers.AveragePooling2D(2)(x), f"features.transition{number}.conv")

    x = _halve(make.norm_relu(make.conv(x, "features.conv0", 2), "features.norm0"))
    x = make.norm_relu(dense(x, 1, 6), "features.transition1.norm")
    x = make.norm_relu(dense(transition(x, 1), 2, 12), "features.transition2.norm")
    yield x
    x = dense(transition(x, 2), 3, 8)
    yield make.norm_relu(x, "features.denseblock3.denselayer9.norm1")
    x = make.norm_relu(dense(x, 3, 24, first=9), "features.transition3.norm")
    yield make.norm_relu(dense(transition(x, 3), 4, 16), "features.norm5")


def inception_v3(x: KerasTensor, tensors: Tensors, padded: bool = True) -> Iterator[KerasTensor]:
    """The original is not `padded` in its stem and reductions, which leaves little of a crop."""
    make = _Layers(tensors, epsilon=1e-3)

    def unit(x: KerasTensor, name: str, stride: int = 1, padded: bool = True) -> KerasTensor:
        return make.norm_relu(make.conv(x, f"{name}.conv", stride, padded), f"{name}.bn")

    def chain(x: KerasTensor, name: str, depth: int) -> KerasTensor:
        for step in range(1, depth + 1):
            x = unit(x, f"{name}_{step}")
        return x

    def halving(x: KerasTensor, name: str, depth: int) -> KerasTensor:
        return unit(chain(x, name, depth - 1), f"{name}_{depth}", 2, padded)

    def forked(x: KerasTensor, name: str, depth: int) -> list[KerasTensor]:
        x = chain(x, name, depth - 1)
        return [unit(x, f"{name}_{depth}{side}") for side in "ab"]

    def mixed(x: KerasTensor, at: str, *middle: KerasTensor) -> KerasTensor:
        pooled = layers.AveragePooling2D(3, 1, "same")(make.conv(x, f"{at}.branch_pool.conv"))
        last = make.norm_relu(pooled, f"{at}.branch_pool.bn")
        return layers.Concatenate()([unit(x, f"{at}.branch1x1"), *middle, last])

    x = unit(unit(x, "Conv2d_1a_3x3", 2, padded), "Conv2d_2a_3x3", 1, padded)
    x = _halve(unit(x, "Conv2d_2b_3x3"), padded)
    x = _halve(unit(unit(x, "Conv2d_3b_1x1"), "Conv2d_4a_3x3", 1, padded), padded)
    for at in ("Mixed_5b", "Mixed_5c", "Mixed_5d"):
        x = mixed(x, at, chain(x, f"{at}.branch5x5", 2), chain(x, f"{at}.branch3x3dbl", 3))
    yield x
    branches = unit(x, "Mixed_6a.branch3x3", 2, padded), halving(x, "Mixed_6a.branch3x3dbl", 3)
    x = layers.Concatenate()([*branches, _halve(x, padded)])
    for at in ("Mixed_6b", "Mixed_6c", "Mixed_6d", "Mixed_6e"):
        x = mixed(x, at, chain(x, f"{at}.branch7x7", 3), chain(x, f"{at}.branch7x7dbl", 5))
        if at == "Mixed_6b":
            yield x
    branches = halving(x, "Mixed_7a.branch3x3", 2), halving(x, "Mixed_7a.branch7x7x3", 4)
    x = layers.Concatenate()([*branches, _halve(x, padded)])
    for at in ("Mixed_7b", "Mixed_7c"):
        x = mixed(x, at, *forked(x, f"{at}.branch3x3", 2), *forked(x, f"{at}.branch3x3dbl", 3))
    yield x
