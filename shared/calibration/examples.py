"""Calibrating is a run whose target replays known answers. This sets it up and reads its rows."""

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from calibrant.shared.agent_reports import calls_in
from calibrant.shared.calibration.labels import (
    Label,
    episode_of,
    labels_path,
    numbered_labels,
    off_scale,
)
from calibrant.shared.calibration.measure import Item
from calibrant.shared.calibration.references import Reference, is_floor
from calibrant.shared.calibration.representation import Part, Representation
from calibrant.shared.cases import Case
from calibrant.shared.checks.grading import Grading
from calibrant.shared.episodes import is_episode, own_messages
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.problems import Problems
from calibrant.shared.reasoning import answer_part, without_reasoning
from calibrant.shared.rows import ANSWERED, Answer, Recorded, Row, Score, status_of
from calibrant.shared.rubric.family import same_family
from calibrant.shared.rubric.prompt import episode_prompt, has_ground_truth
from calibrant.shared.runs import judge_name
from calibrant.shared.spool import Spool
from calibrant.shared.suite.judge import Design, Judge
from calibrant.shared.suite.loading import LoadedSuite
from calibrant.shared.suite.prompts import Prompter
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import AnyTarget, RecordedTarget, Target
from calibrant.shared.suite.variants import split


class Example(msgspec.Struct, frozen=True):
    """An answer to put before the judge: a labelled one, or one that `author` gave in a run."""

    case: Case
    answer: Answer
    labels: dict[str, float] = {}
    author: Target | None = None
    source: str = "labels"
    """The recorded target that replays it. Each gives at most one answer to a case."""
    weights: dict[str, float | None] = {}
    stratum: str | None = None
    target: str | None = None
    """The name of its author."""

    @property
    def id(self) -> str:
        return f"{self.case.id}/{self.source}" if self.author else self.case.id


def labelled_examples(suite: LoadedSuite, judge: Judge) -> list[Example]:
    """The suite's labels that bear on its rubric. Raises `BadInput` for any that cannot be used."""
    path, labels, prompter = labels_path(suite), numbered_labels(suite), Prompter(suite.spec)
    problems = Problems()
    problems.extend(off_scale(path, labels, judge))
    wanted = [name for name, dimension in judge.dimensions.items() if not dimension.floor]
    examples = []
    for line, label in labels:
        scores = {name: float(label.labels[name]) for name in wanted if label.has(name)}
        answer = label.answer()
        answer = replace(answer, tool_calls=answer.tool_calls or calls_in(own_messages(answer)))
        if not scores or status_of(answer_part(answer.output), answer.tool_calls) not in ANSWERED:
            continue
        try:
            case = _case_of(label, scores, judge, prompter)
        except BadInput as error:
            problems.extend(replace(each, file=str(path), line=line) for each in error.problems)
        else:
            weights = {name: label.weight_on(name) for name in scores}
            examples.append(Example(case, answer, scores, weights=weights, stratum=label.stratum))
    problems.raise_any()
    return examples


def on_one_side(example: Example, references: Mapping[str, Reference]) -> Example:
    """A labelled example with only the scores that those references take, weighted as they do."""
    scores, weights = {}, {}
    for name, score in example.labels.items():
        if (side := references[name].side) is None:
            scores[name], weights[name] = score, example.weights[name]
        elif label := side.get(example.id):
            scores[name], weights[name] = score, label.weight_on(name)
    return replace(example, labels=scores, weights=weights)


def run_example(
    row: Row, case: Case, then: Suite, judge: Judge, grading: Grading
) -> Example | None:
    """A run's answer, if there is one and a floor check applies to its case."""
    floors = _floors(judge)
    graded = any(is_floor(floor, check) for check in grading.checks_for(case) for floor in floors)
    if without_reasoning(row).status not in ANSWERED or not graded:
        return None
    answer = Answer(
        status=row.status,
        output=row.output,
        tool_calls=row.tool_calls,
        model=row.model,
        **episode_of(row),
    )
    # Under its variant's name, the answer is shown to the judge with that variant's prompts.
    base, label = split(then, row.target)
    source = f"{base}-{row.repeat}{f'.{label}' if label else ''}"
    return Example(case, answer, author=then.targets[row.target], source=source, target=row.target)


def represent_run(examples: Iterable[Example], items: Iterable[Item]) -> Representation:
    """Each of a run's answers that was measured stands for itself."""
    targets = {each.id: each.target or "" for each in examples}
    return Representation(tuple(Part(item.id, targets[item.id], 1) for item in items))


def may_judge(member: Target, example: Example, judge: Judge) -> bool:
    """A member is not measured on answers that it would never be given."""
    if judge.allow_same_family or example.author is None:
        return True
    return not same_family(member, example.author, example.answer.model)


def runs_needed(
    judge: Judge, names: Collection[str], examples: Sequence[Example]
) -> Iterator[tuple[Judge, list[Example]]]:
    """The rubric and the examples of each run that it takes to measure those dimensions."""
    for rubric in judge.calls():
        wanted = [name for name in rubric.dimensions if name in names]
        labelled = (
            replace(
                each, labels={name: each.labels[name] for name in wanted if name in each.labels}
            )
            for each in examples
        )
        yield rubric, [each for each in labelled if each.labels]
        if any(rubric.dimensions[name].floor for name in wanted):
            yield rubric, [each for each in examples if each.author]


