"""What is settled with a server before a run is submitted: targets, lane and baseline."""

import os
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from calibrant.client import Client, RunRequest, SuiteInfo
from calibrant.services.engine.core import Observer
from calibrant.shared.errors import BadInput, Conflict, Forbidden, NotFound, Problem
from calibrant.shared.files.problems import suggest
from calibrant.shared.gate.verdict import DEFAULT_LANE
from calibrant.shared.pipeline.baseline_grading import graded_alike
from calibrant.shared.pipeline.baselines import from_folder
from calibrant.shared.pipeline.fingerprints import suite_hashes, target_fingerprint
from calibrant.shared.pipeline.narrowing import EarlierRun
from calibrant.shared.pipeline.requests import check_baseline, no_such_baseline
from calibrant.shared.pipeline.run_setup import Options, snapshot_of
from calibrant.shared.scorecard.baseline import Baseline
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.variants import bases, spelled_out


def divide_targets(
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
        elif why := theirs.broken_targets.get(name):
            raise Conflict(f"The server cannot run `{name}`. {why}")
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


def check_lane_offered(request: RunRequest, theirs: SuiteInfo, here: tuple[str, ...]) -> None:
    lane = request.lane or DEFAULT_LANE
    if lane not in theirs.lanes:
        message = f"the server offers no lane `{lane}` of {theirs.name}"
        raise BadInput(Problem(message, remedy=suggest(lane, theirs.lanes)))
    if here and not theirs.lanes[lane].brought_answers:
        raise Forbidden(
            f"The operator does not accept brought answers in the lane {lane}, "
            f"and the server does not have your {', '.join(here)}."
        )


def check_unchanged(was: SuiteInfo, now: SuiteInfo, there: tuple[str, ...]) -> None:
    """Answering here can take long, and a request pins only the cases."""
    changed = ["prompt"] if now.hashes["prompt"] != was.hashes["prompt"] else []
    prints = {name: target.fingerprint for name, target in now.targets.items()}
    changed += [f"target {n}" for n in there if prints.get(n) != was.targets[n].fingerprint]
    if changed:
        raise Conflict(
            f"The server's {now.name} changed in its {' and '.join(changed)} while your targets "
            "answered, so its verdict would not be of your suite."
        )


async def earlier_run(client: Client, run: str) -> EarlierRun:
    status = await client.status(run)
    pass_score = (await client.scorecard(run)).pass_score if status.state == "decided" else None
    return EarlierRun(status, pass_score, partial(client.rows, run))


async def rehearse(client: Client, request: RunRequest, theirs: SuiteInfo) -> None:
    """Whatever the server would refuse, it refuses now, before any answer is paid for."""
    if theirs.max_body_bytes:
        await client.check(request)
        return
    # An older server looks up the baseline last. One that it cannot have stops the request there.
    absent = uuid.uuid4().hex
    try:
        await client.submit(replace(request, baseline=absent))
    except NotFound as error:
        if absent not in str(error):
            raise


async def baseline_to_send(
    client: Client, text: str, local: LoadedSuite | None, theirs: SuiteInfo
) -> Baseline | str:
    """Only a folder's outcomes are sent, so its answers are graded again here if they need it."""
    if os.path.isdir(text):  # noqa: PTH112 (`Path.is_dir` raises for a name too long)
        source = from_folder(Path(text))
        if local is None or suite_hashes(local)["checks"] != theirs.hashes["checks"]:
            return source.outcomes
        return await graded_alike(source, snapshot_of(local), local.cases)
    if theirs.max_body_bytes is None:  # An older server's rehearsal leaves out the baseline.
        with suppress(Forbidden):  # A token may compare with a run that it may not read.
            try:
                check_baseline(await client.status(text), theirs.name)
            except NotFound:
                if text not in {entry.name for entry in await client.baselines(theirs.name)}:
                    raise no_such_baseline(text) from None
    return text
