"""scorecard.json, as a type. Rates run from 0 to 1, and `None` means unknown, never zero."""

import datetime
from decimal import Decimal
from typing import Literal

import msgspec

from calibrant.shared.calibration.status import Standing
from calibrant.shared.phrasing import ending
from calibrant.shared.rows import AGENT_GAVE_OUT, UNCOVERED, Answerer, Faults, Scale, Status, Usage
from calibrant.shared.scorecard.base_model import Cases, ScorecardPart
from calibrant.shared.scorecard.comparison_model import Comparison, TargetComparison
from calibrant.shared.stats.rates import Interval
from calibrant.shared.suite.approval import Approval
from calibrant.shared.suite.price_types import FullPrice, Price
from calibrant.shared.suite.selection import CaseSelection

Trust = Literal["calibrated", "failed", "stale", "unmeasured"]
"""What is known of a judge on one dimension. `failed`: measured, and not shown to agree."""
CaveatCode = Literal[
    "provisional",
    "empty_answers",
    "identical_answers",
    "coverage",
    "limited",
    "unmeasured_judge",
    "stopped",
]


class Tries(msgspec.Struct, frozen=True):
    """How many `cases` passed and failed that many times. Their other repeats were not scored."""

    passed: int
    failed: int
    cases: int


class Trials(ScorecardPart, frozen=True, kw_only=True):
    """What repeats show, by k: the chance that any of k tries passes, and that all of them do."""

    pass_at_k: dict[int, float]
    pass_hat_k: dict[int, float]
    flaky: int
    """How many cases both passed and failed."""
    flaky_cases: tuple[str, ...]
    """The first of them."""
    cases: tuple[Tries, ...] = ()


class MeanBasis(ScorecardPart, frozen=True, kw_only=True):
    """What a check's mean rests on."""

    scale: Scale
    """The check's own. If it declares none: 0 to 1, widened to hold every score."""
    unscored: int = 0
    """Rows outside the mean, such as errors."""
    at_worst: float | None
    """The mean had they all got the lowest score. Unknown unless the check declares its scale."""
    histogram: tuple[int, ...] = ()
    """How many cases have their mean in each tenth of the scale. Empty for a tag or a locale."""


class Rate(ScorecardPart, frozen=True, kw_only=True):
    """The counts are of rows. Errors are outside the rate and lower its coverage."""

    passed: int = 0
    failed: int = 0
    errors: int = 0
    rate: float | None = None
    """With repeats, the mean of each case's own rate."""
    interval: Interval | None = None
    """At 95%."""
    trials: Trials | None = None
    mean: float | None = None
    """Of the scores, if there are any. With repeats, a check's is the mean of each case's own."""
    mean_interval: Interval | None = None
    """At 95%, for a check."""
    mean_basis: MeanBasis | None = None

    @property
    def scored(self) -> int:
        return self.passed + self.failed

    @property
    def rows(self) -> int:
        return self.scored + self.errors


class Corrected(ScorecardPart, frozen=True, kw_only=True):
    """A judge's pass rate, corrected for the errors that its calibration found."""

    rate: float
    interval: Interval
    borrowed: bool = False
    """Those errors were found on other targets' answers, and may differ on this one's."""


class Estimate(ScorecardPart, frozen=True, kw_only=True):
    """The share that people would pass, from the judge's scores and labels on the same answers.

    It can block a `min_rate` that the judge would pass, and can pass nothing.
    """

    rate: float | None = None
    """Unknown where the labels cannot give one, and `notes` then says why."""
    interval: Interval | None = None
    """At 95%."""
    judge_rate: float | None
    labelled: int
    effective_labels: int | None = None
    """How many labels drawn at random would give as narrow an interval with no judge."""
    answers: int
    unscored: int = 0
    """Answers that the judge did not score. They count in `rate`, and not in `judge_rate`."""
    notes: tuple[str, ...] = ()


class JudgeRate(Rate, frozen=True, kw_only=True):
    """The share scoring `Scorecard.pass_score` or more. `errors` are the unscored rows.

    An empty or blocked answer fails, and has no part in `mean` or `scores`.
    """

    scores: dict[int, int] = {}
    """How many rows got each score."""
    calibration: Trust = "unmeasured"
    corrected: Corrected | None = None
    estimate: Estimate | msgspec.UnsetType = msgspec.UNSET
    """Only where some of these very answers have labels."""
    prompts: tuple[str, ...] | msgspec.UnsetType = msgspec.UNSET
    """The judge's prompts that the rows take. Absent if every row is a single reply."""
    too_long: int | msgspec.UnsetType = msgspec.UNSET
    """How many of the unscored rows were too long for the judge, if any."""
    as_replies: int | msgspec.UnsetType = msgspec.UNSET
    """How many rows hold an episode and were judged on their last reply alone, if any."""


