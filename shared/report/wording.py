"""How figures and verdicts are put into words, the same in every format."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Literal

from msgspec.structs import asdict

from calibrant.shared.episodes import counts_of
from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.phrasing import counted, ending
from calibrant.shared.rows import Answer, CheckResult, Status, faults_of
from calibrant.shared.scorecard.comparison_model import Comparison
from calibrant.shared.scorecard.model import Caveat, Notice, Scorecard, Trust
from calibrant.shared.stats.rates import Interval

Tone = Literal["", "good", "bad", "warn", "quiet"]

TONES: dict[str, Tone] = {
    "pass": "good",
    "blocked": "bad",
    "inconclusive": "warn",
    "calibrated": "good",
    "failed": "bad",
    "stale": "warn",
    "unmeasured": "warn",
    "fail": "bad",
    "error": "warn",
    "lost": "bad",
    "gained": "good",
    "lower": "bad",
    "higher": "good",
    "flaky": "warn",
}
TRUST: dict[Trust, str] = {
    "calibrated": "calibrated",
    "failed": "not shown to agree",
    "stale": "stale",
    "unmeasured": "unmeasured",
}
FAULTS: dict[Status, str] = {
    "empty": "empty",
    "truncated": "truncated",
    "timeout": "timed out",
    "error": "failed",
    "blocked": "blocked",
    "cancelled": "cancelled",
}
FAULT_KINDS = {"crashes": "crashes", "timeouts": "timeouts", "provider_errors": "provider errors"}
CHANGES = {
    "lost": "worse than baseline",
    "gained": "better than baseline",
    "lower": "scored lower than baseline",
    "higher": "scored higher than baseline",
    "flaky": "flaky",
}
_MOST_DECIMALS = 5


def percent(share: float | None, decimals: int = 0) -> str:
    """Only none reads as 0% and only all as 100%, however near the share comes."""
    if share is None:
        return "–"
    text, step = _hundredths(share, decimals), 10**-decimals
    if float(text) == 100 and share < 1:
        return f">{100 - step:.{decimals}f}%"
    if float(text) == 0 and share > 0:
        return f"<{step:.{decimals}f}%"
    return f"{text}%"


def span(interval: Interval | None, decimals: int = 0) -> str:
    """With as many more decimals as tell its ends apart."""
    if interval is None:
        return ""
    for places in range(decimals, _MOST_DECIMALS + 1):
        low, high = (_hundredths(end, places) for end in interval)
        if low != high or interval[0] == interval[1]:
            break
    return f"[{low}–{high}]"


def _hundredths(share: float, decimals: int) -> str:
    """Halves round up, as a reader expects: 1 of 40 is 3%."""
    return f"{share * 100 + 1e-9:.{decimals}f}"


def points(difference: float) -> str:
    """With as many decimals as keep a change from reading as none."""
    texts = (f"{difference * 100:+.{places}f}" for places in range(1, _MOST_DECIMALS + 1))
    return next((text for text in texts if float(text)), "0.0")


def usd(amount: Decimal | float | None) -> str:
    """Cents, or three significant digits of what is less than a dollar."""
    if amount is None:
        return "unknown"
    exact = Decimal(str(amount))
    if not exact:
        return "$0"
    return f"${exact:,.{max(2, 2 - exact.adjusted())}f}"


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "unknown"
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:,.1f} s"


def faults(answer: Answer) -> dict[str, int]:
    """How many of an answer's attempts failed, by kind, for the kinds that it had."""
    return {kind: count for kind, count in asdict(faults_of(answer)).items() if count}


def how_it_ended(answer: Answer) -> str:
    """Its status, unless it is an episode that was cut short."""
    return ending(answer.ended_by) if answer.ended_by else answer.status


def at_step(result: CheckResult) -> str:
    """The step that a result blames, unless its reason leads with that."""
    step = f"step {result.step}"
    return "" if result.step is None or result.reason.startswith(f"{step}:") else f" at {step}"


def episode_facts(answer: Answer) -> list[str]:
    if (counts := counts_of(answer)) is None:
        return []
    errors = [counted(counts.tool_errors, "tool error")] if counts.tool_errors else []
    return [counted(counts.steps, "step"), counted(counts.turns, "turn"), *errors]


def user_facts(answer: Answer) -> list[str]:
    """What a simulated user took."""
    if not (user := answer.user):
        return []
    facts = (
        user.model,
        counted(user.calls, "call"),
        user.latency_ms is not None and duration(user.latency_ms),
        user.usage and counted(user.usage.total, "token"),
        "cost unknown" if user.cost_usd is None else usd(user.cost_usd),
    )
    return [fact for fact in facts if fact]


def extent(card: Scorecard) -> str:
    """What was run: `40 cases × 3 targets`."""
    cases = counted(card.suite_cases, "case")
    if card.cases < card.suite_cases:
        cases = f"{card.cases:,} of {cases}{' (stopped early)' if card.stopped_early else ''}"
    repeats = f" × {card.repeats} repeats" if card.repeats > 1 else ""
    return f"{cases} × {counted(len(card.targets), 'target')}{repeats}"


def headline(verdict: Verdict) -> tuple[str, Tone]:
    """Without a gate nothing was demanded of the scores, and "pass" would claim too much."""
    if verdict.monitor:
        return "Monitor", ""
    if verdict.verdict == "pass" and not verdict.gated:
        return "No gate", ""
    return verdict.verdict.capitalize(), TONES[verdict.verdict]


def meaning(verdict: Verdict) -> str:
    if verdict.monitor:
        return f"The monitor {verdict.monitor} scored these traces. This is no release verdict."
    if not verdict.gated and verdict.verdict == "pass":
        return "Every row was scored. The suite has no gate, so no score decides anything."
    if not verdict.gated and verdict.verdict == "blocked":
        return "The suite has changed since this run was made."
    if not verdict.gated:
        return "Some rows could not be scored."
    reasons = counted(len(verdict.reasons), "reason")
    sentence = {
        "pass": f"Every rule of the {verdict.lane} lane is met",
        "blocked": f"The {verdict.lane} lane refuses this, for {reasons}",
        "inconclusive": f"There is too little evidence to decide in the {verdict.lane} lane",
    }[verdict.verdict]
    if verdict.scope == "calibration":
        return f"{sentence}. This covers the judge's calibration alone, and no run."
    return f"{sentence}. Gated: {', '.join(verdict.targets)}."


def warnings_beside(card: Scorecard, verdict: Verdict) -> list[Caveat | Notice]:
    """The scorecard's warnings, but for those that the verdict says as notes."""
    noted = {(note.code, note.detail) for note in verdict.notes}
    return [each for each in card.all_warnings if (each.code, each.detail) not in noted]


def graded_otherwise(comparison: Comparison, both: str) -> Iterator[str]:
    """How the two sides, which are called `both`, differ in their checks or their judge."""
    if comparison.checks_differ:
        yield f"{both} were graded by different checks, which may explain a change. Regrade both."
    yield from judged_otherwise(comparison)
    if comparison.judge_changed:
        yield f"{both} had different judges, so their scores are not compared."


def judged_otherwise(comparison: Comparison) -> Iterator[str]:
    """Why some of one judge's scores are not compared."""
    targets = comparison.targets
    names = {name for target in targets.values() for name in target.judged_otherwise or ()}
    for name in sorted(names):
        yield f"{name} was not judged alike in both, so it is not compared."
    if unlike := [name for name, target in targets.items() if target.prompts_differ]:
        yield (
            f"The judge's scores of {', '.join(unlike)} are not compared: "
            "it saw replies on one side and episodes on the other."
        )
