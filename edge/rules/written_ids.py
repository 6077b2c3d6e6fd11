"""Which slide an ID in a table means, once a spreadsheet has had its way with it."""

import re
from collections import defaultdict
from collections.abc import Iterable

from edge.base.names import barcode_key

# A spreadsheet keeps a cell as text with an apostrophe in front, or as a formula.
_AS_TEXT = re.compile(r"""'(.+)|="(.+)\"""")
_WHOLE_NUMBER = re.compile(r"(0|[1-9][0-9]*)(?:[.,]0{1,2})?")
_REWRITTEN = re.compile(r"\d([.,]\d+)?E\+\d+|\d{4}-\d\d-\d\d 00:00:00|\d\d?-[A-Z]{3}", re.I)


class WrittenIds:
    """`written` has every ID of the table, and `stored` every ID that it could mean."""

    def __init__(self, stored: Iterable[str], written: Iterable[str]) -> None:
        self._by_key, self._by_number = defaultdict(list), defaultdict(list)
        for barcode in dict.fromkeys(stored):
            self._by_key[barcode_key(barcode)].append(barcode)
            if re.fullmatch("[0-9]+", barcode):
                self._by_number[barcode.lstrip("0")].append(barcode)
        self._named = {barcode for text in written for barcode in self._as_written(text)}

    def _as_written(self, text: str) -> list[str]:
        alike = self._by_key.get(barcode_key(text), [])
        if not alike and (marked := _AS_TEXT.fullmatch(text)):
            alike = self._by_key.get(barcode_key(text := marked[1] or marked[2]), [])
        return [text] if text in alike else alike

    def meant_by(self, text: str) -> list[str]:
        """More than one if it is ambiguous. A bare number may have lost zeros from its front."""
        exact = self._as_written(text)
        if not (number := _WHOLE_NUMBER.fullmatch(text)):
            return exact
        # A slide that another row names in full is not also this row's.
        padded = self._by_number.get(number[1].lstrip("0"), [])
        return [*exact, *(barcode for barcode in padded if barcode not in self._named)]


def looks_rewritten(text: str) -> bool:
    """As a rounded number or a date, from which the ID cannot be had back."""
    return bool(_REWRITTEN.fullmatch(text))
