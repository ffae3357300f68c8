"""Adds up a run's rows, one at a time, into its scorecard."""

from collections.abc import Iterator

import msgspec

from calibrant.shared.hashing import digest
from calibrant.shared.rows import Row
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.base_model import Cases
from calibrant.shared.scorecard.baseline import Baseline, BaselineBuilder
from calibrant.shared.scorecard.caveats import (
    caveats,
    cost_notices,
    episode_notices,
    judge_notices,
    notices,
)
from calibrant.shared.scorecard.columns import CaseIndex, SliceKey
from calibrant.shared.scorecard.comparison import Change, changes, compare, counterparts
from calibrant.shared.scorecard.comparison_model import Comparison, TargetComparison
from calibrant.shared.scorecard.early_stop import Settling
from calibrant.shared.scorecard.leaderboard import leaderboard
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.scorecard.partial import without_fixed_size_figures
from calibrant.shared.scorecard.run_hashes import judges_in, run_hashes
from calibrant.shared.scorecard.target import TargetTally
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.suite.gate import Gate
from calibrant.shared.suite.prices import places
from calibrant.shared.suite.targets import Target
from calibrant.shared.suite.variants import bases, references


class Tally:
    """All the rows of one case must be added together, as the store streams them."""

    def __init__(self, run: Run, snapshot: Snapshot, baseline: Baseline | None = None) -> None:
        plan, judge = run.plan, snapshot.suite.judge
        self.run, self._snapshot, self._baseline = run, snapshot, baseline
        self._pass_score = judge.agreement.pass_mark if judge and plan.judge else None
        self._hashes = {"snapshot": plan.snapshot, **run_hashes(snapshot, judged=plan.judge)}
        if baseline:
            self._hashes["baseline"] = digest(baseline)
        self._gate = snapshot.suite.gate or Gate()
        chosen = snapshot.selection
        cut_short = bool(chosen and chosen.cut_short(plan.cases, snapshot.case_count))
        self._index = CaseIndex(_gated_slices(self._gate), stopped_early=cut_short)
        self._targets = {
            name: TargetTally(name, snapshot, judged=plan.judge) for name in plan.targets
        }
        self._candidate = BaselineBuilder(
            run.id,
            self._hashes.get("judge"),
            self._pass_score,
            judges=judges_in(self._hashes),
            crashes_stand=self._gate.max_crashes is None,
        )
        self._references = references(snapshot.suite, plan.targets)

    def add(self, row: Row) -> None:
        self._targets[row.target].add(self._index.number(row), row)
        if self._baseline or self._references:
            self._candidate.add(row)

    def scorecard(self) -> Scorecard:
        run, snapshot, targets = self.run, self._snapshot, self._targets
        cards = {name: target.card(self._index) for name, target in targets.items()}
        overall = {name: target.overall for name, target in targets.items()}
        used = self._used()
        card = Scorecard(
            run=run.id,
            revision=run.revision,
            answers_of=run.plan.answers_of,
            created_at=run.created_at,
            suite=run.plan.suite,
            subject=run.plan.subject,
            monitor=run.plan.monitor.name if run.plan.monitor else msgspec.UNSET,
            provenance=snapshot.suite.provenance,
            provisional=snapshot.approval is None,
            approval=snapshot.approval,
            cases=run.plan.cases,
            suite_cases=snapshot.case_count,
            selection=snapshot.selection or None,
            repeats=run.plan.repeats,
            cache=run.plan.cache,
            notices=(
                *episode_notices(cards),
                *judge_notices(cards),
                *(n for name, t in targets.items() for n in t.finishes.notices(name)),
                *notices({name: t.unknown_fields for name, t in targets.items()}),
                *cost_notices({name: t.unknown_costs() for name, t in targets.items()}),
            ),
            targets=cards,
            leaderboard=leaderboard(cards, overall, self._index),
            variants=self._variants(),
            failures=tuple(failure for target in targets.values() for failure in target.failures),
            failures_omitted=sum(target.failures_omitted for target in targets.values()),
            breakdowns_cut=self._index.overflowed,
            pass_score=self._pass_score,
            standing=snapshot.standing,
            comparison=self._comparison(),
            prices={place: each.price for place, each in used.items() if each.price},
            unlisted={p: why for p, why in (snapshot.unlisted or {}).items() if p in used},
            hashes=self._hashes,
        )
        if run.plan.stopped_early:
            asked = [case.id for case in self._candidate.baseline.cases]
            stop = Settling(self._gate, card, self._index, self._baseline, asked).early_stop(
                targets
            )
            card = msgspec.structs.replace(card, stopped_early=stop)
        if card.cut_short:
            card = without_fixed_size_figures(card)
        answers = {name: target.answers for name, target in targets.items()}
        stops = {name: target.earlier_stops for name, target in targets.items()}
        return msgspec.structs.replace(card, warnings=tuple(caveats(card, run, answers, stops)))

    def changes(self) -> Iterator[Change]:
        """The cases are numbered in the order in which they were added."""
        for name, target in self._targets.items() if self.run.plan.repeats > 1 else ():
            yield from target.flaky(name)
        if before := self._baseline:
            yield from changes(before, self._candidate.baseline, self._counterparts(before))

    def _counterparts(self, before: Baseline) -> dict[str, str]:
        after = self._candidate.baseline
        return counterparts(before.targets, after.targets, bases(self._snapshot.suite))

    def _used(self) -> dict[str, Target]:
        suite, plan = self._snapshot.suite, self.run.plan
        targets = {name: suite.targets[name] for name in plan.targets if name in suite.targets}
        judge = suite.judge if plan.judge else None
        return places(msgspec.structs.replace(suite, targets=targets, judge=judge))

    def _variants(self) -> dict[str, TargetComparison]:
        rows = self._candidate.baseline
        pairs = {a: b for a, b in self._references.items() if {a, b} <= rows.targets.keys()}
        return compare(rows, rows, pairs).targets if pairs else {}

    def _comparison(self) -> Comparison | None:
        if self._baseline is None:
            return None
        before, after = self._baseline, self._candidate.baseline
        against = self._counterparts(before)
        comparison = msgspec.structs.replace(
            compare(before, after, against),
            unmatched=tuple(name for name in after.targets if name not in against),
        )
        if self.run.plan.cases < self._snapshot.case_count:
            # A case that was not chosen has not been removed.
            return msgspec.structs.replace(comparison, removed=Cases())
        return comparison


def _gated_slices(gate: Gate) -> Iterator[SliceKey]:
    for rule in (*gate.checks.values(), *gate.dimensions.values()):
        yield from (("tags", tag) for tag in rule.tags)
        yield from (("locales", locale) for locale in rule.locales)
