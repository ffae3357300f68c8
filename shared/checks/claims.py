"""The `claims` check: does the answer assert the concepts that the case says are true?"""

from typing import TYPE_CHECKING, ClassVar

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import failed, passed, quote
from calibrant.shared.checks.scope import Miss, TextCheck, Weight
from calibrant.shared.rows import Answer, CheckResult

if TYPE_CHECKING:
    from calibrant.shared.checks.language.mentions import Mention


class Claims(TextCheck, frozen=True, kw_only=True, tag="claims"):
    """`concepts` gives each concept the terms that name it. Each claim of a case has a result."""

    reads_words: ClassVar[bool] = True

    concepts: dict[str, tuple[str, ...]]

    def __post_init__(self) -> None:
        for concept, terms in self.concepts.items():
            if not terms or not all(any(map(str.isalnum, term)) for term in terms):
                raise ValueError(
                    f"the concept '{concept}' needs one or more terms, each with a letter or digit"
                )

    def result_names(self, case: Case) -> tuple[str, ...]:
        return tuple(f"{self.label}.{concept}" for concept in self._claims(case))

    def results(self, case: Case, answer: Answer) -> dict[str, CheckResult]:
        from calibrant.shared.checks.language.mentions import deciding_mentions

        if not (claims := self._claims(case)):
            return {}
        # All concepts are looked for, claimed or not: it takes them all to see a list of keywords.
        mentions = deciding_mentions(answer.output, self.concepts, case.locale)
        return {
            f"{self.label}.{concept}": self._result(concept, true, mentions.get(concept), answer)
            for concept, true in claims.items()
        }

    def weigh(self, case: Case, miss: Miss) -> Weight:
        from calibrant.shared.checks.language.mentions import deciding_mentions

        concept = miss.name.removeprefix(f"{self.label}.")
        if not case.claims[concept]:
            return "offence"
        if not miss.result.spans:
            return "silence"
        mention = deciding_mentions(miss.text, self.concepts, case.locale)[concept]
        return "wrong_answer" if mention.denies else "silence"

    def _claims(self, case: Case) -> dict[str, bool]:
        """The rest are another `claims` check's."""
        return {concept: true for concept, true in case.claims.items() if concept in self.concepts}

    def _result(
        self, concept: str, true: bool, mention: "Mention | None", answer: Answer
    ) -> CheckResult:
        asserted = mention is not None and mention.asserts
        result = passed if asserted == true else failed
        if mention is None:
            return result(f"never mentions {' or '.join(map(quote, self.concepts[concept]))}")
        start, end = mention.span
        reason = f"{mention.stance}: {quote(answer.output[start:end].replace('**', ''))}"
        if asserted != true:
            reason = f"{'must be asserted' if true else 'must not be asserted'}, but is {reason}"
        return result(reason, mention.span)
