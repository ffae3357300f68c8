"""`cites_sources`: the answer says where its facts come from."""

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import failed, passed, quote
from calibrant.shared.checks.scope import Miss, Results, Said, TextCheck, Weight
from calibrant.shared.checks.sources import Offered, citations_among
from calibrant.shared.episodes import is_episode
from calibrant.shared.rows import Answer, CheckResult

_NOT_IN_INPUT, _NOT_GIVEN = "the input does not offer", "the agent was not given"


class CitesSources(TextCheck, frozen=True, kw_only=True, tag="cites_sources"):
    reads_words: ClassVar[bool] = True

    at_least: Annotated[int, msgspec.Meta(ge=1)] = 1
    from_input: bool = False

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        return self._grade(Said(answer.output, None), Offered(case, answer), {}, answer)

    def each_message(self, case: Case, answer: Answer, said: Sequence[Said]) -> Iterator[Results]:
        offered, seen = Offered(case, answer), dict[str, str]()
        return ({self.label: self._grade(each, offered, seen, answer)} for each in said)

    def weigh(self, case: Case, miss: Miss) -> Weight:
        return "offence" if miss.result.reason.endswith((_NOT_GIVEN, _NOT_IN_INPUT)) else "silence"

    def _grade(
        self, said: Said, offered: Offered, seen: dict[str, str], answer: Answer
    ) -> CheckResult:
        """`seen` are the sources of earlier messages, as written. It gains those of this one."""
        text = said.text
        cited = {name: at[0] for name, at in citations_among(offered, text, said.step).items()}
        invented = [c.span for c in cited.values() if self.from_input and not c.in_input]
        if self.from_input:
            invented += offered.invented_labels(text, said.step)
        seen.update((name, text[slice(*citation.span)]) for name, citation in cited.items())
        if not (seen or invented):
            return failed(f"cites no source: {quote(text)}")
        spans = sorted(set(invented or (c.span for c in cited.values())))
        written = [text[start:end] for start, end in spans[:3]] or list(seen.values())[:3]
        listed = ", ".join(map(quote, written))
        if invented:
            where = _NOT_GIVEN if is_episode(answer) else _NOT_IN_INPUT
            return failed(f"cites {listed}, which {where}", *spans)
        if len(seen) < self.at_least:
            return failed(f"cites only {len(seen)} of {self.at_least} sources: {listed}", *spans)
        return passed(f"cites {listed}", *spans) if cited else failed("cites no further source")
