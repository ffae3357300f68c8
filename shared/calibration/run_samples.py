"""The labels that are a random sample of some run's answers, in the form that a run pins."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from calibrant.shared.calibration.draws import Draw, content_mark, read_draws
from calibrant.shared.calibration.labels import Label, read_labels
from calibrant.shared.calibration.representation import represent
from calibrant.shared.calibration.rubric_text import rubric, scale_of, wording_of
from calibrant.shared.suite.judge import Judge


class Sampled(msgspec.Struct, frozen=True):
    id: str
    content: str
    """Its `content_mark`, which finds the answer of a label that has an id of its own."""
    passed: bool
    weight: float


class RunSample(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One dimension's labels on one target's answers."""

    dimension: str
    labels: tuple[Sampled, ...]
    target: str | None = None
    """Unknown for labels whose weights someone wrote, as `answers` is."""
    answers: str | None = None
    """The fingerprint of the answers that they were drawn from."""
    unseen: float = 0
    """The share of those answers that no label stands for."""
    reworded: bool = False
    """The labellers read another description or other anchors than the judge does."""


def read_samples(path: Path, judge: Judge) -> tuple[RunSample, ...]:
    labels = [label for _, label in read_labels(path, judge)] if path.exists() else []
    return samples_of(labels, read_draws(path) if labels else (), judge)


def samples_of(
    labels: Sequence[Label], draws: Sequence[Draw], judge: Judge
) -> tuple[RunSample, ...]:
    """Labels with no weight are in none, unless a sheet's record counts them as themselves."""
    found: list[RunSample] = []
    for name in judge.dimensions:
        scored = [each for each in labels if each.has(name)]
        scored = [each for each in scored if judge.agreement.on_scale(each.labels[name])]
        found += _drawn(scored, draws, judge, name)
        if written := tuple(
            _sampled(label, weight, judge, name)
            for label in scored
            if label.stratum is None and (weight := label.weight_on(name))
        ):
            found.append(RunSample(dimension=name, labels=written))
    return tuple(found)


def _drawn(
    labels: Sequence[Label], draws: Sequence[Draw], judge: Judge, name: str
) -> Iterator[RunSample]:
    """A label's own `weight` adds up all the runs that it stands in, so each run's is made anew."""
    sheets: defaultdict[tuple[str, str], list[Draw]] = defaultdict(list)
    for draw in draws:
        if scale_of(draw.rubrics.get(name, "")) == judge.agreement.scale:
            for source in draw.answers.items():
                sheets[source].append(draw)
    by_id, wording = {label.id: label for label in labels}, wording_of(rubric(judge, name))
    for (target, answers), own in sheets.items():
        represented = represent(labels, own, name)
        weights: defaultdict[str, float] = defaultdict(float)
        for part in represented.parts:
            if part.target == target:
                weights[part.id] += part.answers
        if not weights:
            continue
        unseen = sum(gap.answers for gap in represented.gaps if gap.target == target)
        told = (wording_of(draw.rubrics[name]) for draw in own if name in draw.reached)
        yield RunSample(
            dimension=name,
            labels=tuple(_sampled(by_id[each], w, judge, name) for each, w in weights.items()),
            target=target,
            answers=answers,
            unseen=unseen / (unseen + sum(weights.values())),
            reworded=any(each != wording for each in told),
        )


def _sampled(label: Label, weight: float, judge: Judge, name: str) -> Sampled:
    passed = label.labels[name] >= judge.agreement.pass_mark
    return Sampled(label.id, content_mark(label), passed, weight)
