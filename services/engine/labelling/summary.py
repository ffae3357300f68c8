"""What a person is told once a suite's labels have changed."""

from collections.abc import Sequence

from calibrant.services.engine.core import Observer
from calibrant.shared.calibration.draws import Draw
from calibrant.shared.calibration.labels import Label
from calibrant.shared.calibration.representation import describe_gaps, represent
from calibrant.shared.calibration.samples import (
    UNWEIGHTED_SHEET,
    WEIGHTED,
    describe_sample,
    sample_of,
)
from calibrant.shared.calibration.weighing import unweighted
from calibrant.shared.suite.judge import Judge


def changes(before: Sequence[Label], after: Sequence[Label]) -> str:
    """A label is not counted as updated when others only changed its weight."""
    old, new = ({each.id: unweighted(each) for each in labels} for labels in (before, after))
    updated = sum(old[name] != new[name] for name in old.keys() & new.keys())
    gone = f"{len(undone)} undone, " if (undone := old.keys() - new.keys()) else ""
    return f"{len(new.keys() - old.keys())} added, {updated} updated, {gone}{len(new)} in all"


def describe_labels(
    observer: Observer, labels: Sequence[Label], judge: Judge, draws: Sequence[Draw]
) -> None:
    used = [name for name in judge.dimensions if any(label.has(name) for label in labels)]
    samples = {name: sample_of(labels, name) for name in used}
    for sample in dict.fromkeys(samples.values()):
        names = ", ".join(name for name in used if samples[name] == sample)
        if sample != WEIGHTED:
            tell = observer.warn if sample == UNWEIGHTED_SHEET else observer.note
            tell(f"{names}: {describe_sample(sample)}")
    for name in used:
        if gaps := represent(labels, draws, name).gaps:
            observer.warn(
                f"{name}: no label stands for {describe_gaps(gaps)}. They will count "
                "against the judge until more rows are scored."
            )
