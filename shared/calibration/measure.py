"""From a judge's scores and their references to the figures of agreement."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import fmean
from typing import Literal

import msgspec
from msgspec.structs import replace

from calibrant.shared.calibration.figures import (
    AgreementFigures,
    Passes,
    Spread,
    Unlabelled,
    Weighted,
)
from calibrant.shared.calibration.representation import Gap, Part, Representation, describe_gaps
from calibrant.shared.stats.kappa import Table, kappa, penalties, standard_error, worst_columns
from calibrant.shared.stats.kappa_bounds import Cell, LabelSample
from calibrant.shared.stats.weighted import Ranged, typical_weight, weighted_share
from calibrant.shared.suite.judge import Design

_DECIMALS = 10
"""Enough for any comparison, and few enough that every platform writes the same bytes."""


class Item(msgspec.Struct, frozen=True, kw_only=True):
    """One answer on one dimension. A `score` of None is unscored."""

    id: str
    reference: float
    score: float | None
    cluster: str
    locale: str | None = None
    reason: str = ""
    weight: float | None = None
    stratum: str | None = None
    prompt: str | msgspec.UnsetType = msgspec.UNSET
    """As in `JudgedBy`."""

    @property
    def answers(self) -> float:
        """How many it stands for. Without a weight, that is itself alone."""
        return self.weight or 1


def measure(
    items: Sequence[Item], design: Design, represented: Representation | None = None
) -> AgreementFigures:
    """The figures of all the items, and of each locale's, each target's and each run's."""
    known = represented or Representation()
    by_locale = defaultdict(list)
    for item in items:
        if item.locale:
            by_locale[item.locale].append(item)
    locales = {
        name: _allowing_for([gap for gap in known.gaps if gap.locale == name], own, known, design)
        for name, own in sorted(by_locale.items())
    }
    names = sorted({part.target for part in known.parts} | {gap.target for gap in known.gaps})
    return replace(
        _allowing_for(known.gaps, items, known, design),
        locales=locales,
        sheets=known.sheets or msgspec.UNSET,
        targets={name: _of_target(name, items, known, design) for name in names} or msgspec.UNSET,
        runs=tuple(_figures(_standing_for(items, parts), design) for parts in known.runs)
        or msgspec.UNSET,
    )


def spread(scores: Iterable[Sequence[float | None]], design: Design, repeats: int) -> Spread | None:
    """How each item's repeated scores vary. None unless some item was scored twice."""
    given = ([score for score in each if score is not None] for each in scores)
    ends = [(min(each), max(each)) for each in given if len(each) > 1]
    if not ends:
        return None
    mean_range = fmean(high - low for low, high in ends)
    changed_bin = fmean(design.bin_of(low) != design.bin_of(high) for low, high in ends)
    return Spread(repeats, round(mean_range, _DECIMALS), round(changed_bin, _DECIMALS))


def disagreements(items: Iterable[Item], design: Design) -> list[Item]:
    """The items that the judge put in another class, farthest first, and then the unscored."""

    def distance(item: Item) -> float:
        return 0 if item.score is None else abs(item.score - item.reference)

    missed = (
        item
        for item in items
        if item.score is None or design.bin_of(item.score) != design.bin_of(item.reference)
    )
    return sorted(missed, key=lambda item: (-distance(item), item.id))


def worst_classes(items: Sequence[Item], design: Design) -> list[int]:
    """The judge's class for each item, and for an unscored one that which hurts kappa most."""
    worst = worst_columns(*_table(items, design), penalties(len(design.bins) + 1, design.weights))
    return [
        worst[design.bin_of(item.reference)] if item.score is None else design.bin_of(item.score)
        for item in items
    ]


