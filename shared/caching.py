"""Which answers the response cache keeps, and which runs it may answer for."""

from collections.abc import Iterable

from msgspec import UnsetType

from calibrant.shared.rows import ANSWERED, Answer, Answerer, faults_of
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import ChatTarget, RecordedTarget, Target


def may_answer(suite: Suite) -> bool:
    """No key could hold what an environment or a simulated user would do today."""
    return not (suite.environment or suite.user)


def may_be_kept(answer: Answer) -> bool:
    """`answer` has the faults of all its row's attempts and revisions.

    Replaying one that followed a crash or a timeout would either hide that fault or hold it
    against a mended target. One without a latency would leave every later run's in doubt too.
    """
    faults = faults_of(answer)
    timed = answer.status in ANSWERED and answer.latency_ms is not None
    return timed and not (faults.crashes or faults.timeouts)


def answerer(target: Target) -> Answerer:
    return "model" if isinstance(target, ChatTarget) else "agent"


def cached_from(answer: Answer, target: Target | None) -> Answerer | UnsetType:
    """Also for the first release's rows, which say only that they were replayed."""
    if answer.replayed and target and not isinstance(target, RecordedTarget):
        return answerer(target)
    return answer.cached_from


def compared_agents(suite: Suite, targets: Iterable[str]) -> tuple[str, ...]:
    """The agents that a regression rule tests for a change, which the cache could not see."""
    if suite.gate is None or not suite.gate.regression_rules:
        return ()
    return tuple(
        name
        for name in targets
        if name in (suite.gate.targets or suite.targets)
        and not isinstance(suite.targets[name], ChatTarget | RecordedTarget)
    )
