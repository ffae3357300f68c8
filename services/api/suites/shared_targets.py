"""The operator's targets in a suite. `operator` has only those that the caller may use."""

import dataclasses
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.coercion import Misfit, dotted
from calibrant.shared.files.problems import Problems
from calibrant.shared.operator.model import Operator
from calibrant.shared.runs import Plan
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.prices import LIST, sources, target_place, with_list_prices
from calibrant.shared.suite.recordings import read_recording
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import AnyTarget, RecordedTarget
from calibrant.shared.suite.variants import bases, expanded_targets, split


def with_shared(operator: Operator, suite: LoadedSuite, wanted: Collection[str]) -> LoadedSuite:
    """The suite with those of the operator's targets that are wanted. Its own come first."""
    targets, recordings, problems = dict(suite.spec.targets), dict(suite.recordings), Problems()
    names = {*wanted, *(split(suite.spec, name)[0] for name in wanted)}
    for name in operator.targets:
        if name in names and name not in bases(suite.spec).values():
            found, misfits = _varied(operator, name, suite.spec)
            problems.extend(Problem(m.message, field=dotted(m.keys)) for m in misfits)
            targets |= {label: each for label, each in found.items() if label not in targets}
    for name, target in targets.items():
        if isinstance(target, RecordedTarget) and name not in recordings:
            path, file = Path(target.path), target.file()
            recordings[name] = read_recording(path, name, problems, file, suite.cases)
    problems.raise_any()
    spec = msgspec.structs.replace(suite.spec, targets=targets)
    unlisted = dict(suite.unlisted)
    if operator.takes_list_prices or sources(spec.prices) == (LIST,):
        # An upload's recordings are the operator's too, and have only now been read.
        new = (targets.keys() - suite.spec.targets) | (recordings.keys() - suite.recordings)
        places = set(map(target_place, new))
        # A file of the operator's may have the model that a recording's answers name.
        named = recordings if sources(operator.prices) in ((), (LIST,)) else {}
        spec, reasons = with_list_prices(spec, named, only=places)
        unlisted = {p: why for p, why in unlisted.items() if p not in places} | reasons
    return dataclasses.replace(suite, spec=spec, recordings=recordings, unlisted=unlisted)


def under_shared_limits(operator: Operator, plan: Plan, spec: Suite) -> Plan:
    """Where there are teams, the plan names those of its targets that are the operator's."""

    def is_shared(name: str) -> bool:
        base = split(spec, name)[0]
        theirs = base in operator.targets and _varied(operator, base, spec)[0].get(name)
        mine = spec.targets[name]
        return bool(theirs and msgspec.structs.replace(theirs, price=mine.price) == mine)

    names = tuple(filter(is_shared, plan.targets)) if operator.teams else ()
    return msgspec.structs.replace(plan, shared_targets=names or msgspec.UNSET)


def _varied(
    operator: Operator, name: str, spec: Suite
) -> tuple[dict[str, AnyTarget], list[Misfit]]:
    """One of the operator's targets under the suite's variants, and those that do not suit."""
    misfits: list[Misfit] = []
    found = expanded_targets({name: operator.targets[name]}, spec.variants, misfits)
    return found, misfits


def with_all_shared(
    operator: Operator, suite: LoadedSuite
) -> tuple[LoadedSuite, dict[str, BadInput]]:
    """With every target that suits it and can be read, and why the others cannot be."""
    suited = [name for name in operator.targets if not _varied(operator, name, suite.spec)[1]]
    with suppress(BadInput):
        return with_shared(operator, suite, suited), {}
    broken = {}
    for name in suited:
        try:
            with_shared(operator, suite, [name])
        except BadInput as error:
            broken[name] = error
    return with_shared(operator, suite, [name for name in suited if name not in broken]), broken
