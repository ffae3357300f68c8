"""Whether a judge's preferences have been shown to agree with people's."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from calibrant.shared.calibration.figures import AgreementFigures
from calibrant.shared.calibration.lock import lock_state, loosenings, read_lock
from calibrant.shared.calibration.pairs.labels import PairLabel, read_pair_labels, score_of
from calibrant.shared.calibration.prompts import (
    REPLY,
    describe_prompts,
    not_measured,
    prompts_named,
)
from calibrant.shared.calibration.record import read_calibration
from calibrant.shared.calibration.references import Reference
from calibrant.shared.calibration.samples import UNWEIGHTED
from calibrant.shared.calibration.shortfalls import Shortfall, shortfalls
from calibrant.shared.hashing import digest
from calibrant.shared.rubric.pairs import pair_fingerprint, pair_judge
from calibrant.shared.rubric.prompt import episode_prompt
from calibrant.shared.suite.judge import Design, Judge

PAIR_CALIBRATION_FILE = "preferences.calibration.json"

_Figures = TypeVar("_Figures", bound=AgreementFigures)


class PairStanding(NamedTuple):
    state: str
    detail: str


def pair_reference(labels: Sequence[PairLabel]) -> Reference:
    marks = frozenset(digest([label.id, label.prefers])[:10] for label in labels)
    return Reference(digest(sorted(marks)), marks, UNWEIGHTED)


def pair_references(folder: Path, judge: Judge) -> dict[str, Reference]:
    """For the lock, which must know of them to tell that it was loosened over the same labels."""
    labels = read_pair_labels(folder)
    return {
        f"--prefer {name}": pair_reference([each for each in labels if each.dimension == name])
        for name in judge.dimensions
        if any(each.dimension == name for each in labels)
    }


def pair_shortfalls(
    figures: AgreementFigures, design: Design, locales: Sequence[str]
) -> list[Shortfall]:
    """Ties need no least number of labels: people may always have a preference."""

    def excused(own: _Figures) -> _Figures:
        counts = list(own.class_counts)
        tie = score_of("tie") - 1
        if min(counts[tie - 1], counts[tie + 1]) >= design.min_per_class:
            counts[tie] = max(counts[tie], design.min_per_class)
        by_locale = {name: excused(each) for name, each in own.locales.items()}
        return replace(own, class_counts=tuple(counts), locales=by_locale)

    return shortfalls(excused(figures), design, locales)


def pair_standing(folder: Path, today: Judge, used: Judge, kinds: Collection[bool]) -> PairStanding:
    """`used` is the `pair_judge` of a run, and `kinds` whether its pairs were of episodes."""
    [name] = used.dimensions
    measure = f"`calibrant calibrate --prefer {name} --commit`"
    labels, lock = read_pair_labels(folder, name), read_lock(folder)
    entry = read_calibration(folder, PAIR_CALIBRATION_FILE).get(name)
    if entry is None or name not in today.dimensions:
        label = "" if labels else "Label pairs with `calibrant label RUN` or `labels export RUN`. "
        detail = f"Nobody has shown that people share this judge's preferences. {label}"
        return PairStanding("unmeasured", f"{detail}{measure} measures that.")
    design, reference = pair_judge(today, name).agreement, pair_reference(labels)
    changed = {
        "the judge or the dimension has": entry.chain != pair_fingerprint(used),
        "the labels have": entry.reference != reference.fingerprint,
        "the design or its lock has": lock is None
        or (entry.lock, entry.design) != (lock.fingerprint, design)
        or lock_state(lock, today) != "locked",
    }
    if what := next((what for what, differs in changed.items() if differs), None):
        return PairStanding("stale", f"Since it was measured, {what} changed. Run {measure}.")
    if lock and (looser := loosenings(lock, reference.marks)):
        return PairStanding("failed", f"The lock was loosened: {', '.join(looser)}.")
    for member in entry.members:
        for gap in pair_shortfalls(member, design, today.locales):
            detail = f"{member.model} is not shown to agree with people: {gap.detail}."
            return PairStanding("failed", detail)
    used_prompts = prompts_named(episode_prompt() if kind else REPLY for kind in kinds)
    if kinds and (lacking := not_measured(entry.members, used_prompts)):
        detail = f"It is not shown to agree with people on {describe_prompts(lacking)}."
        return PairStanding("unmeasured", f"{detail} Label such pairs, and run {measure}.")
    kappa = min(member.kappa or 0 for member in entry.members)
    return PairStanding("calibrated", f"It agrees with people's preferences: kappa {kappa:.2f}.")
