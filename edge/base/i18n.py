"""Translating what people read, with gettext.

A process has one usual language. A request for a page may be answered in another.
"""

import gettext
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from edge.base.errors import CallError

DOMAIN = "edge-screen"
SOURCE_LANGUAGE = "en"
SHIPPED = Path(__file__).parents[1] / "locale"


@dataclass(frozen=True)
class Language:
    code: str = SOURCE_LANGUAGE
    catalogue: gettext.NullTranslations = field(default_factory=gettext.NullTranslations)

    @property
    def name(self) -> str:
        """In its own words."""
        # Translators: the name of your own language, in that language.
        name = self.catalogue.gettext("English")
        return self.code if name == "English" and self.code != SOURCE_LANGUAGE else name

    @property
    def by_machine(self) -> bool:
        return self.catalogue.info().get("last-translator") == "Machine translation"


_usual = Language()
_chosen: ContextVar[Language | None] = ContextVar("language", default=None)


def load_language(code: str, data_folder: Path) -> Language:
    """A catalogue in the data folder comes before a shipped one, so a clinic can add its own."""
    own = data_folder / "locale"
    if found := gettext.find(DOMAIN, own, [code]) or gettext.find(DOMAIN, SHIPPED, [code]):
        try:
            with open(found, "rb") as file:
                return Language(code, gettext.GNUTranslations(file))
        except (OSError, ValueError, LookupError, struct.error) as error:
            raise CallError(f"{found} is not a gettext catalogue: compile it again.") from error
    if code == SOURCE_LANGUAGE:
        return Language()
    wanted = own / code / "LC_MESSAGES" / f"{DOMAIN}.mo"
    raise CallError(f"There is no translation into {code}: put one at {wanted}.")


def language_codes(data_folder: Path) -> list[str]:
    folders = SHIPPED, data_folder / "locale"
    found = (path for folder in folders for path in folder.glob(f"*/LC_MESSAGES/{DOMAIN}.mo"))
    return [*dict.fromkeys([SOURCE_LANGUAGE, *sorted(path.parts[-3] for path in found)])]


def use_language(language: Language) -> None:
    global _usual
    _usual = language


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    """In this thread alone."""
    token = _chosen.set(language)
    try:
        yield
    finally:
        _chosen.reset(token)


def spoken() -> Language:
    return _chosen.get() or _usual


def language() -> str:
    """As HTML writes it: `pt-BR`."""
    return spoken().code.replace("_", "-")


def _(message: str) -> str:
    # gettext answers the empty string with the catalogue's header.
    return spoken().catalogue.gettext(message) if message else message


def ngettext(singular: str, plural: str, count: int) -> str:
    return spoken().catalogue.ngettext(singular, plural, count)


def N_(message: str) -> str:
    """Mark a constant for extraction. It is translated where it is shown."""
    return message
