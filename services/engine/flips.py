"""The old and new answers to the cases that a comparison found to have flipped."""

from collections import defaultdict

from msgspec import UNSET

from calibrant.services.engine.show import rows_of, without_case
from calibrant.shared.pipeline.baselines import Source
from calibrant.shared.report.answers import Flip, Flips
from calibrant.shared.report.comparison import measures_of
from calibrant.shared.rows import Row, lacks_answer
from calibrant.shared.scorecard.base_model import LISTED, Cases
from calibrant.shared.scorecard.comparison_model import Comparison, Paired, PairedMean
from calibrant.shared.store import Store

_Key = tuple[str, str]
"""A case and a target."""


async def flips_of(store: Store, comparison: Comparison, old: Source, new: Source) -> Flips:
    """Those that got worse come first."""
    lost, gained = defaultdict[_Key, list[str]](list), defaultdict[_Key, list[str]](list)
    notes = []
    for name, target in comparison.targets.items():
        for measure, paired in measures_of(target):
            worse, better = _moved(paired)
            for found, cases in ((lost, worse), (gained, better)):
                for case in cases.ids:
                    found[case, name].append(measure)
            if more := sum(cases.count - len(cases.ids) for cases in (worse, better)):
                notes.append(
                    f"{name} has {more:,} more flips on {measure} than the first {LISTED} each "
                    "way. `calibrant show B CASE --baseline A` prints any case."
                )
    wanted = {case for case, _ in (*lost, *gained)}
    before, after = await _by_key(store, old, wanted), await _by_key(store, new, wanted)
    flips = []
    for case, name in dict.fromkeys((*lost, *gained)):
        then, now = before[case, comparison.targets[name].against], after[case, name]
        asked = next((row for row in (*now, *then) if row.input is not UNSET), None)
        flips.append(
            Flip(
                case=case,
                target=name,
                input=asked.input if asked else None,
                expected=asked.expected if asked and asked.expected is not UNSET else None,
                lost=tuple(lost.get((case, name), ())),
                gained=tuple(gained.get((case, name), ())),
                before=tuple(map(without_case, then)),
                after=tuple(map(without_case, now)),
            )
        )
    if any(lacks_answer(row) for flip in flips for row in (*flip.before, *flip.after)):
        notes.append("A rows.jsonl has outcomes without their answers.")
    return Flips(answers=tuple(flips), notes=tuple(notes))


def _moved(paired: Paired | PairedMean) -> tuple[Cases, Cases]:
    """The cases that got worse, and those that got better."""
    if isinstance(paired, PairedMean):
        return paired.lower, paired.higher
    return paired.lost, paired.gained


async def _by_key(store: Store, source: Source, cases: set[str]) -> dict[_Key, list[Row]]:
    found = defaultdict[_Key, list[Row]](list)
    for row in await rows_of(store, source, cases) if cases else ():
        found[row.case, row.target].append(row)
    return found
