"""Measuring micrometres per pixel from a picture of a stage micrometer."""

import cv2
import numpy as np

from edge.base.errors import CallError
from edge.base.i18n import N_, _
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import MAX_UM_PER_PX, MIN_UM_PER_PX, reduced

# The usual stage micrometer: a millimetre in a hundred divisions.
DIVISION_UM = 10.0
MIN_LINES = 6
MIN_SPACING_PX = 5
# A ruling's spectral peak stands hundreds of times above its ring; a smear's under ten.
MIN_PROMINENCE = 20
# Lines may lie this far off an even spacing, in divisions, as lens distortion puts them.
MAX_UNEVENNESS = 0.1
_NO_RULING = N_(
    "No evenly spaced lines were found: focus on the micrometer's finest divisions, with at least"
    " %(least)d lines in view."
)


def measure_scale(pixels: Pixels, division_um: float = DIVISION_UM) -> float:
    """The ruling may lie at any angle, and have longer lines at every fifth or tenth division."""
    if not 0 < division_um < np.inf:
        raise CallError(_("A micrometer's division is a positive number of micrometres."))
    reduction: int = 1 + max(pixels.shape) // 2500
    levels = cv2.cvtColor(reduced(pixels, reduction), cv2.COLOR_RGB2GRAY).astype(np.float32)
    if min(levels.shape) < 2 * MIN_LINES * MIN_SPACING_PX:
        raise CallError(_(_NO_RULING) % {"least": MIN_LINES})
    scale = division_um / (_spacing_px(levels, _wave_vector(levels)) * reduction)
    if not MIN_UM_PER_PX <= scale <= MAX_UM_PER_PX:
        raise CallError(
            _(
                "Divisions of %(division)g µm would give %(scale).3g µm per pixel, which cannot be"
                " right: check the division written on the micrometer."
            )
            % {"division": division_um, "scale": scale}
        )
    return round(scale, 5)


def _wave_vector(levels: np.ndarray) -> np.ndarray:
    """Cycles per pixel, across and down, of the strongest ripple: the ruling's or a harmonic."""
    rows, columns = levels.shape
    tapered = (levels - levels.mean()) * np.outer(np.hanning(rows), np.hanning(columns))
    spectrum = abs(np.fft.rfft2(tapered))
    across, down = np.meshgrid(np.fft.rfftfreq(columns), np.fft.fftfreq(rows))
    radius = np.hypot(across, down)
    possible = (radius > MIN_LINES / max(rows, columns)) & (radius < 1 / MIN_SPACING_PX)
    # Weighted by frequency, so that numerals and the long lines do not outweigh the divisions.
    peak = np.unravel_index((spectrum * np.sqrt(radius) * possible).argmax(), spectrum.shape)
    ring = abs(radius / max(radius[peak], 1e-9) - 1) < 0.2
    if spectrum[peak] <= MIN_PROMINENCE * np.median(spectrum[ring]):
        raise CallError(_(_NO_RULING) % {"least": MIN_LINES})
    return np.array([across[peak], down[peak]])


def _spacing_px(levels: np.ndarray, wave: np.ndarray) -> float:
    """From the lines themselves, since the spectrum cannot tell a spacing from its harmonics."""
    down, across = np.indices(levels.shape, np.float32)[:, ::2].reshape(2, -1)
    darkness = -levels[::2].ravel()

    def profile(angle: float) -> np.ndarray:
        along = across * np.cos(angle) + down * np.sin(angle)
        bins = np.rint(along - along.min()).astype(int)
        counts = np.bincount(bins)
        means = np.bincount(bins, darkness) / counts.clip(1)
        # Bins in the corners hold too few pixels to be trusted.
        full = np.flatnonzero(counts > counts.max() / 4)
        means = np.interp(np.arange(full[0], full[-1]), full, means[full])
        reach = int(2 / np.hypot(*wave)) + 1
        window = np.lib.stride_tricks.sliding_window_view(
            np.pad(means, reach, "edge"), 2 * reach + 1
        )
        return np.asarray(means - np.quantile(window, 0.25, axis=1))

    angles = np.arctan2(wave[1], wave[0]) + np.radians(np.linspace(-4, 4, 17))
    ruling = max(map(profile, angles), key=np.var)
    # Low enough for the short lines, which darken less of the profile than the long ones.
    edges = np.flatnonzero(np.diff(ruling > 0.2 * ruling.max(), prepend=False, append=False))
    lines = edges.reshape(-1, 2).mean(axis=1)[1:-1]
    if len(lines) < MIN_LINES - 2:
        raise CallError(_(_NO_RULING) % {"least": MIN_LINES})
    numbers = np.arange(len(lines))
    spacing, first = np.polyfit(numbers, lines, 1)
    if abs(lines - first - spacing * numbers).max() > MAX_UNEVENNESS * spacing:
        raise CallError(_(_NO_RULING) % {"least": MIN_LINES})
    return float(spacing)
