"""Merging a backup into the store. Each slide comes in whole or not at all, and only adds."""

import sqlite3
from collections.abc import Iterator

from edge.base.errors import CallError, DamageError
from edge.store import checks, gallery, results
from edge.store.audit import damage_to
from edge.store.database import FILE_NAME, explanation, folder_of, is_damage, transaction
from edge.transfer import received_scan
from edge.transfer.backup import restored_review, restored_scan
from edge.transfer.dossier import dossier_of
from edge.transfer.parcel_reader import DAMAGE
from edge.transfer.receiving import Receipt, receipt_for


def restore_slides(
    db: sqlite3.Connection, backup: sqlite3.Connection, same_rig: bool
) -> Iterator[Receipt]:
    """Each receipt comes once its slide is durable. Restoring again changes nothing."""
    for number in checks.slide_numbers(backup):
        name = checks.name_of(backup, number)
        try:
            with transaction(db):
                receipt = _restore(db, backup, number, same_rig)
        except CallError as error:
            receipt = Receipt(name, None, f"Refused. {error}", True)
        except (DamageError, sqlite3.Error, *DAMAGE) as error:
            if isinstance(error, sqlite3.Error) and not is_damage(error):
                raise explanation(error, folder_of(db) / FILE_NAME) from error
            if any(damage_to(backup, number)):
                why = "It is damaged in the backup: restore another one as well."
            else:
                why = "It does not fit what this store has of it: run `edge-screen verify`."
            receipt = Receipt(name, None, f"Refused. {why}", True)
        yield receipt


def _restore(
    db: sqlite3.Connection, backup: sqlite3.Connection, number: int, same_rig: bool
) -> Receipt:
    theirs = dossier_of(backup, number)
    known = results.number_with_uid(db, theirs.stored.uid)
    slide_id, news = restored_scan.restore_scan(db, known, backup, theirs)
    if same_rig and not received_scan.is_received(backup, number):
        with results.changing(db, slide_id):
            db.execute("DELETE FROM received_slides WHERE slide_id = ?", (slide_id,))
    slide = gallery.stored_slide(db, slide_id)
    more, warnings = restored_review.restore_review(db, slide, backup, theirs)
    renamed = known is None and slide.slide.slide != theirs.slide.slide
    return receipt_for(db, slide, [*news, *more], renamed, theirs.standing.contested, warnings)
