"""Showing that this device's interpreter answers as the workstation's did."""

import io

import numpy as np
from PIL import Image

from edge.base.errors import BundleError
from edge.base.i18n import _
from edge.bundle.files import Bundle
from edge.bundle.interpreter import RUNTIME, TfliteModel
from edge.bundle.manifest import Manifest

PICTURE = "selftest.png"
_VALUES_KEPT = 32


def response(model: TfliteModel, output: str, picture: bytes) -> np.ndarray:
    """A sample of one output for the test picture. The FMMN takes its pixels as features."""
    image = Image.open(io.BytesIO(picture), formats=["PNG"])
    if len(model.input_shape) == 1:
        sample: np.ndarray = np.resize(np.asarray(image) / 255, model.input_shape)
    else:
        height, width = model.input_shape[:2]
        sample = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))
    values = model(sample)[output].ravel()
    kept = np.linspace(0, len(values) - 1, min(len(values), _VALUES_KEPT)).astype(int)
    return np.asarray(values[kept])


def require_fit(fits: bool, file: str) -> None:
    if not fits:
        raise BundleError(
            _("%(file)s is not the model that the bundle's manifest describes: convert it again.")
            % {"file": file}
        )


def _check_shapes(manifest: Manifest, file: str, model: TfliteModel) -> None:
    takes, gives, classes = len(model.input_shape), model.output_shapes, (len(manifest.classes),)
    if file in (member.file for member in manifest.members):
        require_fit(takes == 3 and gives.get("logits") == classes, file)
    if file == manifest.fmmn.file:
        require_fit(takes == 1 and gives.get("memberships") == classes, file)
    if manifest.finder and file == manifest.finder.file:
        require_fit(takes == len(gives.get("logits", ())) == 3, file)


def tested_model(bundle: Bundle, file: str, threads: int) -> TfliteModel:
    """Load one of the bundle's models, which must pass its self-test."""
    model, test = TfliteModel(bundle.files[file], threads), bundle.manifest.self_tests[file]
    _check_shapes(bundle.manifest, file, model)
    try:
        answer = response(model, test.output, bundle.files[PICTURE])
        passed = np.allclose(answer, test.expected, rtol=0, atol=test.tolerance)
    except (KeyError, OSError, RuntimeError, ValueError):
        passed = False
    if not passed:
        raise BundleError(
            _(
                "%(file)s fails its self-test under %(runtime)s, so its results cannot be trusted:"
                " reinstall edge-screen and the bundle."
            )
            % {"file": file, "runtime": RUNTIME}
        )
    return model
