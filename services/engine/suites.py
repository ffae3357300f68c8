"""Work on a suite's own files: copying, validating, approving and locking."""

import datetime
import shutil
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

import msgspec

from calibrant.services.engine.suite_lookup import require_own
from calibrant.shared.calibration.examples import labelled_examples
from calibrant.shared.calibration.held_out import first_record, read_record, write_record
from calibrant.shared.calibration.lock import loosenings, next_lock, read_lock, write_lock
from calibrant.shared.calibration.pairs.status import pair_references
from calibrant.shared.calibration.record import read_calibration, read_draft
from calibrant.shared.calibration.references import read_references
from calibrant.shared.calibration.samples import label_warnings
from calibrant.shared.calibration.status import read_standing
from calibrant.shared.errors import BadInput, Problem, writing
from calibrant.shared.gate.advice import gate_warnings
from calibrant.shared.providers import target_problems
from calibrant.shared.suite.approval import Approval, content_hash, write_approval
from calibrant.shared.suite.judge import Judge
from calibrant.shared.suite.loading import LoadedSuite, load_suite
from calibrant.shared.suite.prices import places


class Validation(msgspec.Struct, frozen=True, kw_only=True):
    """What `validate --json` prints."""

    format_version: int = 1
    valid: bool
    suite: str | None = None
    cases: int | None = None
    targets: tuple[str, ...] = ()
    approved_by: str | None = None
    problems: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()


def copy_suite(source: Path, folder: Path) -> None:
    """Copies nothing if any file is in the way."""
    files = [
        file.relative_to(source)
        for file in sorted(source.rglob("*"))
        if file.is_file() and "__pycache__" not in file.parts
    ]
    with writing(folder):
        if taken := [folder / file for file in files if (folder / file).exists()]:
            remedy = "Nothing was copied. Choose another folder."
            raise BadInput(Problem("already exists", str(taken[0]), remedy=remedy))
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / file, folder / file)


def approve(path: Path, by: str, now: datetime.datetime) -> tuple[LoadedSuite, Approval]:
    if not (by := " ".join(by.split())) or not by.isprintable():
        raise BadInput("--by must name the person who reviewed the set.")
    require_own(path)
    suite = load_suite(path)
    content = content_hash(suite.spec, suite.cases)
    approval = Approval(by=by, at=now.replace(microsecond=0), content=content)
    with writing(suite.folder):
        write_approval(suite.folder, approval)
    return suite, approval


def lock(suite: LoadedSuite, judge: Judge, note: Callable[[str], None]) -> bool:
    """Freeze the agreement design. False if it was locked as it is already."""
    old, references = read_lock(suite.folder), read_references(suite)
    preferences = pair_references(suite.folder, judge)
    new = next_lock(old, judge, references | preferences, read_calibration(suite.folder))
    if judge.agreement.held_out and read_record(suite.folder) is None:
        earlier = chain(read_calibration(suite.folder).items(), read_draft(suite.folder).items())
        labelled = {name for name, each in judge.dimensions.items() if not each.floor}
        write_record(suite.folder, first_record(e for name, e in earlier if name in labelled))
    write_lock(suite.folder, new)
    changed = old is None or old.fingerprint != new.fingerprint
    if old and changed:
        note("Calibrations made under the earlier lock are void.")
    for name, reference in references.items():
        if looser := loosenings(new, reference.marks):
            note(f"warning: the gate will block on {name}, as {', '.join(looser)}.")
    return changed


def validate(suite: LoadedSuite) -> Validation:
    problems: tuple[Problem, ...] = ()
    warnings = [*suite.warnings, *_warnings(suite)]
    try:
        read_standing(suite)
        if judge := suite.spec.judge:
            labelled_examples(suite, judge)
            warnings += label_warnings(suite, judge)
    except BadInput as error:
        problems = error.problems
    return Validation(
        valid=not problems,
        suite=suite.spec.name,
        cases=len(suite.cases),
        targets=tuple(suite.spec.targets),
        approved_by=suite.approval.by if suite.approval else None,
        problems=problems,
        warnings=tuple(warnings),
    )


def _warnings(suite: LoadedSuite) -> Iterator[Problem]:
    """A key or a program that is missing here may well be there where the suite is run."""
    spec = suite.spec
    yield from gate_warnings(spec, len(suite.cases))
    for field, target in places(spec).items():
        if target.model and (why := suite.unlisted.get(field)):
            remedy = "Its cost will be unknown until it has a `price` (zero if it is free)."
            yield Problem(f"has no list price: {why}", field=field, remedy=remedy)
        for message in target_problems(target, suite.folder):
            yield Problem(message, field=field)
