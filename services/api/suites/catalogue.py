"""The suites that a request can name: the operator's, the bundled ones, and pushed ones."""

import asyncio
from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import asdict

from calibrant.client.bodies import (
    LaneInfo,
    ModelInfo,
    Models,
    Origin,
    Pushed,
    SuiteInfo,
    TargetInfo,
)
from calibrant.services.api.refusals import as_told
from calibrant.services.api.suites.files import SuiteFiles, lanes_of, missing_lanes
from calibrant.services.api.suites.places import Place
from calibrant.services.api.suites.publishing import publish
from calibrant.services.api.suites.pushed import PushedSuites
from calibrant.services.api.suites.shared_targets import with_all_shared
from calibrant.shared.errors import Forbidden, NotFound, Problem
from calibrant.shared.files.problems import excerpt, suggest
from calibrant.shared.operator.model import Access, Operator
from calibrant.shared.operator.teams import Teams
from calibrant.shared.ownership import UnclaimedView
from calibrant.shared.pipeline.fingerprints import suite_hashes, target_fingerprint
from calibrant.shared.store import Store
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.targets import RecordedTarget
from calibrant.shared.suite.variants import split
from calibrant.shared.suite.versions import SuiteVersion

T = TypeVar("T")


class Catalogue:
    """One caller's. `store` and `operator` have only what is theirs."""

    def __init__(
        self,
        store: Store,
        operator: Operator,
        teams: Teams,
        files: SuiteFiles,
        pushed: PushedSuites,
    ) -> None:
        self._store = store
        self.operator = operator
        self._teams = teams
        self._files = files
        self._pushed = pushed

    def place(self, asked: str) -> Place:
        view = self._store.view
        name = full_name = view.full_name(asked)
        if not view.sees(full_name):
            return Place(asked, asked, None, has_files=False)
        if team := self._teams.owner(full_name):
            its_view = self._teams.view(team)
            name, full_name = its_view.name(full_name), its_view.full_name(full_name)
        given = team is None or name in self.operator.teams[team].suites
        has_files = given and name in self._files
        teams = self.operator.teams
        # The operator may call a suite that several teams list by its plain name. It is their code.
        listing = [each for each in teams.values() if has_files and name in each.suites]
        owners = [teams[team]] if team else listing
        # A suite without files brings only data, so whatever it calls is the operator's.
        grant = _common([each.variables for each in owners]) if owners and has_files else None
        own = _common([each.own_workers for each in owners]) if owners else ()
        return Place(name, full_name, team, has_files, grant=grant, own_workers=own)

    def access(self, place: Place) -> Access:
        if place.has_files:
            return self.operator.access.get(place.name, Access())
        return self.operator.access_to_pushed(place.team, place.full_name)

    async def names(self) -> dict[str, Origin]:
        files = [name for name in self._files if self.place(name).has_files]
        pushed = await self._store.suites.names()
        known = {*files, *(name for name in pushed if not self.place(name).has_files)}
        return {name: self._origin(self.place(name)) for name in sorted(known)}

    async def fallible(self) -> list[str]:
        """The names to check: all but bundled suites with no rules, and those a team misses."""
        await self._files.look_again()
        rules = self.operator.access
        names = [
            n for n, origin in (await self.names()).items() if origin != "bundled" or n in rules
        ]
        listed = {name for team in self.operator.teams.values() for name in team.suites}
        missed = [name for name in listed if name not in self._files and self._is_given(name)]
        return sorted({*names, *missed})

    def _is_given(self, name: str) -> bool:
        team = self.place(name).team
        return team is not None and name in self.operator.teams[team].suites

    def recordings(self) -> dict[str, RecordedTarget]:
        targets = self.operator.targets.items()
        return {name: target for name, target in targets if isinstance(target, RecordedTarget)}

    @property
    def tells_causes(self) -> bool:
        """Whether the caller may hear what is in a suite's files: its team, or the operator."""
        return bool(self.operator.teams) and not isinstance(self._store.view, UnclaimedView)

    async def known(self, asked: str) -> str:
        """The caller's name for the suite, if the server has it. Its files are not read."""
        place = self.place(asked)
        name = self._store.view.name(place.full_name)
        if not place.has_files and name not in (names := await self.names()):
            raise _no_suite(asked, names)
        return name

    async def suite(self, place: Place, number: int | None = None) -> LoadedSuite:
        """`number` picks a version of a pushed suite, in place of the latest."""
        if place.has_files:
            return await self._files.load(place.name)
        if (version := await self._store.suites.version(place.full_name, number)) is None:
            if place.team and place.name in self.operator.teams[place.team].suites:
                message = f"the server has no suite {excerpt(place.name)}"
                remedy = (
                    f"`teams.{place.team}.suites` lists it, but no folder under `suites` has it."
                )
                raise NotFound(Problem(message, remedy=remedy))
            raise _no_suite(self._store.view.name(place.full_name), await self.names())
        return await self._pushed.load(self._store, place, version, self._offered_to(place))

    def models(self) -> Models:
        targets = {name: ModelInfo.of(each) for name, each in self.operator.targets.items()}
        embeddings = {name: ModelInfo.of(each) for name, each in self.operator.embeddings.items()}
        return Models(targets, embeddings)

    def _offered_to(self, place: Place) -> Operator:
        """A team's suite has the team's models, even when the operator pushes or runs it."""
        return self.operator.for_team(place.team) if place.team else self.operator

    async def describe(self, name: str) -> SuiteInfo:
        place = self.place(name)
        return await asyncio.to_thread(self._describe, place, await self.suite(place))

    async def push(self, name: str, body: bytes, by: str) -> Pushed:
        place = self.place(name)
        prefix = "" if place.team is None else f"{place.team}/"
        namesakes = (file for file in self._files if file.casefold() == place.name.casefold())
        if any(self.place(prefix + file).has_files for file in namesakes):
            raise Forbidden(f"{name} is the operator's suite. Push yours under another name.")
        done = await publish(self._store, place, body, self._offered_to(place), by)
        about = await asyncio.to_thread(self._describe, place, done.suite)
        unmet = missing_lanes(self.access(place), done.suite.spec, "the operator's access")
        warnings = (*done.warnings, *unmet)
        return Pushed(**asdict(about), new=done.new, calibrated=done.calibrated, warnings=warnings)

    async def versions(self, asked: str) -> list[SuiteVersion]:
        name = await self.known(asked)
        return [] if self.place(name).has_files else await self._store.suites.versions(name)

    async def as_pushed(self, asked: str, number: int) -> bytes:
        if number not in (each.version for each in await self.versions(asked)):
            raise NotFound(f"{excerpt(asked)} has no version {number}.")
        return await self._store.suites.body(self.place(asked).full_name, number)

    def _describe(self, place: Place, suite: LoadedSuite) -> SuiteInfo:
        spec, access = suite.spec, self.access(place)
        whole, broken = with_all_shared(self.operator, suite)
        named = {key: lane.baseline for key, lane in spec.gate.lanes.items()} if spec.gate else {}
        return SuiteInfo(
            name=place.name,
            description=spec.description,
            origin=self._origin(place),
            cases=len(suite.cases),
            repeats=spec.repeats,
            approved=suite.approval is not None,
            targets={
                label: TargetInfo(
                    kind=target.kind,
                    model=target.model,
                    shared=label not in spec.targets,
                    fingerprint=target_fingerprint(whole, label),
                    variant_of=base if (base := split(spec, label)[0]) != label else None,
                )
                for label, target in whole.spec.targets.items()
            },
            lanes={
                lane: LaneInfo(
                    brought_answers=lane not in access.no_brought_answers, baseline=named.get(lane)
                )
                for lane in lanes_of(spec)
                if access.lanes is None or lane in access.lanes
            },
            hashes=suite_hashes(suite),
            broken_targets={name: str(as_told(e, self.tells_causes)) for name, e in broken.items()},
            version=suite.version.version if suite.version else None,
            max_rows=self.operator.limits.rows,
            max_body_bytes=self.operator.limits.body_bytes,
        )

    def _origin(self, place: Place) -> Origin:
        return self._files.origin(place.name) if place.has_files else "uploaded"


def _common(lists: list[tuple[T, ...]]) -> tuple[T, ...]:
    return tuple(item for item in lists[0] if all(item in other for other in lists))


def _no_suite(name: str, known: Iterable[str]) -> NotFound:
    return NotFound(
        Problem(f"the server has no suite {excerpt(name)}", remedy=suggest(name, known))
    )
