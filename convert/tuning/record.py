"""What a bundle records about its own conversion."""

from dataclasses import dataclass

from convert.evaluation.figures import Evaluation
from convert.quantizing.trials import SchemeTrial
from convert.tuning.fmmn import ThetaTrial


@dataclass(frozen=True)
class Conversion:
    """The manifest's `measured`: each scheme tried for each model, each θ, and the outcome."""

    quantization: dict[str, tuple[SchemeTrial, ...]]
    fmmn: tuple[ThetaTrial, ...]
    same_label_on_test: dict[str, float]
    accuracy_on_test: dict[str, tuple[float, ...]]
    """Of each member, as float and as quantized."""
    test: Evaluation
