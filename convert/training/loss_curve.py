"""How the loss fell during training. Reports read it, so it needs no TensorFlow."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LossCurve:
    """A value for each epoch. `validation` is empty where none was watched."""

    training: tuple[float, ...]
    validation: tuple[float, ...]
