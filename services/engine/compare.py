"""Two stored runs, folders or targets, case by case."""

import os
from typing import NamedTuple

from msgspec.structs import replace

from calibrant.services.engine.core import Engine
from calibrant.shared.errors import BadInput, NotFound
from calibrant.shared.pipeline import baselines
from calibrant.shared.scorecard.baseline import Baseline
from calibrant.shared.scorecard.comparison import compare, counterparts
from calibrant.shared.scorecard.model import Comparison
from calibrant.shared.store import Store
from calibrant.shared.store.runs import LATEST


class _Side(NamedTuple):
    results: Baseline
    targets: list[str]


async def compare_stored(engine: Engine, before: str, after: str, run: str | None) -> Comparison:
    store = engine.store
    old, new = await _side(store, before, run), await _side(store, after, run)
    against = counterparts(old.targets, new.targets)
    if not against:
        raise BadInput(
            f"{before} has {', '.join(old.targets) or 'no rows'} and {after} has "
            f"{', '.join(new.targets) or 'no rows'}. Say which to compare, as in {before}:TARGET."
        )
    unmatched = tuple(name for name in new.targets if name not in against)
    return replace(compare(old.results, new.results, against), unmatched=unmatched)


async def _side(store: Store, text: str, run: str | None) -> _Side:
    if run is not None:
        return _one_target(await _outcomes(store, run), text)
    # A folder and a target may both have colons in their names, so each split is tried.
    for end in (len(text), *(n for n, character in enumerate(text) if character == ":")):
        if await _holds_rows(store, text[:end]):
            results = await _outcomes(store, text[:end])
            if "/" in text[:end]:  # In full, as the two folders may have one name.
                results = replace(results, name=text[:end])
            if end == len(text):
                return _Side(results, list(results.targets))
            return _one_target(results, text[end + 1 :])
    if await _holds_rows(store, LATEST) and text in (await store.runs.get(LATEST)).plan.targets:
        return _one_target(await _outcomes(store, LATEST), text)
    name, _, target = text.partition(":")
    if named := await _named(store, name):
        return _one_target(named, target) if target else _Side(named, list(named.targets))
    raise NotFound(
        f"{text!r} is not a run, a folder with a rows.jsonl, or a target of the latest run, "
        "nor a named baseline. See `calibrant runs`."
    )


async def _outcomes(store: Store, text: str) -> Baseline:
    return (await baselines.find(store, text)).outcomes


async def _named(store: Store, name: str) -> Baseline | None:
    entries = [entry for entry in await store.baselines.history(name=name) if entry.current]
    if len(entries) > 1:
        runs = ", ".join(f"{entry.run} of {entry.suite}" for entry in entries)
        raise BadInput(f"Several suites have a baseline `{name}`. Name one of their runs: {runs}.")
    return await _outcomes(store, entries[0].run) if entries else None


async def _holds_rows(store: Store, source: str) -> bool:
    # Unlike `Path.is_file`, this does not raise for a name too long to be a file's.
    if os.path.isfile(f"{source}/rows.jsonl"):  # noqa: PTH113
        return True
    try:
        await store.runs.get(source)
    except NotFound:
        return False
    return True


def _one_target(results: Baseline, target: str) -> _Side:
    if target not in results.targets:
        known = ", ".join(results.targets) or "no rows"
        raise NotFound(f"{results.name} has no target {target!r}. It has {known}.")
    return _Side(results, [target])
