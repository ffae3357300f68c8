"""Two stored runs, folders or targets, case by case."""

from typing import NamedTuple

from msgspec.structs import replace

from calibrant.services.engine.core import Engine
from calibrant.services.engine.flips import flips_of
from calibrant.shared.errors import BadInput, NotFound
from calibrant.shared.pipeline import baselines
from calibrant.shared.pipeline.baselines import Source
from calibrant.shared.report.answers import Flips
from calibrant.shared.scorecard.baseline_folder import is_out_folder
from calibrant.shared.scorecard.comparison import compare, counterparts
from calibrant.shared.scorecard.comparison_model import Comparison
from calibrant.shared.store import Store
from calibrant.shared.store.runs import LATEST


class Side(NamedTuple):
    source: Source
    targets: list[str]


async def compare_stored(
    engine: Engine, before: str, after: str, run: str | None, *, answers: bool = False
) -> tuple[Comparison, Flips | None]:
    """With `answers`, also both sides' rows for the cases that flipped."""
    store = engine.store
    old, new = await side_of(store, before, run), await side_of(store, after, run)
    against = counterparts(old.targets, new.targets)
    if not against:
        raise BadInput(
            f"{before} has {', '.join(old.targets) or 'no rows'} and {after} has "
            f"{', '.join(new.targets) or 'no rows'}. Say which to compare, as in {before}:TARGET."
        )
    for name in dict.fromkeys(s.source.outcomes.name for s in (old, new) if s.source.stopped_early):
        engine.observer.warn(
            f"{name} stopped early, which these intervals and p values do not allow for. "
            "Finish it with `calibrant run --resume` first."
        )
    unmatched = tuple(name for name in new.targets if name not in against)
    comparison = compare(old.source.outcomes, new.source.outcomes, against)
    flips = await flips_of(store, comparison, old.source, new.source) if answers else None
    return replace(comparison, unmatched=unmatched), flips


async def side_of(store: Store, text: str, run: str | None) -> Side:
    if run is not None:
        return _one_target(await baselines.find(store, run), text)
    # A folder and a target may both have colons in their names, so each split is tried.
    for end in (len(text), *(n for n, character in enumerate(text) if character == ":")):
        if await _holds_rows(store, text[:end]):
            source = await baselines.find(store, text[:end])
            if "/" in text[:end]:  # In full, as the two folders may have one name.
                source = source._replace(outcomes=replace(source.outcomes, name=text[:end]))
            return _whole(source) if end == len(text) else _one_target(source, text[end + 1 :])
    if await _holds_rows(store, LATEST) and text in (await store.runs.get(LATEST)).plan.targets:
        return _one_target(await baselines.find(store, LATEST), text)
    name, _, target = text.partition(":")
    if named := await baselines.named_run(store, name):
        source = await baselines.find(store, named)
        return _one_target(source, target) if target else _whole(source)
    raise NotFound(
        f"{text!r} is not a run, a folder with a rows.jsonl, or a target of the latest run, "
        "nor a named baseline. See `calibrant runs`."
    )


async def _holds_rows(store: Store, source: str) -> bool:
    if is_out_folder(source):
        return True
    try:
        await store.runs.get(source)
    except NotFound:
        return False
    return True


def _whole(source: Source) -> Side:
    return Side(source, list(source.outcomes.targets))


def _one_target(source: Source, target: str) -> Side:
    results = source.outcomes
    if target not in results.targets:
        known = ", ".join(results.targets) or "no rows"
        raise NotFound(f"{results.name} has no target {target!r}. It has {known}.")
    return Side(source, [target])
