"""Slides in the store: their setup, their outcome so far, and whether they take more frames."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import suppress

from edge.base.errors import BarcodeTakenError, CallError, DamageError
from edge.base.faults import Oddity
from edge.base.i18n import _
from edge.base.names import barcode_key
from edge.base.records import Origin, Outcome, Slide, Specimen, Status
from edge.base.typed_json import from_json
from edge.capture.setup import Setup
from edge.imaging.cuts import FieldSize
from edge.rules.corrections import Correction, History, history_of
from edge.rules.diagnoses import DiagnosisEntry, KnownDiagnosis
from edge.rules.outcome import with_counts
from edge.rules.tally import Tally
from edge.store import chain, schema_2
from edge.store.archived import check_not_archived, whereabouts_of
from edge.store.calibrations import calibration_from, calibration_values
from edge.store.chain import NO_SLIDE, Kind
from edge.store.database import Database, Part
from edge.store.reading import checked_entries, checked_rows, damage, name_of, not_stored, slide_ids
from edge.store.records import StoredSlide
from edge.store.slide_record import ScanRecord
from edge.store.space import Space
from edge.store.writing import Values, as_json, changing, discard_large_row, insert, update

# A scan can go on while it is incomplete or has a gap that a retake might close.
KEEPS_FOOTPRINTS = (
    "NOT sealed AND (NOT complete OR json_extract(tally, '$.gaps') != '{}'"
    " OR coalesce(json_extract(tally, '$.withdrawn_gaps'), 0))"
)


def _tally_from(row: sqlite3.Row) -> Tally:
    return from_json(Tally, json.loads(schema_2.slide_row(dict(row))["tally"]))


def slide_from(row: sqlite3.Row) -> Slide:
    oddity = schema_2.slide_row(dict(row))["unfamiliar_reason"]
    slide = Slide(
        barcode=row["slide"],
        outcome=Outcome(row["outcome"]),
        score=row["score"],
        cell_count=row["cell_count"],
        flagged_count=row["flagged_count"],
        area_mm2=row["area_mm2"],
        complete=bool(row["complete"]),
        adequate=bool(row["adequate"]),
        unfamiliar=bool(row["unfamiliar"]),
        bundle=row["bundle"],
        specimen=Specimen(row["specimen"]),
        origin=Origin(row["origin"]),
        oddity=Oddity(oddity) if oddity else None,
        learned=row["learned"],
    )
    return with_counts(slide, _tally_from(row))


def _progress_values(slide: Slide, tally: Tally) -> Values:
    """The columns that change as a scan goes on, or is corrected."""
    counts = ("outcome", "score", "cell_count", "flagged_count", "area_mm2")
    values = {
        name: getattr(slide, name) for name in (*counts, "complete", "adequate", "unfamiliar")
    }
    return values | {
        "specimen": slide.specimen,
        "unfamiliar_reason": slide.oddity,
        "tally": as_json(tally),
    }


def _own_rows(db: sqlite3.Connection, slide_id: int) -> tuple[sqlite3.Row, bool]:
    """The slide's row, and whether it was received."""
    if slide_id == NO_SLIDE or not (
        chain.digest_entered(db, slide_id, Kind.SETUP, slide_id)
        or db.execute("SELECT 1 FROM slides WHERE id = ?", (slide_id,)).fetchone()
    ):
        raise not_stored()
    (row,), _, received = checked_rows(db, slide_id, Kind.SLIDE, slide_id)
    return row, bool(received)


def _keeps_footprints(row: sqlite3.Row) -> bool:
    """As `KEEPS_FOOTPRINTS` says."""
    return not row["sealed"] and not (row["complete"] and not _tally_from(row).may_need_retakes)


def _clock_trusted(row: sqlite3.Row) -> bool | None:
    return None if row["clock_trusted"] is None else bool(row["clock_trusted"])


