"""`cites_sources`: the answer says where its facts come from."""

from typing import Annotated, ClassVar

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import failed, passed, quote
from calibrant.shared.checks.scope import TextCheck
from calibrant.shared.checks.sources import find_citations
from calibrant.shared.rows import Answer, CheckResult


class CitesSources(TextCheck, frozen=True, kw_only=True, tag="cites_sources"):
    reads_words: ClassVar[bool] = True

    at_least: Annotated[int, msgspec.Meta(ge=1)] = 1
    from_input: bool = False

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        text = answer.output
        cited = [places[0] for places in find_citations(text, case).values()]
        invented = [c.span for c in cited if self.from_input and not c.in_input]
        if not cited:
            return failed(f"cites no source: {quote(text)}")
        spans = sorted(set(invented or (c.span for c in cited)))
        listed = ", ".join(quote(text[start:end]) for start, end in spans[:3])
        if invented:
            return failed(f"cites {listed}, which the input does not offer", *spans)
        if len(cited) < self.at_least:
            return failed(f"cites only {len(cited)} of {self.at_least} sources: {listed}", *spans)
        return passed(f"cites {listed}", *spans)
