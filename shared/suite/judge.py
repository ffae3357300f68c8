"""The `judge:` of a suite: its models, its rubric, and how agreement is measured."""

from typing import Literal

from calibrant.shared.suite.section import Positive, Section, Share
from calibrant.shared.suite.targets import AnyTarget


class Dimension(Section, frozen=True, kw_only=True):
    """One quality to score. `floor` names a check to calibrate against, in place of labels."""

    description: str
    anchors: dict[int, str] = {}
    floor: str | None = None
    needs_ground_truth: bool = False


class Design(Section, frozen=True, kw_only=True, omit_defaults=False):
    """How agreement is measured. A score at or above a cut in `bins` is in the next bin."""

    scale: tuple[int, int] = (1, 5)
    bins: tuple[int, ...] = (3,)
    weights: Literal["none", "linear", "quadratic"] = "quadratic"
    threshold: Share = 0.6
    min_per_class: Positive = 10


class Judge(Section, frozen=True, kw_only=True):
    """With an empty `chain` the rubric waits for a model, and nothing is judged."""

    dimensions: dict[str, Dimension]
    chain: tuple[AnyTarget, ...] = ()
    allow_same_family: bool = False
    labels: str | None = None
    locales: tuple[str, ...] = ()
    agreement: Design = Design()
