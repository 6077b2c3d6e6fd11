"""Plots and cell pictures as data URLs, so that a page needs no other file."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from PIL import Image

from convert.studies.feature_study import FeatureResult
from convert.training.loss_curve import LossCurve
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import rescale

PICTURE_PX = 144
_BLUE, _ORANGE, _GREY = "#1f5fa8", "#c4560c", "#777777"


def _url(kind: str, content: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"


def _rendered(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="svg", metadata={"Date": None})
    return _url("svg+xml", content)


def _axes(width: float, x_label: str, y_label: str) -> tuple[Figure, Any]:
    figure = Figure((width, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure, axes


def cell_picture(crop: Pixels) -> str:
    content = io.BytesIO()
    Image.fromarray(rescale(crop, PICTURE_PX / max(crop.shape))).save(content, "JPEG", quality=88)
    return _url("jpeg", content)


def roc_plot(roc: Mapping[str, Sequence[float]], specificity: float, sensitivity: float) -> str:
    figure, axes = _axes(4.4, "Normal cells flagged (1 - specificity)", "Sensitivity")
    axes.plot([0, 1], [0, 1], ":", color=_GREY, label="chance")
    axes.plot(roc["false_flags"], roc["sensitivity"], color=_BLUE, label="ensemble")
    axes.plot(1 - specificity, sensitivity, "o", color=_ORANGE, label="at the flag threshold")
    axes.legend(loc="lower right")
    return _rendered(figure)


def loss_plot(curves: Sequence[LossCurve]) -> str:
    figure, axes = _axes(3.6, "Epoch", "Loss")
    for curve in curves:
        epochs = range(1, len(curve.training) + 1)
        lines = axes.plot(epochs, curve.training, ".-", color=_BLUE, alpha=0.6)
        lines += axes.plot(epochs, curve.validation, ".--", color=_ORANGE, alpha=0.6)
    axes.locator_params(axis="x", integer=True)
    axes.set_ylim(bottom=0)
    axes.legend(lines, ["training", "validation"])
    return _rendered(figure)


def theta_plot(result: FeatureResult) -> str:
    figure, axes = _axes(5, "θ", "Test accuracy, %")
    accuracy = {row.theta: row.scores.accuracy for row in result.fmmn}
    best = max(result.classifiers, key=lambda name: result.classifiers[name].accuracy)
    axes.axhline(result.classifiers[best].accuracy, linestyle=":", color=_GREY, label=best)
    axes.plot(list(accuracy), list(accuracy.values()), ".-", color=_BLUE, label="FMMN")
    chosen = result.chosen_theta
    axes.plot(chosen, accuracy[chosen], "o", color=_ORANGE, label="θ chosen on validation cells")
    axes.legend(loc="lower left")
    return _rendered(figure)
