"""What a table of known diagnoses would change, and all that stands in its way."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from edge.base.errors import CallError
from edge.base.i18n import _, ngettext
from edge.base.names import MAX_BARCODE_LENGTH, barcode_key
from edge.rules.bethesda import Result
from edge.rules.bethesda_wording import short_name
from edge.rules.diagnoses import Basis
from edge.rules.diagnosis_names import basis_named, is_unsatisfactory, result_named
from edge.rules.written_ids import looks_rewritten
from edge.station.reference_checks import Planned, planned
from edge.station.table_slides import TableSlides
from edge.store.store import Store
from edge.transfer.diagnosis_table import TableRow

# In the place of a diagnosis, this takes it back. "None" could be read as nothing abnormal.
REMOVE = "remove"
_LINES_NAMED = 10


@dataclass(frozen=True)
class Problem:
    """With `unknown_slide`, all that is wrong is that no such slide has been scanned."""

    line: int
    message: str
    unknown_slide: bool = False

    def __str__(self) -> str:
        return _("Line %(line)d: %(message)s") % {"line": self.line, "message": self.message}


@dataclass
class Plan:
    """It is carried out whole, or with any problem not at all."""

    slides: list[Planned] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def changes(self) -> list[Planned]:
        return [each for each in self.slides if each.is_change]

    @property
    def version(self) -> str:
        """The same for plans that change the same things."""
        return hashlib.sha256(repr(self.changes).encode()).hexdigest()

    @property
    def worst_first(self) -> list[Problem]:
        """A whole archive's table has many slides that are merely not scanned."""
        return sorted(self.problems, key=lambda problem: problem.unknown_slide)

    @property
    def unknown_count(self) -> int:
        return sum(problem.unknown_slide for problem in self.problems)


def plan_for(store: Store, rows: Sequence[TableRow], skip_unknown: bool) -> Plan:
    """Within a snapshot or a transaction."""
    plan, slides = Plan(), TableSlides(store, [row.slide for row in rows])
    first: dict[int, tuple[int, Result | None]] = {}
    blank, unknown, padded = [], [], []
    for row in rows:
        if not row.diagnosis:
            blank.append(row.line)
            continue
        try:
            if (slide_id := slides.find(row.slide)) is None:
                unknown.append(row.line)
                plan.problems += [] if skip_unknown else [_unknown(row)]
                continue
            result = _result(row.diagnosis)
            if slide_id in first:
                _check_agrees(store.slides.name_of(slide_id), result, *first[slide_id])
                continue
            first[slide_id] = row.line, result
            plan.slides.append(entry := planned(store, slide_id, result, _basis(row.basis)))
            if barcode_key(entry.barcode) not in barcode_key(row.slide):
                padded.append(f"{row.slide} → {entry.barcode}")
        except CallError as error:
            plan.problems.append(Problem(row.line, str(error)))
    if unknown and not (plan.slides or plan.problems):
        plan.problems.append(Problem(unknown[0], _("None of the table's slides is stored here.")))
    plan.notes = _notes(blank, unknown if skip_unknown else [], padded)
    return plan


def _quoted(text: str) -> str:
    """Hidden characters are shown, since they may be all that is wrong."""
    cut = text[:MAX_BARCODE_LENGTH] + "…" * (len(text) > MAX_BARCODE_LENGTH)
    return "“" + "".join(char if char.isprintable() else ascii(char)[1:-1] for char in cut) + "”"


def _unknown(row: TableRow) -> Problem:
    if looks_rewritten(row.slide):
        message = _(
            "No slide has the ID %(slide)s. A spreadsheet may have made a number or a date of it:"
            " format the column as text, and type the ID again."
        )
    else:
        message = _("No slide has the ID %(slide)s: check the ID, or scan the slide first.")
    return Problem(row.line, message % {"slide": _quoted(row.slide)}, unknown_slide=True)


def _result(text: str) -> Result | None:
    if text.casefold() == REMOVE:
        return None
    if result := result_named(text):
        return result
    if is_unsatisfactory(text):
        raise CallError(_("An unsatisfactory slide has no diagnosis to teach: leave it out."))
    message = _("%(text)s is not a clear diagnosis: write one of %(results)s.")
    raise CallError(message % {"text": _quoted(text), "results": ", ".join(Result)})


def _basis(text: str) -> Basis:
    if basis := basis_named(text):
        return basis
    message = _("%(text)s is not a basis of a diagnosis: write one of %(bases)s.")
    raise CallError(message % {"text": _quoted(text), "bases": ", ".join(Basis)})


def _check_agrees(barcode: str, result: Result | None, line: int, earlier: Result | None) -> None:
    if result != earlier:
        here, there = (short_name(each) if each else REMOVE for each in (result, earlier))
        message = _("Slide %(slide)s is %(here)s here, and %(there)s on line %(line)d: keep one.")
        raise CallError(message % {"slide": barcode, "here": here, "there": there, "line": line})


def _some(items: Sequence[object]) -> str:
    named, more = ", ".join(map(str, items[:_LINES_NAMED])), len(items) - _LINES_NAMED
    return named + " " + _("and %(count)d more") % {"count": more} if more > 0 else named


def _notes(blank: list[int], unknown: list[int], padded: list[str]) -> list[str]:
    no_diagnosis = ngettext(
        "%(num)d row has no diagnosis, and changes nothing: line %(which)s.",
        "%(num)d rows have no diagnosis, and change nothing: lines %(which)s.",
        len(blank),
    )
    no_slide = ngettext(
        "%(num)d row is left out, since no such slide is stored: line %(which)s.",
        "%(num)d rows are left out, since no such slides are stored: lines %(which)s.",
        len(unknown),
    )
    no_zeros = _("IDs that a spreadsheet made numbers of are read as: %(which)s.")
    return [
        message % {"num": len(items), "which": _some(items)}
        for message, items in ((no_diagnosis, blank), (no_slide, unknown), (no_zeros, padded))
        if items
    ]
