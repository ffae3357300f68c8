"""Cohen's weighted kappa of a confusion table: rows are the reference, columns the judge."""

import math
from collections.abc import Sequence
from typing import Literal

Weights = Literal["none", "linear", "quadratic"]
Table = Sequence[Sequence[float]]

_POWERS = {"none": 0, "linear": 1, "quadratic": 2}


def penalties(size: int, weights: Weights) -> Table:
    """What each kind of disagreement costs."""
    power = _POWERS[weights]
    return [[abs(i - j) ** power if i != j else 0 for j in range(size)] for i in range(size)]


def shares(table: Table) -> tuple[list[float], list[float]]:
    """The share of items in each row, and in each column."""
    n = sum(map(sum, table))
    return [sum(row) / n for row in table], [sum(column) / n for column in zip(*table, strict=True)]


def dot(left: Sequence[float], right: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(left, right, strict=True))


def by_chance(table: Table, penalty: Table) -> float:
    """What an item's disagreement would cost on average if the two sides were independent."""
    rows, columns = shares(table)
    return dot(rows, [dot(costs, columns) for costs in penalty])


def kappa(table: Table, penalty: Table) -> float | None:
    """None where chance alone would agree every time, as with one class on both sides."""
    n = sum(map(sum, table))
    if not n:
        return None
    chance = by_chance(table, penalty)
    return 1 - sum(map(dot, table, penalty)) / n / chance if chance else None


def influence(table: Table, penalty: Table) -> Table:
    """How far one more item in each cell would move kappa, times the number of items."""
    rows, columns = shares(table)
    by_row = [dot(costs, columns) for costs in penalty]
    by_column = [dot(costs, rows) for costs in penalty]
    chance = dot(rows, by_row)
    shortfall = sum(map(dot, table, penalty)) / sum(map(sum, table)) / chance
    return [
        [
            (shortfall * (by_row[i] + by_column[j] - chance) - cost) / chance
            for j, cost in enumerate(costs)
        ]
        for i, costs in enumerate(penalty)
    ]


def standard_error(table: Table, penalty: Table) -> float:
    """The large-sample error of Fleiss, Cohen and Everitt (1969), for independent items."""
    squares = [[value**2 for value in row] for row in influence(table, penalty)]
    return math.sqrt(sum(map(dot, table, squares))) / sum(map(sum, table))


def worst_columns(table: Table, unscored: Sequence[float], penalty: Table) -> list[int]:
    """For each row, the column in which its unscored items would make kappa lowest.

    The farthest column is not always the worst, because it moves chance agreement too. With the
    rows' totals fixed, 1 - kappa is a ratio of two linear functions of the choice, so Dinkelbach's
    iteration finds its exact maximum. The reference must have at least two classes.
    """
    totals = [sum(row) + extra for row, extra in zip(table, unscored, strict=True)]
    by_column = [dot(costs, totals) / sum(totals) for costs in penalty]
    worst: list[int] = []
    ratio = 0.0
    while True:
        gains = ([c - ratio * b for c, b in zip(row, by_column, strict=True)] for row in penalty)
        columns = [gain.index(max(gain)) for gain in gains]
        filled = [list(row) for row in table]
        for row, column, extra in zip(filled, columns, unscored, strict=True):
            row[column] += extra
        reached = sum(map(dot, filled, penalty)) / sum(dot(row, by_column) for row in filled)
        if worst and reached <= ratio:
            return worst
        worst, ratio = columns, reached
