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
    "atypicalsquamouscellscannotexcludehighgradesquamousintraepitheliallesion": "ASC-H",
    "atypicalsquamouscellscannotexcludeahighgradelesion": "ASC-H",
    "atypicalsquamouscellscannotexcludehsil": "ASC-H",
    "lsil": "LSIL",
    "lowsquamousintraepitheliallesion": "LSIL",
    "lowgradesquamousintraepitheliallesion": "LSIL",
    "hsil": "HSIL",
    "highgradesquamousintraepitheliallesion": "HSIL",
    "highsquamousintraepitheliallesion": "HSIL",
    "lgsil": "LSIL",
    "lowgradesil": "LSIL",
    "hgsil": "HSIL",
    "highgradesil": "HSIL",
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
    # Such as `2_LSIL`, `ASC.US`, `HSIL cells` or `Low-grade SIL (LSIL)`, whose parts must agree.
    parts = filter(None, re.split(r"[()]", re.sub(r"^\d+|[./]", "", class_key(name))))
    meant = {_BETHESDA.get(p) or _BETHESDA.get(re.sub("(cells?|s)$", "", p)) for p in parts}
    return (meant.pop() if len(meant) == 1 else None) or name.strip()
