"""`calibrant.evaluate`, `evaluate_async`, `dry_run` and `audit`."""

import asyncio
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Annotated, TypedDict, Unpack

import msgspec
from msgspec.structs import asdict, replace

from calibrant.services.engine import runs
from calibrant.services.engine.core import Observer, open_engine
from calibrant.services.engine.output import check_out, prepare_out, warn_if_held_out, write_out
from calibrant.services.engine.suite_lookup import open_suite, own_suite
from calibrant.services.library.background import Background
from calibrant.services.library.conversion import given
from calibrant.services.library.result import Result
from calibrant.services.library.sources import OnServer, Stored
from calibrant.services.library.suite import StrPath, Suite, Target
from calibrant.shared.audit.model import Audit
from calibrant.shared.callables import Callables
from calibrant.shared.errors import BadInput
from calibrant.shared.files.problems import suggest
from calibrant.shared.pipeline.run_setup import Options
from calibrant.shared.providers.threads import OtherLoop
from calibrant.shared.scorecard.dry_run import DryRun
from calibrant.shared.settings import Settings
from calibrant.shared.suite.loading import Given, LoadedSuite
from calibrant.shared.suite.section import Positive

Targets = Mapping[str, Target] | Iterable[str]


class RunOptions(TypedDict, total=False):
    """The options of `calibrant run`. What is left out, or None, comes from the suite."""

    skill: str | None
    cases: Iterable[str] | None
    tags: Iterable[str] | None
    failed: str | Result | None
    sample: int | None
    seed: int | None
    limit: int | None
    stop_early: bool | None
    repeats: int | None
    judge: bool
    lane: str | None
    baseline: StrPath | Result | None
    subject: str | None
    budget_usd: Decimal | float | str | None
    cache: bool | None
    out: StrPath | None
    resume: str | Result | None
    server: str | None


