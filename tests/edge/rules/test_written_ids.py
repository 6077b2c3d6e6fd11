import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.rules.written_ids import WrittenIds


@pytest.mark.parametrize(
    ("stored", "written", "meant"),
    [
        (["S1"], ["s1"], ["S1"]),
        (["S1", "s1"], ["s1"], ["s1"]),
        (["007"], ["7"], ["007"]),
        (["007"], ["7.0"], ["007"]),
        (["000"], ["0"], ["000"]),
        (["007", "7"], ["'7"], ["7"]),
        (["007", "7"], ['="007"'], ["007"]),
        (["007", "7"], ["7", "007"], ["7"]),
        (["007", "7"], ["7"], ["7", "007"]),
        (["007", "07"], ["7"], ["007", "07"]),
        (["'7", "7"], ["'7"], ["'7"]),
        (["7"], ["007"], []),
        (["7"], ["7.000"], []),
        (["A007"], ["A7"], []),
    ],
)
def test_the_slides_that_the_first_id_could_mean(stored, written, meant):
    assert WrittenIds(stored, written).meant_by(written[0]) == meant


@given(st.lists(st.text("017", min_size=1, max_size=3), min_size=1, unique=True), st.data())
def test_an_id_that_lost_its_zeros_is_never_taken_for_another_slide_alone(stored, data):
    meant = data.draw(st.lists(st.sampled_from(stored), unique=True))
    written = [str(int(barcode)) for barcode in meant]
    ids = WrittenIds(stored, written)
    assert all(b in ids.meant_by(text) for b, text in zip(meant, written, strict=True))
