"""Makes golden cases of traced conversations."""

import datetime
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from calibrant.services.engine.core import Observer
from calibrant.services.engine.suite_lookup import require_own
from calibrant.services.engine.traced_cases import Conversation
from calibrant.shared.calibration.stored import replace_file, sole_writer
from calibrant.shared.cases import Case
from calibrant.shared.checks.grading import Grading
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.problems import Problems, excerpt
from calibrant.shared.files.records import is_table
from calibrant.shared.suite.appending import CannotAppend, CaseFile
from calibrant.shared.suite.approval import APPROVAL_FILE
from calibrant.shared.suite.case_validation import CaseValidator
from calibrant.shared.suite.data_file import data_file
from calibrant.shared.suite.ground_truth import silent_needs
from calibrant.shared.suite.loading import load_spec
from calibrant.shared.suite.origins import ORIGIN, Origin, trace_of
from calibrant.shared.suite.prompt_files import with_prompt_files
from calibrant.shared.suite.prompts import Prompter
from calibrant.shared.suite.skills import suite_file
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import RecordedTarget
from calibrant.shared.suite.variants import expanded


class Choices(msgspec.Struct, frozen=True, kw_only=True):
    """What a person says of the new cases."""

    id: str | None = None
    expected: Any = None
    tags: tuple[str, ...] = ()

    def check(self, cases: int) -> None:
        if not cases:
            raise BadInput("Name at least one case to add.")
        if cases > 1 and (self.id is not None or self.expected is not None):
            raise BadInput("An id or an expected answer is for one case. Add each by itself.")
        if self.id is not None and not re.fullmatch(r"[^\x00-\x1f]{1,500}", self.id.strip()):
            raise BadInput("An id has 1 to 500 characters, on one line.")
        if any(isinstance(text, str) and not text.strip() for text in (self.expected, *self.tags)):
            raise BadInput("The expected answer or a tag is blank. Give it, or leave it out.")