def _of_target(
    name: str, items: Sequence[Item], known: Representation, design: Design
) -> AgreementFigures:
    own = _standing_for(items, (part for part in known.parts if part.target == name))
    others = _standing_for(items, (part for part in known.parts if part.target != name))
    gaps = [gap for gap in known.gaps if gap.target == name]
    figures = _allowing_for(gaps, own, Representation(), design)
    return replace(figures, others=_weighted(others, design) if others else msgspec.UNSET)


def _standing_for(items: Iterable[Item], parts: Iterable[Part]) -> list[Item]:
    """The items that stand for those answers, weighing as much as they do of them."""
    weights: defaultdict[str, float] = defaultdict(float)
    for part in parts:
        weights[part.id] += part.answers
    return [replace(item, weight=weights[item.id]) for item in items if item.id in weights]


def _allowing_for(
    gaps: Sequence[Gap], items: Sequence[Item], known: Representation, design: Design
) -> AgreementFigures:
    """The figures, and what is left of them if the judge is wrong wherever nobody looked."""
    figures = _figures(items, design)
    if not gaps:
        return figures
    drawn = {item.id: item for item in _standing_for(items, known.parts)}
    seen = [drawn.get(item.id, item) for item in items]
    unseen = math.fsum(gap.answers for gap in gaps)
    worst = bound = None
    if figures.worst_kappa is not None and figures.lower_bound is not None:
        worst = min(figures.worst_kappa, _with_errors(seen, unseen, design))
        bound = max(figures.lower_bound - (figures.worst_kappa - worst), -1)
    share = round(unseen / (unseen + _answers(seen)), _DECIMALS)
    unlabelled = Unlabelled(share, describe_gaps(gaps), _rounded(worst), _rounded(bound))
    return replace(figures, unlabelled=unlabelled)


def _with_errors(items: Sequence[Item], errors: float, design: Design) -> float:
    """Kappa with that many more of the gravest errors: all lenient, all harsh, or in between."""
    penalty = penalties(len(design.bins) + 1, design.weights)
    answers, unscored = _table(items, design)
    columns = worst_columns(answers, unscored, penalty)
    kappas = []
    for tenths in range(11):
        table = [list(row) for row in answers]
        for row, column, extra in zip(table, columns, unscored, strict=True):
            row[column] += extra
        table[0][-1] += errors * tenths / 10
        table[-1][0] += errors * (10 - tenths) / 10
        kappas.append(kappa(table, penalty) or 0)
    return min(kappas)


def _cells(items: Iterable[Item], design: Design) -> dict[tuple[int, int | None], list[Item]]:
    cells = defaultdict(list)
    for item in items:
        column = None if item.score is None else design.bin_of(item.score)
        cells[design.bin_of(item.reference), column].append(item)
    return cells


def _table(items: Iterable[Item], design: Design) -> tuple[Table, list[float]]:
    """In answers: the confusion matrix, and the unscored of each class."""
    cells, classes = _cells(items, design), range(len(design.bins) + 1)
    answers = [[_answers(cells[row, column]) for column in classes] for row in classes]
    return answers, [_answers(cells[row, None]) for row in classes]


def _weighted(items: Sequence[Item], design: Design) -> Weighted:
    scored = [item for item in items if item.score is not None]
    right, wrong = _sides(scored, design)
    return Weighted(
        tuple(tuple(round(cell, _DECIMALS) for cell in row) for row in _table(items, design)[0]),
        when_right=_pass_rate(right, scored, design),
        when_wrong=_pass_rate(wrong, scored, design),
    )


def _sides(items: Sequence[Item], design: Design) -> tuple[list[Item], list[Item]]:
    """Those that the reference passes, and those that it fails."""
    right = [item for item in items if item.reference >= design.pass_mark]
    return right, [item for item in items if item.reference < design.pass_mark]


