"""Each target's true pass rate, from the judge's scores and the labels of the same answers."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.calibration.draws import AnswerPrints, answer_label, content_mark
from calibrant.shared.calibration.run_samples import RunSample, Sampled
from calibrant.shared.cases import Case
from calibrant.shared.phrasing import counted
from calibrant.shared.rows import ANSWERED, UNCOVERED, Row
from calibrant.shared.scorecard.model import Estimate, Scorecard
from calibrant.shared.stats.prediction_powered import (
    Group,
    Observation,
    judge_rate,
    labels_worth,
    looks_chosen,
    true_rate,
)

ByTarget = dict[str, dict[str, Estimate]]

_WEIGHTS_OFF_BY = 0.1
_CHOSEN = (
    "The judge's verdicts on the labelled answers are too unlike those on the rest for a random "
    "draw. Give each label the `weight` that its draw gave it, or label a random sample."
)
_CUT_SHORT = "The run stopped early, and this interval does not allow for that."
_REWORDED = "The labellers read another wording of this dimension than the judge did."


def estimate(
    answers: Sequence[Observation],
    *,
    labelled: int | None = None,
    unseen: float = 0,
    on_record: bool = False,
    notes: Sequence[str] = (),
) -> Estimate:
    """Labels whose draw is not `on_record` must at least look like a random one."""
    labels = [each for each in answers if each.label is not None]
    counts = Estimate(
        judge_rate=judge_rate(answers),
        labelled=len(labels) if labelled is None else labelled,
        answers=len(answers),
        unscored=sum(each.group == "unscored" for each in answers),
    )
    if len({each.cluster for each in labels}) < 2:
        return replace(counts, notes=("It takes labels on two cases or clusters at least.",))
    if not on_record and looks_chosen(answers):
        return replace(counts, notes=(_CHOSEN,))
    if unseen:
        share = f"{math.ceil(unseen * 100)}%"
        notes = (*notes, f"No label stands for {share} of the answers, so the interval is wider.")
    rate, low, high = true_rate(answers, unseen)
    worth = min(round(labels_worth(rate, (low, high))), len(answers))
    return replace(
        counts, rate=rate, interval=(low, high), effective_labels=worth, notes=tuple(notes)
    )


def with_estimates(card: Scorecard, estimates: ByTarget) -> Scorecard:
    """The scorecard with these in place of any that it had."""
    if card.cut_short:
        estimates = {
            key: {
                name: replace(each, notes=(*each.notes, _CUT_SHORT)) if each.interval else each
                for name, each in found.items()
            }
            for key, found in estimates.items()
        }
    targets = {
        key: replace(
            target,
            dimensions={
                name: replace(rate, estimate=estimates.get(key, {}).get(name, UNSET))
                for name, rate in target.dimensions.items()
            },
        )
        for key, target in card.targets.items()
    }
    return replace(card, targets=targets)


class Matcher:
    """Tells which samples are of a run's answers. Most runs have none, so it keeps no rows."""

    def __init__(self, samples: Sequence[RunSample]) -> None:
        self._samples = samples
        self._prints = AnswerPrints()
        self._unmet = {each.content for s in samples if not s.target for each in s.labels}

    def add(self, case: Case, row: Row) -> None:
        if row.status in ANSWERED:
            _, label = answer_label(case, row)
            self._prints.add(row.target, label.id)
            if self._unmet:
                self._unmet.discard(content_mark(label))

    def samples(self) -> list[RunSample]:
        """Answers that two runs happen to share are no sample of either, so it is all or none."""
        prints = self._prints.by_target()
        written = (sample for sample in self._samples if not sample.target)
        # The last sample of a target counts, so that is one drawn under its own name if any was.
        drawn = [
            replace(sample, target=target)
            for target, answers in prints.items()
            for sample in sorted(self._samples, key=lambda sample: sample.target == target)
            if sample.answers == answers
        ]
        return [s for s in written if self._unmet.isdisjoint(e.content for e in s.labels)] + drawn


class _Seen(NamedTuple):
    case: str
    cluster: str
    groups: tuple[Group, ...]
    id: str | None
    content: str | None


