"""What one measurement of a judge found, on one dimension."""

from typing import Literal

import msgspec

from calibrant.shared.stats.weighted import Ranged

HELD_OUT, REST = "held_out", "rest"


class Passes(msgspec.Struct, frozen=True):
    """The scored items, split at the design's pass mark: what a corrected pass rate needs.

    Without weights, sensitivity is `right_passed / right` and specificity is
    `1 - wrong_passed / wrong`.
    """

    right: int
    right_passed: int
    wrong: int
    wrong_passed: int


class Weighted(msgspec.Struct, frozen=True):
    """The scored items by the answers that they stand for."""

    confusion: tuple[tuple[float, ...], ...]
    when_right: Ranged | None
    when_wrong: Ranged | None
    """How often the judge passes each kind: the rate, and the ends of its 95% interval."""


class Spread(msgspec.Struct, frozen=True):
    """How the judge's score of one item varies when it is asked again."""

    repeats: int
    mean_range: float
    """The highest score less the lowest, averaged over items."""
    changed_bin: float
    """The share of items that did not land in the same bin every time."""


class Sheets(msgspec.Struct, frozen=True):
    """The sheets that the labels came on."""

    rows: int
    blank: int
    unrecorded: int
    """Labels that were drawn on a sheet whose record is missing."""


class Unlabelled(msgspec.Struct, frozen=True):
    """The answers that were drawn from, but that no label stands for."""

    share: float
    which: str
    kappa: float | None
    lower_bound: float | None
    """`worst_kappa` and its bound, if the judge were wrong on them all."""


class Labellers(msgspec.Struct, frozen=True):
    """How far two people agree, by the scores that each gave alone. Weighted as the judge's is."""

    pairs: int
    kappa: float | None
    interval: tuple[float, float] | None
    disputed: int
    """The answers that they put in different classes."""
    unsettled: int


class HeldOut(msgspec.Struct, frozen=True, kw_only=True):
    """The labels that are set aside to decide."""

    share: float
    labels: int
    rest: int
    """How many of one dimension's labels are on each side."""
    uses: int
    """How often a judge was put to them, on any dimension and however that ended."""
    left: int
    """The questions that were held out once, and are no longer."""
    measured_before: bool
    """The suite had a calibration or a draft before it held any label out."""


class AgreementFigures(msgspec.Struct, frozen=True, kw_only=True):
    """Agreement with the reference. Classes are the design's bins, lowest first.

    Counts are of items. Kappa and every share follow the items' weights, if they have any.
    """

    n: int
    """The items that were scored. `confusion`, `kappa` and `interval` are over these."""
    unscored: int
    clusters: int
    classes: tuple[str, ...] = ()
    """The scores that each class spans, as in `1–2`."""
    class_counts: tuple[int, ...]
    """The items in each class of the reference, scored or not."""
    confusion: tuple[tuple[int, ...], ...]
    """A row for each class of the reference, a column for each class of the judge."""
    collapsed: Literal["reference", "judge"] | None
    """The side that has fewer than two classes, which leaves kappa without meaning."""
    agreement: float | None
    recall: tuple[float | None, ...]
    """Per class of the reference. An unscored item is a miss."""
    kappa: float | None
    standard_error: float | None
    """The textbook one, for comparison with other tools. Nothing is decided on it."""
    interval: tuple[float, float] | None
    worst_kappa: float | None
    """Kappa if every unscored item got the score that hurts most. The gate reads this."""
    lower_bound: float | None
    """The one-sided 95% bound on `worst_kappa`."""
    more_labels: int | None
    """About how many more would lift that bound to the threshold, if the estimate is above it."""
    passes: Passes
    pass_rate_when_right: float | None
    pass_rate_when_wrong: float | None
    weighted: Weighted | msgspec.UnsetType = msgspec.UNSET
    """Absent without weights, so that it changes the hash of no other calibration."""
    locales: dict[str, "AgreementFigures"] = {}
    sheets: Sheets | msgspec.UnsetType = msgspec.UNSET
    unlabelled: Unlabelled | msgspec.UnsetType = msgspec.UNSET
    targets: "dict[str, AgreementFigures] | msgspec.UnsetType" = msgspec.UNSET
    """Where it is known whose answers the items are."""
    runs: "tuple[AgreementFigures, ...] | msgspec.UnsetType" = msgspec.UNSET
    """Where the labels were drawn from several runs: the figures on each one's answers."""
    others: Weighted | msgspec.UnsetType = msgspec.UNSET
    """In one target's figures: those of all the other targets together."""
    prompts: tuple[str, ...] | msgspec.UnsetType = msgspec.UNSET
    """The judge's prompts that the figures speak for. Absent if every item was a single reply."""


class Measurement(AgreementFigures, frozen=True, kw_only=True):
    """The figures of one member of the chain."""

    model: str
    spread: Spread | None = None
    labellers: Labellers | msgspec.UnsetType = msgspec.UNSET
    """Where some answers were labelled by two people."""
    held_out: HeldOut | msgspec.UnsetType = msgspec.UNSET
    measured_on: str | msgspec.UnsetType = msgspec.UNSET
    """Where labels are held out: `held_out` or `rest`."""
