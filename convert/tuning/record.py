"""What a bundle records about its own conversion."""

import json
from dataclasses import dataclass

from convert.evaluation.figures import Evaluation
from convert.quantizing.trials import SchemeTrial
from convert.tuning.fmmn import ThetaTrial
from edge.base.errors import BundleError
from edge.base.typed_json import from_json
from edge.bundle.files import Bundle


@dataclass(frozen=True)
class Conversion:
    """The manifest's `measured`: each scheme tried for each model, each θ, and the outcome."""

    quantization: dict[str, tuple[SchemeTrial, ...]]
    fmmn: tuple[ThetaTrial, ...]
    same_label_on_test: dict[str, float]
    accuracy_on_test: dict[str, tuple[float, ...]]
    """Of each member, as float and as quantized."""
    test: Evaluation


def conversion_of(bundle: Bundle) -> Conversion:
    try:
        return from_json(Conversion, json.loads(json.dumps(bundle.manifest.measured)))
    except ValueError as error:
        raise BundleError(f"The bundle's record of its conversion is damaged ({error}).") from error
