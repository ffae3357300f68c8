"""The commands that work on a suite's files: `init`, `validate`, `approve` and `import`."""

import datetime
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from calibrant.services.cli.options import (
    AsJson,
    Skill,
    SuitePath,
    note,
    print_json,
    registered_suites,
)
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.phrasing import counted

if TYPE_CHECKING:
    from calibrant.shared.suite.loading import LoadedSuite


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


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put the copy.")],
    skill: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: company-role-research.")
    ] = None,
) -> None:
    """Copy a bundled suite to start from."""
    from calibrant.shared.suite.skills import DEFAULT_SKILL, find_suite

    source = find_suite(None, skill or DEFAULT_SKILL).parent
    files = [
        file.relative_to(source)
        for file in sorted(source.rglob("*"))
        if file.is_file() and "__pycache__" not in file.parts
    ]
    with _writing(folder):
        if taken := [folder / file for file in files if (folder / file).exists()]:
            remedy = "Nothing was copied. Choose another folder."
            raise BadInput(Problem("already exists", str(taken[0]), remedy=remedy))
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / file, folder / file)
    print(f"Copied {source.name} to {folder}. Try: calibrant run {shlex.quote(str(folder))}")


def validate(suite: SuitePath = None, skill: Skill = None, as_json: AsJson = False) -> None:
    """Report every problem in a suite's files. Nothing is called."""
    from calibrant.shared.suite.loading import load_suite
    from calibrant.shared.suite.skills import find_suite

    try:
        report = _validation(load_suite(find_suite(suite, skill, registered_suites())))
    except BadInput as error:
        report = Validation(valid=False, problems=error.problems)
    if as_json:
        print_json(report)
    else:
        for warning in report.warnings:
            note(f"warning: {warning}")
        if report.problems:
            raise BadInput(report.problems)
        approval = f"approved by {report.approved_by}" if report.approved_by else "not approved"
        counts = f"{counted(report.cases or 0, 'case')}, {counted(len(report.targets), 'target')}"
        print(f"{report.suite} is valid: {counts}, {approval}.")
    if not report.valid:
        raise typer.Exit(BadInput.exit_code)


def approve(
    by: Annotated[str, typer.Option(metavar="NAME", help="The person who reviewed the set.")],
    suite: SuitePath = None,
    skill: Skill = None,
) -> None:
    """Record a person's sign-off of a golden set's content."""
    from calibrant.shared.suite.approval import Approval, content_hash, write_approval
    from calibrant.shared.suite.loading import load_suite
    from calibrant.shared.suite.skills import find_suite, is_bundled

    if not (by := " ".join(by.split())) or not by.isprintable():
        raise BadInput("--by must name the person who reviewed the set.")
    if is_bundled(path := find_suite(suite, skill, registered_suites())):
        remedy = f"Copy it with `calibrant init DIR --skill {path.parent.name}`, and approve that."
        raise BadInput(Problem("a bundled suite cannot be approved in place", remedy=remedy))
    loaded = load_suite(path)
    now = datetime.datetime.now(datetime.UTC).replace(microsecond=0)
    approval = Approval(by=by, at=now, content=content_hash(loaded.spec, loaded.cases))
    with _writing(loaded.folder):
        write_approval(loaded.folder, approval)
    cases = counted(len(loaded.cases), "case")
    print(f"{by} approved {loaded.spec.name}: {cases}, content {approval.content[:12]}.")


def import_chessqa(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="The benchmark's files.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .jsonl file of cases to write.")],
    sample: Annotated[
        int | None, typer.Option(min=1, help="Keep this many, evenly over the task types.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same sample.")] = 0,
) -> None:
    """Turn ChessQA's short tactics and position judgements into cases."""
    from calibrant.shared.suite.chessqa import read_tasks, stratified_sample

    if out.suffix.lower() != ".jsonl":
        raise BadInput(Problem("cases are written as JSONL", str(out), remedy="End it in .jsonl."))
    tasks = read_tasks(files)
    if sample:
        tasks = stratified_sample(tasks, sample, seed)
    with _writing(out):
        if out.exists():
            raise BadInput(Problem("already exists", str(out), remedy="Choose another name."))
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(msgspec.json.Encoder().encode_lines([task.case() for task in tasks]))
    print(f"Wrote {counted(len(tasks), 'case')} to {out}.")


def _validation(suite: "LoadedSuite") -> Validation:
    from calibrant.shared.calibration.samples import label_warnings
    from calibrant.shared.calibration.status import read_standing
    from calibrant.shared.calibration.trial import labelled_exhibits

    problems: tuple[Problem, ...] = ()
    warnings = [*suite.warnings, *_warnings(suite)]
    try:
        read_standing(suite)
        if judge := suite.spec.judge:
            labelled_exhibits(suite, judge)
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


def _warnings(suite: "LoadedSuite") -> Iterator[Problem]:
    """A key or a program that is missing here may well be there where the suite is run."""
    from calibrant.shared.gate.advice import gate_warnings
    from calibrant.shared.providers import target_problems

    spec = suite.spec
    yield from gate_warnings(spec, len(suite.cases))
    targets = {f"targets.{name}": target for name, target in spec.targets.items()}
    if spec.judge:
        targets |= {f"judge.chain[{at}]": member for at, member in enumerate(spec.judge.chain)}
    for field, target in targets.items():
        for message in target_problems(target, suite.folder):
            yield Problem(message, field=field)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(Problem(f"cannot be written: {error.strerror}", str(path))) from None
