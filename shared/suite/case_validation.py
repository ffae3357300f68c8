"""Holding each case against its suite, before any call is paid for."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from calibrant.shared.cases import Case
from calibrant.shared.checks import Check
from calibrant.shared.checks.claims import Claims
from calibrant.shared.checks.grading import Grading
from calibrant.shared.errors import BadInput, Problem
from calibrant.shared.files.problems import excerpt
from calibrant.shared.rows import Scale
from calibrant.shared.suite.origins import unmet_needs
from calibrant.shared.suite.prompts import Prompter, templates
from calibrant.shared.suite.spec import Suite
from calibrant.shared.suite.targets import RecordedTarget
from calibrant.shared.suite.variants import as_asked, split

_ID = re.compile(r"[^\x00-\x1f]{1,500}")
_SHAPES_KEPT = 1000


class CaseValidator:
    """Finds each case's problems, and notes the names that the suite's sections may refer to."""

    def __init__(self, spec: Suite) -> None:
        self._prompters = {label: Prompter(spec, label) for label in templates(spec)}
        called = [n for n, target in spec.targets.items() if not isinstance(target, RecordedTarget)]
        labels = {split(spec, name)[1] for name in called} or {None}
        self._sends_input = not all(as_asked(spec, label).prompt for label in labels)
        self._user = spec.user
        self._most_turns, self._limit = min((spec.max_turns, "turns"), (spec.max_steps, "steps"))
        self._checks, self._grading = spec.checks, Grading(spec.checks)
        dimensions = spec.judge.dimensions if spec.judge and spec.judge.chain else {}
        self._judged = bool(dimensions)
        self._needing_truth = [n for n, d in dimensions.items() if d.needs_ground_truth or d.floor]
        self._needing_criteria = spec.judge.needing_criteria if spec.judge and dimensions else []
        self._sound: dict[tuple[object, ...], tuple[list[Check], list[Check]]] = {}
        """By a sound case's tags and claims: the checks that applied to it, and the others."""
        claims = (check for check in spec.checks if isinstance(check, Claims))
        self.prompts_ignoring_cases = [
            keys
            for label, keys in templates(spec).items()
            if self._prompters[label].has_template and not self._prompters[label].fields
        ]
        self.columns = {field for each in self._prompters.values() for field in each.fields}
        self.columns |= {f"claims.{n}" for c in claims for n in c.concepts}
        self.results: set[str] = set()
        self.scales: dict[str, set[Scale | None]] = defaultdict(set)
        """Of the results that may carry a score."""
        self.functions: set[str] = set()
        self.embeds = False
        self.tags: set[str] = set()
        self.locales: set[str | None] = set()
        self.fields: set[str] = set()
        """Of the inputs that are sent as JSON, for want of a prompt."""
        self.first: Case | None = None
        self.has_criteria = False
        self.answered_chat: str | None = None
        """The first case whose chat ends with a message of the assistant."""

    def problems(self, case: Case) -> Iterator[Problem]:
        for problem in self._problems(case):
            message = f"case {excerpt(case.id)}: {problem.message}"
            yield Problem(message, field=problem.field, remedy=problem.remedy)

    def _problems(self, case: Case) -> Iterator[Problem]:
        self.first = self.first or case
        self.tags.update(case.tags)
        self.locales.add(case.locale)
        if not _ID.fullmatch(case.id) or case.id != case.id.strip():
            remedy = "Give it an id of 1 to 500 characters, on one line, with no space around it."
            yield Problem("its id cannot be used", field="id", remedy=remedy)
        yield from self._prompt_problems(case)
        if case.metadata:
            yield from unmet_needs(case)
        if case.turns or self._user:
            yield from self._user_problems(case)
        if not self._like_a_sound_one(case):
            yield from self._grading_problems(case)
        if self._needing_truth and case.expected is None and not case.claims:
            message = f"the judge cannot score `{self._needing_truth[0]}` with no ground truth"
            yield Problem(message, field="expected", remedy="Give it `expected` or `claims`.")
        if case.criteria or self._needing_criteria:
            yield from self._criteria_problems(case)

    def _criteria_problems(self, case: Case) -> Iterator[Problem]:
        self.has_criteria = self.has_criteria or bool(case.criteria)
        if not all(map(str.strip, case.criteria)):
            yield Problem("one of its criteria is blank", field="criteria", remedy="Remove it.")
        if self._needing_criteria and not case.criteria:
            message = f"the judge cannot score `{self._needing_criteria[0]}` with no criteria"
            remedy = "Give it `criteria`. In a table, or beside other `fields`, map them there."
            yield Problem(message, field="criteria", remedy=remedy)

    def _prompt_problems(self, case: Case) -> Iterator[Problem]:
        for label, prompter in self._prompters.items():
            if prompter.has_template or prompter.chat_of(case) is not None:
                try:
                    last = prompter.messages(case)[-1]
                except BadInput as error:
                    where = "" if label is None else f"in the variant {excerpt(label)}, "
                    yield from (replace(p, message=where + p.message) for p in error.problems)
                    return
                if last.role == "assistant":
                    self.answered_chat = self.answered_chat or case.id
            elif self._sends_input and isinstance(case.input, dict):
                self.fields.update(case.input)

    def _user_problems(self, case: Case) -> Iterator[Problem]:
        if not all(map(str.strip, case.turns)):
            yield Problem("one of its turns is blank", field="turns", remedy="Remove it.")
        if (turns := len(case.turns) + 1) > self._most_turns:
            message = f"with its input it has {turns} turns, so no agent could finish it"
            remedy = f"Raise `max_{self._limit}` from {self._most_turns}."
            yield Problem(message, field="turns", remedy=remedy)
        if self._user and not case.turns:
            if missing := sorted(self._user.template.fields - {"metadata", *case.metadata}):
                message = f"`user.instructions` needs {excerpt(missing[0])}, which it lacks"
                remedy = "Add it to the case's `metadata`, or script the user with `turns`."
                yield Problem(message, field="metadata", remedy=remedy)
                return
            try:
                if not self._user.instructions_for(case).strip():
                    yield Problem("`user.instructions` is blank for it", field="metadata")
            except BadInput as error:
                message = f"`user.instructions` does not fit it: {error.problems[0].message}"
                yield Problem(message, field="metadata")

    def _like_a_sound_one(self, case: Case) -> bool:
        """Most cases share their tags and claims with another, and so as a rule their checks."""
        if case.checks or not (sound := self._sound.get((case.tags, *case.claims))):
            return False
        checks, others = sound
        if others and any(check.applies_to(case) for check in others):
            return False
        return not [problem for check in checks for problem in check.problems(case)]

    def _grading_problems(self, case: Case) -> Iterator[Problem]:
        for text in (found := list(self._grading.problems(case))):
            message, _, remedy = text.partition(". ")
            yield Problem(message, field="checks", remedy=remedy or None)
        checks, names = self._grading.checks_for(case), list[str]()
        for check in checks:
            names += (its_names := check.result_names(case))
            for name in its_names if check.gives_scores else ():
                self.scales[name].add(check.score_scale)
        self.results.update(names)
        functions = self._grading.functions(case)
        self.functions.update(check.function for check in functions)
        if found:
            return
        self.embeds = self.embeds or bool(self._grading.to_embed(case))
        unread = [c for c in case.claims if not any(n.endswith(f".{c}") for n in names)]
        # A judge and a user's function are given the claims too.
        if unread and not (self._judged or functions):
            remedy = "List it under the `concepts` of a `claims` check that applies to the case."
            message = f"no check has the concept {excerpt(unread[0])}"
            yield Problem(message, field="claims", remedy=remedy)
        elif not names and not self._judged:
            remedy = "Add a check that applies to it, or a judge with a model in its `chain`."
            yield Problem("nothing checks or judges it", remedy=remedy)
        elif not case.checks and len(self._sound) < _SHAPES_KEPT:
            others: list[Check] = [check for check in self._checks if check not in checks]
            self._sound[case.tags, *case.claims] = checks, others
