"""Several people's scores of one answer: which stands, and where they differ."""

from collections.abc import Sequence

from calibrant.shared.calibration.labels import Opinion
from calibrant.shared.suite.judge import Design


def resolved(opinions: Sequence[Opinion]) -> dict[str, int | float]:
    """What was settled, or else the first person's score.

    That is what the answer would have got from one person. Leaving out the disputed ones would
    leave out the hard ones, and flatter the judge.
    """
    scores: dict[str, int | float] = {}
    for opinion in opinions:
        scores = opinion.labels | scores
    for opinion in opinions:
        scores |= opinion.labels if opinion.settles else {}
    return scores


def own_scores(opinions: Sequence[Opinion], dimension: str) -> list[int | float]:
    """One for each person, given without sight of the others'."""
    scores: dict[str, int | float] = {}
    for opinion in opinions:
        if dimension in opinion.labels and not opinion.settles:
            scores.setdefault(opinion.by.casefold(), opinion.labels[dimension])
    return list(scores.values())


def disputed(opinions: Sequence[Opinion], design: Design) -> list[str]:
    """The dimensions on which people chose different classes. Kappa sees no finer difference."""
    names = dict.fromkeys(name for opinion in opinions for name in opinion.labels)
    return [n for n in names if len(set(map(design.bin_of, own_scores(opinions, n)))) > 1]
