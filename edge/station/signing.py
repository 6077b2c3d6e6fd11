"""Signing a slide: the reviewer's PIN, the rules, and proof that they saw it as it now is."""

import hashlib
import sqlite3
import uuid
from pathlib import Path

from edge.base.clock import clock_is_trusted, timestamp
from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.locks import is_being_scanned
from edge.rules.signoff import CellLabel, Evidence, Signoff, Statement, check_statement
from edge.store import people, reviews
from edge.store.database import transaction
from edge.store.gallery import StoredSlide, cells_as_found, stored_slide


def version_of(db: sqlite3.Connection, slide: StoredSlide) -> str:
    """Changes whenever the slide, its marks or its sign-offs do."""
    signed = [signoff.uid for signoff in reviews.standing(db, slide).history]
    seen = (slide.uid, slide.slide, sorted(reviews.marks_of(db, slide.id).items()), signed)
    return hashlib.sha256(ascii(seen).encode()).hexdigest()


def sign(
    db: sqlite3.Connection,
    data_folder: Path,
    slide_id: int,
    statement: Statement,
    reviewer: str,
    pin: str,
    version: str,
) -> Signoff:
    """Sign the slide with its cells' present marks, amending whatever was signed before.

    `version` is what `version_of` gave when the reviewer was shown the slide.
    """
    person, clock_trusted = people.check_pin(db, reviewer, pin), clock_is_trusted()
    with transaction(db):
        slide = stored_slide(db, slide_id)
        if is_being_scanned(data_folder, slide.slide.slide):
            raise CallError(_("This slide is still being scanned: finish the scan first."))
        if version != version_of(db, slide):
            raise CallError(_("The slide changed while this form was open: look at it again."))
        marks, amended = reviews.marks_of(db, slide_id), reviews.standing(db, slide).current
        abnormal_cells = any(map(slide.is_abnormal, marks.values()))
        check_statement(statement, slide.needs_glass, abnormal_cells, bool(amended))
        cells = enumerate(cells_as_found(db, slide_id))
        digest = reviews.digest_of(db, slide, slide.field_count)
        signoff = Signoff(
            uid=uuid.uuid4().hex,
            amends=tuple(earlier.uid for earlier in amended),
            reviewer=person.name,
            signed_at=timestamp(),
            clock_trusted=clock_trusted,
            statement=statement,
            evidence=Evidence(slide.field_count, slide.needs_glass, digest),
            labels=tuple(CellLabel(at, marks[cell]) for at, cell in cells if cell in marks),
        )
        reviews.add_signoff(db, slide, signoff, received=False)
    return signoff
