"""Making mistakes at the bench, and correcting them through the pages."""

import re

import numpy as np
from PIL import Image, ImageFilter

from edge.scanning.scan import Scan


def blurred(smear, radius_px=10):
    """By default, too much to be screened."""
    return np.asarray(Image.fromarray(smear.pixels).filter(ImageFilter.GaussianBlur(radius_px)))


def soft(smear):
    """It is screened, and a sharp retake replaces it."""
    return blurred(smear, 2.5)


def add_frames(store, screener, barcode, frames, finish=False):
    with Scan(store, store.slides.id_of(barcode)) as scan:
        added = [scan.add(source, pixels, screener) for source, pixels in frames.items()]
        if finish:
            scan.finish()
    return added


def form_version(visitor, slide_id, what):
    page = visitor.get(f"/slides/{slide_id}/correct/{what}").text
    return re.search(r'name="version" value="(\d+)"', page)[1]


def correct(visitor, slide_id, what, reason="A slip", **fields):
    """Unless it is given a `version`, the form has just been opened."""
    fields["version"] = fields.get("version") or form_version(visitor, slide_id, what)
    return visitor.post(f"/slides/{slide_id}/correct/{what}", reason=reason, **fields)
