import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from convert.tuning.faint_sign import Evidence, faint_sign


def slides(count, mean, cells=400, seed=0):
    return np.random.default_rng(seed).beta(2, 2 / mean - 2, (count, cells)).tolist()


def sign_of(normal, abnormal):
    return faint_sign(
        ("HSIL",), *([Evidence([s]) for s in kind] for kind in (normal, abnormal)), 1.28
    )


def has_priority(sign, slide):
    return sum(score >= sign.at_least for score in slide) > sign.allowed(len(slide))


@pytest.mark.parametrize("cells", [60, 400, 8000])
def test_it_parts_new_slides_of_any_size_though_no_cell_is_sure(cells):
    sign = sign_of(slides(6, 0.08), slides(3, 0.25, seed=1))
    assert np.mean([has_priority(sign, slide) for slide in slides(50, 0.08, cells, 2)]) <= 0.15
    assert all(has_priority(sign, slide) for slide in slides(50, 0.25, cells, 3))


def test_an_abnormal_slide_that_looks_normal_does_not_pull_the_line_down():
    normal, plain = slides(6, 0.08), slides(3, 0.25, seed=1)
    assert sign_of(normal, plain + slides(1, 0.05)) == sign_of(normal, plain)


def test_reactive_cells_raise_the_line_by_their_weight():
    normal, abnormal = ([Evidence([s]) for s in slides(4, mean)] for mean in (0.08, 0.4))
    fields = slides(1, 0.08) + slides(1, 0.2)
    light, heavy = (
        faint_sign(("HSIL",), [*normal, Evidence(fields, weights)], abnormal, 1.28)
        for weights in ([9, 1], [1, 1])
    )
    mixed = fields[0] + fields[1]
    assert has_priority(light, mixed)
    assert not has_priority(heavy, mixed)


def test_there_is_none_without_enough_slides_or_any_difference():
    normal, abnormal = slides(6, 0.08), slides(3, 0.25)
    assert sign_of(normal[:2], abnormal) is None
    assert sign_of(slides(6, 0.08, cells=10), abnormal) is None
    assert sign_of(normal, []) is None
    assert sign_of(normal, normal) is None


@given(st.lists(st.floats(0.02, 0.6), min_size=3, max_size=8), st.floats(0.02, 0.9))
def test_none_of_a_few_normal_slides_that_set_it_gets_priority(means, abnormal_mean):
    normal = [slides(1, mean, seed=at)[0] for at, mean in enumerate(means)]
    sign = sign_of(normal, slides(2, abnormal_mean))
    assert not (sign and any(has_priority(sign, slide) for slide in normal))
