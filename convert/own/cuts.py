"""Checking what members are said to be shown, and at what scale, against their images."""

from enum import StrEnum
from pathlib import Path

import numpy as np

from convert.data.dark_spot import spot_width
from convert.data.datasets import Dataset, evenly_spaced
from convert.data.survey import Survey, sample_of, surveys
from edge.base.errors import CallError, ConversionError
from edge.imaging.cuts import CellShape, Cut, FieldSize
from edge.imaging.decoding import read_colour_image
from edge.imaging.scaling import known_scale
from edge.imaging.views import Views
from edge.rules.familiarity import ZOOM
from edge.screening.screener import Screener

# What the median nucleus may measure. It is 7 to 10 µm in CRIC, SIPaKMeD and Herlev.
NUCLEUS_UM = (5.0, 14.0)
# For fields, by how many doublings the shipped finder may take them to be off. It underrates that.
ZOOMS = (-0.45, 0.6)
FIELDS_LOOKED_AT = 10


class Crop(StrEnum):
    NUCLEUS = "nucleus"
    CELL = "cell"
    FIELD = "field"


_SHOWN = {
    Crop.NUCLEUS: "squares of one size, each centred on a nucleus",
    Crop.CELL: "boxes around whole cells",
    Crop.FIELD: "whole fields",
}


def _kind_shown(survey: Survey) -> Crop:
    if survey.of_fields:
        return Crop.FIELD
    return Crop.NUCLEUS if survey.same_size and survey.centred else Crop.CELL


def _too_large(survey: Survey, um_per_px: float) -> int:
    """1 if their nuclei are at this scale, -1 if they are too small, and 0 if neither."""
    images = sample_of(survey.images)
    if not survey.of_fields:
        width = um_per_px * np.median([spot_width(cell.crop(None)) for cell in images])
        return int(np.digitize(width, NUCLEUS_UM)) - 1
    screener, fields = Screener(), evenly_spaced(images, FIELDS_LOOKED_AT)
    found = (screener.locate(Views(read_colour_image(each.path), um_per_px)) for each in fields)
    return int(np.digitize(np.median([each.traits[ZOOM] for each in found]), ZOOMS)) - 1


def _check_scale(folder: Path, survey: Survey) -> float:
    scale = known_scale(survey.um_per_px)
    if excess := _too_large(survey, scale):
        raise ConversionError(
            f"At {scale:g} µm per pixel, the nuclei in {folder} look far too"
            f" {'large' if excess > 0 else 'small'}: --um-per-px is that of these very files, after"
            " any resizing."
        )
    return scale


def _nucleus_cut(folder: Path, survey: Survey, crop_px: int | None) -> float:
    side = int(np.median(survey.sizes.min(axis=1)))
    if crop_px and crop_px > 1.05 * side:
        raise CallError(f"--crop-px is {crop_px}, and the images in {folder} are only {side} wide.")
    return (crop_px or side) * _check_scale(folder, survey)


def _cell_cut(folder: Path, survey: Survey) -> CellShape:
    """Images that were resized alike, or have no scale, say nothing of their cells' sizes."""
    if survey.same_size or survey.um_per_px is None:
        return CellShape(square=survey.square and not survey.same_size)
    least, most = np.quantile(survey.sizes * _check_scale(folder, survey), (0.02, 0.98)).tolist()
    return CellShape(round(least, 1), round(min(most, 200), 1), survey.square)


def checked_cut(data: Dataset, kind: Crop, crop_px: int | None) -> Cut:
    """The first folder of class folders shows what the members learnt from."""
    if crop_px and kind is not Crop.NUCLEUS:
        raise CallError("--crop-px is the side of squares around nuclei, so needs --crop nucleus.")
    found = list(surveys(data))
    if kind is not Crop.FIELD and (data.fields or not all(s.of_fields for _, s in found)):
        found = [(folder, survey) for folder, survey in found if not survey.of_fields]
    for folder, survey in found:
        if (shown := _kind_shown(survey)) is not kind:
            raise ConversionError(
                f"The images in {folder} are {_SHOWN[shown]}, and not {_SHOWN[kind]}. Models that"
                f" learnt from them need --crop {shown}, and would flag the wrong cells without it."
            )
    cut: Cut
    if kind is Crop.FIELD:
        if data.fields or not found:
            raise CallError("--crop field takes a folder of fields for each class, and no nuclei.")
        sides = np.median(found[0][1].sizes, axis=0) * _check_scale(*found[0])
        return FieldSize(*sides.round(1).tolist())
    if kind is Crop.CELL:
        return _cell_cut(*found[0]) if found else CellShape()
    if not (found or crop_px):
        raise CallError("Give --crop-px, the side of the squares that the members learnt from.")
    if found and (not crop_px or found[0][0] == data.folders[0].path):
        cut = _nucleus_cut(*found[0], crop_px)
    else:
        cut = (crop_px or 0) * known_scale(data.folders[0].um_per_px)
    if not 5 <= cut <= 200:
        raise CallError(f"Crops of {cut:g} µm are not of one cell: check --crop-px and the scale.")
    for other in found[1:]:
        _check_scale(*other)
    return cut


def check_fit(cut: Cut | None, data: Dataset) -> None:
    """Refuse data that members with this cut could not learn from, or be set on."""
    for folder, survey in surveys(data) if cut else ():
        shown = _kind_shown(survey)
        if (shown is Crop.FIELD) != isinstance(cut, FieldSize) or (
            shown is Crop.NUCLEUS and isinstance(cut, CellShape)
        ):
            raise ConversionError(
                f"The images in {folder} are {_SHOWN[shown]}, which that bundle's members do not"
                " judge. Fields can be added to `convert` with --slides."
            )
        if not isinstance(cut, CellShape):
            _check_scale(folder, survey)
