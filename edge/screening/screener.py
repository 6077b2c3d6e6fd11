"""A bundle at work on pixels: from a frame to its judged cells. It stores nothing."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge.base.errors import BundleError, CallError, ImageError
from edge.base.faults import FrameFault, Oddity
from edge.base.i18n import _
from edge.base.records import Cell, Frame, Status, Verdict
from edge.bundle.files import DEFAULT_BUNDLE, Bundle, load_bundle
from edge.bundle.selftest import tested_model
from edge.imaging.cuts import FieldSize, cut_out
from edge.imaging.decoding import header_of, read_image
from edge.imaging.pixels import Pixels, Region, require_pixels
from edge.imaging.rescaled import Rescaled
from edge.imaging.scaling import known_scale, reduction_for
from edge.imaging.stain import Stain, measure_stain, normalized
from edge.imaging.views import Views
from edge.rules.familiarity import (
    COLOURS_SWAPPED_ABOVE,
    Size,
    oddities,
    size_of,
    traits_of,
    wrong_scale,
)
from edge.rules.triage import is_audited
from edge.screening import finder
from edge.screening.ensemble import DECIMALS, Ensemble
from edge.screening.field_members import distinct, fields_without_nuclei
from edge.screening.preparing import checked_frame
from edge.screening.site import AnySite
from edge.screening.tiling import bands_of

# The finder learnt from sizes a quarter off, so a frame this near to its scale is not resampled.
NEAR_ENOUGH = 0.04
# A frame that is larger, or would be at the finder's scale, is interpolated a tile at a time.
MAX_RESCALED_PX = 4_000_000
# Cells whose crops are in memory at once.
BATCH = 256
# What must lie within a frame for a nucleus to count as seen whole, if the members do not say.
NUCLEUS_SURROUNDINGS_UM = 22.0


@dataclass(frozen=True, eq=False)
class Detections:
    """What the finder makes of a frame.

    `nuclei` (n, 2) are x, y in the frame's pixels. For each there is the finder's certainty that
    it is a nucleus, and its logit that it is abnormal. A familiar frame has no `oddities`.
    With a `fault` its cells are judged, but cannot be trusted.
    """

    nuclei: np.ndarray
    certainties: np.ndarray
    suspicions: np.ndarray
    stain: Stain
    traits: dict[str, float]
    oddities: tuple[Oddity, ...]
    fault: FrameFault | None = None

    def within(self, region: Region) -> "Detections":
        at = self.nuclei - (region.left, region.top)
        kept = ((at >= 0) & (at < (region.width, region.height))).all(axis=1)
        return replace(
            self,
            nuclei=self.nuclei[kept],
            certainties=self.certainties[kept],
            suspicions=self.suspicions[kept],
        )


class Screener:
    """For one thread at a time. `bundle` may be a bundle's folder."""

    def __init__(
        self,
        bundle: Bundle | str | os.PathLike[str] = DEFAULT_BUNDLE,
        threads: int = 1,
        all_models: bool = False,
    ) -> None:
        bundle = bundle if isinstance(bundle, Bundle) else load_bundle(Path(bundle))
        manifest = bundle.manifest
        if manifest.finder is None or manifest.cut is None:
            raise BundleError(
                _(
                    "This bundle was made from single cells and has no finder, so it cannot screen"
                    " frames: use it with `edge-screen classify`."
                )
            )
        self.bundle, self.threads, self._all_models = bundle, threads, all_models
        self.finder_spec, self._cut = manifest.finder, manifest.cut
        self.crop_um = manifest.crop_um or NUCLEUS_SURROUNDINGS_UM
        self.finder = tested_model(bundle, manifest.finder.file, threads)
        self._ensemble = Ensemble(bundle, threads, shortcut=not all_models)

    def another(self) -> "Screener":
        """One that judges alike, for another thread."""
        return Screener(self.bundle, 1, self._all_models)

    def screen(
        self,
        image: str | os.PathLike[str] | Pixels,
        um_per_px: float | None = None,
        site: AnySite | None = None,
    ) -> Frame:
        """One image file or RGB array, checked and judged as the first frame of a slide is.

        With no scale given, it is the one that the file states.
        """
        source = "array" if isinstance(image, np.ndarray) else os.fspath(image)
        if not (isinstance(image, np.ndarray) or os.path.isfile(source)):
            raise CallError(f"There is no image at {source}.")
        if um_per_px is None and not isinstance(image, np.ndarray):
            if (header := header_of(source)).fault:
                return Frame.set_aside(source, FrameFault.UNREADABLE, header.fault)
            um_per_px = header.usable_scale(source)
        um_per_px = known_scale(um_per_px)
        try:
            raw = (
                require_pixels(image)
                if isinstance(image, np.ndarray)
                else read_image(source, um_per_px)
            )
            checked = checked_frame(source, raw, um_per_px)
        except ImageError as error:
            return Frame.set_aside(source, FrameFault.UNREADABLE, str(error))
        if checked.fault:
            return Frame.set_aside(source, checked.fault)
        detections = self.locate(views := checked.views)
        cells = self.judge(views, detections, range(len(detections.nuclei)), site)
        return Frame(
            source, Status.SCREENED, tuple(cell for cell in cells if cell), detections.fault
        )

    def locate(self, views: Views) -> Detections:
        spots, stain = self._spots(views)
        nuclei, certainties, suspicions = spots.nuclei, spots.certainties, spots.suspicions
        if views.lit_part:
            lit = views.lit_part.holds(nuclei)
            nuclei, certainties, suspicions = nuclei[lit], certainties[lit], suspicions[lit]
        zoom, size = self._zoom_and_size(views, spots)
        traits = traits_of(stain, zoom)
        found, fault = oddities(traits, self.bundle.manifest.familiar), None
        if oddity := wrong_scale(size, lambda: self._size_when_halved(views)):
            found, fault = (*found, oddity), FrameFault.WRONG_SCALE
        # With one spot or none, the colour may be that of a speck of dirt.
        if views.appearance.swapped > COLOURS_SWAPPED_ABOVE and len(nuclei) > 1:
            found, fault = (*found, Oddity.COLOURS_SWAPPED), FrameFault.COLOURS_SWAPPED
        if isinstance(self._cut, FieldSize):
            more = fields_without_nuclei(views.cleaned, nuclei, views.um_per_px, self._cut, stain)
            if views.lit_part:
                more = more[views.lit_part.holds(more)]
            # Just too uncertain to count toward adequacy.
            certainties = np.append(certainties, [0.99 * self.finder_spec.threshold] * len(more))
            suspicions = np.append(suspicions, np.zeros(len(more)))
            nuclei = np.vstack([nuclei, more])
        return Detections(
            nuclei,
            certainties,
            suspicions,
            stain,
            traits | size.traits,
            tuple(dict.fromkeys(found)),
            fault,
        )

    def _finder_scale(self, views: Views) -> float:
        wanted = self.finder_spec.um_per_px
        reduced = views.um_per_px * reduction_for(views.um_per_px / wanted)
        return reduced if abs(reduced / wanted - 1) <= NEAR_ENOUGH else wanted

    def _spots(self, views: Views) -> tuple[finder.Spots, Stain]:
        spec, scale = self.finder_spec, self._finder_scale(views)
        factor = views.um_per_px / scale
        scaled: Pixels | Rescaled
        is_large = views.width * views.height * max(1, factor) ** 2 > MAX_RESCALED_PX
        if is_large and factor != 1 and reduction_for(factor) == 1:
            scaled, stain = Rescaled(views.cleaned, factor), measure_stain(views.sample)
        else:
            scaled = views.cleaned_at(scale)
            stain = measure_stain(views.within_lit_part(scaled))
        bands = bands_of(
            lambda tile: self.finder(normalized(tile, stain) if spec.normalized else tile),
            self.finder.input_shape,
            scaled,
            views.texture,
        )
        shape = views.pixels.shape
        return finder.spots_in(bands, spec.abnormal_weight, spec.threshold, factor, shape), stain

    def _zoom_and_size(self, views: Views, spots: finder.Spots) -> tuple[float, Size]:
        zoom, evidence = finder.zoom_of(views.within_lit_part(spots.zooms))
        if evidence:
            zoom += math.log2(self._finder_scale(views) / self.finder_spec.um_per_px)
        return zoom, size_of(zoom, evidence, views.appearance.zoom, self.bundle.manifest.familiar)

    def _size_when_halved(self, views: Views) -> Size:
        halved = Views(views.pixels, views.um_per_px / 2)
        return self._zoom_and_size(halved, self._spots(halved)[0])[1]

    def judge(
        self,
        views: Views,
        detections: Detections,
        wanted: Sequence[int],
        site: AnySite | None = None,
    ) -> list[Cell | None]:
        """A cell for each `wanted` nucleus of the detections, or None where it is only debris.

        Which are debris does not depend on the shortcuts, so all modes count the same cells.
        """
        batches = (wanted[at : at + BATCH] for at in range(0, len(wanted), BATCH))
        plain = self._plainly_normal(detections)
        return [
            cell for batch in batches for cell in self._judge(views, detections, batch, plain, site)
        ]

    def _judge(
        self,
        views: Views,
        detections: Detections,
        wanted: Sequence[int],
        plain: dict[int, Verdict],
        site: AnySite | None,
    ) -> list[Cell | None]:
        pixels, um_per_px = views.cleaned, views.um_per_px
        xs, ys = detections.nuclei.T.tolist()
        cut = cut_out(pixels, detections.nuclei[list(wanted)], um_per_px, self._cut)
        crops = dict(zip(wanted, cut, strict=True))
        # Where triage is distrusted all are audited, so that learning still sees what it misses.
        distrusted = site is not None and site.distrusts_triage
        audited = {at for at in wanted if at in plain and (distrusted or is_audited(crops[at]))}
        cleared = (
            {} if self._all_models else {at: plain[at] for at in (plain.keys() & wanted) - audited}
        )
        doubtful = [at for at in wanted if at not in cleared]
        may_be_debris = [at not in plain for at in doubtful]
        pictures = [crops[at] for at in doubtful]
        if isinstance(self._cut, FieldSize):
            fields, places = distinct(pictures)
            examined = self._ensemble.examine(fields, detections.stain, site)
            judged = {n: examined[at] for n, at in enumerate(places)}
        else:
            judged = self._ensemble.sift(pictures, detections.stain, site, may_be_debris)
        verdicts = cleared | {doubtful[n]: cell.verdict for n, cell in judged.items()}
        # Not of those that triage would clear, so that all modes count alike.
        like_debris = {doubtful[n] for n, c in judged.items() if c.like_debris and may_be_debris[n]}
        certainties = detections.certainties.astype(float).round(DECIMALS).tolist()
        return [
            Cell(
                **vars(verdict),
                x=xs[at],
                y=ys[at],
                certainty=certainties[at],
                audited=at in audited,
                # A fainter one was picked only because it may be abnormal.
                squamous=certainties[at] >= self.finder_spec.threshold and at not in like_debris,
            )
            if (verdict := verdicts.get(at))
            else None
            for at in wanted
        ]

    def _plainly_normal(self, detections: Detections) -> dict[int, Verdict]:
        """Triage's verdict on each nucleus that it clears, which is none in an odd frame."""
        triage = self.bundle.manifest.triage
        if triage is None or detections.oddities:
            return {}
        scores = triage.scores(detections.suspicions).round(DECIMALS).tolist()
        return {
            at: Verdict(triage.normal_class, score, False, {}, None)
            for at, score in enumerate(scores)
            if score < triage.clear_below
        }