class Slides(Part):
    def __init__(self, database: Database, space: Space) -> None:
        super().__init__(database)
        self._space = space

    def ids(self) -> list[int]:
        """In the order in which they were begun, damaged ones included."""
        with self._reading() as db:
            return slide_ids(db)

    def any(self) -> bool:
        with self._reading() as db:
            return db.execute("SELECT 1 FROM slides LIMIT 1").fetchone() is not None

    def own_ids(self) -> list[int]:
        """Those that were scanned into this store, and not received."""
        with self._reading() as db:
            received = {row[0] for row in db.execute("SELECT slide_id FROM received_slides")}
            return [slide_id for slide_id in slide_ids(db) if slide_id not in received]

    def name_of(self, slide_id: int) -> str:
        """For naming a slide that may be damaged."""
        with self._reading() as db:
            return name_of(db, slide_id)

    def find(self, barcode: str) -> int | None:
        """By that very ID, or else by the one that differs only in letter case or Unicode form.

        The index of barcodes is believed only where the slide's own row agrees.
        """
        with self._reading() as db:
            row = db.execute("SELECT id FROM slides WHERE slide = ?", (barcode,)).fetchone()
            if row and name_of(db, row["id"]) == barcode:
                return int(row["id"])
            alike = self._alike(barcode)
            if row or barcode in alike.values():
                raise damage(db)
        if len(alike) > 1:
            message = _("The ID %(slide)s could mean %(names)s: say which.")
            raise CallError(message % {"slide": barcode, "names": _(" or ").join(alike.values())})
        return next(iter(alike), None)

    def barcodes(self) -> dict[int, str]:
        """Of all slides, unchecked: only for finding out which to ask for."""
        with self._reading() as db:
            rows = db.execute("SELECT id, slide FROM slides NOT INDEXED")
            return {slide_id: str(name) for slide_id, name in rows}

    def _alike(self, barcode: str) -> dict[int, str]:
        key = barcode_key(barcode)
        return {n: name for n, name in self.barcodes().items() if barcode_key(name) == key}

    def id_of(self, barcode: str) -> int:
        if slide_id := self.find(barcode):
            return slide_id
        raise CallError(
            _("No slide has the ID %(slide)s: `edge-screen list` shows those stored.")
            % {"slide": barcode}
        )

    def with_uid(self, uid: str) -> int | None:
        with self._reading() as db:
            row = db.execute("SELECT id FROM slides WHERE uid = ?", (uid,)).fetchone()
        return row["id"] if row else None

    def get(self, slide_id: int) -> Slide:
        with self._reading() as db:
            return slide_from(_own_rows(db, slide_id)[0])

    def stored(self, slide_id: int) -> StoredSlide:
        with self._reading() as db:
            row, received = _own_rows(db, slide_id)
            (bundle,), _ = checked_rows(db, slide_id, Kind.SETUP, slide_id)
            query = "SELECT status, count(*) FROM frames WHERE slide_id = ? GROUP BY status"
            counts = dict(db.execute(query, (slide_id,)))
            entered = len(chain.keys_entered(db, slide_id, Kind.FRAME))
            if sum(counts.values()) != entered or counts.keys() - {*Status}:
                raise damage(db, slide_id)
            history, archived = self.history(slide_id), whereabouts_of(db, slide_id)
            diagnoses = checked_entries(db, slide_id, Kind.DIAGNOSIS)
        manifest = json.loads(bundle["manifest"])
        entries = (from_json(DiagnosisEntry, json.loads(each["record"])) for each in diagnoses)
        return StoredSlide(
            id=slide_id,
            uid=row["uid"],
            slide=slide_from(row),
            started_at=row["started_at"],
            clock_trusted=_clock_trusted(row),
            um_per_px=row["um_per_px"],
            classes=tuple(manifest["classes"]),
            abnormal=tuple(manifest["abnormal"]),
            field_size=FieldSize(**size) if (size := manifest.get("field_size")) else None,
            frames={Status(status): count for status, count in counts.items()},
            resumable=_keeps_footprints(row) and not (history.voided or archived),
            received=received,
            history=history,
            fields_counted=_tally_from(row).fields,
            known=KnownDiagnosis(tuple(entries)),
            archived=archived,
        )

    def history(self, slide_id: int) -> History:
        with self._reading() as db:
            rows = checked_entries(db, slide_id, Kind.CORRECTION)
        return history_of(from_json(Correction, json.loads(row["record"])) for row in rows)

    def scan_record(self, slide_id: int) -> ScanRecord:
        with self._reading() as db:
            row, received = _own_rows(db, slide_id)
            (bundle,), calibrations = checked_rows(db, slide_id, Kind.SETUP, slide_id)
        return ScanRecord(
            slide=slide_from(row),
            tally=_tally_from(row),
            started_at=row["started_at"],
            clock_trusted=_clock_trusted(row),
            um_per_px=row["um_per_px"],
            calibration=calibration_from(calibrations[0]) if calibrations else None,
            manifest=bundle["manifest"],
            resumable=_keeps_footprints(row),
            received=received,
        )

    def setup(self, slide_id: int) -> Setup:
        scan = self.scan_record(slide_id)
        return Setup(scan.um_per_px, scan.slide.specimen, scan.slide.origin, scan.calibration)

    def unfinished(self, most: int, start: int = 0) -> Iterator[StoredSlide]:
        """The scans that can be taken up again, which a damaged one cannot.

        The latest come first, and those that lack only retakes after the incomplete ones.
        """
        query = (
            "SELECT id FROM slides JOIN worklist ON slide_id = id"
            f" WHERE awaiting AND {KEEPS_FOOTPRINTS} ORDER BY complete, id DESC LIMIT ? OFFSET ?"
        )
        with self._reading() as db:
            rows = db.execute(query, (most, start)).fetchall()
        for (slide_id,) in rows:
            with suppress(DamageError):
                yield self.stored(slide_id)

    def latest_specimen(self) -> Specimen | None:
        """Of the slide that was last begun in this store, unless that is damaged."""
        query = (
            "SELECT id FROM slides WHERE id NOT IN (SELECT slide_id FROM received_slides)"
            " ORDER BY id DESC LIMIT 1"
        )
        with suppress(DamageError), self._reading() as db:
            if row := db.execute(query).fetchone():
                return self.get(row["id"]).specimen
        return None

    def latest_start(self) -> str | None:
        with self._reading() as db:
            row = db.execute("SELECT id FROM slides ORDER BY started_at DESC LIMIT 1").fetchone()
            return self.stored(row["id"]).started_at if row else None

    def last_own_start(self) -> str | None:
        """Of the slide that was last begun in this store. Unchecked, and quick at any size."""
        query = (
            "SELECT started_at FROM slides WHERE id NOT IN (SELECT slide_id FROM received_slides)"
            " ORDER BY id DESC LIMIT 1"
        )
        with self._reading() as db:
            return str(row[0]) if (row := db.execute(query).fetchone()) else None

    def can_resume(self, slide_id: int) -> bool:
        with self._reading() as db:
            row, _ = _own_rows(db, slide_id)
            apart = self.history(slide_id).voided or whereabouts_of(db, slide_id)
            return _keeps_footprints(row) and not apart

    def check_resumable(self, slide_id: int) -> None:
        if not self.can_resume(slide_id):
            with self._reading() as db:
                check_not_archived(db, slide_id)
            raise CallError(
                _(
                    "Slide %(slide)s is finished, signed or void, and takes no more frames: scan"
                    " under a new ID."
                )
                % {"slide": self.name_of(slide_id)}
            )

    def holders(self, barcode: str) -> list[int]:
        """The slides whose IDs keep a new one from having this."""
        return list(self._alike(barcode))

    def check_unused(self, barcode: str, but: int | None = None) -> None:
        for slide_id in (holder for holder in self.holders(barcode) if holder != but):
            message = _("Slide %(slide)s is already stored, and two slides are never mixed.")
            raise BarcodeTakenError(
                message % {"slide": self.name_of(slide_id)}, self.can_resume(slide_id)
            )

    def add(self, uid: str, scan: ScanRecord) -> int:
        """With none of its frames yet. Unless the scan is `resumable`, it is sealed."""
        slide = scan.slide
        with self._writing() as db:
            if not scan.received:
                self.check_unused(slide.barcode)
            self._space.take_reading()
            _add_bundle(db, slide.bundle, scan.manifest)
            fixed = {name: getattr(slide, name) for name in ("bundle", "origin", "learned")}
            begun = {
                name: getattr(scan, name) for name in ("started_at", "clock_trusted", "um_per_px")
            }
            own = {"uid": uid, "slide": slide.barcode, "sealed": not scan.resumable}
            progress = _progress_values(slide, scan.tally)
            slide_id = insert(db, "slides", {**own, **fixed, **begun, **progress})
            if scan.received:
                insert(db, "received_slides", {"slide_id": slide_id})
            if scan.calibration:
                values = calibration_values(scan.calibration)
                insert(db, "slide_calibrations", {"slide_id": slide_id, **values})
            for kind in (Kind.SETUP, Kind.SLIDE):
                chain.enter(db, slide_id, kind, slide_id)
        return slide_id

    def update(self, slide_id: int, slide: Slide, tally: Tally) -> None:
        """Record how a slide stands now. What was fixed when it was begun stays as it is."""
        with self._writing() as db:
            could_go_on = _keeps_footprints(_own_rows(db, slide_id)[0])
            with changing(db, slide_id):
                update(db, "slides", slide_id, _progress_values(slide, tally))
            if not could_go_on or (slide.complete and not tally.may_need_retakes):
                self.seal(slide_id)

    def rename(self, slide_id: int, barcode: str) -> None:
        with self._writing() as db, changing(db, slide_id):
            update(db, "slides", slide_id, {"slide": barcode})

    def seal(self, slide_id: int) -> None:
        """For a slide that is complete, signed or scanned elsewhere: no scan here adds to it."""
        with self._writing() as db:
            with changing(db, slide_id):
                update(db, "slides", slide_id, {"sealed": True})
            _drop_footprints(db, slide_id)

    def count_as_own(self, slide_id: int) -> None:
        """For a slide that has come back from this rig's own backup."""
        with self._writing() as db, changing(db, slide_id):
            db.execute("DELETE FROM received_slides WHERE slide_id = ?", (slide_id,))


def _add_bundle(db: sqlite3.Connection, identity: str, manifest: str) -> None:
    """A stored manifest is replaced only if damaged, lest the new slide vouch for the damage."""
    insert(db, "bundles", {"identity": identity, "manifest": manifest}, "INSERT OR IGNORE")
    first = db.execute("SELECT id FROM slides WHERE bundle = ? LIMIT 1", (identity,)).fetchone()
    if first and not chain.all_hold(db, first["id"], Kind.SETUP):
        db.execute("UPDATE bundles SET manifest = ? WHERE identity = ?", (manifest, identity))


def _drop_footprints(db: sqlite3.Connection, slide_id: int) -> None:
    for frame_id in chain.keys_present(db, slide_id, Kind.RANKS):
        discard_large_row(db, "footprints", frame_id)