class Slice(ScorecardPart, frozen=True, kw_only=True):
    """The cases of one tag or locale."""

    overall: Rate
    checks: dict[str, Rate] = {}
    dimensions: dict[str, Rate] = {}


class Latency(ScorecardPart, frozen=True, kw_only=True):
    """Over the `rows` that brought an answer and its time."""

    p50_ms: int
    p95_ms: int
    rows: int
    untimed: int = 0
    """Answers without a time: recorded without one, or asked while Calibrant was suspended."""
    timed_out: int = 0
    """Rows with an attempt that timed out, whether or not a later one answered."""
    p95_at_most_ms: int | None = None
    """The p95 if those two were the slowest of all. `None` if it would then be one of them."""


class FirstToken(ScorecardPart, frozen=True, kw_only=True):
    """Milliseconds to the first token, over the `rows` whose answers were streamed."""

    p50: int
    p95: int
    rows: int


class Cost(ScorecardPart, frozen=True, kw_only=True):
    """While `unpriced` is above zero, `usd` is only a lower bound."""

    usd: Decimal | None = None
    """What the priced rows cost, replayed ones included."""
    new_usd: Decimal | None = None
    """The part of it that this run spent."""
    unpriced: int = 0
    """Answers of unknown cost."""
    replayed: int = 0
    usage: Usage | None = None


class ErrorMessage(ScorecardPart, frozen=True, kw_only=True):
    """The rows whose calls failed or timed out with the same words."""

    message: str
    rows: int
    cases: Cases


class PerEpisode(ScorecardPart, frozen=True, kw_only=True):
    """A count over the rows that have a conversation."""

    total: int
    mean: float
    most: int
    rows: int
    """How many had any."""


class Episodes(ScorecardPart, frozen=True, kw_only=True):
    """The `rows` that hold more than a reply. The counts are unknown without `conversations`."""

    rows: int
    conversations: int = 0
    steps: PerEpisode | None = None
    turns: PerEpisode | None = None
    tool_errors: PerEpisode | None = None
    ended_by: dict[str, int] = {}
    """Rows that were cut short, by `Row.ended_by`."""


class SimulatedUser(ScorecardPart, frozen=True, kw_only=True):
    """What the user's model took. None of it is in the target's own figures."""

    calls: int
    failures: int
    """Rows in which it could not go on."""
    latency: Latency | None = None
    """Of all its calls in an episode together."""
    cost: Cost = Cost()


class TargetCard(ScorecardPart, frozen=True, kw_only=True):
    rows: int
    models: tuple[str, ...] = ()
    """As the answers named them."""
    statuses: dict[Status, int] = {}
    """Every status, those that no row had included."""
    overall: Rate = Rate()
    """Rows that passed every check. The judge has no part in it."""
    checks: dict[str, Rate] = {}
    dimensions: dict[str, JudgeRate] = {}
    tags: dict[str, Slice] = {}
    locales: dict[str, Slice] = {}
    latency: Latency | None = None
    first_token_ms: FirstToken | None = None
    attempts: int = 0
    faults: Faults = Faults()
    """Over all attempts and revisions."""
    answered_after_crash: int = 0
    """Rows whose answer came only after the agent had crashed on them."""
    cached: dict[Answerer, int] = {}
    """Answers that came from the response cache, by what had given them."""
    copies: int = 0
    """Rows that repeat another's recorded answer. They are no trials of their own."""
    unused_answers: int = 0
    """Recorded answers to repeats that the run does not have."""
    error_messages: tuple[ErrorMessage, ...] = ()
    """The most common first."""
    error_rows_omitted: int = 0
    """Rows that failed with a message that is not listed."""
    cost: Cost = Cost()
    cost_per_pass_usd: Decimal | None = None
    """`cost.usd` over the rows that passed every check, if every answer is priced."""
    price: Price | None = None
    judge_cost: Cost | None = None
    embedding_cost: Cost | None = None
    episodes: Episodes | None = None
    user: SimulatedUser | None = None

    @property
    def ended_by(self) -> dict[str, int]:
        return self.episodes.ended_by if self.episodes else {}

    def endings(self, status: Status) -> dict[str, int]:
        """The rows of a status, apart by what cut them short. The rest go by the status itself."""
        found = {
            by: count
            for by, count in self.ended_by.items()
            if status == ("empty" if by in AGENT_GAVE_OUT else "error")
        }
        rest = self.statuses.get(status, 0) - sum(found.values())
        return ({status: rest} if rest > 0 else {}) | found

    @property
    def lost(self) -> dict[str, int]:
        """The rows that brought nothing to grade, by their status or by what cut them short."""
        lost = (self.endings(status) for status in self.statuses if status in UNCOVERED)
        return {ending(why): count for counts in lost for why, count in counts.items()}


