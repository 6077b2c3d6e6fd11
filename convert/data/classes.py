"""Class names: one spelling for each, and which of them are abnormal."""

import re
from collections.abc import Sequence

from edge.base.errors import CallError
from edge.rules.class_names import canonical as canonical
from edge.rules.class_names import class_key as class_key
from edge.rules.class_names import plain as plain

# The names of Bethesda, SIPaKMeD, Herlev and the colorectal set. Metaplastic cells are benign.
_NORMAL = re.compile(
    r"nilm|normal.*|negative|benign|(im)?(superficial.*|parabasal|metaplastic)"
    r"|0[2-8](stroma|complex|lympho|debris|mucosa|adipose|empty)"
)
_ABNORMAL = re.compile(
    r"ascus|asch|lsil|hsil|scc|abnormal.*|positive|malignant|(im)?(koilocytotic|dyskeratotic)"
    r"|(light|moderate|severe)dysplastic|carcinomainsitu|01tumor"
)
_HIGH_GRADE = re.compile(r"asch|hsil|scc|(moderate|severe)dysplastic|carcinomainsitu|malignant")


def known_abnormal(name: str) -> bool | None:
    """Whether a class is abnormal, or None where its name does not say."""
    key = class_key(name)
    return True if _ABNORMAL.fullmatch(key) else False if _NORMAL.fullmatch(key) else None


def is_high_grade(name: str) -> bool:
    return bool(_HIGH_GRADE.fullmatch(class_key(name)))


def abnormal_classes(classes: Sequence[str], named: Sequence[str] = ()) -> tuple[str, ...]:
    """The abnormal ones among `classes`: those `named` by the user, or else those known by name."""
    if named:
        wanted = {class_key(canonical(name)) for name in named}
        if not wanted <= {class_key(name) for name in classes}:
            raise CallError(
                f"--abnormal names {', '.join(named)}, but the classes are {', '.join(classes)}."
            )
        abnormal = tuple(name for name in classes if class_key(name) in wanted)
    else:
        if unknown := [name for name in classes if known_abnormal(name) is None]:
            raise CallError(
                f"The names {', '.join(unknown)} do not say whether they are abnormal:"
                " list the abnormal classes with --abnormal. `train`, `convert` and `evaluate` can"
                " also rename each, with --map NAME=CLASS."
            )
        abnormal = tuple(name for name in classes if known_abnormal(name))
    if not 0 < len(abnormal) < len(classes):
        raise CallError(
            f"Screening needs both a normal and an abnormal class, and {len(abnormal)} of"
            f" {', '.join(classes)} are abnormal."
        )
    return abnormal
