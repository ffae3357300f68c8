"""What the scores of the controls show about a check that measures, and about its `min_mean`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean

from calibrant.shared.audit.case_faults import KEYWORD_CONTROLS
from calibrant.shared.audit.judge_faults import outscores
from calibrant.shared.audit.model import CONTROLS, NEAR_MISSES, Code, Control, Finding
from calibrant.shared.audit.observations import Observation, Severity
from calibrant.shared.audit.truth import Truth
from calibrant.shared.cases import Case
from calibrant.shared.checks.similarity import Similarity
from calibrant.shared.phrasing import figure
from calibrant.shared.rows import Row
from calibrant.shared.suite.gate import Gate

Scores = dict[Control, dict[str, float]]
"""One check's scores, by control and then by case."""


class ControlScores:
    def __init__(self, gate: Gate | None) -> None:
        self._rules = gate.checks if gate else {}
        self._scores: dict[str, Scores] = defaultdict(lambda: defaultdict(dict))
        self._slices: dict[str, set[str]] = defaultdict(set)
        self._by_likeness: dict[str, list[str]] = defaultdict(list)
        self._unsure: set[str] = set()
        """The checks for which some right answer could only be guessed at."""

    def add(self, truth: Truth, rows: Mapping[Control, Row]) -> None:
        case = truth.case
        for control, row in rows.items():
            if control == "refusal" and truth.right is None:
                continue  # For all that is known, declining is right.
            for name, result in row.checks.items():
                if result.score is not None:
                    self._scores[name][control][case.id] = result.score
        for where in _places(case):
            self._slices[where].add(case.id)
        for check in truth.checks:
            if not (truth.right and truth.right.must_pass(check)):
                self._unsure.update(check.result_names(case))
        if all(isinstance(check, Similarity) or check.guard for check in truth.checks):
            for check in filter(lambda check: not check.guard, truth.checks):
                self._by_likeness[check.label].append(case.id)

    def means(self, control: Control) -> dict[str, float]:
        return {
            name: fmean(scores[control].values())
            for name, scores in self._scores.items()
            if scores.get(control)
        }

    def observations(self, *, judged: bool) -> Iterator[Observation]:
        for name, every in self._scores.items():
            # A near miss is meant to be alike, so a high mean is no fault. Its passing is one.
            scores = {
                control: each for control, each in every.items() if control not in NEAR_MISSES
            }
            yield from self._discernment(name, scores)
            for where, least in self._minimums(name):
                within = {
                    control: {c: score for c, score in each.items() if c in self._slices[where]}
                    for control, each in scores.items()
                }
                yield from self._against(name, within, least, where)
        for name, cases in () if judged else self._by_likeness.items():
            detail = f"`{name}` measures likeness, so a wrong answer in the right words may pass"
            remedy = "Add a check on the facts, such as `claims`, or a judge."
            yield Observation("note", Finding("untested", detail, remedy, (*cases,), check=name))

    def _minimums(self, name: str) -> Iterator[tuple[str, float]]:
        for ruled, rule in self._rules.items():
            if f"{name}.".startswith(f"{ruled}."):
                least = {"": rule.min_mean}
                least |= {_under(tag): each.min_mean for tag, each in rule.tags.items()}
                least |= {_in(locale): each.min_mean for locale, each in rule.locales.items()}
                yield from ((where, mean) for where, mean in least.items() if mean is not None)

    def _discernment(self, name: str, scores: Scores) -> Iterator[Observation]:
        """A score for style may fairly like polite nonsense, so any one control will do."""
        rivals = [control for control in scores if control not in ("right", "blank")]
        if name in self._unsure or not (scores.get("right") and rivals):
            return
        if not any(outscores(scores, "right", rival) for rival in rivals):
            ruled = any(
                rule.needs_scores and f"{name}.".startswith(f"{ruled}.")
                for ruled, rule in self._rules.items()
            )
            detail = f"`{name}` does not score the right answer above any worthless control"
            remedy = "Mend its score: higher must mean better."
            finding = Finding("cannot_tell", detail, remedy, (*scores["right"],), check=name)
            yield Observation("fault" if ruled else "note", finding)

    def _against(
        self, name: str, scores: Scores, least: float, where: str
    ) -> Iterator[Observation]:
        for control, by_case in scores.items():
            if not by_case or ((mean := fmean(by_case.values())) >= least) == (control == "right"):
                continue
            severity: Severity = "fault"
            code: Code = "worthless_passes"
            relation, remedy = "meets", "Raise `min_mean`, or use a stricter check."
            if control == "right":
                code, relation = "right_answer_fails", "is below"
                remedy = "Lower `min_mean`, or write `expected` as a reply that should score well."
                if name in self._unsure:
                    severity, code = "note", "no_right_answer"
            elif control in KEYWORD_CONTROLS:
                code, remedy = "keyword_grader", "Gate on `claims` or `final_answer` too."
                # Any measure of likeness rewards the right words. The rate's finding decides.
                severity = "note"
            detail = (
                f"{CONTROLS[control]} has a mean of {figure(mean, unlike=least)} on `{name}`"
                f"{where}, which {relation} the `min_mean` of {least:g}"
            )
            yield Observation(
                severity, Finding(code, detail, remedy, (*by_case,), (control,), name)
            )


def _places(case: Case) -> Iterator[str]:
    yield ""
    yield from map(_under, case.tags)
    if case.locale:
        yield _in(case.locale)


def _under(tag: str) -> str:
    return f" under the tag {tag}"


def _in(locale: str) -> str:
    return f" in locale {locale}"
