"""The cells that a bundle carries for learning on site: their features, never their pictures."""

from collections.abc import Collection, Sequence

import numpy as np

from convert.data.datasets import Dataset
from edge.bundle.files import Bundle
from edge.imaging.pixels import Pixels
from edge.screening.ensemble import Ensemble
from edge.upkeep.learning.reference_cells import Reference, ReferenceCells

# Normal and abnormal cells. Only abnormal ones are tested on, and a hundredth of them must show.
LEARNT, TESTED = (900, 900), (0, 700)
# A feature of a cell takes a byte. A member with very many features gets fewer cells.
MOST_BYTES = 2_000_000


def chosen_cells(
    labels: Sequence[str], abnormal: Collection[str], most: Sequence[int]
) -> list[int]:
    """Up to so many normal and abnormal cells. Classes take turns, so a rare grade is there."""
    order = np.random.default_rng(0).permutation(len(labels))
    shuffled, turns = np.array(labels)[order], np.zeros(len(labels), int)
    for label in set(labels):
        turns[shuffled == label] = np.arange((shuffled == label).sum())
    order = order[np.argsort(turns, kind="stable")]
    is_abnormal = np.isin(labels, list(abnormal))[order]
    return sorted(
        [*order[~is_abnormal][: most[0]].tolist(), *order[is_abnormal][: most[1]].tolist()]
    )


def reference_cells(
    bundle: Bundle,
    train: tuple[Dataset, Sequence[Pixels]],
    validation: tuple[Dataset, Sequence[Pixels]],
) -> Reference:
    """Each set comes with a crop for each of its cells."""
    ensemble, abnormal = Ensemble(bundle), bundle.manifest.abnormal
    share = min(1, MOST_BYTES / ensemble.feature_count / sum((*LEARNT, *TESTED)))

    def cells(data: Dataset, crops: Sequence[Pixels], most: Sequence[int]) -> ReferenceCells:
        chosen = chosen_cells(data.labels, abnormal, [int(share * count) for count in most])
        examined = ensemble.examine([crops[at] for at in chosen])
        features = np.array([cell.features for cell in examined], np.float32)
        return ReferenceCells(
            features.reshape(len(chosen), ensemble.feature_count),
            np.array([cell.verdict.abnormality for cell in examined]),
            np.isin(data.labels, abnormal)[chosen],
        )

    return Reference(cells(*train, LEARNT), cells(*validation, TESTED))
