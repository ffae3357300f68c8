"""The page that compares two runs or targets."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

import msgspec

from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.phrasing import counted, figure
from calibrant.shared.report.grids import ALL_CHECKS
from calibrant.shared.report.pages.answer_sources import Absent, Folder
from calibrant.shared.report.pages.case_changes import (
    ANY,
    WAYS,
    CaseChanges,
    Way,
)
from calibrant.shared.report.pages.compared_cases import Columns, Side, compared_case
from calibrant.shared.report.pages.contrasts import contrasted
from calibrant.shared.report.pages.setups import Setups
from calibrant.shared.report.pages.views import fill
from calibrant.shared.report.selection import CHECKS, check, dimension, query_of
from calibrant.shared.report.transcript import setup_entries
from calibrant.shared.report.wording import graded_otherwise, percent, points
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.base_model import Cases
from calibrant.shared.scorecard.comparison_model import Paired, PairedMean, TargetComparison
from calibrant.shared.scorecard.run_hashes import run_hashes
from calibrant.shared.suite.variants import episode_parts

PAGE = 20
_WORDS: dict[Way, str] = {
    "lost": "↓ worse",
    "gained": "↑ better",
    "lower": "↓ scored lower",
    "higher": "↑ scored higher",
    "unscored": "scored on one side only",
    "changed": "another answer",
    "edited": "case edited",
    "added": "only in the new",
    "removed": "only in the old",
    "same": "same answer",
}


class Asked(msgspec.Struct, frozen=True, kw_only=True):
    """The page's address."""

    old: str = ""
    new: str = ""
    old_target: str = ""
    new_target: str = ""
    measure: str = ""
    change: Way | Literal[""] = ""
    case: str = ""
    start: Annotated[int, msgspec.Meta(ge=0)] = 0

    def link(self, **changes: object) -> str:
        fields = msgspec.structs.asdict(self) | {"start": 0} | changes
        return f"/compare?{query_of(**fields)}"


class Compared(NamedTuple):
    old: Side
    new: Side
    changes: CaseChanges
    verdict: Verdict | None
    """The new run's."""
    as_gated: bool
    """These are the very pairs that the verdict rests on."""
    notices: list[str]
    """On how the old side's outcomes came about."""


class Figure(NamedTuple):
    """A line of the totals."""

    measure: str
    label: str
    values: str
    change: str
    interval: str
    moved: dict[str, int]
    """How many cases went each way that any did."""


def picker_page(asked: Asked, runs: Sequence[Run]) -> str:
    """It suggests the newest run with a verdict, against the one of its suite before it."""
    apt = [run for run in runs if run.outcome or run.id == asked.new] or runs
    if new := next((run for run in apt if asked.new in ("", run.id)), None):
        earlier = (
            r.id for r in apt[apt.index(new) + 1 :] if r.plan.full_name == new.plan.full_name
        )
        asked = Asked(old=asked.old or next(earlier, new.id), new=new.id)
    return fill("compare.html", served=True, asked=asked, runs=runs, compared=None)


async def compare_page(asked: Asked, runs: Sequence[Run], compared: Compared) -> str:
    old, new, changes = compared[:3]
    found = changes.listed(asked.measure, asked.change)
    if asked.case:
        found = [each for each in found if each.case == asked.case]
    targets, setups, cases = changes.comparison.targets, Setups(), []
    for each in found[asked.start : asked.start + PAGE]:
        then, now = [await side.source.answers(each.case, each.position) for side in (old, new)]
        sides = (old, then), (new, now)
        against = targets[each.target].against
        cases.append(await asyncio.to_thread(compared_case, each, against, sides, setups))
    figures = {name: list(_figures(target)) for name, target in targets.items()}
    prompts = dict(_unlike_prompts(compared))
    return await asyncio.to_thread(
        fill,
        "compare.html",
        served=True,
        asked=asked,
        runs=runs,
        compared=compared,
        figures=figures,
        old_targets={name: name for name in old.targets},
        new_targets={name: name for name in new.targets},
        measures={
            line.measure: line.label.removesuffix(" (pass rate)")
            for lines in figures.values()
            for line in lines
        },
        totals={way: n for way in WAYS if (n := len(changes.listed(asked.measure, way)))},
        wording=_WORDS | ({"same": "no flip"} if isinstance(old.source, Absent) else {}),
        notices=[*compared.notices, *_notices(compared, prompts_shown=bool(prompts))],
        prompts=prompts,
        cases=cases,
        found=len(found),
        page=PAGE,
    )


