"""Other judges to try on a suite's labels, each written as how it differs from the suite's own."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.documents import read_yaml
from calibrant.shared.files.problems import suggest
from calibrant.shared.runs import judge_name
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.section import Section
from calibrant.shared.suite.targets import AnyTarget, RecordedTarget


class Wording(Section, frozen=True, kw_only=True):
    description: str | None = None
    anchors: dict[int, str] | None = None


class Candidate(Section, frozen=True, kw_only=True):
    model: AnyTarget | None = None
    dimensions: dict[str, Wording] = {}
    separate_calls: bool | None = None


class _File(Section, frozen=True, kw_only=True):
    format_version: Literal[1] = 1
    judges: dict[str, Candidate]


def judges_to_try(judge: Judge, path: Path | None) -> dict[str, Judge]:
    """By name, each with one model: the members of the suite's chain, and then the file's."""
    judges = {judge_name(at): replace(judge, chain=(each,)) for at, each in enumerate(judge.chain)}
    problems = []
    for name, candidate in read_yaml(path, _File).judges.items() if path else ():
        faults = list(_faults(judge, candidate))
        if name in judges:
            faults.append("has the name of one of the suite's own. Give it another.")
        try:
            if not faults:
                judges[name] = _applied(judge, candidate)
        except ValueError as error:
            faults.append(str(error))
        problems += [Problem(fault, str(path), field=name) for fault in faults]
    if problems:
        raise BadInput(problems)
    if len(judges) < 2:
        remedy = "Name a file of others with --candidates, or measure one with `calibrate`."
        raise BadInput(Problem("there are not two judges to try", remedy=remedy))
    return judges


def _faults(judge: Judge, candidate: Candidate) -> Iterator[str]:
    if isinstance(candidate.model, RecordedTarget):
        yield "a recording cannot judge"
    if not (candidate.model or judge.chain):
        yield "needs a `model`, as `judge.chain` names none"
    for name in candidate.dimensions:
        if name not in judge.dimensions:
            yield f"the rubric has no dimension `{name}`. {suggest(name, judge.dimensions)}"


def _applied(judge: Judge, candidate: Candidate) -> Judge:
    dimensions = dict(judge.dimensions)
    for name, new in candidate.dimensions.items():
        old = dimensions[name]
        dimensions[name] = replace(
            old,
            description=old.description if new.description is None else new.description,
            anchors=old.anchors if new.anchors is None else new.anchors,
        )
    apart = judge.separate_calls if candidate.separate_calls is None else candidate.separate_calls
    model = candidate.model or judge.chain[0]
    return replace(judge, chain=(model,), dimensions=dimensions, separate_calls=apart)
