"""The ways in which a member learns. `train` and `cross-validate` use them alike."""

from collections.abc import Callable

from convert.training.learners.base import Learner, TrainingInputs
from convert.training.learners.fine_tuned import FineTuned
from convert.training.learners.linear_head import LinearHead
from convert.training.learners.paper_head import PaperHead

LEARNERS: dict[str, Callable[[str, TrainingInputs], Learner]] = {
    "fine-tuned": FineTuned,
    "linear-head": LinearHead,
    "paper-head": PaperHead,
}
