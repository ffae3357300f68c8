"""A run on a server: the server runs its own targets, and grades the answers of yours."""

import asyncio
import dataclasses
import os
import uuid
from contextlib import suppress
from decimal import Decimal
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from calibrant.client import (
    Client,
    RecordedLine,
    Row,
    RunRequest,
    RunStatus,
    Scorecard,
    SuiteInfo,
    Verdict,
)
from calibrant.services.engine.core import Engine, Observer, open_engine
from calibrant.services.engine.output import staged
from calibrant.services.engine.runs import execute
from calibrant.shared.caching import compared_agents
from calibrant.shared.errors import BadInput, Forbidden, Interrupted, NotFound, Problem, Unavailable
from calibrant.shared.files.problems import suggest
from calibrant.shared.gate.verdict import DEFAULT_LANE
from calibrant.shared.pipeline.baseline_grading import graded_alike
from calibrant.shared.pipeline.baselines import from_folder
from calibrant.shared.pipeline.fingerprints import suite_hashes, target_fingerprint
from calibrant.shared.pipeline.narrowing import EarlierRun, narrowed
from calibrant.shared.pipeline.requests import check_baseline, convert, no_such_baseline
from calibrant.shared.pipeline.run_setup import Options, no_cache, snapshot_of
from calibrant.shared.report.files import OUT_FILES
from calibrant.shared.scorecard.baseline import Baseline
from calibrant.shared.settings import Settings
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.variants import bases, spelled_out


@dataclasses.dataclass(frozen=True)
class Remote:
    """A server, and what it takes to answer here. The store is opened only if a target does."""

    client: Client
    url: str
    settings: Settings
    observer: Observer


async def run_on_server(
    remote: Remote,
    suite: LoadedSuite | str,
    options: Options,
    baseline: str | None,
    out: Path | None,
) -> tuple[Scorecard, Verdict]:
    """`suite` is the user's own copy, or the name of the server's."""
    client, observer = remote.client, remote.observer
    local = None if isinstance(suite, str) else suite
    theirs = await client.suite(suite if isinstance(suite, str) else suite.spec.name)
    there, here = _divide(local, theirs, options, observer)
    if there and options.cache is not None:
        observer.warn("--cache and --no-cache apply only to the targets that answer here.")
    budget = options.budget_usd
    request = RunRequest(
        request_id=uuid.uuid4().hex,
        suite=theirs.name,
        targets=there,
        cases_hash=theirs.hashes["cases"],
        lane=options.lane,
        subject=options.subject,
        cases=options.cases,
        tags=options.tags,
        failed=options.failed,
        sample=options.sample,
        seed=options.seed,
        limit=options.limit,
        repeats=options.repeats or (local.spec.repeats if local else theirs.repeats),
        judge=options.judge,
        budget_usd=local.spec.budget_usd if local and budget is None else budget,
    )
    _foresee_refusal(request, theirs, here)
    if local and here:
        # The server chooses by the same rule, from the same cases and the same earlier run.
        chosen = replace(options, targets=(*there, *here))
        local = await narrowed(local, chosen, partial(_earlier, client))
        _check_size(request, theirs, local, here)
    if baseline:
        request = replace(request, baseline=await _baseline(client, baseline, local, theirs))
    if local and here:
        cache = options.cache
        if theirs.lanes[request.lane or DEFAULT_LANE].baseline:
            cache = no_cache(cache)
        async with open_engine(remote.settings, remote.observer) as engine:
            request = await _with_own_answers(engine, request, local, here, cache)
    run = await client.submit(request)
    verdict = await _follow(remote, run)
    if out:
        await download_out(client, run.run, out)
    return await client.scorecard(run.run), verdict


async def download_out(client: Client, run: str, out: Path) -> None:
    with staged(out) as folder:
        for name in OUT_FILES:
            await client.download(run, name, folder / name)


