"""Having the judge choose between two sides' stored answers, in both orders."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.services.engine.compare import Side, side_of
from calibrant.services.engine.core import Engine
from calibrant.services.engine.regrade import question_hash, suite_file_of
from calibrant.services.engine.runs import Invocation, evaluate, execute
from calibrant.services.engine.suite_lookup import open_suite
from calibrant.shared.calibration.pairs.status import PairStanding, pair_standing
from calibrant.shared.callables import NO_CALLABLES
from calibrant.shared.cases import Case
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.problems import excerpt, suggest
from calibrant.shared.hashing import digest
from calibrant.shared.pipeline.pairs import Answers, pair_suite, pairs_of, shown_of
from calibrant.shared.pipeline.run_setup import Options
from calibrant.shared.reasoning import without_reasoning
from calibrant.shared.rows import Answer, Row, is_copy, lacks_answer, not_asked
from calibrant.shared.rubric.pairs import pair_judge, without_a_call
from calibrant.shared.runs import Run, Sides
from calibrant.shared.scorecard.comparison import counterparts
from calibrant.shared.scorecard.preference import Preference, PreferenceTally
from calibrant.shared.store import Store
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.loading import LoadedSuite, load_spec
from calibrant.shared.suite.targets import RecordedTarget

_CONTROLS = 12
_STRIPPED = not_asked("its rows.jsonl has the outcome without the answer")


class Request(NamedTuple):
    a: str
    b: str
    dimension: str
    run: str | None = None
    """The run whose targets `a` and `b` are."""
    budget_usd: Decimal | None = None
    resume: str | None = None


class _Answered(NamedTuple):
    name: str
    author: RecordedTarget
    answers: Mapping[str, list[Answer]]
    changed: set[str]
    """The cases that ask another question today."""


async def prefer(engine: Engine, request: Request, suite: LoadedSuite | None) -> Preference:
    """The cases and the judge are today's: those of `suite`, or else of the runs' suite."""
    store, options = engine.store, Options(budget_usd=request.budget_usd, purpose="calibration")
    if request.resume:
        run = await store.runs.get(request.resume)
        if not (sides := run.plan.prefer) or sides.labelled or sides.dimension != request.dimension:
            raise BadInput(f"Run {run.id} is no comparison on {excerpt(request.dimension)}.")
        if sides.typed != (request.a, request.b):
            raise BadInput(f"Run {run.id} compares {' with '.join(sides.typed)}.")
        callables = suite.callables if suite else NO_CALLABLES
        run = await evaluate(engine, Invocation(options, resume=run.id, callables=callables))
        return await conclude(engine, run, suite)

    a, b = [await side_of(store, text, request.run) for text in (request.a, request.b)]
    if len(against := counterparts(a.targets, b.targets)) != 1 or len(b.targets) > 1:
        raise BadInput(
            f"{request.a} has {', '.join(a.targets) or 'no rows'} and {request.b} has "
            f"{', '.join(b.targets) or 'no rows'}. Say which two the judge is to compare, "
            f"as in {request.b}:TARGET."
        )
    [(of_b, of_a)] = against.items()
    suite = suite or await _suite_of(engine, b, a)
    judge = judge_for(suite, request.dimension)
    one, other = await _answered(store, a, of_a, suite), await _answered(store, b, of_b, suite)
    pairs, left_out = _paired(suite, one, other)
    if not pairs:
        why = ", ".join(f"{count:,} {why}" for why, count in left_out.items())
        raise BadInput(f"A and B share no case of the suite {suite.spec.name}: {why}.")
    controls = list(_controls(pairs))
    sides = Sides(
        dimension=request.dimension,
        a=one.name,
        b=other.name,
        typed=(request.a, request.b),
        controls=len(controls),
        left_out=left_out,
    )
    paired = pair_suite(suite, judge, [*controls, *pairs], [one.author, other.author])
    return await conclude(
        engine, await execute(engine, paired, replace(options, prefer=sides)), suite
    )


def judge_for(suite: LoadedSuite, dimension: str) -> Judge:
    if not (judge := suite.spec.judge) or not judge.chain:
        remedy = "Add a `judge:` section with a model in its `chain`."
        raise BadInput(Problem("has no judge to ask", str(suite.path), remedy=remedy))
    if dimension not in judge.dimensions:
        message = f"{excerpt(dimension)} is no dimension of the rubric"
        raise BadInput(
            Problem(message, str(suite.path), remedy=suggest(dimension, judge.dimensions))
        )
    return pair_judge(judge, dimension)


async def conclude(engine: Engine, run: Run, suite: LoadedSuite | None = None) -> Preference:
    """A decided run's figures, with what is known of its judge today. Its page gets the first."""
    found = await _preference_of(engine.store, run, suite)
    if await engine.store.database.why_read_only() is None:
        await engine.store.findings.put(run, found)
    return found


