"""Adding a filled-in sheet to a suite's labels, without losing any that it had."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from calibrant.shared.calibration.labels import Label, off_scale
from calibrant.shared.errors import Problem
from calibrant.shared.files.problems import Problems, excerpt, suggest
from calibrant.shared.suite.judge import Judge

_OPTIONAL = ("tool_calls", "expected", "claims", "locale", "cluster", "opinions")
_WEIGHTS = ("weight", "dimension_weights", "stratum")


def merge_labels(
    held: Sequence[Label],
    sheet: Sequence[tuple[int, Label]],
    path: Path,
    judge: Judge,
    *,
    replace: bool = False,
) -> list[Label]:
    """The held labels in their order, then the new. Raises `BadInput` for any row at odds."""
    problems = Problems()
    problems.extend(off_scale(path, sheet, judge))
    merged = {label.id: label for label in held}
    for line, label in sheet:
        old = merged.get(label.id)
        for field, message, remedy in _objections(old, label, judge, replace):
            problems.add(Problem(message, str(path), line, field, remedy))
        merged[label.id] = _merged(old, label) if old else label
    problems.raise_any()
    return list(merged.values())


def _objections(
    old: Label | None, new: Label, judge: Judge, replace: bool
) -> Iterator[tuple[str, str, str]]:
    for name in new.labels:
        if name not in judge.dimensions:
            yield name, "is no dimension of the rubric", suggest(name, judge.dimensions)
    if old is None:
        return
    if answered(old) != answered(new):
        yield "id", f"{excerpt(new.id)} already labels another answer", "Give this one a new id."
    elif not replace:
        for name, score in new.labels.items():
            if old.labels.get(name, score) != score:
                message = f"is {score} here, and {old.labels[name]} in the suite's labels"
                yield name, message, "Settle which is right. To take the sheet's, pass --replace."
        if old.weight and new.weight and old.weight != new.weight:
            message = f"is {new.weight:g} here, and {old.weight:g} in the suite's labels"
            yield "weight", message, "Settle which is right. To take this one, pass --replace."


def answered(label: Label) -> list[object]:
    return label.with_episode(label.input, label.output.split())


def _merged(old: Label, new: Label) -> Label:
    added = {
        field: getattr(new, field) for field in _OPTIONAL if getattr(old, field) in (None, {}, ())
    }
    if new.weight:
        added |= {field: getattr(new, field) for field in _WEIGHTS}
    if old.opinions and not new.opinions:
        added["fixed"] = tuple(sorted({*old.fixed, *new.labels}))
    return msgspec.structs.replace(
        old,
        labels=old.labels | new.labels,
        labelled_by=joined(old.labelled_by, new.labelled_by),
        note=joined(old.note, new.note),
        **added,
    )


def joined(*texts: str | None, without: Iterable[str | None] = ()) -> str | None:
    """Names or notes as one text, with each part once."""
    parts, unwanted = (
        [part for text in each if text for part in text.split("; ")] for each in (texts, without)
    )
    return "; ".join(part for part in dict.fromkeys(parts) if part not in unwanted) or None
