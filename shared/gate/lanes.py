"""Which lane a verdict is for."""

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.gate.verdict import DEFAULT_LANE
from calibrant.shared.suite.gate import Gate, Lane
from calibrant.shared.suite.spec import Suite


def check_lane(suite: Suite, lane: str | None) -> Lane:
    """The lane of that name. An unknown lane is bad input, and so is an unknown dimension."""
    gate = suite.gate or Gate()
    lanes = {DEFAULT_LANE: Lane(), **gate.lanes}
    name = DEFAULT_LANE if lane is None else lane
    if name not in lanes:
        remedy = f"Choose one of {', '.join(lanes)}, or add it under `gate.lanes`."
        raise BadInput(Problem(f"{suite.name} has no lane named {name!r}", remedy=remedy))
    known = suite.judge.dimensions if suite.judge else {}
    remedy = f"Choose one of {', '.join(known)}." if known else "Add it under `judge.dimensions`."
    named = {f"gate.lanes.{name}.require": lanes[name].require, "gate.dimensions": gate.dimensions}
    problems = [
        Problem(f"the judge has no dimension named {dimension!r}", field=field, remedy=remedy)
        for field, dimensions in named.items()
        for dimension in dimensions
        if dimension not in known
    ]
    if problems:
        raise BadInput(problems)
    return lanes[name]
