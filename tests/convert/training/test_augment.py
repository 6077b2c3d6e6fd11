import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import center_of_mass

from convert.training.augment import at_an_edge, degrade, detail, random_pose, warp
from convert.training.rig_boxes import as_the_rig_cuts
from edge.imaging.crops import window


@given(st.integers(0, 1000), st.sampled_from([32, 48, 50, 64]))
def test_washing_a_crop_out_lessens_its_detail(seed, side):
    rng = np.random.default_rng(seed)
    crop = rng.integers(0, 256, (side, side, 3), np.uint8)
    assert detail(crop // 2) < 0.6 * detail(crop)
    assert detail(degrade(crop, rng)) < 1.2 * detail(crop)


def test_a_warp_that_changes_nothing_is_a_mirrored_window():
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    assert np.array_equal(warp(pixels, 4, 17, np.eye(2), 16), window(pixels, -4, 9, 16, 16))


@given(st.integers(0, 1000))
def test_a_warp_puts_a_spot_where_the_finders_target_expects_it(seed):
    pixels, pose = np.zeros((60, 60, 3), np.uint8), random_pose(np.random.default_rng(seed), 0.25)
    pixels[24:30, 32:38] = 200
    weights = warp(pixels, 30.3, 29.6, pose, 32)[..., 0].astype(float)
    found = np.array(center_of_mass(weights))[::-1] + 0.5
    assert found == pytest.approx(np.linalg.inv(pose) @ (35 - 30.3, 27 - 29.6) + 16, abs=0.1)


@given(st.integers(0, 99))
def test_a_crop_at_an_edge_keeps_its_middle_and_mirrors_one_side(seed):
    rng = np.random.default_rng(seed)
    crop = rng.integers(256, size=(40, 40, 3), dtype=np.uint8)
    turns = [np.rot90(at_an_edge(crop, np.random.default_rng(seed)), n) for n in range(4)]
    (upright,) = (turned for turned in turns if (turned[:, :20] == crop[:, :20]).all())
    edge = int((upright != crop).any(axis=(0, 2)).argmax())
    assert 20 <= edge < 32
    assert (upright[:, edge:] == crop[:, :edge][:, ::-1][:, : 40 - edge]).all()


def test_a_whole_cell_keeps_its_nucleus_in_a_tighter_box_and_only_darkens_under_another():
    cell, other = np.full((2, 96, 96, 3), 220, np.uint8)
    cell[26:38, 56:68], other[:, :48] = 30, 140
    areas, darkened = [], 0
    for seed in range(40):
        cut = as_the_rig_cuts(cell, False, other, np.random.default_rng(seed))
        areas.append((cut[..., 0] < 60).sum() / 144)
        darkened += np.median(cut) < 200
    assert 0.8 < min(areas) < 1.1
    assert 3 < max(areas) < 7
    assert 0 < darkened < 30
