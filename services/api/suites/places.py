"""Whose suite a name means."""

from typing import NamedTuple

import msgspec

from calibrant.shared.errors import Forbidden, Problem
from calibrant.shared.grants import Grant
from calibrant.shared.runs import Plan, RowService


class Place(NamedTuple):
    """Where a suite of some name is, or would be."""

    name: str
    full_name: str
    team: str | None
    has_files: bool
    grant: Grant = None
    own_workers: tuple[RowService, ...] = ()

    def claim(self, plan: Plan) -> Plan:
        if self.own_workers and self.team is None:
            message = f"the teams that list {self.name} each run it on workers of their own"
            raise Forbidden(Problem(message, remedy=f"Say whose, as `TEAM/{self.name}`."))
        return msgspec.structs.replace(
            plan,
            team=self.team or msgspec.UNSET,
            filed_as=msgspec.UNSET if self.full_name == plan.suite else self.full_name,
            variables=msgspec.UNSET if self.grant is None else self.grant,
            own_workers=self.own_workers or msgspec.UNSET,
        )
