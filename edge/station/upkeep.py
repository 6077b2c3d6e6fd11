"""Checking a rig's health and speed, and learning from its diagnosed slides."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from edge.base.errors import DamageError
from edge.base.i18n import _
from edge.bundle.manifest import slide_rule_in
from edge.capture.files import FileSource
from edge.capture.rigs import Rig
from edge.capture.setup import Setup
from edge.capture.source import FiniteSource
from edge.imaging import synthetic
from edge.imaging.scaling import known_scale
from edge.scanning.workers import screeners_for
from edge.screening.ensemble import Ensemble
from edge.station.models import Models
from edge.store.slide_record import LearnedRecord
from edge.store.store import Store
from edge.transfer.summary import SlideSummary
from edge.upkeep.doctor.examination import SYSTEM, examine
from edge.upkeep.doctor.finding import Finding, Level
from edge.upkeep.doctor.storage import check_persistence, check_space
from edge.upkeep.learning.choosing import is_unsafe, propose
from edge.upkeep.learning.gathering import known_slide
from edge.upkeep.learning.known_slide import KnownSlide
from edge.upkeep.learning.needs import Needs, diagnosed_slides
from edge.upkeep.learning.proposal import Note, Proposal, Refusal
from edge.upkeep.learning.reference_cells import reference_of
from edge.upkeep.speed_trial import Speed, scratch_folder, time_fields, write_synthetic_fields


class Upkeep:
    def __init__(self, store: Store, rig: Rig, models: Models) -> None:
        self._store, self._rig, self._models = store, rig, models

    def doctor(self) -> Iterator[tuple[str, Finding]]:
        return examine(self._store, self._rig)

    def storage_warnings(self) -> list[str]:
        """Of a data folder that will lose results, to be shown before work is put into it."""
        warnings = []
        if check_persistence(self._store.folder, SYSTEM).level is Level.FAILED:
            warnings.append(_("Results stored here may vanish at the next restart: export them."))
        if check_space(self._store).level is not Level.OK:
            warnings.append(_("The disk is nearly full: archive signed slides under Upkeep."))
        return warnings

    def is_calibrated(self) -> bool:
        return bool(self._store.calibrations.objectives())

    def has_slides(self) -> bool:
        return self._store.slides.any()

    def time_screening(
        self,
        at_least_s: float,
        source: FiniteSource | None = None,
        um_per_px: float | None = None,
        all_models: bool = False,
    ) -> Speed:
        """On those fields, or on synthetic ones. Nothing is kept."""
        setup = Setup(known_scale(um_per_px) if source else synthetic.UM_PER_PX)
        bundle = self._models.bundle
        with scratch_folder(self._store.folder) as folder:
            source = source or FileSource(*write_synthetic_fields(Path(folder)))
            screeners = screeners_for(source, bundle, self._models.threads, all_models)
            return time_fields(Path(folder), source, setup, screeners, at_least_s)

    def learning_needs(self) -> Needs:
        """No model is run for this."""
        return diagnosed_slides(self._store)[1]

    def learn(
        self,
        keep: bool = True,
        progress: Callable[[list[SlideSummary]], Iterable[SlideSummary]] = iter,
    ) -> Proposal:
        """Try a change on held-back slides, and if it passes and is to be kept, put it in use.

        `progress` is handed the slides, and gives each back when its turn comes.
        """
        store, bundle = self._store, self._models.bundle
        rule, reference = slide_rule_in(bundle.manifest_text.decode()), reference_of(bundle)
        summaries, needs = diagnosed_slides(store)
        in_use = None
        with suppress(DamageError):  # A damaged version screens nothing, and learning replaces it.
            in_use = store.learned.site(self.learned_in_use())
        if not (needs.met or in_use):
            return Proposal(needs, refusal=Refusal.TOO_FEW_SLIDES)
        ensemble, slides, unread = Ensemble(bundle, self._models.threads), list[KnownSlide](), []
        for summary in progress(summaries):
            slide = None
            with suppress(DamageError):
                slide = known_slide(store, bundle, rule, ensemble, summary)
            if slide:
                slides.append(slide)
            else:
                unread.append(summary.stored.barcode)
        threshold = bundle.manifest.flag_threshold
        proposal = propose(slides, reference, rule, threshold)
        needs = replace(proposal.needs, too_small=needs.too_small)
        proposal = replace(proposal, needs=needs, unread=tuple(unread))
        if proposal.site and proposal.trial:
            if keep:
                store.learned.adopt(bundle.identity, proposal.site, asdict(proposal.trial))
        elif in_use and is_unsafe(in_use, slides, rule, threshold):
            if keep:
                store.learned.use(bundle.identity, None)
            return replace(proposal, notes=(Note.WITHDRAWN,))
        return proposal

    def undo_learning(self) -> None:
        self._store.learned.undo(self._models.bundle.identity)

    def learned_in_use(self) -> str | None:
        return self._store.learned.in_use(self._models.bundle.identity)

    def learned_versions(self) -> list[LearnedRecord]:
        """Those for this bundle, oldest first."""
        identity = self._models.bundle.identity
        return [record for record in self._store.learned.versions() if record.bundle == identity]
