import numpy as np
import pytest

from convert.data.layouts import read_datasets
from edge.base.errors import CallError
from edge.imaging.scaling import resize
from edge.imaging.synthetic import UM_PER_PX
from tests.support.labelled_data import COARSE_UM_PER_PX, cell_tree, write_cells, write_fields


def test_one_scale_serves_all_folders_and_several_pair_up_in_order(tmp_path):
    a, b = cell_tree(tmp_path / "a", "s1"), cell_tree(tmp_path / "b", "s2")

    def scales(*arguments):
        return {cell.group: cell.um_per_px for cell in read_datasets(*arguments).cell_images}

    assert scales([a, b]) == {"s1": None, "s2": None}
    assert scales([a, b], [0.2]) == {"s1": 0.2, "s2": 0.2}
    assert scales([b, a, b], [0.2, 0.4, 0.2]) == {"s1": 0.4, "s2": 0.2}
    with pytest.raises(CallError, match="given twice"):
        scales([a, a], [0.2, 0.4])


@pytest.mark.parametrize("write", [write_fields, write_cells])
def test_a_cell_is_cut_alike_from_folders_at_two_scales(tmp_path, smears, write):
    scales = UM_PER_PX, COARSE_UM_PER_PX
    folders = [write(tmp_path / str(scale), smears[1:2], scale) for scale in scales]
    crops = [resize(crop, 20, 20) for crop in read_datasets(folders, scales).crops(20)]
    fine, coarse = np.split(np.array(crops, float), 2)
    assert np.abs(fine - coarse).mean() < 4
