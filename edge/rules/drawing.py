"""Which NILM slides are drawn for a second read."""

from collections.abc import Sequence
from random import Random

from edge.rules.second_reads import Why

# The usual share in laboratories that rescreen their negative slides.
DEFAULT_PERCENT = 10
# A score is ranked among those of so many of the latest NILM slides.
SCORES_COMPARED = 200


def draw(percent: int, score: float, others: Sequence[float], chance: Random) -> Why | None:
    """Half of the share comes from the highest scores, and half from any slide.

    A reader sees the score, so no score makes a draw certain: of the top `percent`, every other
    slide is drawn. Equal scores are ranked by lot.
    """
    share = percent / 100
    above = sum(other > score for other in others)
    rank = (above + chance.random() * (others.count(score) + 1)) / (len(others) + 1)
    if rank < share and chance.random() < 0.5:
        return Why.SCORE
    return Why.RANDOM if chance.random() * (2 - share) < share else None