class Place(ScorecardPart, frozen=True, kw_only=True):
    """A line of the leaderboard, which is ordered by `TargetCard.overall`."""

    target: str
    rank: int
    """One more than the number of targets that are measurably better."""
    rate: float
    interval: Interval | None
    tied_with: tuple[str, ...] = ()
    """The targets that a paired test cannot tell from this one."""


class BlamedStep(ScorecardPart, frozen=True, kw_only=True):
    """A step of an episode, and the `checks` that it failed."""

    step: int
    checks: tuple[str, ...]
    did: tuple[str, ...]
    """What the agent said there, and each call with its result, in short."""


class Failure(ScorecardPart, frozen=True, kw_only=True):
    """A row with checks that failed or erred, each with its reason."""

    case: str
    target: str
    repeat: int
    status: Status
    failed: dict[str, str] = {}
    errors: dict[str, str] = {}
    ended_by: str | None = None
    at_fault: tuple[BlamedStep, ...] = ()
    """The first three steps that checks blame."""


class Caveat(ScorecardPart, frozen=True, kw_only=True):
    """Something that undermines the numbers."""

    code: CaveatCode
    detail: str
    target: str | None = None


class Notice(ScorecardPart, frozen=True, kw_only=True):
    """A warning whose `code` is from an open set. Released clients refuse a new `Caveat.code`."""

    code: str
    detail: str
    target: str | None = None


class FleetFigures(ScorecardPart, frozen=True, kw_only=True):
    p50_ms: float | None = None
    p95_ms: float | None = None
    cost_per_call_usd: float | None = None
    timeout_rate: float | None = None


class Fleet(ScorecardPart, frozen=True, kw_only=True):
    """Each target's recent calls across all runs, or in `error` why they could not be read."""

    window: str
    """As Prometheus writes a duration: `1h`."""
    targets: dict[str, FleetFigures] = {}
    error: str | None = None


class RuleTest(ScorecardPart, frozen=True, kw_only=True):
    """What the cases that were asked show of one rule, on the whole suite."""

    target: str
    kind: Literal["check", "dimension"]
    name: str
    result: str
    """The same, unless the check has several."""
    rule: str
    """`min_rate` or `max_drop`."""
    tag: str | None = None
    locale: str | None = None
    holds: bool | None = None
    """Unknown while it is not settled."""


class EarlyStop(ScorecardPart, frozen=True, kw_only=True):
    confidence: float
    """That the whole run would have had the same verdict."""
    tests: tuple[RuleTest, ...]
    saved_rows: int
    saved_usd: Decimal | None
    """At the mean cost of the cases that were asked."""


class Scorecard(ScorecardPart, frozen=True, kw_only=True):
    format_version: Literal[1] = 1
    run: str
    revision: int = 1
    answers_of: str | None = None
    """For a regrade, the run that first got its answers."""
    created_at: datetime.datetime
    suite: str
    subject: str | None = None
    monitor: str | msgspec.UnsetType = msgspec.UNSET
    """The monitor, if the cases are a window of production's traces."""
    provenance: str | None = None
    provisional: bool
    """No person's approval covers this golden set."""
    approval: Approval | None = None
    cases: int
    suite_cases: int
    """More than `cases` in a partial run."""
    selection: CaseSelection | None = None
    """How the cases were chosen, unless they were taken from the first."""
    stopped_early: EarlyStop | None = None
    """The rates are then partial, and only those intervals are given that allow for it."""
    repeats: int = 1
    cache: bool = False
    """Answers could come from the response cache."""
    warnings: tuple[Caveat, ...] = ()
    notices: tuple[Notice, ...] = ()
    targets: dict[str, TargetCard]
    leaderboard: tuple[Place, ...] = ()
    variants: dict[str, TargetComparison] = {}
    """Each variant against the first of the same model, case by case."""
    failures: tuple[Failure, ...] = ()
    failures_omitted: int = 0
    breakdowns_cut: bool = False
    """There were too many tags and locales to break down by them all."""
    pass_score: int | None = None
    """The lowest score that passes. `None` when the run was not judged."""
    standing: Standing | None = None
    comparison: Comparison | None = None
    fleet: Fleet | None = None
    prices: dict[str, FullPrice] = {}
    """By place in suite.yaml: `targets.NAME`, `judge.chain[0]`, `embeddings`."""
    unlisted: dict[str, str] = {}
    """By place, why `prices: list` gave no price."""
    hashes: dict[str, str] = {}
    """What the rows came from: snapshot, cases, prompt, checks, grader and all else it used."""

    @property
    def cut_short(self) -> bool:
        """It is of a run that stopped early, or of a regrade of one."""
        return bool(self.selection and self.selection.cut_short(self.cases, self.suite_cases))

    @property
    def all_warnings(self) -> tuple[Caveat | Notice, ...]:
        return (*self.warnings, *self.notices)
