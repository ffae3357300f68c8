"""What a calibration's figures describe, which depends on how its reference was gathered."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from calibrant.shared.calibration.draws import read_draws
from calibrant.shared.calibration.labels import Label, labels_path, suite_labels, unknown_dimensions
from calibrant.shared.calibration.rubric_text import scale_of
from calibrant.shared.errors import Problem
from calibrant.shared.suite.judge import Judge

if TYPE_CHECKING:
    from calibrant.shared.suite.loading import LoadedSuite

WEIGHTED = "weighted"
PARTLY_WEIGHTED = "partly_weighted"
UNWEIGHTED = "unweighted"
UNWEIGHTED_SHEET = "unweighted_sheet"
RUN = "run"

_FLATTERS = (
    "labels come from an earlier sheet and have no weights, so the figures describe that sheet's "
    "mix, which flatters a lenient judge"
)
_REDRAW = "Export a new sheet, label it, import it and calibrate again."
BRIEFLY = {
    PARTLY_WEIGHTED: "partly on its labels' mix",
    UNWEIGHTED: "on its labels' mix",
    UNWEIGHTED_SHEET: "on a sheet that flatters it",
}
"""What follows "calibrated" in a report, where the figures are not those of traffic."""
_MEANINGS = {
    WEIGHTED: "The labels are weighted, so the figures describe the answers that they stand for.",
    PARTLY_WEIGHTED: (
        "Only some labels have weights. Each of the others counts as one answer, "
        "so the figures partly describe their mix."
    ),
    UNWEIGHTED: (
        "The labels have no weights, so the figures describe their mix and not everyday traffic."
    ),
    UNWEIGHTED_SHEET: f"The {_FLATTERS}. {_REDRAW}",
    RUN: "The figures describe the answers of the run that was measured.",
}


def sample_of(labels: Sequence[Label], dimension: str) -> str:
    scored = [label for label in labels if label.has(dimension)]
    bare = [label for label in scored if label.weight_on(dimension) is None]
    if any(label.from_sheet for label in bare):
        return UNWEIGHTED_SHEET
    if len(bare) == len(scored):
        return UNWEIGHTED
    return PARTLY_WEIGHTED if bare else WEIGHTED


def describe_sample(sample: str) -> str:
    return _MEANINGS.get(sample, sample)


def label_warnings(suite: "LoadedSuite", judge: Judge) -> Iterator[Problem]:
    """What is amiss with the suite's labels, short of making them unusable."""
    yield from unknown_dimensions(suite, judge)
    labels = suite_labels(suite)
    labelled = (name for name, dimension in judge.dimensions.items() if not dimension.floor)
    if flattered := [name for name in labelled if sample_of(labels, name) == UNWEIGHTED_SHEET]:
        yield Problem(
            _FLATTERS, str(labels_path(suite)), field=", ".join(flattered), remedy=_REDRAW
        )
    scored = {(label.id, name) for label in labels for name in label.labels}
    scales = {
        scale_of(draw.rubrics.get(name, ""))
        for draw in read_draws(labels_path(suite))
        for name, rows in draw.reached.items()
        if any((row, name) in scored for row in rows)
    }
    for low, high in sorted(set(filter(None, scales)) - {judge.agreement.scale}):
        message = f"some labels were given on a scale of {low} to {high}, which is not the suite's"
        remedy = "Restore the scale, or delete them and label a new sheet."
        yield Problem(message, str(labels_path(suite)), remedy=remedy)
