"""A bundle at work on pixels: from a frame to its judged cells. It stores nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge import finder
from edge.bundle import Bundle
from edge.crops import crop_nucleus, rescale
from edge.ensemble import DECIMALS, Ensemble
from edge.errors import BundleError
from edge.familiarity import oddities, traits_of
from edge.images import Pixels
from edge.learning.site import Site
from edge.records import Cell, Verdict
from edge.selftest import tested_model
from edge.stain import Stain, measure_stain, normalized
from edge.triage import is_audited


@dataclass(frozen=True, eq=False)
class Survey:
    """What the finder makes of a frame.

    `nuclei` (n, 2) are x, y in the frame's pixels. For each there is the finder's certainty that
    it is a nucleus, and its logit that it is abnormal. A familiar frame has no `oddities`.
    """

    nuclei: np.ndarray
    certainties: np.ndarray
    suspicions: np.ndarray
    stain: Stain
    traits: dict[str, float]
    oddities: tuple[str, ...]


class Screener:
    """For one thread at a time."""

    def __init__(self, bundle: Bundle, threads: int = 1, all_models: bool = False) -> None:
        manifest = bundle.manifest
        if manifest.finder is None or manifest.crop_um is None:
            raise BundleError(
                "This bundle was made from single cells and has no finder, so it cannot screen"
                " frames: use it with `edge-screen classify`."
            )
        self.bundle, self._all_models = bundle, all_models
        self._spec, self.crop_um = manifest.finder, manifest.crop_um
        self.finder = tested_model(bundle, manifest.finder.file, threads)
        self._ensemble = Ensemble(bundle, threads, shortcut=not all_models)

    @property
    def finder_um_per_px(self) -> float:
        return self._spec.um_per_px

    def locate(self, pixels: Pixels, um_per_px: float, scaled: Pixels | None = None) -> Survey:
        """`scaled` is the frame at `finder_um_per_px`, if the caller has made it already."""
        spec, factor = self._spec, um_per_px / self._spec.um_per_px
        scaled = rescale(pixels, factor) if scaled is None else scaled
        stain = measure_stain(scaled)
        maps = finder.maps_of(
            lambda tile: self.finder(normalized(tile, stain) if spec.normalized else tile),
            self.finder.input_shape,
            scaled,
        )
        heat = finder.heat_of(maps)
        nuclei = finder.nuclei_in(heat, spec.abnormal_weight, spec.threshold, factor, pixels.shape)
        traits = traits_of(stain, finder.zoom_of(maps))
        return Survey(
            nuclei,
            finder.values_at(heat, nuclei, factor)[:, finder.NUCLEUS],
            finder.suspicions_at(maps, nuclei, factor),
            stain,
            traits,
            oddities(traits, self.bundle.manifest.familiar),
        )

    def judge(
        self,
        pixels: Pixels,
        um_per_px: float,
        survey: Survey,
        wanted: Sequence[int],
        site: Site | None = None,
    ) -> list[Cell | None]:
        """A cell for each `wanted` nucleus of the survey, or None where it is only debris.

        Which are debris does not depend on the shortcuts, so all modes count the same cells.
        """
        xs, ys = survey.nuclei.T.tolist()
        crops = {at: crop_nucleus(pixels, xs[at], ys[at], self.crop_um, um_per_px) for at in wanted}
        plain = self._plainly_normal(survey)
        # Where triage is distrusted all are audited, so that learning still sees what it misses.
        distrusted = site is not None and site.distrusts_triage
        audited = {at for at in wanted if at in plain and (distrusted or is_audited(crops[at]))}
        cleared = {} if self._all_models else {at: plain[at] for at in plain.keys() - audited}
        doubtful = [at for at in wanted if at not in cleared]
        may_be_debris = [at not in plain for at in doubtful]
        judged = self._ensemble.sift(
            [crops[at] for at in doubtful], survey.stain, site, may_be_debris
        )
        verdicts = cleared | dict(zip(doubtful, judged, strict=True))
        certainties = survey.certainties.astype(float).round(DECIMALS).tolist()
        return [
            Cell(xs[at], ys[at], verdict, certainties[at], audited=at in audited)
            if (verdict := verdicts[at])
            else None
            for at in wanted
        ]

    def screen(
        self, pixels: Pixels, um_per_px: float, site: Site | None = None
    ) -> tuple[Cell, ...]:
        survey = self.locate(pixels, um_per_px)
        cells = self.judge(pixels, um_per_px, survey, range(len(survey.nuclei)), site)
        return tuple(cell for cell in cells if cell)

    def _plainly_normal(self, survey: Survey) -> dict[int, Verdict]:
        """Triage's verdict on each nucleus that it clears, which is none in an odd frame."""
        triage = self.bundle.manifest.triage
        if triage is None or survey.oddities:
            return {}
        scores = triage.scores(survey.suspicions).round(DECIMALS).tolist()
        return {
            at: Verdict(triage.normal_class, score, False, {}, None)
            for at, score in enumerate(scores)
            if score < triage.clear_below
        }