async def _preference_of(store: Store, run: Run, suite: LoadedSuite | None) -> Preference:
    tally, snapshot = PreferenceTally(), await store.content.snapshot(run.plan.snapshot)
    async for pairs in pairs_of(store, run):
        tally.add(pairs)
    used, folder = snapshot.suite.judge, suite.folder if suite else Path(snapshot.folder)
    assert used is not None
    try:
        today = (suite.spec if suite else load_spec(folder / snapshot.file)).judge or used
        standing = pair_standing(folder, today, used, tally.kinds)
    except BadInput as error:
        # The calls are paid for, so the figures are still given.
        standing = PairStanding("unmeasured", f"Its calibration cannot be read: {error}")
    return tally.preference(run, standing)


async def _run_of(store: Store, side: Side) -> Run | None:
    place = side.source.place or ""
    return None if Path(place).is_absolute() else await store.runs.get(place)


async def _suite_of(engine: Engine, *sides: Side) -> LoadedSuite:
    path = None
    for side in sides:
        if path is None and (run := await _run_of(engine.store, side)):
            path = await suite_file_of(engine, run)
    if path is None and not (path := Path("suite.yaml")).is_file():
        message = "a folder of results does not say where its suite is"
        raise BadInput(Problem(message, remedy="Name the suite with --suite."))
    return open_suite(path, None, engine.settings, engine.observer)


async def _answered(store: Store, side: Side, target: str, suite: LoadedSuite) -> _Answered:
    assert side.source.rows is not None
    name, today = f"{side.source.outcomes.name}:{target}", {case.id: case for case in suite.cases}
    spec, asked = suite.spec, None
    if run := await _run_of(store, side):
        if not run.plan.evaluates:
            raise BadInput(f"Run {run.id} was made for {run.plan.made_for}. Name an evaluation.")
        snapshot = await store.content.snapshot(run.plan.snapshot)
        spec = snapshot.suite
        asked = {c.id: question_hash(spec, c) async for c in store.content.stream_cases(snapshot)}
    answers, changed = defaultdict(list), set()
    async for row in side.source.rows():
        if row.target != target or is_copy(row):
            continue
        answers[row.case].append(
            _STRIPPED if lacks_answer(row) else shown_of(without_reasoning(row))
        )
        if (case := today.get(row.case)) and not (
            asked[case.id] == question_hash(spec, case) if asked else _answers(row, case, suite)
        ):
            changed.add(case.id)
    author = RecordedTarget(path=name)
    if known := spec.targets.get(target):
        author = replace(author, model=known.model, family=known.family)
    return _Answered(name, author, answers, changed)


def _answers(row: Row, case: Case, suite: LoadedSuite) -> bool:
    """Of a row in a folder, which has its case's input, but not its turns or its metadata."""
    if row.input is not UNSET and not suite.spec.plays_episode(case):
        return digest(row.input) == digest(case.input)
    return row.case_hash in ("", case.content_hash(), replace(case, criteria=()).content_hash())


def _paired(
    suite: LoadedSuite, a: _Answered, b: _Answered
) -> tuple[list[tuple[Case, list[Answers]]], dict[str, int]]:
    """Repeat meets repeat. The side with fewer starts again from its first."""
    pairs, left_out = [], Counter[str]()
    for case in suite.cases:
        ours, theirs = a.answers.get(case.id), b.answers.get(case.id)
        if case.id in a.changed or case.id in b.changed:
            left_out["changed"] += 1
        elif ours and theirs:
            repeats = range(max(len(ours), len(theirs)))
            pairs.append((case, [(ours[n % len(ours)], theirs[n % len(theirs)]) for n in repeats]))
        elif ours or theirs:
            left_out["only in A" if ours else "only in B"] += 1
    if gone := len({*a.answers, *b.answers}) - len(pairs) - left_out.total():
        left_out["no longer in the suite"] = gone
    return pairs, dict(left_out)


def _controls(pairs: list[tuple[Case, list[Answers]]]) -> Iterator[tuple[Case, list[Answers]]]:
    """An answer against itself said twice. They tell a judge that likes length from one whose
    longer answers are better.
    """
    usable = [
        (case, own[0])
        for case, own in pairs
        if not without_a_call(*own[0]) and all(answer.output.strip() for answer in own[0])
    ]
    usable.sort(key=lambda each: digest(each[0].id))
    taken = {case.id for case, _ in pairs}
    for number, (case, both) in enumerate(usable[:_CONTROLS]):
        once = both[number % 2]
        twice = replace(once, output=f"{once.output}\n\n{once.output}")
        if once.messages and once.messages[-1].text == once.output:
            last = replace(once.messages[-1], content=twice.output)
            twice = replace(twice, messages=(*once.messages[:-1], last))
        # With the pair's own models, the same member of the chain is asked.
        control = replace(once, model=both[0].model), replace(twice, model=both[1].model)
        if (name := f"{case.id} (length control)") not in taken:
            yield replace(case, id=name), [control]
