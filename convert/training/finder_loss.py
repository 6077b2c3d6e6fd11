"""The finder's loss, and the two phases in which it is trained."""

from dataclasses import dataclass

from keras import KerasTensor, ops

from edge.screening.finder import TRIAGE, ZOOM, ZOOM_UNIT, ZOOM_WEIGHT

# In the loss, beside finding. Triage is taught at nuclei only, which are a hundredth of a patch.
TRIAGE_LOSS_WEIGHT = 4.0
ZOOM_LOSS_WEIGHT = 0.04
TARGET_ZOOM = 4


@dataclass(frozen=True)
class Phase:
    """A part of training, with its shares of the recipe's epochs and learning rate.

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
        """`target` has the two heat maps; for each, 1 where it is known; and the zoom."""
        heat, known, zoom = target[..., :2], target[..., 2:4], target[:, 0, 0, TARGET_ZOOM]
        errors = ops.binary_crossentropy(heat, logits[..., :2], from_logits=True)
        finding = ops.mean(known * (1 + self.nucleus_weight * heat) * errors, axis=-1)
        is_abnormal = heat[..., 1] / (heat[..., 0] + 1e-6)
        triage = ops.binary_crossentropy(is_abnormal, logits[..., TRIAGE], from_logits=True)
        weight = ops.sigmoid(logits[..., ZOOM_WEIGHT])
        estimate = ops.sum(weight * logits[..., ZOOM], axis=(1, 2)) / (
            ops.sum(weight, axis=(1, 2)) + 1e-3
        )
        by_cell = finding + TRIAGE_LOSS_WEIGHT * heat[..., 0] * known[..., 1] * triage
        return (
            ops.mean(by_cell, axis=(1, 2)) + ZOOM_LOSS_WEIGHT * (estimate / ZOOM_UNIT - zoom) ** 2
        )


# Wide bumps forgive a loose click while the network learns what a nucleus is. Narrow ones then
# teach it to part touching nuclei, which gains two points of F1 on validation fields.
PHASES = (Phase(1, 1, 1.05, 5, 0.4), Phase(0.2, 1 / 4, 0.8, 8, 0.5))
