"""Optimizers whose learning rate warms up, and then falls to nothing."""

import keras
from keras import KerasTensor, ops
from keras.optimizers import Optimizer

WEIGHT_DECAY = 0.05
WARMUP_SHARE = 0.06
MOMENTUM = 0.95
# Five rounds of this polynomial take a matrix's singular values near to 1.
POLYNOMIAL, ROUNDS = (3.4445, -4.775, 2.0315), 5
# The root mean square of a step, in learning rates: about what Adam's comes to.
STEP_SIZE = 0.2
# A kernel with fewer outputs is a head or depthwise, and is left to Adam.
LEAST_OUTPUTS = 8
BIAS_SIZE = 0.2


def orthogonalized(matrix: KerasTensor) -> KerasTensor:
    """Of a matrix that is no taller than it is wide."""
    a, b, c = POLYNOMIAL
    matrix /= ops.norm(matrix) + 1e-12
    for _ in range(ROUNDS):
        gram = matrix @ ops.transpose(matrix)
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix


class ConvolutionMuon(keras.optimizers.AdamW):
    """Muon (Jordan et al., 2024) for convolutions, which Keras's own Muon leaves to Adam."""

    def update_step(
        self, gradient: KerasTensor, variable: keras.Variable, learning_rate: KerasTensor
    ) -> None:
        if len(variable.shape) != 4 or variable.shape[-1] < LEAST_OUTPUTS:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        self.assign(momentum, MOMENTUM * momentum + gradient)
        matrix = ops.reshape(gradient + MOMENTUM * momentum, (-1, variable.shape[-1]))
        if matrix.shape[0] > matrix.shape[1]:
            step = ops.transpose(orthogonalized(ops.transpose(matrix)))
        else:
            step = orthogonalized(matrix)
        size = learning_rate * STEP_SIZE * max(matrix.shape) ** 0.5
        self.assign_sub(variable, size * ops.reshape(step, variable.shape))


class RelativeAdam(keras.optimizers.Adam):
    """Steps in proportion to each filter's size, which folded normalization makes very unequal."""

    def update_step(
        self, gradient: KerasTensor, variable: keras.Variable, learning_rate: KerasTensor
    ) -> None:
        shape, size = variable.shape, BIAS_SIZE
        if len(shape) > 1:
            inputs = len(shape) - 1 - (len(shape) == 4 and shape[-1] == 1)  # Fewer if depthwise.
            size = ops.sqrt(ops.mean(ops.square(variable), tuple(range(inputs)), keepdims=True))
        super().update_step(gradient, variable, learning_rate * size)


def _annealed(
    kind: type[Optimizer],
    learning_rate: float,
    steps: int,
    weight_decay: float | None = WEIGHT_DECAY,
) -> Optimizer:
    warmup = int(steps * WARMUP_SHARE)
    rate = keras.optimizers.schedules.CosineDecay(
        0.0 if warmup else learning_rate,
        steps - warmup,
        warmup_target=learning_rate,
        warmup_steps=warmup,
    )
    optimizer = kind(rate, weight_decay=weight_decay)
    optimizer.exclude_from_weight_decay(var_names=["bias", "beta", "gamma"])
    return optimizer


def annealed_adamw(learning_rate: float, steps: int) -> Optimizer:
    return _annealed(keras.optimizers.AdamW, learning_rate, steps)


def annealed_relative_adam(learning_rate: float, steps: int) -> Optimizer:
    return _annealed(RelativeAdam, learning_rate, steps, weight_decay=None)


def annealed_muon(learning_rate: float, steps: int) -> Optimizer:
    return _annealed(ConvolutionMuon, learning_rate, steps)
