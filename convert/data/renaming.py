"""Giving classes other names, as `--map` asks."""

from collections.abc import Sequence

import numpy as np

from convert.data.classes import canonical, class_key
from convert.data.datasets import Dataset
from edge.base.errors import CallError
from edge.rules.bethesda import Result

IGNORED = "ignore"


def renamed(data: Dataset, pairs: Sequence[str]) -> Dataset:
    """Each of the `pairs` is NAME=CLASS. A class that is mapped to `ignore` is left out."""
    present = {class_key(name): name for name in (*data.classes, *data.folder_order)}
    new_names: dict[str, str] = {}
    for pair in pairs:
        old, _, new = (canonical(part) for part in pair.rpartition("="))
        if not (old and new and new.isprintable()):
            raise CallError(f"--map takes NAME=CLASS or NAME={IGNORED}, and not {pair!r}.")
        if class_key(old) not in present:
            raise CallError(f"--map names {old}, but the classes are {', '.join(data.classes)}.")
        new = IGNORED if class_key(new) == IGNORED else present.get(class_key(new), new)
        if new_names.setdefault(present[class_key(old)], new) != new:
            raise CallError(f"--map gives {old} two names.")
    if not new_names:
        return data
    mapped = data.relabelled(lambda label: new_names.get(label, label))
    # A new name that gives no grade, such as `abnormal`, leaves a high-grade cell its guard.
    graded = np.isin(mapped.labels, [*map(str, Result)])
    high_grade = mapped.high_grade | (data.high_grade & ~graded)
    data = mapped.with_labels(mapped.labels, high_grade).without(IGNORED)
    if not data.labels:
        raise CallError("--map leaves no cell.")
    return data
