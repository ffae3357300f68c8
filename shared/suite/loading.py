"""Loading a suite with all of its files, or reporting everything that is wrong with them."""

import os
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from calibrant.shared.callables import NO_CALLABLES, Callables
from calibrant.shared.cases import Case
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.coercion import Keys, Misfit
from calibrant.shared.files.documents import convert_document, read_document, read_yaml
from calibrant.shared.files.problems import Problems, excerpt
from calibrant.shared.files.yaml_reader import Document
from calibrant.shared.functions import function_problem
from calibrant.shared.rows import Recorded
from calibrant.shared.spool import Spool
from calibrant.shared.suite import prices
from calibrant.shared.suite.approval import Approval, read_approval
from calibrant.shared.suite.case_records import case_mapping, listed_cases, read_cases
from calibrant.shared.suite.case_validation import CaseValidator
from calibrant.shared.suite.data_file import DataFile, data_file
from calibrant.shared.suite.environment_code import with_environment_code, with_user_code
from calibrant.shared.suite.ids import IdSet, duplicates
from calibrant.shared.suite.lint import suite_warnings
from calibrant.shared.suite.prompt_files import unread_files, with_prompt_files
from calibrant.shared.suite.prompts import template_problems
from calibrant.shared.suite.recordings import (
    beside_its_cases,
    read_recording,
    recording_mapping,
    recording_warnings,
)
from calibrant.shared.suite.references import check_name_problems, name_problems
from calibrant.shared.suite.selection import Part
from calibrant.shared.suite.skills import suite_file
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import RecordedTarget
from calibrant.shared.suite.variant_lint import variant_warnings
from calibrant.shared.suite.variants import expanded
from calibrant.shared.suite.versions import SuiteVersion

_NO_CASES = Problem("there are no cases", remedy="Add one, with an `id` and an `input`.")
_WARNINGS_SHOWN = 20
_OWN_ID = "Give each case an id of its own."
IN_PYTHON = "calibrant.Suite"
"""Stands for the file of a suite that has none."""


class Given(NamedTuple):
    """What a Python program gives in place of files, as plain data."""

    suite: dict[str, Any] | None = None
    cases: list[dict[str, Any]] | None = None
    targets: Mapping[str, Any] = {}
    """Added to the suite's own, in the place of any namesakes."""
    callables: Callables = NO_CALLABLES


FILES_ONLY = Given()


@dataclass(frozen=True)
class LoadedSuite:
    """A suite that is fit to run. `approval` is the sign-off, if there is one and it holds."""

    spec: Suite
    path: Path
    cases: Spool[Case]
    recordings: dict[str, Spool[Recorded]]
    approval: Approval | None = None
    warnings: tuple[Problem, ...] = ()
    functions: tuple[str, ...] = ()
    """The Python checks that the suite and its cases name."""
    callables: Callables = NO_CALLABLES
    part: Part | None = None
    """The cases that a run is to take, where it is not to take them from the first."""
    guests: tuple[str, ...] = ()
    """Targets that were added to `spec` for one run."""
    outdated: tuple[str, ...] = ()
    """What a regrade has put back in `spec` as it was, so that the gate cannot pass it."""
    unlisted: Mapping[str, str] = field(default_factory=dict)
    """Why `prices: list` gave no price, by place in suite.yaml."""
    version: SuiteVersion | None = None
    """Of a suite that was pushed to a server."""
    kept_local: tuple[str, ...] = ()
    """Its own targets that stayed behind when it was pushed."""
    evidence: object = None
    """What such a suite has in place of labels and a calibration in files: see `read_evidence`."""

    @property
    def folder(self) -> Path:
        return self.path.parent


def load_spec(path: Path) -> Suite:
    """suite.yaml alone, without the files that it names."""
    return read_yaml(suite_file(path), Suite)


def load_suite(path: Path, given: Given = FILES_ONLY) -> LoadedSuite:
    """Read a suite.yaml, or the one in a folder. Raises `BadInput` with every problem found."""
    loader = _Loader(suite_file(path), given)
    return loader.load(loader.spec())


