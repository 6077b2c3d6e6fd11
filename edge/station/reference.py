"""Giving slides their known diagnoses, for the site to learn from and to be checked against."""

from collections.abc import Iterable

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.rules.bethesda import Result
from edge.rules.diagnoses import Basis
from edge.station import reference_checks
from edge.station.reference_checks import Doubt, Planned, planned, unchanged
from edge.station.reference_plan import Plan, plan_for
from edge.station.review import Review, SlideKey
from edge.store.store import Store
from edge.transfer.diagnosis_table import read_diagnosis_table
from edge.transfer.summary import summaries_of


class Reference:
    """An unsigned slide with a known diagnosis leaves the worklist. A signed one stays as it is.

    Each entry is kept with whom it was made `by`. Given a `pin`, that must be a reviewer's.
    """

    def __init__(self, store: Store, review: Review) -> None:
        self._store, self._review = store, review

    def slides(self) -> list[Planned]:
        """Those with a known diagnosis, as that would leave them."""
        store = self._store
        with store.snapshot():
            summaries = summaries_of(store, store.diagnoses.slide_ids())
            return [each for s in summaries if (each := unchanged(store, s)).result]

    def obstacle(self, slide: SlideKey) -> str | None:
        """Why it cannot be given a known diagnosis."""
        return reference_checks.obstacle(self._review.summary(slide))

    def doubt_of(self, slide: SlideKey, result: Result) -> Doubt | None:
        with self._store.snapshot():
            return reference_checks.doubt_of(self._store, self._review.summary(slide), result)

    def enter(
        self,
        slide: SlideKey,
        result: Result,
        by: str | None = None,
        pin: str | None = None,
        version: str | None = None,
        basis: Basis = Basis.GLASS,
    ) -> Planned:
        """`version` is what `Review.version` gave when the person was shown the slide."""
        by = self._name(by, pin)
        with self._store.transaction():
            entry = planned(self._store, self._review.id_of(slide), Result(result), Basis(basis))
            if entry.is_change and version not in (None, self._review.version(entry.id)):
                raise CallError(_("The slide has changed since you saw it: check it again."))
            self._record([entry], by)
        return entry

    def remove(
        self, slides: Iterable[SlideKey], by: str | None = None, pin: str | None = None
    ) -> Plan:
        """Take their diagnoses back, which returns the unsigned ones to the worklist."""
        by, slides = self._name(by, pin), [slides] if isinstance(slides, str) else slides
        with self._store.transaction():
            ids = dict.fromkeys(map(self._review.id_of, slides))
            plan = Plan([planned(self._store, slide_id, None) for slide_id in ids])
            self._record(plan.slides, by)
        return plan

    def check_table(self, content: bytes, skip_unknown: bool = False) -> Plan:
        """What `enter_table` would do with a file of this content."""
        rows = read_diagnosis_table(content)
        with self._store.snapshot():
            return plan_for(self._store, rows, skip_unknown)

    def enter_table(
        self,
        content: bytes,
        skip_unknown: bool = False,
        by: str | None = None,
        pin: str | None = None,
        version: str | None = None,
    ) -> Plan:
        """All of it, or nothing if the plan has `problems`. `version` is that of a plan shown."""
        rows, by = read_diagnosis_table(content), self._name(by, pin)
        with self._store.transaction():
            plan = plan_for(self._store, rows, skip_unknown)
            if not plan.problems and plan.changes:
                if version not in (None, plan.version):
                    message = _("Its slides have changed since you saw them: choose it again.")
                    raise CallError(_("Nothing was changed.") + " " + message)
                self._record(plan.slides, by)
        return plan

    def _name(self, by: str | None, pin: str | None) -> str | None:
        return by if pin is None else self._store.people.check_pin(by or "", pin).name

    def _record(self, entries: Iterable[Planned], by: str | None) -> None:
        for entry in entries:
            if entry.is_change:
                self._store.diagnoses.record(entry.id, entry.result, by, entry.basis)
