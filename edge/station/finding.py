"""Finding a stored cell on the glass. It stores nothing, and looks for one cell at a time."""

import secrets
import threading
from dataclasses import dataclass

from edge.base.errors import CallError
from edge.base.i18n import N_, _
from edge.capture.practice import PracticeRig
from edge.capture.source import Camera
from edge.imaging.calibration import Calibration, exposure_for
from edge.rules.marks import CellKey
from edge.scanning.finding.guidance import Guidance
from edge.scanning.finding.matching import detail_um
from edge.scanning.finding.stored_map import StoredMap, Target
from edge.station.calibrating import Calibrating
from edge.station.live_search import GAVE_WAY, LiveSearch
from edge.station.microscope import Microscope
from edge.station.slide_maps import version_of
from edge.station.stage import NO_MIDDLE, MotorisedStage
from edge.store.records import StoredSlide
from edge.store.store import Store

# A slide's landmarks are kept so long after its search: time to look at the next cell, and mark it.
MAP_KEPT_S = 600.0
CHANGED = N_("This slide has been changed meanwhile.")


class SearchEndedError(CallError):
    """That search no longer has the microscope. Another may be started."""


@dataclass(frozen=True, eq=False)
class SearchView:
    """`read_share` of the map can be recognised so far. `notice` says why a drive did not arrive.

    So many of the slide's pictures are `damaged`, and `own_damaged` if the cell's is among them.
    """

    barcode: str
    guidance: Guidance
    read_share: float
    is_driving: bool
    notice: str | None
    damaged: int
    own_damaged: bool


@dataclass(frozen=True, eq=False)
class _Started:
    token: str
    slide: StoredSlide
    target: Target
    search: LiveSearch


class Finding:
    """A search goes by the token that `start` gave, so that no page shows another's cell."""

    def __init__(
        self, store: Store, microscope: Microscope, calibrating: Calibrating, stage: MotorisedStage
    ) -> None:
        self._store, self._microscope = store, microscope
        self._calibrating, self._stage = calibrating, stage
        self._lock = threading.Lock()
        self._started: _Started | None = None
        self._forgetting: threading.Timer | None = None

    def objectives(self) -> list[str]:
        return [calibration.objective for calibration in self._calibrating.calibrations()]

    def usual_objective(self, slide_id: int) -> str | None:
        """The slide's own, or else the one that is nearest to it in scale."""
        setup, known = self._store.slides.setup(slide_id), self._calibrating.calibrations()
        own = setup.calibration and setup.calibration.objective

        def unlikeness(each: Calibration) -> tuple[bool, float]:
            ratio = each.um_per_px / setup.um_per_px
            return each.objective != own, max(ratio, 1 / ratio)

        return min(known, key=unlikeness).objective if known else None

    def start(self, cell_id: CellKey, objective: str | None = None) -> str:
        """For another cell of the same slide, it goes on from where the view is. Nothing moves."""
        with self._lock:
            with self._store.snapshot():
                (found,) = self._store.frames.cells([cell_id])
                slide = self._store.slides.stored(found.slide_id)
                calibration = self._calibration(objective or self.usual_objective(slide.id))
                kept = self._kept_for(slide, calibration)
                stored = kept.map if kept else StoredMap(self._store, slide, calibration.um_per_px)
            target = stored.target(found)
            stored.favour(target.part, target.on_map)
            if kept and not kept.ended and kept.calibration == calibration:
                (search := kept).aim(target)
            else:
                self._microscope.rig.probe()
                search = self._microscope.lend(
                    lambda: LiveSearch(
                        self._store,
                        slide.slide,
                        stored,
                        target,
                        self._camera(slide.barcode, calibration),
                        calibration,
                        self._stage,
                        self._forget_later,
                    )
                )
            self._started = _Started(secrets.token_urlsafe(), slide, target, search)
            return self._started.token

    def look(self, token: str) -> SearchView:
        """Ask every second or so, or the motors stop and then the camera is let go."""
        started = self._running(token)
        search, damaged = started.search, started.search.map.damaged
        view = SearchView(
            started.slide.barcode,
            search.look(),
            search.map.read_share,
            search.is_driving,
            search.notice,
            len(damaged),
            started.target.field in damaged,
        )
        if search.target is not started.target:  # Another page has just aimed it elsewhere.
            raise SearchEndedError(_(GAVE_WAY))
        return view

    def drive(self, token: str) -> None:
        """Have the motorised stage go to the cell. It returns at once."""
        if not self._stage.configured:
            raise CallError(_("No motorised stage is set up: set one up first."))
        if not self._stage.has_middle:
            raise CallError(_(NO_MIDDLE))
        with self._lock:
            self._running(token).search.drive()

    def stop(self, token: str | None = None) -> None:
        """A drive, at once. Without a token, whoever began it."""
        if (started := self._started) and token in (None, started.token):
            started.search.stop()

    def _running(self, token: str) -> _Started:
        if not ((started := self._started) and started.token == token):
            raise SearchEndedError(_(GAVE_WAY))
        # Fields that were withdrawn meanwhile may be another patient's.
        if version_of(self._store.slides.stored(started.slide.id)) != version_of(started.slide):
            started.search.close(CHANGED)
        if why := started.search.ended:
            raise SearchEndedError(why)
        return started

    def _calibration(self, objective: str | None) -> Calibration:
        if objective is None:
            raise CallError(_("No objective is calibrated: calibrate one under Scan first."))
        if not (calibration := self._calibrating.present(objective)):
            raise CallError(_("No objective is called %(name)s.") % {"name": objective})
        return calibration

    def _kept_for(self, slide: StoredSlide, calibration: Calibration) -> LiveSearch | None:
        """The last search, if its map will do."""
        if not (last := self._started) or version_of(last.slide) != version_of(slide):
            return None
        is_alike = last.search.map.detail_um == detail_um(calibration.um_per_px)
        return last.search if is_alike and last.slide.id == slide.id else None

    def _camera(self, barcode: str, calibration: Calibration) -> Camera:
        if isinstance(rig := self._microscope.rig, PracticeRig):
            return rig.on_slide_put_back(barcode)
        return rig.on_smear(barcode, exposure_for(calibration))

    def _forget_later(self) -> None:
        if self._forgetting:
            self._forgetting.cancel()
        self._forgetting = threading.Timer(MAP_KEPT_S, self._forget)
        self._forgetting.daemon = True
        self._forgetting.start()

    def _forget(self) -> None:
        with self._lock:
            if self._started and self._started.search.ended:
                self._started = None