class AddedCase(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    trace: str
    needs: tuple[str, ...] = ()
    """What it still lacks. Until that is written in, the suite refuses to run."""
    notes: tuple[str, ...] = ()


class Addition(msgspec.Struct, frozen=True, kw_only=True):
    """What `cases add --json` prints."""

    format_version: Literal[1] = 1
    file: str
    added: tuple[AddedCase, ...]
    skipped: dict[str, str]
    """By trace, why."""
    approval_void: bool


async def add_cases(
    path: Path, found: Sequence[Conversation], choices: Choices, observer: Observer
) -> Addition:
    """All of them or none. A refusal holds the cases, for a person to paste."""
    now = datetime.datetime.now(datetime.UTC).replace(microsecond=0)
    cases = [
        Case(
            (choices.id or each.origin.trace).strip(),
            each.input,
            choices.expected,
            tags=tuple(dict.fromkeys(tag.strip() for tag in choices.tags)),
            metadata={ORIGIN: msgspec.to_builtins(replace(each.origin, added_at=now))},
        )
        for each in found
    ]
    path = suite_file(path)
    try:
        require_own(path)
        done = await _add(path, cases)
    except BadInput as error:
        lines = "\n".join(msgspec.json.encode(case).decode() for case in cases)
        paste = Problem(f"Nothing was changed. To add by hand:\n{lines}")
        raise BadInput([*error.problems, paste]) from None
    if waiting := [excerpt(case.id) for case in done.added if case.needs]:
        observer.warn(
            f"The suite does not load until {done.file} has ground truth for {', '.join(waiting)}. "
            "Its runs, schedules and monitors stop until you write that in, or remove the case."
        )
    return done


async def _add(path: Path, cases: list[Case]) -> Addition:
    """Leaves each of `cases` as it is to be written, even if it cannot be."""
    spec = _spec(path)
    file = data_file(spec.cases)
    place = path.parent / file.path
    if not os.path.isfile(place):  # noqa: PTH113 (`Path.is_file` raises for a name too long)
        raise BadInput(Problem("no such file", str(place)))
    prompter, validator = Prompter(spec), CaseValidator(spec)
    added, skipped = list[AddedCase](), dict[str, str]()
    async with sole_writer(place):
        edited = CaseFile(place, file, validator.columns)
        held, new = list(edited.cases), list[tuple[Case, list[str], list[str]]]()
        for traced in cases:
            case, notes = _fitted(traced, prompter)
            if why := _duplicate(case, held, prompter):
                skipped[trace_of(case) or case.id] = why
                continue
            needs = [str(problem).partition(": ")[2] for problem in _lacks(case, validator)]
            if silent := silent_needs(spec, case, edited.cases):
                truths = list(dict.fromkeys(need.truth for need in silent))
                case = replace(case, metadata={ORIGIN: case.metadata[ORIGIN] | {"needs": truths}})
            held.append(case)
            new.append((case, [*needs, *(need.why for need in silent)], notes))
        cases[:] = [case for case, _, _ in new]
        try:
            for case, needs, notes in new:
                _check_place(place, spec, path.parent, case, validator)
                origin = msgspec.convert(case.metadata[ORIGIN], Origin)
                kept = edited.append(case, any_id=case.id == origin.trace)
                if ORIGIN not in kept.metadata:
                    told = msgspec.json.encode(origin).decode()
                    notes.append(f"A table has no place for its origin: {told}")
                notes += _unapplied(spec, case)
                one = AddedCase(id=kept.id, trace=origin.trace, needs=(*needs,), notes=(*notes,))
                added.append(one)
        except CannotAppend as why:
            raise BadInput(Problem(f"cannot be added to: {why}", str(place))) from None
        if added:
            replace_file(place, edited.content)
    void = bool(added) and (path.parent / APPROVAL_FILE).exists()
    return Addition(file=str(place), added=tuple(added), skipped=skipped, approval_void=void)


def _spec(path: Path) -> Suite:
    """Without its cases, of which an earlier one may still wait for its ground truth."""
    problems = Problems()
    spec = with_prompt_files(load_spec(path), lambda _, name: path.parent / name, problems)
    problems.raise_any()
    return expanded(spec, [])


def _fitted(case: Case, prompter: Prompter) -> tuple[Case, list[str]]:
    """With an input of which the suite's prompt makes the very words that production was given."""
    if not (prompter.has_template and isinstance(text := case.input, str)):
        return case, []
    fields = _fields_in(text, prompter)
    for given in ([fields["input"]] if list(fields) == ["input"] else [fields]) if fields else ():
        if _asked(fitted := replace(case, input=given), prompter) == [("user", text.split(), ())]:
            return fitted, []
    note = "Its text does not fit the suite's `prompt`, so it is a chat, which is sent as it is."
    return replace(case, input=[{"role": "user", "content": text}]), [note]


def _fields_in(text: str, prompter: Prompter) -> dict[str, str]:
    """A guess at what filled the template."""
    marks = {name: f"\0{name}\0" for name in prompter.fields}
    try:
        rendered = prompter.messages(Case("", marks))[0].text.strip()
    except BadInput:
        return {}
    first, *parts = rendered.split("\0")
    rest, fields = text.strip().removeprefix(first), {}
    for number, (name, after) in enumerate(zip(parts[::2], parts[1::2], strict=False), 1):
        if number * 2 == len(parts) or not after:
            fields[name], rest = rest.removesuffix(after), ""
        else:
            fields[name], _, rest = rest.partition(after)
    return fields


def _asked(case: Case, prompter: Prompter) -> list[tuple[object, ...]] | None:
    try:
        messages = prompter.messages(case)
    except BadInput:
        return None
    return [(m.role, m.text.split(), (*m.attachments, *m.tool_calls)) for m in messages]


def _duplicate(case: Case, held: Sequence[Case], prompter: Prompter) -> str | None:
    trace, asked = trace_of(case), _asked(case, prompter)
    for other in held:
        if trace in (trace_of(other), other.id):
            return f"the case {excerpt(other.id)} came from the same trace"
        if other.id == case.id:
            return f"there is a case with the id {excerpt(other.id)}"
        if not other.turns and asked and _asked(other, prompter) == asked:
            return f"the case {excerpt(other.id)} has the same input"
    return None


def _lacks(case: Case, validator: CaseValidator) -> list[Problem]:
    return [replace(problem, field=None) for problem in validator.problems(replace(case, id="new"))]


def _check_place(
    place: Path, spec: Suite, folder: Path, case: Case, validator: CaseValidator
) -> None:
    if wrong := [p.message for p in validator.problems(case) if p.field == "input"]:
        raise CannotAppend(wrong[0])
    if not os.access(place, os.W_OK):
        raise CannotAppend("it is read-only")
    if is_table(place) and case.metadata[ORIGIN].get("needs"):
        lacking = " and ".join(f"`{truth}`" for truth in case.metadata[ORIGIN]["needs"])
        raise CannotAppend(f"the case still needs {lacking}, and a table has no place to say so")
    for name, target in spec.targets.items():
        if (
            isinstance(target, RecordedTarget)
            and (folder / target.path).resolve() == place.resolve()
        ):
            raise CannotAppend(f"it also holds the answers of {excerpt(name)}")


def _unapplied(spec: Suite, case: Case) -> list[str]:
    notes = [
        f"Check `{check.label}` does not apply without the tag {' or '.join(check.tags)}."
        for check in spec.checks
        if not check.applies_to(case)
    ]
    notes += [
        f"Check `{check.function}` is given none of the metadata that other cases may have."
        for check in Grading(spec.checks).functions(case)
    ]
    recorded = [name for name, target in spec.targets.items() if isinstance(target, RecordedTarget)]
    return notes + [f"The recording {excerpt(name)} has no answer to it yet." for name in recorded]
