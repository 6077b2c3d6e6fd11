from dataclasses import replace

import numpy as np
import pytest

from convert.data.layouts import read_datasets
from convert.training import finder_patches
from convert.training.finder_loss import PHASES
from edge.imaging.synthetic import UM_PER_PX
from edge.screening.finder import CELL_PX, peaks
from tests.support.labelled_data import COARSE_UM_PER_PX, write_cells, write_fields

FINDER_UM_PER_PX = 0.456


def abnormal_nucleus_widths_um(data):
    """Of the dark area around each place where the patches' targets have an abnormal nucleus."""
    batches = finder_patches.PatchBatches(data, ["HSIL"], FINDER_UM_PER_PX, batch_size=32)
    patches, targets = batches(PHASES[0], np.random.default_rng(0))[0]()
    areas = [
        (patch[y - 22 : y + 22, x - 22 : x + 22, 1] < 90).sum()
        for patch, target in zip(patches, targets, strict=True)
        for x, y in (peaks(target[..., 1], 0.7) * CELL_PX).astype(int)
        if 22 <= min(x, y) <= max(x, y) <= len(patch) - 22
    ]
    assert len(areas) > 10
    return 2 * np.sqrt(np.array(areas) / np.pi) * FINDER_UM_PER_PX


@pytest.mark.parametrize("abnormal_in", ["fields", "cells"])
@pytest.mark.parametrize("scales", [(UM_PER_PX, COARSE_UM_PER_PX), (COARSE_UM_PER_PX, UM_PER_PX)])
def test_the_finder_sees_nuclei_at_their_true_size_from_folders_at_two_scales(
    tmp_path, smears, monkeypatch, scales, abnormal_in
):
    monkeypatch.setattr(finder_patches, "UNCHANGED_SHARE", 1)
    fields = write_fields(tmp_path / "fields", smears, scales[0])
    data = read_datasets([fields, write_cells(tmp_path / "cells", smears, scales[1])], scales)
    normal = data.relabelled(lambda _: "NILM")
    others = "cell_images" if abnormal_in == "fields" else "fields"
    widths = abnormal_nucleus_widths_um(replace(data, **{others: getattr(normal, others)}))
    # They are drawn 11.6 to 14.4 µm wide.
    assert 11 < np.median(widths) < 16
