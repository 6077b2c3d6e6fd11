"""Translating what people read, with gettext. One process speaks one language."""

import gettext
import struct
from pathlib import Path

from edge.base.errors import CallError

DOMAIN = "edge-screen"
SOURCE_LANGUAGE = "en"
SHIPPED = Path(__file__).parents[1] / "locale"

_catalogue = gettext.NullTranslations()
_language = SOURCE_LANGUAGE


def use_language(code: str, data_folder: Path) -> None:
    """A catalogue in the data folder comes before a shipped one, so a clinic can add its own."""
    global _catalogue, _language
    own = data_folder / "locale"
    found = gettext.find(DOMAIN, own, [code]) or gettext.find(DOMAIN, SHIPPED, [code])
    if found:
        try:
            with open(found, "rb") as file:
                _catalogue = gettext.GNUTranslations(file)
        except (OSError, ValueError, LookupError, struct.error) as error:
            raise CallError(f"{found} is not a gettext catalogue: compile it again.") from error
    elif code == SOURCE_LANGUAGE:
        _catalogue = gettext.NullTranslations()
    else:
        wanted = own / code / "LC_MESSAGES" / f"{DOMAIN}.mo"
        raise CallError(f"There is no translation into {code}: put one at {wanted}.")
    _language = code


def language() -> str:
    """As HTML writes it: `pt-BR`."""
    return _language.replace("_", "-")


def _(message: str) -> str:
    # gettext answers the empty string with the catalogue's header.
    return _catalogue.gettext(message) if message else message


def ngettext(singular: str, plural: str, count: int) -> str:
    return _catalogue.ngettext(singular, plural, count)


def N_(message: str) -> str:
    """Mark a constant for extraction. It is translated where it is shown."""
    return message
