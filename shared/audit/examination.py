"""Reads the rows of an audit's run, a case at a time, and gives the findings."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean

from msgspec import UNSET
from msgspec.structs import asdict

from calibrant.shared.audit.agent_faults import HARDER_TASKS, agent_observations
from calibrant.shared.audit.case_faults import case_observations, is_undecided, passes_checks
from calibrant.shared.audit.controls import NOT_BUILT
from calibrant.shared.audit.environment_faults import EnvironmentFindings
from calibrant.shared.audit.goal import has_episodes
from calibrant.shared.audit.judge_faults import judge_observations
from calibrant.shared.audit.keywords import is_prose
from calibrant.shared.audit.model import (
    AGENTS,
    CONTROLS,
    NEAR_MISSES,
    AgentSummary,
    Audit,
    Control,
    ControlSummary,
    Finding,
)
from calibrant.shared.audit.observations import Observation, merged
from calibrant.shared.audit.probe import Probe
from calibrant.shared.audit.right_answer import must_refuse
from calibrant.shared.audit.score_faults import ControlScores
from calibrant.shared.audit.truth import Truth
from calibrant.shared.cases import Case
from calibrant.shared.checks.grading import Grading
from calibrant.shared.checks.refusal import Refusal
from calibrant.shared.rows import ANSWERED, UNANSWERED, UNCOVERED, Row
from calibrant.shared.suite.loading import LoadedSuite


class Examination:
    def __init__(self, suite: LoadedSuite) -> None:
        self._suite = suite
        self._grading = Grading(suite.spec.checks)
        self._judge = judge if (judge := suite.spec.judge) and judge.chain else None
        self._observations: list[Observation] = []
        self._built: Counter[Control] = Counter()
        self._answered: set[Control] = set()
        """The controls that were not empty on every case, as an agent that runs out of steps is."""
        self._passed: Counter[Control] = Counter()
        self._undecided: Counter[Control] = Counter()
        self._scores: dict[str, dict[Control, dict[str, int]]] = defaultdict(dict)
        self._check_scores = ControlScores(suite.spec.gate)
        self._replies = 0
        # By a check's label and whether it is a guard: the cases where it passed every control.
        self._unfailed: dict[tuple[str, bool], list[str]] = defaultdict(list)
        self._failing: set[str] = set()
        self._episodes = has_episodes(suite)
        self._environment = EnvironmentFindings()
        self._agent_passes: dict[Control, list[str]] = defaultdict(list)
        self._sketched: set[str] = set()
        """The cases whose right episode has too little of a real one to expect a judge's praise."""

    def add(self, case: Case, rows: Iterable[Row], probe: Probe | None = None) -> None:
        truth = Truth.of(case, self._grading, in_episodes=self._episodes)
        given = {row.target: row for row in rows if row.error != NOT_BUILT.error}
        built = {name: given[name] for name in CONTROLS if name in given}
        if truth.goal:
            self._environment.add(truth, built, probe)
            self._observations += agent_observations(truth, built, self._judge)
            if _is_sketched(truth, probe):
                self._sketched.add(case.id)
        if probe and not probe.answers:
            self._built["blank"] += 1
            return
        self._observations += case_observations(truth, built, self._judge)
        self._check_scores.add(truth, built)
        self._replies += is_prose(truth.case.expected)
        for name, row in built.items():
            self._built[name] += 1
            if row.status not in UNANSWERED:
                self._answered.add(name)
            self._passed[name] += passes_checks(row)
            self._undecided[name] += is_undecided(row)
            if name in AGENTS and passes_checks(row):
                self._agent_passes[name].append(case.id)
            for dimension, score in row.judge.items():
                if score.score is not None:
                    self._scores[dimension].setdefault(name, {})[case.id] = score.score
        # A blank is failed before any check sees it, so it shows nothing about one.
        seen = [row for row in built.values() if row.status in ANSWERED]
        cut_short = any(row.status in UNCOVERED for row in built.values())
        for check in truth.checks:
            outcomes = {row.checks[n].outcome for row in seen for n in check.result_names(case)}
            if outcomes == {"pass"} and not cut_short:
                self._unfailed[check.label, check.guard].append(case.id)
            elif outcomes:
                self._failing.add(check.label)

    def audit(self, run: str, *, judged: bool) -> Audit:
        complete = self._built["does_nothing"] == len(self._suite.cases)
        observations = [
            *self._environment.observations(complete=complete),
            *self._observations,
            *self._never_failed(),
            *self._check_scores.observations(judged=self._judge is not None),
            *self._judging(),
            *self._refusals(),
            *self._all_solved_blindly(),
        ]
        faults, unscored = merged(observations, "fault"), merged(observations, "unscored")
        summaries = {name: self._summary(name) for name in CONTROLS if self._built[name]}
        agents = {
            name: AgentSummary(**asdict(summaries.pop(name)), passes=(*self._agent_passes[name],))
            for name in AGENTS
            if name in summaries
        }
        return Audit(
            suite=self._suite.spec.name,
            run=run,
            verdict="faulty" if faults else "inconclusive" if unscored else "pass",
            cases=self._built["blank"],
            suite_cases=len(self._suite.cases),
            judged=judged,
            controls={name: each for name, each in summaries.items() if name not in NEAR_MISSES},
            near_misses={name: each for name, each in summaries.items() if name in NEAR_MISSES},
            agents=agents if self._episodes else UNSET,
            faults=faults,
            unscored=unscored,
            notes=merged(observations, "note"),
        )

    def _summary(self, name: Control) -> ControlSummary:
        means = {
            dimension: round(fmean(scores[name].values()), 2)
            for dimension, scores in self._scores.items()
            if name in scores
        }
        return ControlSummary(
            self._built[name],
            self._passed[name],
            means,
            self._check_scores.means(name),
            self._undecided[name],
        )

    def _judging(self) -> Iterator[Observation]:
        # A judge that was cut short may not have met the control that it would mark down.
        sent = self._answered - {"blank", *NEAR_MISSES}
        scores = {
            name: {control: by_case for control, by_case in each.items() if control in sent}
            for name, each in self._scores.items()
            if each.keys() >= sent
        }
        for each in scores.values():
            if fit := {c: n for c, n in each.get("right", {}).items() if c not in self._sketched}:
                each["right"] = fit
            else:
                each.pop("right", None)
        if self._judge:
            has_replies = 2 * self._replies > self._built["right"]
            yield from judge_observations(self._judge, scores, has_replies=has_replies)

    def _never_failed(self) -> Iterator[Observation]:
        for (label, guard), cases in self._unfailed.items():
            if label in self._failing:
                continue
            if guard:
                detail = f"no control could be built that the guard `{label}` fails"
                remedy = "Confirm in a run that it fails what it forbids."
                yield Observation(
                    "note", Finding("untested", detail, remedy, (*cases,), check=label)
                )
            else:
                detail = f"`{label}` passes every control"
                remedy = "Tighten it. If it is a guard, write what it forbids under `kind: not`."
                finding = Finding("cannot_fail", detail, remedy, (*cases,), check=label)
                yield Observation("fault", finding)

    def _all_solved_blindly(self) -> Iterator[Observation]:
        """One easy task is only a note."""
        cases = (*self._agent_passes["calls_everything"],)
        noted = any(each.finding.code == "solved_blindly" for each in self._observations)
        if noted and len(cases) == len(self._suite.cases):
            detail = f"{AGENTS['calls_everything']} passes every case of the suite"
            finding = Finding("solved_blindly", detail, HARDER_TASKS, cases, ("calls_everything",))
            yield Observation("fault", finding)

    def _refusals(self) -> Iterator[Observation]:
        """This is about the whole set, whatever part of it was audited."""
        suite = self._suite
        refusing = {must_refuse(case, self._grading.checks_for(case)) for case in suite.cases}
        if refusing == {True}:
            detail = "every case must be refused, so nothing shows a target that refuses everything"
            remedy = "Add cases that must be answered."
            yield Observation("note", Finding("only_refusal_cases", detail, remedy))
        elif refusing == {False}:
            # A `refusal` check says that refusing matters here. Elsewhere it may make no sense.
            meant = any(isinstance(check, Refusal) for check in suite.spec.checks)
            if self._episodes and not meant:
                return  # An episode that must be refused may be checked by what it leaves undone.
            detail = "no case must be refused, so nothing shows a target that answers anything"
            remedy = (
                "Give some cases the tag that the `refusal` check asks for."
                if meant
                else "If some requests should be declined, add them with a `refusal` check."
            )
            yield Observation(
                "fault" if meant else "note", Finding("no_refusal_case", detail, remedy)
            )


def _is_sketched(truth: Truth, probe: Probe | None) -> bool:
    """Its reply is not written out, or its state came about by no call."""
    if not (truth.right and truth.goal and truth.goal.is_set):
        return False
    played = probe and "right" in probe.answers
    return not truth.right.whole or (truth.goal.checks_actions and not played)
