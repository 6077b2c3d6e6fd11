"""Quantizing the finder, and comparing its nuclei with those of its float original."""

from collections.abc import Sequence

from convert.data.datasets import Field, evenly_spaced
from convert.evaluation.heat_maps import HeatMap, heat_maps, hits_and_f1
from convert.networks.finder import TILE_SHAPE
from convert.networks.model_set import Finder
from convert.quantizing.quantize import Quantized, quantize
from convert.quantizing.trials import Check
from edge.imaging.crops import window
from edge.imaging.scaling import rescale
from edge.screening.tiling import Network

CALIBRATION_TILES = 20
# F1 of the quantized finder's nuclei against the original's. Faint ones flicker at the threshold.
MIN_AGREEMENT = 0.96


def export_finder(
    finder: Finder,
    training: Sequence[Field],
    original: Sequence[HeatMap],
    abnormal_weight: float,
    threshold: float,
) -> Quantized:
    """`original` has the float finder's heat maps of validation fields."""
    fields = [each.field for each in original]
    nuclei = [each.nuclei(abnormal_weight, threshold) for each in original]

    def check(model: Network) -> Check:
        maps = heat_maps(model, TILE_SHAPE, finder.um_per_px, fields)
        _, same = hits_and_f1(maps, nuclei, abnormal_weight, threshold)
        finding = f"it finds the same nuclei with F1 {same:.3f} ({MIN_AGREEMENT} needed)"
        return Check(round(same, 4), same >= MIN_AGREEMENT, finding)

    scaled = (
        rescale(field.read_normalized(), field.um_per_px / finder.um_per_px)
        for field in evenly_spaced(training, CALIBRATION_TILES)
    )
    tiles = [window(pixels, 0, 0, TILE_SHAPE[1], TILE_SHAPE[0]) for pixels in scaled]
    return quantize(finder.model, tiles, check)
