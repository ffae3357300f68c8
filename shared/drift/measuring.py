"""The rates in a window's scorecard, each with what it depends on."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from calibrant.shared.checks.base import Check
from calibrant.shared.checks.grading import innermost
from calibrant.shared.checks.python import PythonCheck
from calibrant.shared.checks.similarity import Similarity
from calibrant.shared.drift.model import ANSWERED
from calibrant.shared.hashing import digest
from calibrant.shared.rows import ANSWERED as WITH_AN_ANSWER
from calibrant.shared.rows import UNANSWERED
from calibrant.shared.runs import Monitored
from calibrant.shared.scorecard.model import Rate, Scorecard, TargetCard, Trust
from calibrant.shared.snapshot import Snapshot

Basis = dict[str, str]
"""A hash of each thing that a rate depends on, under the words for it."""


class Measured(NamedTuple):
    passed: int
    failed: int
    unscored: int
    basis: Basis
    calibration: Trust | None = None
    set_aside: float = 0


class Measurements(NamedTuple):
    rates: dict[str, Measured]
    in_suite: frozenset[str] = frozenset()
    """Every check and dimension, whether or not this window has a rate of it."""

    def still_has(self, measure: str) -> bool:
        return measure in self.rates or _owner(measure, self.in_suite) is not None


def measure_window(
    snapshot: Snapshot, window: Monitored, card: Scorecard, withheld: Iterable[str] = ()
) -> Measurements:
    """`withheld` has a check's name for each of its passes that a mask turned into an error."""
    hidden = Counter(withheld)
    target, judge = card.targets[window.name], snapshot.suite.judge
    checks = {check.label: check for check in snapshot.suite.checks}
    rates = {ANSWERED: _answered(target)}
    for name, rate in target.checks.items():
        label = _owner(name, checks)
        basis = _of_check(checks[label], snapshot, window.code) if label else {}
        rates[f"check:{name}"] = _measured(rate, target, basis, withheld=hidden[name])
    for name, judged in target.dimensions.items():
        chain = card.hashes.get(f"judge.{name}") or card.hashes.get("judge")
        basis = {"the judge or the rubric": digest([chain, card.pass_score])}
        rates[f"judge:{name}"] = _measured(judged, target, basis, judged.calibration)
    in_suite = {f"check:{name}" for name in checks}
    in_suite |= {f"judge:{name}" for name in (judge.dimensions if judge else ())}
    return Measurements(rates, frozenset(in_suite))


def _measured(
    rate: Rate, target: TargetCard, basis: Basis, trust: Trust | None = None, withheld: int = 0
) -> Measured:
    empty = min(sum(target.statuses.get(status, 0) for status in UNANSWERED), rate.failed)
    answered = _answered(target).passed
    ungraded = max(1 - (rate.scored + withheld - empty) / answered, 0) if answered else 0
    aside = empty * ungraded
    if withheld:  # Failures would otherwise weigh more, the more of the traffic is masked.
        aside += (rate.failed - aside) * withheld / (rate.passed + withheld)
    return Measured(rate.passed, rate.failed, rate.errors, basis, trust, aside)


def _answered(target: TargetCard) -> Measured:
    """Only a cancelled row says nothing of the agent."""
    answered = sum(target.statuses.get(status, 0) for status in WITH_AN_ANSWER)
    cancelled = target.statuses.get("cancelled", 0)
    return Measured(answered, target.rows - answered - cancelled, cancelled, {})


def _owner(name: str, labels: Iterable[str]) -> str | None:
    """A check with several results names each after itself and a dot."""
    return max(
        (each for each in labels if f"{name}.".startswith(f"{each}.")), key=len, default=None
    )


def _of_check(check: Check, snapshot: Snapshot, code: Mapping[str, str]) -> Basis:
    basis, inner = {"its check": digest(check)}, innermost(check)
    if isinstance(inner, PythonCheck):
        basis["its check's code"] = code.get(inner.function) or snapshot.check_code or ""
    else:
        basis["the version of the built-in checks"] = str(snapshot.grader or "")
    model = snapshot.suite.embeddings
    if isinstance(inner, Similarity) and inner.metric == "embedding" and model:
        basis["the embedding model"] = digest(model.fingerprint())
    return basis
