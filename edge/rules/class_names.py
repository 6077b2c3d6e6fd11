"""One spelling for each Bethesda class, as data sets and tables name them."""

import re
import unicodedata

_BETHESDA = {
    "nilm": "NILM",
    "negativeforintraepitheliallesion": "NILM",
    "negativeforintraepithelialmalignancy": "NILM",
    "negativeforintraepitheliallesionormalignancy": "NILM",
    "ascus": "ASC-US",
    "atypicalsquamouscellsofundeterminedsignificance": "ASC-US",
    "asch": "ASC-H",
    "atypicalsquamouscellscannotexcludehsil": "ASC-H",
    "lsil": "LSIL",
    "lowsquamousintraepitheliallesion": "LSIL",
    "lowgradesquamousintraepitheliallesion": "LSIL",
    "hsil": "HSIL",
    "highgradesquamousintraepitheliallesion": "HSIL",
    "highsquamousintraepitheliallesion": "HSIL",
    "scc": "SCC",
    "squamouscellcarcinoma": "SCC",
}


def plain(name: str) -> str:
    """Without letter case. macOS stores é as e and an accent, and spreadsheets as one letter."""
    return unicodedata.normalize("NFKC", name).casefold()


def class_key(name: str) -> str:
    """What is left of a name without letter case, spaces and punctuation between its words."""
    return re.sub(r"[\s_,\u2010-\u2015-]", "", plain(name))


def canonical(name: str) -> str:
    """Bethesda's abbreviation for any spelling of a Bethesda class; other names stay."""
    return _BETHESDA.get(class_key(name), name.strip())
