"""The `judge:` of a suite: its models, its rubric, and how agreement is measured."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from calibrant.shared.suite.section import Positive, Section, Share
from calibrant.shared.suite.targets import AnyTarget

_WIDEST_SCALE = 100


class Dimension(Section, frozen=True, kw_only=True):
    """One quality to score. `floor` names a check to calibrate against, in place of labels."""

    description: str
    anchors: dict[int, str] = {}
    floor: str | None = None
    needs_ground_truth: bool = False
    needs_criteria: bool = False


class Design(Section, frozen=True, kw_only=True, omit_defaults=False):
    """How agreement is measured. A score at or above a cut in `bins` is in the next bin."""

    scale: tuple[int, int] = (1, 5)
    bins: tuple[int, ...] = (3,)
    weights: Literal["none", "linear", "quadratic"] = "quadratic"
    threshold: Share = 0.6
    min_per_class: Positive = 10
    held_out: Annotated[float, Meta(gt=0, lt=1)] | UnsetType = UNSET
    """The share of the labels that is set aside, for `--commit` alone to be measured on."""

    def __post_init__(self) -> None:
        low, high = self.scale
        if not 0 < high - low <= _WIDEST_SCALE:
            raise ValueError(
                f"`scale` must go from a lower score to a higher one, at most {_WIDEST_SCALE} "
                f"apart, such as [1, 5], not [{low}, {high}]"
            )
        if not self.bins or not all(a < b for a, b in pairwise((low, *self.bins, high + 1))):
            raise ValueError(
                f"`bins` must be ascending cut points above {low} and up to {high}, "
                f"not {list(self.bins)}"
            )

    @property
    def pass_mark(self) -> int:
        """The lowest score that passes: the first cut from mid-scale up, or else the last cut."""
        return next((cut for cut in self.bins if 2 * cut >= sum(self.scale)), self.bins[-1])

    def on_scale(self, score: float) -> bool:
        return self.scale[0] <= score <= self.scale[1]

    def bin_of(self, score: float) -> int:
        return bisect_right(self.bins, score)


class Judge(Section, frozen=True, kw_only=True):
    """With an empty `chain` the rubric waits for a model, and nothing is judged."""

    dimensions: dict[str, Dimension]
    chain: tuple[AnyTarget, ...] = ()
    allow_same_family: bool = False
    max_characters: Positive | None = None
    """Of the text that the judge is sent for one row. Unset, only an episode has a limit."""
    separate_calls: bool = False
    """One call for each dimension, so that no dimension's prompt depends on another."""
    labels: str | None = None
    locales: tuple[str, ...] = ()
    agreement: Design = Design()

    def __post_init__(self) -> None:
        if not self.dimensions:
            raise ValueError("a judge needs at least one entry under `dimensions`")
        for name, dimension in self.dimensions.items():
            for score in dimension.anchors:
                if not self.agreement.on_scale(score):
                    raise ValueError(
                        f"`{name}` has an anchor for {score}, "
                        f"which is off the scale {list(self.agreement.scale)}"
                    )

    def only(self, names: Iterable[str]) -> "Judge":
        return replace(self, dimensions={name: self.dimensions[name] for name in names})

    def calls(self) -> list["Judge"]:
        """The part of the rubric that each call about an answer holds."""
        return [self.only([name]) for name in self.dimensions] if self.separate_calls else [self]

    @property
    def needing_criteria(self) -> list[str]:
        return [name for name, dimension in self.dimensions.items() if dimension.needs_criteria]