class Estimator:
    """Takes the rows of a run, and the samples that a `Matcher` found to be of it."""

    def __init__(self, samples: Sequence[RunSample], pass_mark: int) -> None:
        self._samples, self._pass_mark = samples, pass_mark
        self._dimensions = list(dict.fromkeys(sample.dimension for sample in samples))
        self._ids = {each.id for sample in samples for each in sample.labels}
        self._contents = {each.content for sample in samples for each in sample.labels}
        self._rows: defaultdict[str, list[_Seen]] = defaultdict(list)

    def add(self, case: Case, row: Row) -> None:
        if row.status in UNCOVERED:
            return
        name = content = None
        if row.status in ANSWERED:
            _, label = answer_label(case, row)
            name = label.id if label.id in self._ids else None
            content = mark if (mark := content_mark(label)) in self._contents else None
        groups = tuple(self._group(row, dimension) for dimension in self._dimensions)
        self._rows[row.target].append(
            _Seen(row.case, row.cluster or row.case, groups, name, content)
        )

    def estimates(self) -> ByTarget:
        found: defaultdict[str, dict[str, Estimate]] = defaultdict(dict)
        # A draw on record comes last, and so takes the place of weights that someone wrote.
        for sample in sorted(self._samples, key=lambda sample: bool(sample.target)):
            for target, each in self._of(sample).items():
                found[target][sample.dimension] = each
        return dict(found)

    def _group(self, row: Row, dimension: str) -> Group:
        if row.status not in ANSWERED:
            return "empty"
        judged = row.judge.get(dimension)
        return group_of(judged.score if judged else None, self._pass_mark)

    def _of(self, sample: RunSample) -> dict[str, Estimate]:
        rows = {t: seen for t, seen in self._rows.items() if sample.target in (None, t)}
        labels = {target: _labels_of(seen, sample) for target, seen in rows.items()}
        # A label's weight is shared among all the rows that hold its answer.
        copies = Counter(each.id for own in labels.values() for each in own if each)
        found = {
            target: self._estimate(sample, rows[target], own, copies)
            for target, own in labels.items()
            if any(own)
        }
        stood_for = round(sum(each.weight for each in sample.labels))
        answered = sum(row.groups[0] != "empty" for target in found for row in rows[target])
        if sample.target or abs(stood_for - answered) <= _WEIGHTS_OFF_BY * answered:
            return found
        note = (
            f"The labels' weights stand for {counted(stood_for, 'answer')}, not for the "
            f"{answered:,} of {', '.join(found)}, so they are no sample of this run."
        )
        return {
            target: replace(each, rate=None, interval=None, effective_labels=None, notes=(note,))
            for target, each in found.items()
        }

    def _estimate(
        self,
        sample: RunSample,
        rows: Sequence[_Seen],
        labels: Sequence[Sampled | None],
        copies: Mapping[str, int],
    ) -> Estimate:
        place, repeats = self._dimensions.index(sample.dimension), Counter(r.case for r in rows)
        answers, stood_for = [], 0.0
        for row, label in zip(rows, labels, strict=True):
            size = 1 / repeats[row.case]  # Each case counts once, as in the judge's own rate.
            weight = label.weight / copies[label.id] if label else 0
            stood_for += weight
            passed = label.passed if label else None
            answers.append(Observation(row.groups[place], row.cluster, passed, weight * size, size))
        lost = sum(each.weight for each in sample.labels if each.id not in copies)
        return estimate(
            answers,
            labelled=len({each.id for each in labels if each}),
            unseen=min(sample.unseen + lost / (lost + stood_for), 1),
            on_record=bool(sample.target),
            notes=[_REWORDED] * sample.reworded,
        )


def group_of(score: float | None, pass_mark: int) -> Group:
    return "unscored" if score is None else "pass" if score >= pass_mark else "fail"


def _labels_of(rows: Sequence[_Seen], sample: RunSample) -> list[Sampled | None]:
    """Each row's label: under its answer's id, or else under an id of its own."""
    ids = {row.id for row in rows}
    by_id = {(each.id, each.content): each for each in sample.labels}
    by_content = {each.content: each for each in sample.labels if each.id not in ids}
    return [
        by_id.get((row.id or "", row.content)) or by_content.get(row.content)
        if row.content
        else None
        for row in rows
    ]
