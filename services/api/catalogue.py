"""The suites that a request can name: the operator's, the bundled ones, and uploads."""

import asyncio
import dataclasses
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import msgspec

from calibrant.client.bodies import LaneInfo, Origin, SuiteInfo, SuiteUpload, TargetInfo
from calibrant.services.api.upload_plugins import log_unusable
from calibrant.services.api.uploads import as_suite, read_upload
from calibrant.shared.errors import BadInput, Forbidden, NotFound, Problem
from calibrant.shared.files.coercion import Misfit, dotted
from calibrant.shared.files.problems import Problems, excerpt, suggest
from calibrant.shared.gate.verdict import DEFAULT_LANE
from calibrant.shared.operator import Access, Operator
from calibrant.shared.pipeline.fingerprints import suite_hashes, target_fingerprint
from calibrant.shared.store import Store
from calibrant.shared.suite.loading import LoadedSuite, load_spec, load_suite
from calibrant.shared.suite.prices import LIST, sources, target_place, with_list_prices
from calibrant.shared.suite.recordings import read_recording
from calibrant.shared.suite.skills import is_bundled, skills
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import AnyTarget, RecordedTarget
from calibrant.shared.suite.variants import bases, expanded_targets, split


class Catalogue:
    def __init__(self, store: Store, operator: Operator) -> None:
        self._store = store
        self._operator = operator
        self._files = skills(operator.folders)
        if problems := list(self._access_problems()):
            raise BadInput(problems)
        log_unusable(operator.plugins)

    def access(self, name: str) -> Access:
        return self._operator.access.get(name, Access())

    async def names(self) -> dict[str, Origin]:
        known = {*self._files, *await self._store.content.upload_names()}
        return {name: self._origin(name) for name in sorted(known)}

    async def known(self, name: str) -> str:
        """The name, if the server has such a suite. Its files are not read."""
        if name not in (names := await self.names()):
            raise _no_suite(name, names)
        return name

    async def suite(self, name: str) -> LoadedSuite:
        """Read anew for each request, so that an approval or a calibration needs no restart."""
        if name in self._files:
            return await asyncio.to_thread(load_suite, self._files[name])
        if (body := await self._store.content.upload(name)) is None:
            raise _no_suite(name, await self.names())
        return await asyncio.to_thread(
            lambda: as_suite(name, msgspec.json.decode(body, type=SuiteUpload), self._operator)
        )

    def with_shared(self, suite: LoadedSuite, wanted: Collection[str]) -> LoadedSuite:
        """The suite with those of the operator's targets that are wanted. Its own come first."""
        targets, recordings, problems = dict(suite.spec.targets), dict(suite.recordings), Problems()
        names = {*wanted, *(split(suite.spec, name)[0] for name in wanted)}
        for name in self._operator.targets:
            if name in names and name not in bases(suite.spec).values():
                found, misfits = self._shared(name, suite.spec)
                problems.extend(Problem(m.message, field=dotted(m.keys)) for m in misfits)
                targets |= {label: each for label, each in found.items() if label not in targets}
        for name, target in targets.items():
            if isinstance(target, RecordedTarget) and name not in recordings:
                path, file = Path(target.path), target.file()
                recordings[name] = read_recording(path, name, problems, file, suite.cases)
        problems.raise_any()
        spec = msgspec.structs.replace(suite.spec, targets=targets)
        unlisted = dict(suite.unlisted)
        if self._operator.takes_list_prices or sources(spec.prices) == (LIST,):
            # An upload's recordings are the operator's too, and have only now been read.
            new = (targets.keys() - suite.spec.targets) | (recordings.keys() - suite.recordings)
            places = set(map(target_place, new))
            # A file of the operator's may have the model that a recording's answers name.
            named = recordings if sources(self._operator.prices) in ((), (LIST,)) else {}
            spec, reasons = with_list_prices(spec, named, only=places)
            unlisted = {p: why for p, why in unlisted.items() if p not in places} | reasons
        return dataclasses.replace(suite, spec=spec, recordings=recordings, unlisted=unlisted)

    def _shared(self, name: str, spec: Suite) -> tuple[dict[str, AnyTarget], list[Misfit]]:
        """One of the operator's targets under the suite's variants, and those that do not suit."""
        misfits: list[Misfit] = []
        found = expanded_targets({name: self._operator.targets[name]}, spec.variants, misfits)
        return found, misfits

    async def describe(self, name: str) -> SuiteInfo:
        return await asyncio.to_thread(self._describe, name, await self.suite(name))

    async def upload(self, name: str, body: bytes) -> None:
        if name.casefold() in map(str.casefold, self._files):
            raise Forbidden(f"{name} is the operator's suite. Upload yours under another name.")
        upload = await asyncio.to_thread(read_upload, name, body, self._operator)
        await self._store.content.put_upload(name, msgspec.json.encode(upload))

    def _describe(self, name: str, suite: LoadedSuite) -> SuiteInfo:
        spec, access = suite.spec, self.access(name)
        whole = self.with_shared(
            suite, [label for label in self._operator.targets if not self._shared(label, spec)[1]]
        )
        named = {key: lane.baseline for key, lane in spec.gate.lanes.items()} if spec.gate else {}
        return SuiteInfo(
            name=name,
            description=spec.description,
            origin=self._origin(name),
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
                for lane in _lanes(spec)
                if access.lanes is None or lane in access.lanes
            },
            hashes=suite_hashes(suite),
            max_rows=self._operator.limits.rows,
        )

    def _origin(self, name: str) -> Origin:
        if name not in self._files:
            return "uploaded"
        return "bundled" if is_bundled(self._files[name]) else "registered"

    def _access_problems(self) -> Iterator[Problem]:
        """A misspelt name under `access` would forbid nothing, and nobody would notice."""
        for name, access in self._operator.access.items():
            field = f"access.{name}"
            if name not in self._files:
                yield Problem(
                    "there is no such suite", field=field, remedy=suggest(name, self._files)
                )
                continue
            known = _lanes(load_spec(self._files[name]))
            for lane in (*(access.lanes or ()), *access.no_brought_answers):
                if lane not in known:
                    message = f"the suite has no lane {excerpt(lane)}"
                    yield Problem(message, field=field, remedy=suggest(lane, known))


def _no_suite(name: str, known: Iterable[str]) -> NotFound:
    return NotFound(
        Problem(f"the server has no suite {excerpt(name)}", remedy=suggest(name, known))
    )


def _lanes(spec: Suite) -> list[str]:
    return list(dict.fromkeys([DEFAULT_LANE, *(spec.gate.lanes if spec.gate else ())]))
