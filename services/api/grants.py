"""A team's suite may name only the variables that the team is granted."""

from collections.abc import Collection

from calibrant.shared.errors import Forbidden, Problem
from calibrant.shared.grants import allows
from calibrant.shared.pipeline.run_setup import called, live_targets
from calibrant.shared.providers.credentials import named_variables
from calibrant.shared.runs import Plan
from calibrant.shared.suite.prices import target_place
from calibrant.shared.suite.spec import Suite


def check_grant(spec: Suite, plan: Plan, guests: Collection[str]) -> None:
    """`guests` are the operator's targets. A refusal does not tell whether a variable is set."""
    used = dict(called(spec, plan))
    if spec.environment and live_targets(spec, plan):
        used["environment"] = spec.environment.as_target()
    operators = set(map(target_place, guests))
    who = f"the team {plan.team}"
    how = f"Ask the operator to add it to `teams.{plan.team}.variables`."
    if not plan.team:
        who, how = "one of the suite's teams", f"Run it for one team, as `TEAM/{plan.suite}`."
    if problems := [
        Problem(f"needs the variable {name}, which {who} is not granted", field=place, remedy=how)
        for place, target in used.items()
        if place not in operators
        for name in dict.fromkeys(named_variables(target))
        if not allows(plan.grant, name)
    ]:
        raise Forbidden(problems)