def _figures(items: Sequence[Item], design: Design) -> AgreementFigures:
    classes = range(len(design.bins) + 1)
    penalty = penalties(len(classes), design.weights)
    scored = [item for item in items if item.score is not None]
    cells = _cells(items, design)
    table = tuple(tuple(len(cells[row, column]) for column in classes) for row in classes)
    counts = tuple(sum(table[row]) + len(cells[row, None]) for row in classes)
    answers, unscored = _table(items, design)
    collapsed = _collapsed(counts, table)
    has_weights = any(item.weight for item in items)

    sample = worst = error = None
    if not collapsed:
        columns = worst_columns(answers, unscored, penalty)
        worst = LabelSample(_clusters(items, design, columns), penalty)
        if sum(map(any, table)) > 1:
            sample = LabelSample(_clusters(scored, design, columns), penalty)
            error = sample.standard_error() if has_weights else standard_error(table, penalty)

    right, wrong = _sides(scored, design)
    right_passed, wrong_passed = (
        [i for i in each if _passed(i, design)] for each in (right, wrong)
    )
    return AgreementFigures(
        n=len(scored),
        unscored=len(items) - len(scored),
        clusters=len({item.cluster for item in items}),
        classes=class_names(design),
        class_counts=counts,
        confusion=table,
        collapsed=collapsed,
        agreement=_share(sum(answers[row][row] for row in classes), _answers(scored)),
        recall=tuple(_share(answers[r][r], sum(answers[r]) + unscored[r]) for r in classes),
        kappa=_rounded(kappa(answers, penalty)),
        standard_error=_rounded(error),
        interval=sample.interval() if sample else None,
        worst_kappa=_rounded(worst.kappa) if worst else None,
        lower_bound=worst.lower_bound() if worst else None,
        more_labels=worst.more_items(design.threshold) if worst else None,
        passes=Passes(len(right), len(right_passed), len(wrong), len(wrong_passed)),
        pass_rate_when_right=_share(_answers(right_passed), _answers(right)),
        pass_rate_when_wrong=_share(_answers(wrong_passed), _answers(wrong)),
        weighted=_weighted(items, design) if has_weights else msgspec.UNSET,
    )


def _pass_rate(items: Sequence[Item], scored: Sequence[Item], design: Design) -> Ranged | None:
    """A mistake that these items missed would weigh what others with that verdict do."""
    if not items:
        return None
    clusters = defaultdict(list)
    for item in items:
        clusters[item.cluster].append((_passed(item, design), item.answers))
    passes, fails = (
        [item.answers for item in scored if _passed(item, design) == verdict]
        for verdict in (True, False)
    )
    share = weighted_share(
        list(clusters.values()), typical_weight(passes or fails), typical_weight(fails or passes)
    )
    return Ranged(*(round(value, _DECIMALS) for value in share))


def _answers(items: Iterable[Item]) -> float:
    return math.fsum(item.answers for item in items)


def _passed(item: Item, design: Design) -> bool:
    return item.score is not None and item.score >= design.pass_mark


def _collapsed(
    counts: Sequence[int], table: Sequence[Sequence[int]]
) -> Literal["reference", "judge"] | None:
    if sum(map(bool, counts)) < 2:
        return "reference"
    return "judge" if sum(map(any, zip(*table, strict=True))) < 2 else None


def _clusters(items: Iterable[Item], design: Design, unscored_as: list[int]) -> list[list[Cell]]:
    clusters = defaultdict(list)
    for item in items:
        row = design.bin_of(item.reference)
        column = unscored_as[row] if item.score is None else design.bin_of(item.score)
        clusters[item.cluster].append(Cell(row, column, item.answers, item.stratum or ""))
    return list(clusters.values())


def class_names(design: Design) -> tuple[str, ...]:
    edges = pairwise((design.scale[0], *design.bins, design.scale[1] + 1))
    return tuple(f"{low}–{above - 1}" if above - low > 1 else str(low) for low, above in edges)


def _share(part: float, whole: float) -> float | None:
    return _rounded(part / whole) if whole else None


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, _DECIMALS) + 0.0  # Adding zero unsigns -0.0.
