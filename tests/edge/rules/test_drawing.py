from collections import Counter
from random import Random

import pytest

from edge.rules.drawing import draw
from edge.rules.second_reads import Why

TRIES = 6000


@pytest.mark.parametrize("percent", [0, 10, 50, 100])
@pytest.mark.parametrize("earlier", [0, 40])
@pytest.mark.parametrize("tied", [False, True])
def test_the_share_is_drawn_half_by_score_however_the_scores_lie(percent, earlier, tied):
    chance = Random(1)
    scores = [0.0 if tied else chance.random() for _ in range(TRIES + earlier)]
    drawn = Counter(
        draw(percent, scores[at + earlier], scores[at : at + earlier], chance)
        for at in range(TRIES)
    )
    for why in (Why.RANDOM, Why.SCORE):
        assert drawn[why] / TRIES == pytest.approx(percent / 200, rel=0.15)
    assert (drawn[None] == 0) == (percent == 100)


def test_no_score_tells_whether_a_slide_will_be_drawn():
    chance, others = Random(2), [n / 100 for n in range(100)]
    highest, lowest = (
        Counter(draw(10, score, others, chance) for _ in range(2000)) for score in (2.0, -1.0)
    )
    assert 900 < highest[Why.SCORE] < 1100
    assert highest[None] > 800
    assert (lowest[Why.SCORE], 70 < lowest[Why.RANDOM] < 140) == (0, True)
