"""Agreement between the people who labelled, which is the ceiling for a judge."""

from collections.abc import Sequence

from calibrant.shared.calibration.figures import Labellers
from calibrant.shared.calibration.labels import Label
from calibrant.shared.calibration.measure import Item, measure
from calibrant.shared.calibration.opinions import disputed, own_scores
from calibrant.shared.phrasing import counted
from calibrant.shared.suite.judge import Design, Judge


def between_labellers(labels: Sequence[Label], judge: Judge) -> dict[str, Labellers]:
    """For each dimension on which two people scored some of the same answers."""
    found = {}
    for name, dimension in judge.dimensions.items():
        twice = [label for label in labels if len(own_scores(label.opinions, name)) > 1]
        if twice and not dimension.floor:
            found[name] = _measured(twice, name, judge.agreement)
    return found


def describe_labellers(people: Labellers, threshold: float) -> str:
    said = (
        f"Two people labelled {counted(people.pairs, 'answer')}, and differ on {people.disputed:,}"
    )
    if people.kappa is None:
        said += ". That gives no kappa, as one of them used a single class."
    else:
        interval = " [{:.2f}, {:.2f}]".format(*people.interval) if people.interval else ""
        said += (
            f". Their kappa of {people.kappa:.2f}{interval} is the ceiling to expect of a judge."
        )
        if people.kappa < threshold:
            said += " It is under the threshold: sharpen the rubric before blaming the judge."
    if people.unsettled:
        said += f" Not settled: {people.unsettled:,}, where the first person's score stands."
    return said


def _measured(labels: Sequence[Label], name: str, design: Design) -> Labellers:
    figures = measure([_pair(label, name) for label in labels], design)
    differing = [label for label in labels if name in disputed(label.opinions, design)]
    unsettled = sum(not _is_settled(label, name) for label in differing)
    return Labellers(len(labels), figures.kappa, figures.interval, len(differing), unsettled)


def _pair(label: Label, name: str) -> Item:
    first, second, *_ = own_scores(label.opinions, name)
    return Item(
        id=label.id,
        reference=first,
        score=second,
        cluster=label.cluster or label.id,
        weight=label.weight_on(name),
        stratum=label.stratum,
    )


def _is_settled(label: Label, name: str) -> bool:
    return name in label.fixed or any(o.settles and name in o.labels for o in label.opinions)
