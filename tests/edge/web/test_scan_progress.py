"""What an open scan page shows is what the whole slide gives, though only new frames are read."""

import pytest

from edge.station.review import Review
from edge.web import scan_progress
from edge.web.pages import scan_watch
from edge.web.scan_progress import ScanProgress
from tests.support.mistakes import add_frames, blurred, correct, soft


@pytest.mark.parametrize("shown", [1, 6])
def test_it_follows_gaps_retakes_and_withdrawals(
    store, visitor, screener, smears, monkeypatch, shown
):
    monkeypatch.setattr(scan_progress, "GAPS_SHOWN", shown)
    monkeypatch.setattr(scan_progress, "CELLS_SHOWN", shown**2)
    review, gap_counts = Review(store), []
    following = ScanProgress(review)

    def check():
        progress = following.of(stored := review.stored(6))
        assert progress == ScanProgress(review).of(stored)
        assert [cell.id for cell in progress.cells] == review.ranking(6)[: shown**2]
        gap_counts.append(len(progress.gaps))

    check()
    first, second = smears[1:3]
    steps = (blurred(first), blurred(second), soft(second), second.pixels, second.pixels)
    for number, pixels in enumerate(steps):
        add_frames(store, screener, "open", {str(number): pixels})
        check()
    correct(visitor, 6, "frames", frame=0)
    check()
    assert gap_counts == [0, 1, min(2, shown), 1, 1, 1, 1]


def test_a_new_frame_does_not_have_the_slide_ranked_again(
    store, visitor, screener, smears, monkeypatch
):
    add_frames(store, screener, "open", {"gap": blurred(smears[1])})
    assert visitor.get("/scan/6").status_code == 200
    for whole_slide in ("ranking", "gaps"):
        monkeypatch.delattr(Review, whole_slide)
    add_frames(store, screener, "open", {"new": smears[2].pixels})
    assert "in 2 fields" in visitor.get("/scan/6/progress").json["parts"]["progress"]


def test_a_page_is_asked_to_rest_in_proportion_to_what_it_cost(visitor, monkeypatch):
    clock = iter([5.0, 5.5, 5.5])
    monkeypatch.setattr(scan_watch.time, "thread_time", lambda: next(clock))
    assert visitor.get("/scan/6/progress").headers["X-Rest-Ms"] == "9500"