def evaluate(
    suite: Suite | StrPath | None = None,
    targets: Targets | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """Ask every target every case, grade the answers, store the run and decide it.

    `suite` is a `Suite`, or the path of a suite.yaml or its folder. `targets` are the ones to
    run: a mapping of new ones, such as `{"mine": agent}`, or a list of names from the suite.
    A verdict of any kind is a `Result`. Bad input raises `calibrant.client.BadInput`.
    """
    return Background(_Evaluation(suite, targets, options, Callables()).run).result()


async def evaluate_async(
    suite: Suite | StrPath | None = None,
    targets: Targets | None = None,
    **options: Unpack[RunOptions],
) -> Result:
    """As `evaluate`, but async targets and checks are awaited on the caller's event loop."""
    loop = OtherLoop(asyncio.get_running_loop())
    evaluation = _Evaluation(suite, targets, options, Callables(loop))
    return await Background(evaluation.run).result_async(loop)


def dry_run(
    suite: Suite | StrPath | None = None,
    targets: Targets | None = None,
    **options: Unpack[RunOptions],
) -> DryRun:
    """What `evaluate` would call, cost and be able to show, as `calibrant run --dry-run` says.

    The result has the fields of `--json`. Nothing is called.
    """
    return Background(_Evaluation(suite, targets, options, Callables()).dry_run).result()


def audit(
    suite: Suite | StrPath | None = None,
    *,
    skill: str | None = None,
    judge: bool = True,
    limit: int | None = None,
    budget_usd: Decimal | float | str | None = None,
) -> Audit:
    """Test the suite's checks, judge and environment, as `calibrant audit` does.

    The result has the fields of `--json`. No target is called.
    """
    options = RunOptions(skill=skill, judge=judge, limit=limit, budget_usd=budget_usd)
    return _Auditing(_Evaluation(suite, None, options, Callables()).audit).result()


class _Auditing(Background[Audit]):
    def how_to_resume(self, run_id: str) -> str:
        return "Audit again for the findings."


class _Checked(msgspec.Struct, kw_only=True):
    """`RunOptions` in the form that the command's parser gives them."""

    targets: tuple[str, ...] = ()
    skill: str | None = None
    cases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    failed: str | None = None
    sample: Positive | None = None
    seed: int | None = None
    limit: Positive | None = None
    stop_early: bool | None = None
    repeats: Annotated[int, msgspec.Meta(ge=1, le=1000)] | None = None
    judge: bool = True
    lane: str | None = None
    baseline: str | None = None
    subject: str | None = None
    budget_usd: Decimal | None = None
    cache: bool | None = None
    out: str | None = None
    resume: str | None = None
    server: str | None = None


class _Evaluation:
    def __init__(
        self,
        suite: Suite | StrPath | None,
        targets: Targets | None,
        options: RunOptions,
        callables: Callables,
    ) -> None:
        if not isinstance(suite, Suite | str | os.PathLike | None):
            raise TypeError(f"`suite` is a calibrant.Suite or a path, not {type(suite).__name__}")
        if callable(targets):
            raise TypeError('`targets` gives each function a name, as in {"mine": agent}')
        self._asked = asked = _checked(targets, options)
        self._options = Options(
            **{key: value for key, value in asdict(asked).items() if key in _ENGINE_OPTIONS}
        )
        self._out = None if asked.out is None else Path(asked.out).absolute()
        self._settings = Settings.read(os.environ).absolute()
        self._path = None if isinstance(suite, Suite | None) else Path(suite)
        inline = suite if isinstance(suite, Suite) else None
        if inline and asked.skill:
            raise BadInput("Give a Suite or a skill, not both.")
        self._given: Given = given(
            inline, targets if isinstance(targets, Mapping) else {}, callables
        )
        self._names_suite = bool(self._path or asked.skill or self._given.suite)

    async def run(self, observer: Observer) -> Result:
        prepare_out(self._out)
        with self._given.callables.in_use():
            if self._asked.server:
                result = await self._on_server(self._asked.server, observer)
            else:
                result = await self._here(observer)
        for text in _warnings(result, self._given.callables):
            observer.warn(text)
        return result

    async def dry_run(self, observer: Observer) -> DryRun:
        from calibrant.services.engine import dry_runs
        from calibrant.services.engine.remote import Remote

        check_out(self._out)
        asked = self._asked
        with self._given.callables.in_use():
            if url := asked.server:
                async with OnServer.at(url).client() as client:
                    remote = Remote(client, url, self._settings, observer)
                    own = partial(self._own_suite, observer)
                    choices = self._options, asked.baseline, asked.resume
                    return await dry_runs.on_server(remote, own, *choices, named=self._names_suite)
            invocation = self._invocation(observer)
            async with open_engine(self._settings, observer) as engine:
                return await dry_runs.evaluate(engine, invocation)

    def _invocation(self, observer: Observer) -> runs.Invocation:
        asked, callables = self._asked, self._given.callables
        suite = None if asked.resume and not self._names_suite else self._suite(observer)
        return runs.Invocation(self._options, asked.baseline, asked.resume, suite, callables)

    def _suite(self, observer: Observer) -> LoadedSuite:
        return open_suite(self._path, self._asked.skill, self._settings, observer, self._given)

    def _own_suite(self, observer: Observer) -> LoadedSuite | str:
        return own_suite(self._path, self._asked.skill, self._settings, observer, self._given)

    async def audit(self, observer: Observer) -> Audit:
        from calibrant.services.engine.audit import audit as audit_suite

        suite = self._suite(observer)
        with self._given.callables.in_use():
            async with open_engine(self._settings, observer) as engine:
                return await audit_suite(engine, suite, replace(self._options, purpose="audit"))

    async def _here(self, observer: Observer) -> Result:
        invocation = self._invocation(observer)
        async with open_engine(self._settings, observer) as engine:
            run = await runs.evaluate(engine, invocation)
            warn_if_held_out(observer, run)
            if self._out:
                await write_out(engine.store, run, self._out)
            return await Stored(self._settings).result(engine.store, run)

    async def _on_server(self, url: str, observer: Observer) -> Result:
        from calibrant.services.engine.remote import Remote, evaluate_on_server

        asked = self._asked
        suite = partial(self._own_suite, observer)
        choices = self._options, asked.baseline, asked.resume, self._out
        source = OnServer.at(url)
        async with source.client() as client:
            remote = Remote(client, url, self._settings, observer)
            results = await evaluate_on_server(remote, suite, *choices, named=self._names_suite)
            return await source.result(client, *results)


def _warnings(result: Result, callables: Callables) -> Iterator[str]:
    """What a test that passes would otherwise never show."""
    yield from (notice.detail for notice in result.scorecard.notices)
    for advisory in result.verdict.advisories:
        if advisory.code == "no_baseline":
            yield f"{advisory.detail} {advisory.remedy}"
    errors = (e for target in result.scorecard.targets.values() for e in target.error_messages)
    if callables and not callables.loop and any(_OTHER_LOOP.search(e.message) for e in errors):
        yield "An agent's client seems to belong to your event loop. Await `evaluate_async`."


_OTHER_LOOP = re.compile(r"different (event )?loop|should be used inside a task|loop is closed")
_ENGINE_OPTIONS = frozenset(Options.__struct_fields__) - {"baseline"}
_LISTS = ("targets", "cases", "tags")


def _checked(targets: Targets | None, options: RunOptions) -> _Checked:
    for name in options.keys() - RunOptions.__annotations__.keys():
        remedy = suggest(name, [*RunOptions.__annotations__, "targets"])
        raise TypeError(f"There is no option `{name}`. {remedy}")
    plain = {
        name: _plain(name, value)
        for name, value in {"targets": targets, **options}.items()
        if value is not None
    }
    # An empty list or an empty name is seldom meant as "all of them" or as "none".
    if empty := [name for name, value in plain.items() if value in ("", [])]:
        raise BadInput(f"`{empty[0]}` is empty. Give it a value, or leave it out.")
    try:
        return msgspec.convert(plain, _Checked)
    except msgspec.ValidationError as error:
        raise BadInput(str(error).replace("$.", "")) from None


def _plain(name: str, value: object) -> object:
    if isinstance(value, Result):
        return value.run
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if name in _LISTS and isinstance(value, Iterable):
        return [value] if isinstance(value, str) else list(value)
    return value