def _figures(target: TargetComparison) -> Iterator[Figure]:
    if target.overall and len(target.checks) > 1:
        yield _rates(CHECKS, ALL_CHECKS, target.overall)
    for name, paired in target.checks.items():
        if mean := target.means.get(name):
            yield _means(check(name), f"{name} (mean score)", mean)
        yield _rates(check(name), f"{name} (pass rate)" if mean else name, paired)
    for name, paired in target.dimensions.items():
        yield _rates(dimension(name), f"{name} (judged)", paired)


def _rates(measure: str, label: str, paired: Paired) -> Figure:
    values = f"{percent(paired.before, 1)} → {percent(paired.after, 1)}"
    interval = " to ".join(map(points, paired.interval or ()))
    moved = _moved(lost=paired.lost, gained=paired.gained)
    return Figure(measure, label, values, f"{points(paired.difference)} points", interval, moved)


def _means(measure: str, label: str, paired: PairedMean) -> Figure:
    values = f"{figure(paired.before)} → {figure(paired.after)}"
    interval = " to ".join(figure(end, signed=True) for end in paired.interval or ())
    moved = _moved(lower=paired.lower, higher=paired.higher)
    return Figure(measure, label, values, figure(paired.difference, signed=True), interval, moved)


def _moved(**ways: Cases) -> dict[str, int]:
    return {way: cases.count for way, cases in ways.items() if cases.count}


def _notices(compared: Compared, *, prompts_shown: bool) -> Iterator[str]:
    old, new, comparison = compared.old, compared.new, compared.changes.comparison
    if isinstance(old.source, Absent):
        yield f"The old answers are not at hand: {old.source.why}. Its outcomes are compared."
    for run in {run.id: run for run in (old.run, new.run) if run}.values():
        if run.done < run.plan.rows:
            yield f"Run {run.id} has only {run.done:,} of its {run.plan.rows:,} rows."
    if old.stored and new.stored:
        one, other = old.stored.snapshot.suite, new.stored.snapshot.suite
        if one.name != other.name:
            yield f"These are runs of different suites, {one.name} and {other.name}."
        if prompts_shown:
            yield "The prompts or the tools differ, as shown below."
        if episode_parts(one) != episode_parts(other):
            yield "The environment, the simulated user or an episode's limits differ."
    if isinstance(old.source, Folder) and new.stored:
        prompt = run_hashes(new.stored.snapshot, judged=False)["prompt"]
        if old.source.prompt not in (None, prompt):
            yield f"The prompts or the tools differ. The folder {old.name} lacks the old ones."
    yield from graded_otherwise(comparison, "The two")
    unpaired = {"edited": comparison.changed, "only in the new": comparison.added}
    unpaired["only in the old"] = comparison.removed
    if counts := [f"{counted(c.count, 'case')} {why}" for why, c in unpaired.items() if c.count]:
        yield f"Left out of the figures: {', '.join(counts)}."
    unscored = Counter(each.target for each in compared.changes.listed(ANY, "unscored"))
    for name, target in comparison.targets.items():
        if unscored[name]:
            cases = counted(unscored[name], "case")
            yield f"{name}: the figures leave out what only one side scored, in {cases}."
        sides = target.check_cases | ({} if comparison.judge_changed else target.dimension_cases)
        if alone := [n for n, cases in sides.items() if not (cases.before and cases.after)]:
            yield f"{name}: only one side scored {', '.join(alone)}."
        if target.means_left_out:
            yield f"{name}: only one side has a mean score on {', '.join(target.means_left_out)}."


def _unlike_prompts(compared: Compared) -> Iterator[tuple[str, Columns]]:
    if (old := compared.old.stored) and (new := compared.new.stored):
        for name, target in compared.changes.comparison.targets.items():
            was = setup_entries(old.snapshot, target.against)
            if was != (now := setup_entries(new.snapshot, name)):
                yield name, contrasted(was, now, room=50_000)
