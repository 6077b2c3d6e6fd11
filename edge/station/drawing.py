"""Drawing a share of NILM slides for a second read, as each is signed."""

import uuid
from random import SystemRandom

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.rules.bethesda import Result
from edge.rules.drawing import DEFAULT_PERCENT, SCORES_COMPARED, draw
from edge.rules.second_reads import Draw, Rereading
from edge.rules.signoff import Signoff, Standing
from edge.store.records import StoredSlide
from edge.store.store import Store

_SETTING = "second-read-percent"
_CHANCE = SystemRandom()


def chosen_percent(store: Store) -> int | None:
    percent = store.settings.get(_SETTING, int)
    return percent if percent in range(101) else None


def choose_percent(store: Store, percent: int) -> None:
    if percent not in range(101):
        raise CallError(_("The share is a whole number from 0 to 100."))
    store.settings.put(_SETTING, int(percent))


def percent_drawn(store: Store) -> int:
    """Unless a share is chosen, a lone reviewer draws none: nobody might ever read them."""
    if (chosen := chosen_percent(store)) is not None:
        return chosen
    reviewers = sum(person.reviewer and person.active for person in store.people.everyone())
    return DEFAULT_PERCENT if reviewers > 1 else 0


def draw_once(store: Store, slide: StoredSlide, signoff: Signoff, before: Standing) -> None:
    """In the signature's own transaction, and only for the first NILM that the slide is given."""
    had_its_turn = any(each.statement.result is Result.NILM for each in before.history)
    if signoff.statement.result is not Result.NILM or had_its_turn or slide.synthetic:
        return
    rereading = store.second_reads.of_slide(slide.id)
    if rereading.open_draws or rereading.reads or not (percent := percent_drawn(store)):
        return
    others = store.second_reads.latest_nilm_scores(SCORES_COMPARED, but=slide.id)
    if why := draw(percent, slide.slide.score, others, _CHANCE):
        drawn = Draw(uuid.uuid4().hex, signoff.signed_at, why)
        store.second_reads.add(slide.id, Rereading(draws=(drawn,)))