def load_given(given: Given) -> LoadedSuite:
    """A suite with no suite.yaml. Its folder is the working directory."""
    try:
        loader = _Loader(Path(IN_PYTHON), given)
        return loader.load(loader.spec())
    except BadInput as error:
        raise BadInput(map(_at_its_index, error.problems)) from None


def _at_its_index(problem: Problem) -> Problem:
    if problem.file != IN_PYTHON or problem.line is None:
        return problem
    place = ".".join(filter(None, (f"cases[{problem.line - 1}]", problem.field)))
    return replace(problem, line=None, field=place)


def case_problems(validator: CaseValidator, cases: Iterable[Case]) -> Iterator[Problem]:
    """What keeps cases that came from no file from being run under a suite."""
    ids, count = IdSet(), 0
    for count, case in enumerate(cases, 1):
        if not ids.add(case.id):
            message = f"case number {count} has the id {excerpt(case.id)} of an earlier one"
            yield Problem(message, field="id", remedy=_OWN_ID)
        yield from validator.problems(case)
    if not count:
        yield _NO_CASES


class _Loader:
    """Each step notes its problems and lets the next one run, as far as that makes sense."""

    def __init__(self, path: Path, given: Given) -> None:
        self._path, self._given = path, given
        self._problems = Problems()
        if given.suite is None:
            self._document = read_document(path, self._problems)
        else:
            self._document = Document(path, given.suite, {})
        self._ids = IdSet()

    def spec(self) -> Suite:
        written = self._document.value
        if self._given.targets and isinstance(written, dict):
            own = written.get("targets") or {}
            written["targets"] = {**own, **self._given.targets} if isinstance(own, dict) else own
        cases = written.get("cases") if isinstance(written, dict) else None
        settings = set(DataFile.__struct_fields__)
        if isinstance(cases, list) or (isinstance(cases, dict) and settings.isdisjoint(cases)):
            remedy = "Put the cases in a file of their own, and write `cases: cases.yaml`."
            self._problems.add(self._document.problem(("cases",), "should name one file", remedy))
            written["cases"] = cases = ""  # So that it is not reported again.
        try:
            return convert_document(self._document, Suite, self._problems)
        except BadInput:
            if self._problems and cases and not isinstance(cases, dict):
                self._cases(str(cases), None)
                self._problems.raise_any()
            raise

    def load(self, spec: Suite) -> LoadedSuite:
        place = self._document.problem
        misfits: list[Misfit] = list(name_problems(spec))
        unread = list(unread_files(spec, self._path.parent))
        spec = expanded(with_prompt_files(spec, self._file, self._problems), misfits)
        spec = with_environment_code(spec, self._path.parent, self._given.callables)
        spec = with_user_code(spec, self._given.callables)
        self._problems.extend(place(*misfit) for misfit in misfits)
        validator = self._validator(spec)
        cases = self._cases(spec.cases, validator)
        if cases:
            self._problems.extend(place(*misfit) for misfit in check_name_problems(spec, validator))
        callables = self._given.callables
        functions = tuple(sorted(f for f in validator.functions if f not in callables))
        for function in functions:
            if problem := function_problem(function, self._path.parent):
                self._problems.add(place(("checks",), problem, None))
        recordings = self._recordings(spec, cases)
        spools = {name: recording for name, (_, recording) in recordings.items()}
        spec, unlisted = self._priced(spec, spools) if spec.prices else (spec, {})
        self._problems.raise_any()

        found = chain(unread, variant_warnings(spec, cases), suite_warnings(spec, validator))
        shown = (*islice(found, _WARNINGS_SHOWN), *prices.unpriced(spec))
        warnings = [*self._problems.warnings, *(place(*misfit) for misfit in shown)]
        if next(found, None) or self._problems.hides_warnings:
            warnings.append(Problem("there are more warnings", remedy="Mend these to see them."))
        for path, recording in recordings.values():
            warnings += recording_warnings(path, recording, cases, self._ids, spec.repeats)
        approval = read_approval(self._path.parent, spec, cases, warnings)
        path = self._path.absolute()
        return LoadedSuite(
            spec,
            path,
            cases,
            spools,
            approval,
            tuple(warnings),
            functions,
            callables,
            unlisted=unlisted,
        )

    def _priced(
        self, spec: Suite, recordings: dict[str, Spool[Recorded]]
    ) -> tuple[Suite, dict[str, str]]:
        spec = replace(spec, prices=prices.disambiguated(spec.prices, self._path.parent))
        with self._problems.gathering():
            own = prices.read_prices(spec.prices, lambda name: self._file(("prices",), name))
            spec = prices.with_prices(spec, own)
            if prices.LIST in prices.sources(spec.prices):
                return prices.with_list_prices(spec, recordings, own)
        return spec, {}

    def _validator(self, spec: Suite) -> CaseValidator:
        broken = list(template_problems(spec))
        self._problems.extend(self._document.problem(*misfit) for misfit in broken)
        return CaseValidator(replace(spec, prompt=None, variants={}) if broken else spec)

    def _cases(self, written: str | DataFile, validator: CaseValidator | None) -> Spool[Case]:
        cases, lines, suspects = Spool(Case, ()), array("Q"), set[str]()
        before, listed = len(self._problems), self._given.cases
        file = data_file(written)

        def surveyed(path: Path) -> Iterator[Case]:
            if listed is None:
                columns = validator.columns if validator else ()
                found = read_cases(path, self._problems, columns, file)
            else:
                found = listed_cases(listed, path, self._problems)
            for line, case in found:
                for problem in validator.problems(case) if validator else ():
                    self._problems.add(replace(problem, file=str(path), line=line))
                if not self._ids.add(case.id):
                    suspects.add(case.id)
                lines.append(line)
                yield case

        with self._problems.gathering():
            self._check_fields(("cases",), file, case_mapping)
            path = self._file(("cases",), file.path) if listed is None else self._path
            cases.extend(surveyed(path))
            for case_id, first, line in duplicates((case.id for case in cases), lines, suspects):
                where = f"on line {first}" if listed is None else f"of cases[{first - 1}]"
                message = f"{excerpt(case_id)} is also the id {where}"
                self._problems.add(Problem(message, str(path), line, "id", _OWN_ID))
            if not cases and len(self._problems) == before:
                self._problems.add(replace(_NO_CASES, file=str(path)))
        return cases

    def _recordings(
        self, spec: Suite, cases: Spool[Case]
    ) -> dict[str, tuple[Path, Spool[Recorded]]]:
        recordings = {}
        for name, target in spec.targets.items():
            if isinstance(target, RecordedTarget):
                with self._problems.gathering():
                    path = self._file(("targets", name, "path"), target.path)
                    file = beside_its_cases(target.file(), data_file(spec.cases))
                    self._check_fields(("targets", name), target.file(), recording_mapping)
                    in_order = Path(file.path) == Path(data_file(spec.cases).path)
                    answers = read_recording(path, name, self._problems, file, cases, in_order)
                    recordings[name] = path, answers
        return recordings

    def _check_fields(
        self, keys: Keys, file: DataFile, compiled: Callable[[DataFile, list[Misfit]], object]
    ) -> None:
        misfits: list[Misfit] = []
        compiled(file, misfits)
        if misfits:
            place = self._document.problem
            raise BadInput(place((*keys, "fields", *m.keys), m.message, m.remedy) for m in misfits)

    def _file(self, keys: Keys, name: str) -> Path:
        path = self._path.parent / name
        if not os.path.isfile(path):  # noqa: PTH113 (`Path.is_file` raises for a name too long)
            remedy = f"Paths are relative to the folder of {self._path.name}."
            raise BadInput(self._document.problem(keys, f"no file {excerpt(name)}", remedy))
        return path
