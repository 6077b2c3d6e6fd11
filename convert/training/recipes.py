"""Training recipes: plain data that says what to train, at what scale and for how long."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from edge.base.errors import CallError


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float


@dataclass(frozen=True)
class Recipe:
    """`learner` names how members learn. The FMMN is fitted on the last backbone's features.

    On the rig that one runs first, and the others in their order here.
    """

    learner: str
    backbones: tuple[str, ...]
    input_px: int
    members: Schedule
    finder: Schedule = Schedule(epochs=100, batch_size=16, learning_rate=8e-3)
    # 96 pixels of CRIC, whose single-cell images have 100.
    crop_um: float = 21.9
    # Half of CRIC's resolution, at which a normal nucleus is still some 15 pixels across.
    finder_um_per_px: float = 0.456
    # For backbones that differ from `input_px`.
    smaller_px: dict[str, int] = field(default_factory=dict)

    def side_of(self, backbone: str) -> int:
        return self.smaller_px.get(backbone, self.input_px)

    def adjusted(self, backbones: Sequence[str], epochs: int | None) -> "Recipe":
        if len(set(backbones)) < len(backbones):
            raise CallError("--backbones names one backbone twice.")
        return replace(
            self,
            backbones=tuple(backbones) or self.backbones,
            members=replace(self.members, epochs=epochs or self.members.epochs),
            finder=replace(self.finder, epochs=epochs or self.finder.epochs),
        )


# For members that start from a bundle's. The rate is a share of each filter's own size.
ADAPTING = Schedule(epochs=10, batch_size=24, learning_rate=6e-3)


def adapting(members: Sequence[str], epochs: int | None) -> Recipe:
    return Recipe("adapted", tuple(members), 0, replace(ADAPTING, epochs=epochs or ADAPTING.epochs))


RECIPES = {
    "default": Recipe(
        learner="fine-tuned",
        # None has squeeze-and-excitation or swish, which int8 ruins.
        backbones=("efficientnet_lite0", "resnet18", "mobilenetv2"),
        input_px=64,
        members=Schedule(epochs=10, batch_size=32, learning_rate=8e-4),
        # It costs more than the other two together, and is hardly better at 64 px.
        smaller_px={"resnet18": 48},
    ),
    # Manna et al. (2021), Table 1. The input size is from the authors' code.
    "paper": Recipe(
        learner="paper-head",
        backbones=("keras-inception-v3", "keras-xception", "keras-densenet169"),
        input_px=128,
        members=Schedule(epochs=20, batch_size=32, learning_rate=2e-5),
    ),
    # Its solver takes all cells at once and finds its own step, so only the epochs count.
    "mid-level": Recipe(
        learner="linear-head",
        backbones=("inception_v3", "densenet121", "resnet50"),
        input_px=128,
        members=Schedule(epochs=6, batch_size=0, learning_rate=0),
    ),
}
