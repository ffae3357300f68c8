"""What the probes show about the environment, and about the cases' fit to it."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import UNSET

from calibrant.shared.audit.case_faults import Rows, passes_checks
from calibrant.shared.audit.model import Code, Finding
from calibrant.shared.audit.observations import Observation, Severity
from calibrant.shared.audit.probe import Probe, refused
from calibrant.shared.audit.truth import Truth
from calibrant.shared.checks.base import quote
from calibrant.shared.checks.grading import innermost
from calibrant.shared.checks.python import PythonCheck
from calibrant.shared.checks.state import State
from calibrant.shared.checks.tool_calls import ToolCalls
from calibrant.shared.files.problems import suggest

_OWN_WORLD = (
    "Give each start its own copy of the data: nothing in a module's globals, a class, or a "
    "file or server that rows share."
)


class EnvironmentFindings:
    def __init__(self) -> None:
        self._seen: list[Observation] = []
        self._offered: set[str] = set()
        self._watched: dict[tuple[str, str], list[str]] = defaultdict(list)
        """By a check's label and a tool in its `only` or `forbidden`: the cases."""
        self._with_state: list[str] = []
        self._state_changed = False

    def add(self, truth: Truth, rows: Rows, probe: Probe | None) -> None:
        """`probe` is None if the suite has no environment."""
        case = _Case(truth)
        self._seen += case.hollow_states(probe.fresh if probe else UNSET)
        if probe is None:
            self._seen += case.unknown_start()
        elif probe.failure or not probe.tried:
            self._seen.append(case.not_started(probe))
        else:
            self._seen += [*case.freshness(probe), *case.deaths(probe), *case.fit(rows, probe)]
            self._seen += case.unwatched(probe)
            self._remember(truth, probe)

    def observations(self, *, complete: bool) -> Iterator[Observation]:
        """Unless all the cases were audited, one that was not may have other tools."""
        yield from self._seen
        for (label, tool), cases in self._watched.items():
            if tool not in self._offered:
                detail = f"`{label}` looks out for {quote(tool)}, which the environment lacks"
                remedy = f"Correct the name, or remove it. {suggest(tool, sorted(self._offered))}"
                finding = Finding("unknown_tool", detail, remedy, (*cases,), check=label)
                yield Observation("fault" if complete else "note", finding)
        if self._with_state and not self._state_changed:
            detail = "no call changed the state, so nothing shows whether it leaks between rows"
            remedy = "Give a case its expected calls, with their arguments, under `tool_calls`."
            yield Observation("note", Finding("untested", detail, remedy, (*self._with_state,)))

    def _remember(self, truth: Truth, probe: Probe) -> None:
        self._offered.update(probe.tools)
        for check in truth.checks:
            if isinstance(inner := innermost(check), ToolCalls):
                for tool in (*inner.forbidden, *(inner.only or ())):
                    self._watched[check.label, tool].append(truth.case.id)
        if probe.fresh is not UNSET and not self._state_changed:
            self._with_state.append(truth.case.id)
            self._state_changed = probe.changed_state


class _Case:
    def __init__(self, truth: Truth) -> None:
        assert truth.goal
        self._truth, self._goal = truth, truth.goal

    def hollow_states(self, fresh: object) -> Iterator[Observation]:
        """One that the untouched state fails asks for a key to be added, which is something."""
        checks = (check for check in self._truth.checks if isinstance(check, State))
        for check, wanted in zip(checks, self._goal.states, strict=True):
            if wanted.asks_nothing and not self._goal._replace(states=(wanted,)).changes(fresh):
                detail = f"`{check.label}` asks for a `subset` that holds only empty objects"
                remedy = "Say what must be in the state. To ask for an empty one, drop `subset`."
                yield self._found("fault", "cannot_fail", detail, remedy, check=check.label)

    def unknown_start(self) -> Iterator[Observation]:
        if self._goal.states:
            detail = "with no environment, nothing shows whether the untouched state would pass"
            remedy = "Add an `environment`, or run an agent that only reports the untouched state."
            yield self._found("note", "untested", detail, remedy)

    def not_started(self, probe: Probe) -> Observation:
        remedy = "Mend it, and audit again: no control was graded on these cases."
        if not probe.tried:
            detail = "the environment was not tried again after it kept failing to start"
            return self._found("unscored", "unscored", detail, remedy)
        detail = "the environment does not start, or cannot tell its state"
        return self._found("fault", "environment_fails", detail, remedy, probe.failure)

    def freshness(self, probe: Probe) -> Iterator[Observation]:
        if probe.fresh is UNSET:
            detail = "the environment tells no state, so nothing shows that each row starts fresh"
            yield self._found("note", "untested", detail, "Have it report its state.")
        if probe.unsteady:
            detail = "the environment's state differs between two starts"
            remedy = "Seed what is random, and leave clocks and counters out of the state."
            yield self._found("fault", "unsteady_start", detail, remedy, probe.unsteady)
        elif probe.inherited:
            detail = "a row starts with what an earlier row did to the environment"
            yield self._found("fault", "leaks_state", detail, _OWN_WORLD, probe.inherited)
        elif probe.shared:
            detail = "rows that run at the same time share the environment's state"
            remedy = f"{_OWN_WORLD} Or run one target, with `concurrency: 1`."
            yield self._found("fault", "leaks_state", detail, remedy, probe.shared)

    def deaths(self, probe: Probe) -> Iterator[Observation]:
        for answer in probe.answers.values():
            if answer.ended_by == "environment":
                detail = "the environment fails during an episode"
                remedy = "Have a tool answer with an error where it cannot do what it is asked."
                yield self._found("fault", "environment_fails", detail, remedy, answer.error)

    def fit(self, rows: Rows, probe: Probe) -> Iterator[Observation]:
        lacking = [call.name for call in self._goal.calls if call.name not in probe.tools]
        for tool in lacking:
            detail = f"a call of {quote(tool)} is expected, and the environment has no such tool"
            yield self._found("fault", "unknown_tool", detail, suggest(tool, probe.tools))
        if played := probe.answers.get("right"):
            # Looking up what is not there may be the very thing that the case asks for.
            severity: Severity = "note" if passes_checks(rows["right"]) else "fault"
            for call in refused(played)[:1]:
                detail = "the environment refuses an expected call"
                if severity == "note":
                    detail += ", and the checks accept that"
                remedy = "Correct the call. If another must come before it, expect that one too."
                why = f"{call.name}: {call.result.text if call.result else ''}"
                yield self._found(severity, "refused_call", detail, remedy, why)
        elif not lacking and self._goal.changes(probe.fresh):
            detail = "nothing shows that the tools can bring about the expected state"
            remedy = "List the calls that do, with all their arguments, in a `tool_calls` check."
            yield self._found("note", "not_played", detail, remedy)

    def unwatched(self, probe: Probe) -> Iterator[Observation]:
        readers = State | ToolCalls | PythonCheck
        watched = any(isinstance(innermost(check), readers) for check in self._truth.checks)
        if probe.changed_state and not watched:
            detail = "the tools can change the state, and no check looks at what was done"
            yield self._found("note", "untested", detail, "Add a `state` or `tool_calls` check.")

    def _found(
        self,
        severity: Severity,
        code: Code,
        detail: str,
        remedy: str,
        example: str | None = None,
        check: str | None = None,
    ) -> Observation:
        cases = (self._truth.case.id,)
        return Observation(
            severity, Finding(code, detail, remedy, cases, check=check, example=example)
        )
