"""The commands that make a run: `run` and `regrade`."""

from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated

import typer

from calibrant.services.cli.options import (
    AsJson,
    BaselineSource,
    Lane,
    Out,
    RunId,
    Skill,
    SuitePath,
    open_suite,
    run_async,
)
from calibrant.shared.errors import BadInput


def _usd(text: str) -> Decimal:
    try:
        return Decimal(text)
    except InvalidOperation:
        raise typer.BadParameter(f"{text!r} is not an amount such as 2.50") from None


Budget = Annotated[
    Decimal | None, typer.Option(parser=_usd, metavar="USD", help="Stop calling at this spend.")
]
NoJudge = Annotated[bool, typer.Option("--no-judge", help="Apply the checks only.")]


def run(
    suite: SuitePath = None,
    skill: Skill = None,
    target: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this target. Repeatable.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first N cases.")] = None,
    repeats: Annotated[
        int | None, typer.Option(min=1, max=1000, help="Ask each case this many times.")
    ] = None,
    no_judge: NoJudge = False,
    lane: Lane = None,
    baseline: BaselineSource = None,
    subject: Annotated[
        str | None, typer.Option(help="What is being evaluated, such as app@4f2c1e9.")
    ] = None,
    budget_usd: Budget = None,
    cache: Annotated[
        bool | None, typer.Option(help="Reuse the answers to identical calls.", show_default=False)
    ] = None,
    out: Out = None,
    resume: Annotated[
        str | None, typer.Option(metavar="RUN", help="Finish a run, or retry its failed rows.")
    ] = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Have a Calibrant API do the run.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Ask every target every case, grade the answers, and print the scorecard."""
    from msgspec.structs import replace

    from calibrant.services.cli import engine
    from calibrant.services.cli.presenting import prepare_out, present
    from calibrant.shared.pipeline import baselines

    options = engine.Options(
        targets=tuple(target or ()),
        limit=limit,
        repeats=repeats,
        judge=not no_judge,
        lane=lane,
        subject=subject,
        budget_usd=budget_usd,
        cache=cache,
    )
    prepare_out(out)
    if server:
        from calibrant.services.cli.remote import run_on_server

        if resume:
            raise BadInput("--resume works on the store, and cannot be combined with --server.")
        job = run_on_server(server, suite, skill, options, baseline, out, as_json=as_json)
        raise typer.Exit(run_async(job))

    async def main() -> int:
        loaded = None if resume else open_suite(suite, skill)
        async with engine.open_store() as store:

            async def chosen(name: str) -> engine.Options:
                source = await baselines.find(store, baseline, name) if baseline else None
                return replace(options, baseline=source)

            if loaded:
                done = await engine.execute(store, loaded, await chosen(loaded.spec.name))
            else:
                begun = await store.runs.get(resume or "")
                done = await engine.resume(store, begun, await chosen(begun.plan.suite))
            return await present(store, done, out, as_json=as_json)

    raise typer.Exit(run_async(main()))


def regrade(
    run_id: RunId,
    suite: Annotated[
        Path | None, typer.Option(help="Default: the suite's folder when the run was made.")
    ] = None,
    no_judge: NoJudge = False,
    lane: Lane = None,
    baseline: BaselineSource = None,
    budget_usd: Budget = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Score a run's stored answers with today's checks and judge. Calls no target."""
    from calibrant.services.cli import engine
    from calibrant.services.cli.presenting import prepare_out, present
    from calibrant.services.cli.regrading import replaying
    from calibrant.shared.pipeline import baselines

    async def main() -> int:
        async with engine.open_store() as store:
            earlier = await store.runs.get(run_id)
            snapshot = await store.content.snapshot(earlier.plan.snapshot)
            today = open_suite(suite or Path(snapshot.folder, snapshot.file), None)
            given = await baselines.find(store, baseline, today.spec.name) if baseline else None
            options = engine.Options(
                targets=earlier.plan.targets,
                limit=earlier.plan.cases if earlier.plan.cases < snapshot.case_count else None,
                repeats=earlier.plan.repeats,
                judge=not no_judge,
                lane=lane or earlier.plan.lane,
                subject=earlier.plan.subject,
                baseline=given or await baselines.used_by(store, earlier),
                budget_usd=budget_usd,
                cache=earlier.plan.cache,
                purpose="regrade",
            )
            replay = await replaying(store, earlier, snapshot, today)
            done = await engine.execute(store, replay, options)
            return await present(store, done, out, as_json=as_json)

    prepare_out(out)
    raise typer.Exit(run_async(main()))