def replay_suite(
    suite: LoadedSuite, judge: Judge, member: AnyTarget, examples: Sequence[Example]
) -> LoadedSuite:
    """The suite with the examples as its targets, and one member as its whole chain.

    The examples are all labelled, or all from a run. Only those from a run need the floor checks.
    """
    floors = _floors(judge) if examples[0].author else []
    answers = defaultdict(list)
    for each in examples:
        answers[each.source].append(Recorded(each.case.id, replace(each.answer, replayed=True)))
    spec = replace(
        suite.spec,
        targets={source: RecordedTarget(path=source) for source in answers},
        checks=tuple(c for c in suite.spec.checks if any(is_floor(floor, c) for floor in floors)),
        embeddings=suite.spec.embeddings if floors else None,
        # What they did is in the examples.
        environment=None,
        user=None,
        gate=None,
        cache=False,
    )
    replaying = dataclasses.replace(
        suite,
        spec=spec,
        cases=Spool(Case, {each.case.id: each.case for each in examples}.values()),
        recordings={source: Spool(Recorded, given) for source, given in answers.items()},
        approval=None,
        warnings=(),
    )
    # `may_judge` has applied the family rule already, to the answers' real authors.
    return with_one_member(replaying, replace(judge, allow_same_family=True), member)


def with_one_member(suite: LoadedSuite, judge: Judge, member: AnyTarget) -> LoadedSuite:
    """The suite under that judge, with `member` as its whole chain."""
    why = suite.unlisted.get(judge_name(judge.chain.index(member)))
    spec = replace(suite.spec, judge=replace(judge, chain=(member,)))
    return dataclasses.replace(suite, spec=spec, unlisted={judge_name(0): why} if why else {})


def design_of(judge: Judge, dimension: str) -> Design:
    """A check only passes or fails, so a floor dimension has two classes whatever the bins."""
    design = judge.agreement
    return (
        replace(design, bins=(design.pass_mark,)) if judge.dimensions[dimension].floor else design
    )


def judged_items(
    judge: Judge, examples: Sequence[Example], rows: Iterable[Row]
) -> Iterator[tuple[str, Item, list[int | None]]]:
    """For each example and dimension: the item as first scored, and the score of every repeat."""
    repeats = defaultdict(list)
    for row in rows:
        repeats[row.case, row.target].append(row)
    for example in examples:
        case, tries = example.case, repeats[example.case.id, example.source]
        references = _outcomes(judge, tries[0]) if example.author else example.labels
        for name, reference in references.items():
            scores = [
                row.judge.get(name) or Score(None, row.error or "not judged") for row in tries
            ]
            item = Item(
                id=example.id,
                reference=reference,
                score=scores[0].score,
                # Several answers to one case are not independent evidence.
                cluster=case.cluster or case.id,
                locale=case.locale,
                reason=scores[0].reason,
                prompt=_prompt(example, tries[0]),
                weight=example.weights.get(name),
                stratum=example.stratum if example.weights.get(name) else None,
            )
            yield name, item, [each.score for each in scores]


def _prompt(example: Example, row: Row) -> str | UnsetType:
    """An episode that never reached the judge still counts against it among the episodes."""
    if is_episode(example.answer):
        return episode_prompt()
    return row.judged_by.prompt if row.judged_by else UNSET


def _case_of(label: Label, scores: Iterable[str], judge: Judge, prompter: Prompter) -> Case:
    case = label.case()
    for name in scores:
        if judge.dimensions[name].needs_ground_truth and not has_ground_truth(case):
            remedy = "Give the label an `expected` answer or `claims`."
            raise BadInput(Problem("needs ground truth", field=name, remedy=remedy))
        if judge.dimensions[name].needs_criteria and not any(map(str.strip, case.criteria)):
            remedy = "Give the label the `criteria` that it was scored by."
            raise BadInput(Problem("needs criteria", field=name, remedy=remedy))
    try:
        prompter.call(case)
    except BadInput:
        if not isinstance(case.input, str):
            raise
        # Text where the suite's prompt takes fields is the question as it was asked.
        return replace(case, input=[{"role": "user", "content": case.input}])
    return case


def _floors(judge: Judge) -> list[str]:
    return [dimension.floor for dimension in judge.dimensions.values() if dimension.floor]


def _outcomes(judge: Judge, row: Row) -> dict[str, float]:
    """A floor's pass is the top of the scale and its fail the bottom. An error is no reference."""
    low, high = judge.agreement.scale
    references: dict[str, float] = {}
    for name, dimension in judge.dimensions.items():
        outcomes = {
            result.outcome
            for check, result in row.checks.items()
            if dimension.floor and f"{check}.".startswith(f"{dimension.floor}.")
        }
        if outcomes and "error" not in outcomes:
            references[name] = low if "fail" in outcomes else high
    return references
