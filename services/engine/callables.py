"""What the engine asks of the functions that a Python program hands over."""

from calibrant.services.engine.core import Observer
from calibrant.shared.callables import Callables
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.functions import is_callable_reference
from calibrant.shared.runs import Plan, Run
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import PythonTarget


def prepare_cache(spec: Suite, plan: Plan, callables: Callables, observer: Observer) -> None:
    """Take each target's fingerprint before any call can change it."""
    for name, reference in _callable_targets(spec).items() if plan.cache else ():
        if name in plan.targets and (unseen := callables.fingerprint(reference).unseen):
            observer.warn(
                f"The cache is not used for {name}. It holds {unseen}, "
                "so it cannot be told from another function."
            )


def check_given_again(run: Run, snapshot: Snapshot, callables: Callables) -> None:
    """A resumed run needs its functions. A target may have been mended, but no check changed."""
    targets, checks = _callable_targets(snapshot.suite), snapshot.callables or {}
    setting = _callable_setting(snapshot.suite)
    needed = [*(targets[name] for name in run.plan.targets if name in targets), *setting, *checks]
    if missing := [reference for reference in needed if reference not in callables]:
        message = (
            f"Run {run.id} was made with Python callables, which cannot be stored, "
            f"and resuming it needs them again: {', '.join(missing)}"
        )
        remedy = f'Give them to `calibrant.evaluate(suite, targets, resume="{run.id}")`.'
        raise BadInput(Problem(message, remedy=remedy))
    now = callables.check_fingerprints()
    no_checks = {*targets.values(), *setting}
    others = [r for r in callables if r not in no_checks and checks.get(r, "") != now.get(r)]
    if others:
        message = f"Run {run.id} was not started with this {', '.join(others)}"
        raise BadInput(Problem(message, remedy="Give the same functions, or start a new run."))


def _callable_setting(spec: Suite) -> list[str]:
    """The environment and the simulated user, where they are functions."""
    parts = (spec.environment and spec.environment.as_target(), spec.user and spec.user.model)
    references = (part.function for part in parts if isinstance(part, PythonTarget))
    return list(filter(is_callable_reference, references))


def _callable_targets(spec: Suite) -> dict[str, str]:
    return {
        name: target.function
        for name, target in spec.targets.items()
        if isinstance(target, PythonTarget) and is_callable_reference(target.function)
    }
