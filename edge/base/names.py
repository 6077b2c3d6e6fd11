"""The names that people give to slides, to each other and to files, as the store takes them."""

import re
import unicodedata

from edge.base.errors import CallError
from edge.base.i18n import _

MAX_BARCODE_LENGTH = 100
MAX_NAME_LENGTH = 80


def checked_barcode(barcode: str) -> str:
    """A slide's ID, without the spaces around it that a barcode reader may add."""
    barcode = barcode.strip()
    if not (0 < len(barcode) <= MAX_BARCODE_LENGTH and barcode.isprintable()):
        raise CallError(
            _("A slide ID is 1 to %(most)d printable characters.") % {"most": MAX_BARCODE_LENGTH}
        )
    return barcode


def checked_name(name: str) -> str:
    """A person's."""
    name = " ".join(name.split())
    # Persian and the Indic scripts spell names with the two zero-width joiners.
    visible = re.sub("[\u200c\u200d]", "", name)
    if not (visible.strip() and visible.isprintable() and len(name) <= MAX_NAME_LENGTH):
        raise CallError(_("A name is 1 to %(most)d characters.") % {"most": MAX_NAME_LENGTH})
    return name


def storable(text: str) -> str:
    """File names need not be valid Unicode, and the store's text must be."""
    return text.encode(errors="backslashreplace").decode()


def barcode_key(barcode: str) -> str:
    """The same for IDs that differ only in letter case or Unicode form."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", barcode).casefold())


def marked(barcode: str, mark: str) -> str:
    """For a slide that cannot have its own ID in this store."""
    return f"{barcode[: MAX_BARCODE_LENGTH - len(mark) - 3]} ({mark})"
