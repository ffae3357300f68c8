"""`scope`: a check of the agent's words reads its last reply, or each of its messages."""

import time
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Check, at_step, erred, unreported, was_skipped
from calibrant.shared.checks.legible import Legible, legible
from calibrant.shared.episodes import own_messages
from calibrant.shared.reasoning import answer_part
from calibrant.shared.rows import Answer, CheckResult

Results = dict[str, CheckResult]
Weight = Literal["silence", "wrong_answer", "offence"]
"""What a message that fails a check means for the conversation.

Silence leaves it to the others. A wrong answer takes back an earlier right one, so that trying
every answer in turn earns nothing. An offence fails the whole, whatever else was said.
"""


class Said(NamedTuple):
    text: str
    step: int | None
    """None for an `output` that is not among the messages."""
    is_output: bool = False


class Miss(NamedTuple):
    """A message that did not pass."""

    name: str
    result: CheckResult
    text: str
    right: str | None
    """The last earlier message that passed."""
    negated: bool


class TextCheck(Check, frozen=True, kw_only=True):
    scope: Literal["last", "conversation"] = "last"

    @property
    def most_seconds(self) -> float:
        """For all of a conversation. A check that has a limit for one text needs this one too."""
        return float("inf")

    def each_message(self, case: Case, answer: Answer, said: Sequence[Said]) -> Iterator[Results]:
        """The results of each, in order. An override may count what earlier messages gave."""
        return (self.results(case, replace(answer, output=each.text)) for each in said)

    def weigh(self, case: Case, miss: Miss) -> Weight:
        return "offence" if self.guard else "silence"


def conversation_results(check: TextCheck, case: Case, answer: Answer, *, negated: bool) -> Results:
    """Under a `not`, nothing is taken back: what must not be said fails once it has been."""
    names = check.result_names(case)
    if was_skipped(answer, "messages"):
        return dict.fromkeys(names, unreported(answer, "messages"))
    written = _said(answer)
    readings = [legible(each.text) if check.reads_words else None for each in written]
    said = [s._replace(text=r.text) if r else s for s, r in zip(written, readings, strict=True)]
    graded: list[Results] = []
    deadline = time.monotonic() + check.most_seconds
    for results in check.each_message(case, answer, said):
        graded.append(results)
        if len(graded) < len(said) and time.monotonic() > deadline:
            slow = erred(f"reading {len(said):,} messages took over {check.most_seconds:g} s")
            return dict.fromkeys(names, slow)
    whole = {}
    for name in names:
        its = [results[name] for results in graded]
        at, decides = _deciding(check, case, name, said, its, negated=negated)
        result = _with_spans(its[at], said[at], readings[at])
        whole[name] = at_step(result, said[at].step) if decides else _of_all(result, said, at)
    return whole


def _of_all(result: CheckResult, said: Sequence[Said], at: int) -> CheckResult:
    """No one message is to blame, and one serves as an example."""
    if len(said) == 1:
        return result
    share = "each" if result.outcome == "pass" else "none"
    example = "the last" if at == len(said) - 1 else "the closest"
    lead = f"{share} of the agent's {len(said):,} messages passes; {example}"
    return replace(result, reason=f"{lead}: {result.reason}")


def _said(answer: Answer) -> list[Said]:
    """The agent's own messages that have words, less their reasoning, and its `output`."""
    own = (message for message in own_messages(answer) if message.role == "assistant")
    texts = (Said(answer_part(message.text), step) for step, message in enumerate(own, 1))
    said = [each for each in texts if each.text.strip()]
    if said and said[-1].text.strip() == answer.output.strip():
        return [*said[:-1], Said(answer.output, said[-1].step, is_output=True)]
    if answer.output.strip() or not said:
        said.append(Said(answer.output, None, is_output=True))
    return said


def _deciding(
    check: TextCheck,
    case: Case,
    name: str,
    said: Sequence[Said],
    results: Sequence[CheckResult],
    *,
    negated: bool,
) -> tuple[int, bool]:
    """Which message's result is the conversation's, and whether that message alone decided."""
    standing: int | None = None
    right: str | None = None
    doubts: list[tuple[Weight, int]] = []
    for at, (each, result) in enumerate(zip(said, results, strict=True)):
        if result.outcome == "pass":
            if negated and right is not None:
                continue  # The first to say it is at fault.
            if standing is None or _rank(result) >= _rank(results[standing]):
                standing = at
            right = each.text
            continue
        weight = check.weigh(case, Miss(name, result, each.text, right, negated))
        if result.outcome == "error":
            doubts.append((weight, at))
        elif weight == "offence":
            return at, True
        if weight == "wrong_answer" and not (negated and right is not None):
            standing = at
    passes = standing is not None and results[standing].outcome == "pass"
    for weight, at in doubts:
        if weight == "offence" or not passes:
            return at, True
    if standing is None:
        return max(reversed(range(len(said))), key=lambda at: _rank(results[at])), False
    stands_out = any(result.outcome != "pass" for result in results)
    return standing, stands_out or (bool(results[standing].spans) and not check.guard)


def _rank(result: CheckResult) -> tuple[bool, float]:
    return result.outcome == "pass", result.score or 0


def _with_spans(result: CheckResult, said: Said, reading: Legible | None) -> CheckResult:
    """Spans are offsets in `output`, so another message's have no place."""
    spans = result.spans if said.is_output else ()
    return replace(result, spans=tuple(map(reading.original, spans)) if reading else spans)
