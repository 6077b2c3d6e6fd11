"""The report on a bundle: how it was quantized, how it does, and where it is most wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_curve

from convert.evaluation.evaluate import EvaluatedCells, crops_for, truly_abnormal
from convert.evaluation.figures import Difference
from convert.report.pages import write_report
from convert.report.plots import cell_picture
from convert.tuning.record import conversion_of
from edge.bundle.files import Bundle
from edge.bundle.manifest import Manifest

MISTAKES_OF_A_KIND = 12


@dataclass(frozen=True)
class Mistake:
    source: str
    truth: str
    label: str
    abnormality: float


def in_words(manifest: Manifest) -> str:
    """What the members are shown."""
    if size := manifest.field_size:
        return f"whole fields of {size.width_um:g} × {size.height_um:g} µm"
    if shape := manifest.cell_shape:
        return f"the box around each cell, of {shape.least_um:g} to {shape.most_um:g} µm a side"
    return (
        f"a square of {manifest.crop_um:g} µm around each nucleus"
        if manifest.crop_um
        else "each image whole"
    )


def _worst(evaluated: EvaluatedCells, is_abnormal: np.ndarray) -> dict[str, list[int]]:
    ranked = np.argsort([verdict.abnormality for verdict in evaluated.verdicts]).tolist()
    wrong = [at for at in ranked if evaluated.verdicts[at].flagged != is_abnormal[at]]
    return {
        "missed": [at for at in wrong if is_abnormal[at]][:MISTAKES_OF_A_KIND],
        "falsely_flagged": [at for at in reversed(wrong) if not is_abnormal[at]][
            :MISTAKES_OF_A_KIND
        ],
    }


def write_bundle_report(
    page: Path,
    bundle: Bundle,
    evaluated: EvaluatedCells,
    against: str | None = None,
    differences: Sequence[Difference] = (),
) -> None:
    manifest, cells, verdicts = bundle.manifest, evaluated.cells, evaluated.verdicts
    labels, sources = cells.labels, cells.sources
    if len(set(cells.labs)) > 1:
        sources = [f"{lab}: {source}" for lab, source in zip(cells.labs, sources, strict=True)]
    is_abnormal = truly_abnormal(labels, manifest)
    roc = None
    if evaluated.figures.cells and evaluated.figures.cells.auc is not None:
        false_flags, sensitivity, _ = roc_curve(is_abnormal, [v.abnormality for v in verdicts])
        roc = {
            "false_flags": false_flags.round(4).tolist(),
            "sensitivity": sensitivity.round(4).tolist(),
        }
    conversion = conversion_of(bundle)

    worst = _worst(evaluated, is_abnormal)
    shown = {at for chosen in worst.values() for at in chosen}
    crops = enumerate(crops_for(manifest, cells))
    content = {
        "bundle": bundle.identity,
        "classes": manifest.classes,
        "abnormal": manifest.abnormal,
        "flag_threshold": manifest.flag_threshold,
        "members": manifest.members,
        "fmmn": manifest.fmmn,
        "quantization": conversion.quantization,
        "same_label_on_test": conversion.same_label_on_test,
        "accuracy_on_test": conversion.accuracy_on_test,
        "caveats": evaluated.figures.caveats,
        "evaluation": evaluated.figures,
        "roc": roc,
        "crop": in_words(manifest),
        "against": against,
        "differences": differences,
        "mistakes": {
            kind: [
                Mistake(sources[at], labels[at], verdicts[at].label, verdicts[at].abnormality)
                for at in chosen
            ]
            for kind, chosen in worst.items()
        },
    }
    drawn = {at: cell_picture(crop) for at, crop in crops if at in shown}
    pictures = {kind: [drawn[at] for at in chosen] for kind, chosen in worst.items()}
    write_report(page, "bundle.html", content, pictures=pictures)
