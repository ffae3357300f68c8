"""What every deterministic check is."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

import msgspec
from msgspec.structs import replace

from calibrant.shared.cases import Case
from calibrant.shared.phrasing import figure
from calibrant.shared.rows import Answer, CheckResult, Scale

Span = tuple[int, int]


class Check(
    msgspec.Struct,
    frozen=True,
    kw_only=True,
    tag_field="kind",
    forbid_unknown_fields=True,
    omit_defaults=True,
):
    """A check as written in suite.yaml. A subclass adds its options and its grading."""

    guard: ClassVar[bool] = False
    """A guard only looks for something bad, so it passes harmless nonsense by design."""
    gives_scores: ClassVar[bool] = False
    """Whether a result may carry a score, so that the gate may have a rule on their mean."""
    reads_words: ClassVar[bool] = False
    """It is given the answer's words with escapes and invisible marks resolved: see `legible`."""

    name: str | None = None
    tags: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def label(self) -> str:
        return self.name or self.kind

    @property
    def score_scale(self) -> Scale | None:
        return None

    def applies_to(self, case: Case) -> bool:
        return not self.tags or any(tag in case.tags for tag in self.tags)

    def problems(self, case: Case) -> Iterator[str]:
        """Why this check cannot grade the case, each with its remedy. Asked before any call."""
        return iter(())

    def result_names(self, case: Case) -> tuple[str, ...]:
        """The keys that `results` gives for the case."""
        return (self.label,)

    def results(self, case: Case, answer: Answer) -> dict[str, CheckResult]:
        """Override this and `result_names` for a check that gives several results."""
        return {self.label: self.grade(case, answer)}

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        """Grade an answer that arrived and is not empty."""
        raise NotImplementedError


def passed(reason: str, *spans: Span) -> CheckResult:
    return CheckResult("pass", reason, spans)


def failed(reason: str, *spans: Span) -> CheckResult:
    return CheckResult("fail", reason, spans)


def erred(reason: str) -> CheckResult:
    return CheckResult("error", reason)


def at_step(result: CheckResult, step: int | None) -> CheckResult:
    """The result, naming the agent's message that decided it, if that is known."""
    return replace(result, reason=f"step {step}: {result.reason}", step=step) if step else result


def was_skipped(answer: Answer, field: str) -> bool:
    """Whether any step reported it in a shape that is not read. A last `…` may stand for it."""
    unread = answer.unknown_fields or ()
    return field in unread or ("…" in unread and getattr(answer, field) is msgspec.UNSET)


def unreported(answer: Answer, field: str) -> CheckResult:
    """The result of a check that needs a part of an episode which the row lacks."""
    if field in (answer.unknown_fields or ()):
        return erred(f"not graded: `{field}` was reported in a shape that cannot be read")
    return erred(f"not graded: the row has no `{field}`, which an agent or a recording must report")


def scored(what: str, score: float, least: float) -> CheckResult:
    """The result of holding a score to a check's `min_score`."""
    said = f"{what} {figure(score, unlike=least)}"
    if score >= least:
        return CheckResult("pass", f"{said}, at least {least:g}", score=score)
    return CheckResult("fail", f"{said}, below {least:g}", score=score)


def blanked(text: str, spans: Iterable[Span], filler: str = " ") -> str:
    """The text with the spans, which may overlap, written over. All else keeps its offsets."""
    parts, done = list[str](), 0
    for start, end in sorted(spans):
        if end > done:
            parts += text[done:start], filler * (end - max(start, done))
            done = end
    return "".join((*parts, text[done:]))


def quote(text: str, limit: int = 120) -> str:
    """Evidence for a reason: on one line, shortened, in quotation marks."""
    line = " ".join(text[: limit * 4].split())
    return f"“{line[: limit - 1]}…”" if len(line) > limit else f"“{line}”"
