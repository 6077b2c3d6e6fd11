"""Why a picture could not be read, in the reader's language.

The reason is stored in English, as its reader raised it, and travels so in parcels and exports.
It is recognised here when it is shown. One that is not recognised is shown as it is stored.
"""

import re
from functools import cache

from edge.base.i18n import N_, _

SENTENCES = (
    N_("%(name)s is empty: capture or copy it again."),
    N_("%(name)s is not an ordinary file: save the picture to the disk first."),
    N_("%(name)s is larger than %(most)s GB, which no scanner's slide is."),
    N_("%(name)s is larger than %(most)s MB: save it again as 8-bit RGB, or TIFF."),
    N_(
        "%(name)s is not a JPEG, PNG, BMP, WebP, HEIC or TIFF image, a scanner's slide, or an MP4"
        " or MOV video that can be read: copy it again, or save it as one of those."
    ),
    N_("%(name)s is cut off or damaged: copy it again."),
    N_("%(name)s has rows of pure black, as a copy that failed does: copy it again."),
    N_("%(name)s cannot be read (%(cause)s): capture or copy it again."),
    N_("%(name)s needs more memory than is free: copy it again, or capture at a lower resolution."),
    N_("%(name)s needs more room on the disk to be read: free some space."),
    N_(
        "%(name)s needs the library %(library)s, which edge-screen installs on a 64-bit system:"
        " read the file on one."
    ),
    N_(
        "%(name)s needs the library %(library)s, since it has more than %(most)s megapixels, or"
        ' %(side)s pixels a side: install the extra ".[stitched]", or save it as a tiled TIFF.'
    ),
    N_(
        "%(name)s says that it is %(width)s × %(height)s pixels, and a side may have up to"
        " %(most)s: copy it again, or export it at a lower resolution."
    ),
    N_(
        "%(name)s says that it is at %(stated)s µm per pixel, and the scan is at %(scale)s: check"
        " which is right."
    ),
    N_(
        "%(name)s would show more than %(most)s mm² at %(scale)s µm per pixel, which no slide"
        " has: check the scale."
    ),
    N_(
        "%(name)s shows %(area)s mm² of slide at %(scale)s µm per pixel, and one frame may show"
        " %(most)s: check the scale, or use a stronger objective."
    ),
    N_(
        "%(name)s has more than %(most)s megapixels, or %(side)s pixels a side, which is too"
        " large for one field."
    ),
    N_(
        "%(name)s has more than %(most)s megapixels, or %(side)s pixels a side, and cannot be"
        " read a part at a time: save it as a tiled TIFF."
    ),
    N_(
        "%(name)s has pixels of %(across)s × %(down)s µm, which would distort its cells: export"
        " it with square pixels."
    ),
    N_("%(name)s is greyscale, and the models need colour: capture it in colour."),
    N_(
        "%(name)s is nearly black, as 10- to 14-bit data is in a 16-bit file: export it from the"
        " camera's program as TIFF, or as 8-bit RGB."
    ),
    N_("%(name)s holds a printer's colours (CMYK), not the camera's: use the original."),
    N_("%(name)s holds several pictures: save each as a colour image of its own."),
    N_("%(name)s holds raw or other samples than red, green and blue: export it as RGB."),
    N_("%(name)s has %(count)s channels, which are not red, green and blue: export it as RGB."),
    N_("%(name)s has its colours or planes in several files: save it as one."),
    N_("%(name)s has more than %(most)s planes: keep those near the focus."),
    N_("%(name)s has more than %(most)s pages: save each field as a file."),
    N_("%(name)s shows only a preview, as a camera's raw file does: save it as RGB TIFF."),
    N_("%(name)s cannot be read a part at a time: save it as a tiled TIFF."),
    N_(
        "%(name)s is not a whole scanner's slide, as its name says: copy it again, with any files"
        " or folder that belong to it."
    ),
    N_(
        "%(name)s is only a reduced copy of its slide: copy it again, with any files or folder"
        " that belong to it."
    ),
    N_(
        "%(name)s is cut off, damaged or lacks a part: copy it again, with any files or folder"
        " that belong to it."
    ),
    N_("%(name)s is a whole slide, and this slide has one already: scan it under its own ID."),
    N_("%(name)s is a video, and one picture is needed here."),
    N_(
        "%(name)s is not a whole MP4 or MOV video that can be read: copy it again, or export it"
        " as H.264."
    ),
    N_("%(name)s has pixels that are not square: export it again with square ones."),
    N_(
        "%(name)s has frames larger than 4K, or more than %(most)s of them: film in Full HD, and"
        " in shorter parts."
    ),
    N_(
        "%(name)s differs from the file with which this slide was begun: use a copy of that one,"
        " or scan this under a new ID."
    ),
    N_(
        "This picture is %(size)s and %(phone)s was calibrated at %(calibrated)s, so its scale is"
        " unknown: a phone's photos and its videos each need a calibration of their own."
    ),
    N_(
        "This frame is %(size)s and objective %(objective)s was calibrated at %(calibrated)s, so"
        " its scale is unknown: calibrate again."
    ),
    N_("It was lost or damaged on the disk before it was screened."),
    N_("It was never read."),
)


@cache
def _pattern(sentence: str) -> re.Pattern[str]:
    pieces = re.split(r"%\((\w+)\)s", sentence)
    parts = (f"(?P<{each}>.+?)" if at % 2 else re.escape(each) for at, each in enumerate(pieces))
    return re.compile("".join(parts), re.DOTALL)


def translated(reason: str) -> str:
    """Any other sentence is looked up whole."""
    for sentence in SENTENCES:
        # The ending is tried first, so that long text of any other kind costs nothing.
        ending = sentence.rpartition(")s")[2]
        if reason.endswith(ending) and (match := _pattern(sentence).fullmatch(reason)):
            return _(sentence) % match.groupdict()
    return _(reason)