def _divide(
    local: LoadedSuite | None, theirs: SuiteInfo, options: Options, observer: Observer
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The targets to run on the server, and those to answer here.

    One that is defined otherwise here is the user's own, whatever its name: running the server's
    would pass a change that was never tested.
    """
    if local:
        _compare(local, theirs, observer)
    mine = local.spec.targets if local else {}
    default = mine if local else [name for name, t in theirs.targets.items() if not t.shared]
    there, here = [], []
    own = bases(local.spec) if local else {}
    served = {name: target.variant_of or name for name, target in theirs.targets.items()}
    served = {name: base for name, base in served.items() if base not in own.values()}
    for name in spelled_out(options.targets or default, own | served):
        known = theirs.targets.get(name)
        if (
            local
            and name in mine
            and target_fingerprint(local, name) != (known and known.fingerprint)
        ):
            here.append(name)
        elif known:
            there.append(name)
        else:
            remedy = suggest(name, [*mine, *theirs.targets])
            raise BadInput(Problem(f"suite {theirs.name} has no target `{name}`", remedy=remedy))
    for name in there:
        if name in mine and theirs.targets[name].kind in ("command", "python"):
            observer.note(
                f"{name} runs on the server, with the server's copy of whatever it imports."
            )
    return tuple(there), tuple(here)


def _compare(local: LoadedSuite, theirs: SuiteInfo, observer: Observer) -> None:
    if local.callables.has_checks:
        remedy = "It grades with its own suite's checks. Leave out yours, or run without a server."
        raise BadInput(Problem("a server cannot run a check that is a callable", remedy=remedy))
    differing = [part for part, mine in suite_hashes(local).items() if mine != theirs.hashes[part]]
    if asked := [part for part in differing if part in ("cases", "prompt")]:
        message = f"differs from the server's {theirs.name} in its {' and '.join(asked)}"
        remedy = "It would grade answers to other questions. Update one, or run without --server."
        if "prompt" in asked and (local.spec.environment or local.spec.user):
            remedy += " The environment, its code, the user and the limits count as the prompt."
        raise BadInput(Problem(message, str(local.path), remedy=remedy))
    if differing:
        observer.warn(f"your suite differs in its {', '.join(differing)}. The server's applies.")


def _foresee_refusal(request: RunRequest, theirs: SuiteInfo, here: tuple[str, ...]) -> None:
    """What the server is sure to refuse is refused before any answer is paid for."""
    convert(msgspec.to_builtins(request), RunRequest)
    lane = request.lane or DEFAULT_LANE
    if lane not in theirs.lanes:
        message = f"the server offers no lane `{lane}` of {theirs.name}"
        raise BadInput(Problem(message, remedy=suggest(lane, theirs.lanes)))
    if here and not theirs.lanes[lane].brought_answers:
        raise Forbidden(
            f"The operator does not accept brought answers in the lane {lane}, "
            f"and the server does not have your {', '.join(here)}."
        )


async def _earlier(client: Client, run: str) -> EarlierRun:
    status = await client.status(run)
    pass_score = (await client.scorecard(run)).pass_score if status.state == "decided" else None
    return EarlierRun(status, pass_score, partial(client.rows, run))


def _check_size(
    request: RunRequest, theirs: SuiteInfo, local: LoadedSuite, here: tuple[str, ...]
) -> None:
    cases = len(local.part.cases) if local.part else theirs.cases
    cases = min(cases, request.limit or cases)
    rows = cases * (request.repeats or theirs.repeats) * (len(request.targets or ()) + len(here))
    if rows > theirs.max_rows:
        raise BadInput(f"The run would have {rows:,} rows, and the limit is {theirs.max_rows:,}.")


async def _baseline(
    client: Client, text: str, local: LoadedSuite | None, theirs: SuiteInfo
) -> Baseline | str:
    """Only a folder's outcomes are sent, so its answers are graded again here if they need it."""
    if os.path.isdir(text):  # noqa: PTH112 (`Path.is_dir` raises for a name too long)
        source = from_folder(Path(text))
        if local is None or suite_hashes(local)["checks"] != theirs.hashes["checks"]:
            return source.outcomes
        return await graded_alike(source, snapshot_of(local), local.cases)
    # A token may compare with a run that it may not read.
    with suppress(Forbidden):
        try:
            check_baseline(await client.status(text), theirs.name)
        except NotFound:
            if text not in {entry.name for entry in await client.baselines(theirs.name)}:
                raise no_such_baseline(text) from None
    return text


async def _with_own_answers(
    engine: Engine,
    request: RunRequest,
    suite: LoadedSuite,
    names: tuple[str, ...],
    cache: bool | None,
) -> RunRequest:
    """Ask the user's targets in an ordinary run. The server gets what is left of the budget."""
    engine.observer.note(f"Answering here: {', '.join(names)}")
    options = Options(
        targets=names,
        limit=request.limit,
        repeats=request.repeats,
        judge=False,
        subject=request.subject,
        budget_usd=request.budget_usd,
        cache=cache,
        fresh=compared_agents(suite.spec, names) if request.baseline else (),
    )
    targets = suite.spec.targets
    lines: dict[str, list[RecordedLine]] = {name: [] for name in names}
    spent = Decimal(0)
    # The gate is the server's to apply, and the embeddings are its to pay for.
    ungated = dataclasses.replace(suite, spec=replace(suite.spec, gate=None, embeddings=None))
    async for row in engine.store.rows.stream(await execute(engine, ungated, options)):
        lines[row.target].append(_line(row, targets[row.target].model))
        if not row.replayed:
            spent += (row.cost_usd or 0) + ((row.user.cost_usd or 0) if row.user else 0)
    budget = request.budget_usd
    return replace(
        request,
        answers={name: tuple(its_lines) for name, its_lines in lines.items()},
        families={name: family for name in names if (family := targets[name].family)},
        budget_usd=None if budget is None else max(budget - spent, Decimal(0)),
    )


def _line(row: Row, model: str | None) -> RecordedLine:
    fields = {field: getattr(row, field) for field in RecordedLine.__struct_fields__}
    return replace(RecordedLine(**fields), model=row.model or model)


async def _follow(remote: Remote, run: RunStatus) -> Verdict:
    """Show progress until there is a verdict, or the person stops waiting for it."""
    told: set[str] = set()
    url = f"{remote.url.rstrip('/')}/v1/runs/{run.run}"
    with remote.observer.watching(run.run, run.rows) as (advance, stop):

        def on_status(status: RunStatus) -> None:
            advance(status.done)
            for name in status.stopped_targets.keys() - told:
                remote.observer.note(f"Target {name} is stopped: {status.stopped_targets[name]}")
                told.add(name)

        waiting = asyncio.create_task(remote.client.wait(run.run, on_status))
        stopping = asyncio.create_task(stop.wait())
        await asyncio.wait([waiting, stopping], return_when=asyncio.FIRST_COMPLETED)
        stopping.cancel()
        if waiting.cancel():
            raise Interrupted(
                "The server carries on. To cancel the run:\n"
                f'  curl -X POST -H "Authorization: Bearer $CALIBRANT_TOKEN" {url}/cancel'
            )
    try:
        return waiting.result()
    except Unavailable as error:
        raise Unavailable(f"{error}\nThe run may still finish. See {url}") from error
