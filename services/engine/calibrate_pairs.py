"""Measuring each member of the chain on the pairs that people have labelled."""

from collections.abc import Sequence

from msgspec import UNSET
from msgspec.structs import replace

from calibrant.services.engine.core import Engine
from calibrant.services.engine.prefer import judge_for
from calibrant.services.engine.reference_set import (
    keep_findings,
    name_of,
    outage_of,
    require_lock,
    whole_run,
)
from calibrant.services.engine.runs import check_early
from calibrant.shared.calibration import record
from calibrant.shared.calibration.assessment import Assessed, Assessment, assess
from calibrant.shared.calibration.examples import with_one_member
from calibrant.shared.calibration.labellers import between_labellers
from calibrant.shared.calibration.lock import read_lock
from calibrant.shared.calibration.measure import Item
from calibrant.shared.calibration.pairs.labels import (
    PAIR_LABELS_FILE,
    PairLabel,
    read_pair_labels,
    score_of,
)
from calibrant.shared.calibration.pairs.status import (
    PAIR_CALIBRATION_FILE,
    pair_reference,
    pair_shortfalls,
)
from calibrant.shared.calibration.prompts import prompts_measured
from calibrant.shared.calibration.representation import Gap, Representation
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.pipeline.pairs import pair_suite, pairs_of
from calibrant.shared.pipeline.run_setup import Options
from calibrant.shared.rubric.pairs import CHOICES, of_episodes, pair_fingerprint
from calibrant.shared.rubric.prompt import episode_prompt
from calibrant.shared.runs import Sides
from calibrant.shared.scorecard.preference import Pair
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.prompts import Prompter

_DESCRIBES = "Each pair is judged in both orders, and is a tie unless both choose the same answer."


async def calibrate_pairs(
    engine: Engine, suite: LoadedSuite, dimension: str, *, commit: bool
) -> Assessment:
    judge, lock = judge_for(suite, dimension), read_lock(suite.folder)
    assert suite.spec.judge is not None
    if commit:
        require_lock(lock, suite.spec.judge, "--commit")
        # Read first: a damaged file must cost no calls.
        record.read_calibration(suite.folder, PAIR_CALIBRATION_FILE)
    labels = read_pair_labels(suite.folder, dimension)
    chosen = _usable(suite, judge, labels)
    pairs = [
        (replace(each.case, id=each.id), [(each.first.answer(), each.second.answer())])
        for each in chosen
    ]
    sides = Sides(dimension=dimension, a="first", b="second", labelled=True)
    options = Options(purpose="calibration", prefer=sides)
    whole = pair_suite(suite, judge, pairs)
    check_early(engine, whole, options)

    runs, members, outages = [], [], []
    for member in judge.chain:
        model = name_of(member)
        run = await whole_run(engine, with_one_member(whole, judge, member), options)
        runs.append(run.id)
        judged = [pair async for [pair] in pairs_of(engine.store, run)]
        if outage := outage_of(model, (row for pair in judged for row in pair.rows)):
            outages.append(outage)
        items = [_item(label, pair) for label, pair in zip(chosen, judged, strict=True)]
        members.append({dimension: _assessed(model, items, judge, labels)})

    assessment = Assessment(
        design=judge.agreement,
        dimensions=members[0],
        fallbacks=tuple(members[1:]),
        outages=tuple(outages),
        runs=tuple(runs),
        committed=commit and not outages,
    )
    if assessment.committed:
        references = {dimension: pair_reference(labels)}
        entries = assessment.entries({dimension: pair_fingerprint(judge)}, references, lock)
        record.add(suite.folder / PAIR_CALIBRATION_FILE, suite.spec.judge, entries)
    await keep_findings(engine, assessment)
    return assessment


def _usable(suite: LoadedSuite, judge: Judge, labels: Sequence[PairLabel]) -> list[PairLabel]:
    path, prompter = str(suite.folder / PAIR_LABELS_FILE), Prompter(suite.spec)
    if not (chosen := [label for label in labels if label.prefers]):
        remedy = "Label the run of a comparison with `calibrant label RUN` or `labels export RUN`."
        raise BadInput(Problem("has no preference on that dimension", path, remedy=remedy))
    for label in chosen:
        try:
            prompter.call(label.case)
            if judge.needing_criteria and not label.case.criteria:
                raise BadInput("it was labelled without the criteria that the dimension needs")
        except BadInput as error:
            remedy = "Mend those pairs, or delete them and label others."
            raise BadInput(Problem(f"case {label.case.id}: {error}", path, remedy=remedy)) from None
    return chosen


def _item(label: PairLabel, pair: Pair) -> Item:
    assert label.prefers is not None
    margin, scores = pair.margin(), pair.scores()
    return Item(
        id=label.id,
        reference=score_of(label.prefers),
        score=None if margin is None else score_of("tie") + margin,
        cluster=label.case.cluster or label.case.id,
        locale=label.case.locale,
        reason=next((each for each in scores if each.score is None), scores[0]).reason,
        prompt=episode_prompt() if of_episodes(pair.case, *pair.answers) else UNSET,
    )


def _assessed(model: str, items: list[Item], judge: Judge, labels: Sequence[PairLabel]) -> Assessed:
    design, locales = judge.agreement, judge.locales
    skipped = (label for label in labels if not label.prefers)
    known = Representation(
        gaps=tuple(Gap("", s.case.locale or "", False, 1, s.id) for s in skipped)
    )
    found = assess(model, items, design, locales, represented=known)
    found = replace(
        found,
        targets=UNSET,
        prompts=prompts_measured(items, design, locales, known, pair_shortfalls),
    )
    given = [replace(label.halves()[0], opinions=label.opinions) for label in labels]
    return replace(
        found,
        classes=CHOICES,
        describes=_DESCRIBES,
        shortfalls=tuple(pair_shortfalls(found, design, locales)),
        labellers=next(iter(between_labellers(given, judge).values()), UNSET),
    )
