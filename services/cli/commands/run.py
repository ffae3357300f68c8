"""`calibrant run`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calibrant.services.cli.environment import (
    open_suite,
    settings,
    suite_path,
    terminal,
    with_client,
    with_engine,
)
from calibrant.services.cli.options import (
    AsJson,
    BaselineSource,
    Budget,
    Lane,
    NoJudge,
    Out,
    Skill,
    SuitePath,
    not_empty,
)
from calibrant.services.cli.printing import present, print_dry_run, print_results
from calibrant.shared.errors import BadInput

if TYPE_CHECKING:
    from calibrant.client import Client
    from calibrant.services.engine.core import Engine


def run(
    suite: SuitePath = None,
    skill: Skill = None,
    target: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this target. Repeatable.")
    ] = None,
    case: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this case. Repeatable.")
    ] = None,
    tag: Annotated[
        list[str] | None,
        typer.Option("--tag", metavar="TAG", help="Only cases with this tag. Repeatable."),
    ] = None,
    failed: Annotated[
        str | None,
        typer.Option(
            metavar="RUN", help="Only the cases that did not pass in a run or --out folder."
        ),
    ] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only N cases, drawn by lot.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="S", help="Another seed draws another sample. Default 0.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first N cases.")] = None,
    stop_early: Annotated[
        bool | None, typer.Option(help="Stop asking once the verdict is known.", show_default=False)
    ] = None,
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
        str | None,
        typer.Option(
            metavar="RUN", callback=not_empty, help="Finish a run, or retry its failed rows."
        ),
    ] = None,
    server: Annotated[
        str | None,
        typer.Option(metavar="URL", callback=not_empty, help="Have a Calibrant API do the run."),
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Call nothing: say what it would call, cost and detect."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Ask every target every case, grade the answers, and print the scorecard."""
    from calibrant.services.engine import runs
    from calibrant.services.engine.output import check_out, prepare_out
    from calibrant.shared.pipeline.run_setup import Options

    options = Options(
        targets=tuple(target or ()),
        cases=tuple(case or ()),
        tags=tuple(tag or ()),
        failed=failed,
        sample=sample,
        seed=seed,
        limit=limit,
        stop_early=stop_early,
        repeats=repeats,
        judge=not no_judge,
        lane=lane,
        subject=subject,
        budget_usd=budget_usd,
        cache=cache,
    )
    (check_out if dry_run else prepare_out)(out)

    async def there(url: str, client: "Client") -> int:
        from calibrant.services.engine import dry_runs, remote, suite_lookup

        own = partial(suite_lookup.own_suite, suite, skill, settings(), terminal())
        asked = remote.Remote(client, url, settings(), terminal()), own, options, baseline, resume
        named = bool(suite or skill)
        if dry_run:
            return print_dry_run(await dry_runs.on_server(*asked, named=named), as_json=as_json)
        results = await remote.evaluate_on_server(*asked, out, named=named)
        return print_results(*results, out, as_json=as_json)

    if server:
        raise typer.Exit(with_client(server, partial(there, server)))
    loaded = _name_of(suite, skill) if resume else open_suite(suite, skill)
    invocation = runs.Invocation(options, baseline, resume, loaded)

    async def here(engine: "Engine") -> int:
        if dry_run:
            from calibrant.services.engine import dry_runs

            return print_dry_run(await dry_runs.evaluate(engine, invocation), as_json=as_json)
        return await present(engine, await runs.evaluate(engine, invocation), out, as_json=as_json)

    raise typer.Exit(with_engine(here))


def _name_of(path: Path | None, skill: str | None) -> str | None:
    """A resume does not need the suite's files, so they may be gone or broken by now."""
    from calibrant.shared.suite.loading import load_spec

    with suppress(BadInput):
        return load_spec(suite_path(path, skill)).name if path or skill else None
    return None
