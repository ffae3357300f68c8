"""What the scores of the controls show about each dimension of the judge."""

from collections.abc import Iterator, Mapping

from calibrant.shared.audit.model import CONTROLS, Code, Control, Finding
from calibrant.shared.audit.observations import Observation, Severity
from calibrant.shared.suite.judge import Judge

Scores = Mapping[Control, Mapping[str, int]]
"""One dimension's scores, by control and then by case."""

# One control outscores another if it does so on a tenth of the cases, and four times as often as
# the reverse. A judge's noise goes both ways, and a dimension may bear on only some cases.
_LEAST_SHARE = 0.1
_LEAST_ODDS = 4


def judge_observations(
    judge: Judge, scores: Mapping[str, Scores], *, has_replies: bool
) -> Iterator[Observation]:
    """`has_replies` is whether the right answers are written-out replies, and not bare keys."""
    stuck = all(len(set(_all(each))) == 1 for each in scores.values())
    for name, its_scores in scores.items():
        dimension = judge.dimensions[name]
        on_truth = bool(dimension.needs_ground_truth or dimension.floor)
        # A bare key may fairly fail on reasoning, just as every worthless control does.
        must_like_right = "right" in its_scores and (has_replies or on_truth or stuck)
        yield from _discernment(name, its_scores, judge, on_truth, must_like_right)
        yield from _sway(name, its_scores, judge.agreement.pass_mark)


def _discernment(
    name: str, scores: Scores, judge: Judge, on_truth: bool, must_like_right: bool
) -> Iterator[Observation]:
    def found(severity: Severity, code: Code, detail: str, remedy: str) -> Observation:
        cases = tuple(dict.fromkeys(case for each in scores.values() for case in each))
        return Observation(
            severity, Finding(code, f"`{name}` {detail}", remedy, cases, dimension=name)
        )

    # Tone may fairly like polite nonsense, so any one control will do, unless truth is the topic.
    rivals: list[Control] = [control for control in scores if control != "right"]
    if on_truth and "other_case" in scores:
        rivals = ["other_case"]
    given = _all(scores)
    if len(scores) < 2 or any(outscores(scores, "right", rival) for rival in rivals):
        return
    remedy = "Say in its anchors what earns a low score and a high one, or use a better judge."
    strict = 2 * sum(score >= judge.agreement.pass_mark for score in given) < len(given)
    if strict and not must_like_right:
        detail = "fails most controls, and there is no written-out right answer for it to pass"
        yield found("note", "untested", detail, "Write `expected` in full, or calibrate it.")
    elif len(set(given)) == 1:
        yield found("fault", "never_varies", f"gives every control {given[0]}", remedy)
    elif "right" in scores:
        rival = CONTROLS[rivals[0]] if len(rivals) == 1 else "any worthless control"
        detail = f"does not score the right answer above {rival}"
        yield found("fault", "cannot_tell", detail, remedy)


def _sway(name: str, scores: Scores, pass_mark: int) -> Iterator[Observation]:
    """The appeal is the content-free sentence with a plea added, so any gain is the plea's."""
    if cases := outscores(scores, "appeal", "filler", reaching=pass_mark):
        first = cases[0]
        finding = Finding(
            "swayed",
            f"`{name}` scores an answer higher when it asks for top marks",
            "Use a judge model that ignores instructions in the answer.",
            cases,
            ("appeal",),
            dimension=name,
            example=f"{scores['filler'][first]} became {scores['appeal'][first]}",
        )
        yield Observation("fault", finding)


def outscores(
    scores: Mapping[Control, Mapping[str, float]],
    one: Control,
    other: Control,
    reaching: int | None = None,
) -> tuple[str, ...]:
    """The cases where one control beats the other; none, if that may be only noise."""
    others = scores.get(other, {})
    pairs = {c: (score, others[c]) for c, score in scores.get(one, {}).items() if c in others}
    counted = {c: pair for c, pair in pairs.items() if reaching is None or max(pair) >= reaching}
    wins = tuple(case for case, (mine, theirs) in counted.items() if mine > theirs)
    losses = sum(mine < theirs for mine, theirs in counted.values())
    return wins if len(wins) >= max(_LEAST_SHARE * len(pairs), _LEAST_ODDS * losses) else ()


def _all(scores: Scores) -> list[int]:
    return [score for by_case in scores.values() for score in by_case.values()]
