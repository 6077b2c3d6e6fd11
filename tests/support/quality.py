"""Slides with no pictures and chosen histories, and readers who read them a second time."""

import uuid
from dataclasses import replace

from edge.base.faults import FrameFault
from edge.base.records import Frame, Origin, Outcome
from edge.bundle.files import DEFAULT_BUNDLE
from edge.rules.bethesda import Adequacy, Result, Statement
from edge.rules.outcome import unscanned
from edge.rules.second_reads import BlindRead, Draw, Rereading, Why
from edge.rules.signoff import Evidence, Signoff
from edge.rules.tally import Effect, Tally
from edge.station.review import Review
from edge.station.second_reading import SecondReading
from edge.store.slide_record import FrameRecord, ScanRecord, SignoffRecord
from tests.support.pages import PIN, REVIEWER

SECOND, SECOND_PIN = "<u>Amara</u>", "271828"
MAY = "2031-05-10T08:00:00Z"
_MANIFEST = (DEFAULT_BUNDLE / "manifest.json").read_text("utf-8")


def said(result):
    """A result, or the adequacy of a slide that has none."""
    if result in [*Adequacy]:
        return Statement(result, None, note="Why")
    return Statement(Adequacy.SATISFACTORY, Result(result), glass_read=True)


def add_slide(store, barcode, at=MAY, trusted=True, traits=None, scanned=True, **facts):
    facts = {"outcome": Outcome.ROUTINE_REVIEW, "cell_count": 1000, **facts}
    slide = replace(unscanned(barcode, "0" * 64, origin=Origin.CAMERA), **facts)
    tally = Tally(traits=traits or {}, finished=True)
    scan = ScanRecord(slide, tally, at, trusted, 0.25, None, _MANIFEST, False, False)
    slide_id = store.slides.add(uuid.uuid4().hex, scan)
    if scanned:
        blank = Frame.set_aside("a.png", FrameFault.BLANK)
        store.frames.add(slide_id, FrameRecord(blank, None, None, Effect()))
    return slide_id


def _evidence(store, slide):
    reads = tuple(read.uid for read in store.second_reads.of_slide(slide.id).reads)
    digest = store.reviews.evidence_digest(slide, 0)
    known = slide.known.given
    return Evidence(0, True, digest, abnormal_marks=(), second_reads=reads, diagnosis_known=known)


def add_signature(store, slide_id, result, reviewer="Ann", at=MAY, trusted=True):
    slide = store.slides.stored(slide_id)
    amends = tuple(each.uid for each in store.reviews.standing(slide).current)
    statement = replace(said(result), amendment_reason="Again" if amends else "")
    made = reviewer, at, trusted, statement, _evidence(store, slide), ()
    signoff = Signoff(uuid.uuid4().hex, amends, *made)
    store.reviews.add_signoff(slide, SignoffRecord(signoff, False, False))


def add_draw(store, slide_id):
    store.second_reads.add(slide_id, Rereading(draws=(Draw(uuid.uuid4().hex, MAY, Why.RANDOM),)))


def add_read(store, slide_id, result, reader="Bo"):
    slide = store.slides.stored(slide_id)
    stood = tuple(each.uid for each in store.reviews.standing(slide).current)
    draws = store.second_reads.of_slide(slide_id).open_draws
    made = reader, True, said(result), _evidence(store, slide), (), draws, stood
    store.second_reads.add(slide_id, Rereading(reads=(BlindRead(uuid.uuid4().hex, MAY, *made),)))


def reading_in(store):
    return SecondReading(store, Review(store))


def send(store, slide_id):
    reading_in(store).send(slide_id, REVIEWER, PIN)


def read_again(store, slide_id, result, reader=SECOND, pin=SECOND_PIN):
    reading = reading_in(store)
    version = reading.version(slide_id, reading.begin(slide_id, reader, pin))
    return reading.finish(slide_id, said(result), reader, pin, version)
