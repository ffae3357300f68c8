"""`similarity`: how close the answer comes to a reference, from 0 to 1."""

import unicodedata
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Annotated, Any, ClassVar, Literal

import msgspec

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import erred, quote, scored
from calibrant.shared.checks.expected import ExpectsValue, listed
from calibrant.shared.checks.overlap import MEASURES, words
from calibrant.shared.checks.retractions import weigh_by_form
from calibrant.shared.checks.scope import Miss, Weight
from calibrant.shared.rows import Answer, CheckResult, Scale, text_key

# The work grows with the product of the two lengths.
_LONGEST = 100_000
_MOST_REFERENCES = 30
_USUAL_MIN_SCORE = 0.5
_NAMES = {
    "token_f1": "token F1",
    "rouge_l": "ROUGE-L",
    "chrf": "chrF",
    "edit": "edit similarity",
    "embedding": "cosine",
}


class Similarity(ExpectsValue, frozen=True, kw_only=True, tag="similarity"):
    gives_scores: ClassVar[bool] = True

    metric: Literal["token_f1", "rouge_l", "chrf", "edit", "embedding"] = "token_f1"
    min_score: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    """The lowest score that passes. Left out, it is 0.5, but an embedding needs one."""

    def __post_init__(self) -> None:
        if self.metric == "embedding" and self.min_score is None:
            raise ValueError("an embedding needs a `min_score`: what is close differs by model")
        if self.metric == "embedding" and self.scope == "conversation":
            raise ValueError("only the last reply is embedded: drop `scope`, or change `metric`")

    @property
    def score_scale(self) -> Scale:
        return (0.0, 1.0)

    def wanted(self, case: Case) -> Any:
        if self.value is not None:
            return self.value
        return listed(case.expected, list[str]) or case.expected

    def value_problems(self, case: Case) -> Iterator[str]:
        references = self.wanted_texts(case)
        if self.metric == "chrf" and find_spec("sacrebleu") is None:
            yield "`metric: chrf` needs sacrebleu. Run: pip install 'calibrant[chrf]'"
        if len(references) > _MOST_REFERENCES or sum(map(len, references)) > _LONGEST:
            limits = f"{_MOST_REFERENCES} references, and {_LONGEST:,} characters in all"
            yield f"there is too much to compare the answer with. Keep it to {limits}."
        elif self.metric in ("token_f1", "rouge_l"):
            for text in references:
                if not words(text):
                    yield f"the reference {quote(text)} has no words. Use `metric: edit` or `chrf`."

    def weigh(self, case: Case, miss: Miss) -> Weight:
        return weigh_by_form(miss)

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        references = self.wanted_texts(case)
        if not answer.output.strip():  # It only called a tool.
            score = 0.0
        elif self.metric == "embedding":
            embedded = answer.embedded
            if not (embedded and embedded.covers(references)):
                return erred(
                    f"not embedded: {(embedded and embedded.error) or 'none was asked for'}"
                )
            score = max(0.0, *(embedded.cosines[text_key(text)] for text in references))
        elif len(answer.output) > _LONGEST:
            return erred(f"the answer has over {_LONGEST:,} characters, too many to compare")
        else:
            score = MEASURES[self.metric](_even(answer.output), list(map(_even, references)))
        least = _USUAL_MIN_SCORE if self.min_score is None else self.min_score
        return scored(_NAMES[self.metric], min(score, 1.0), least)


def _even(text: str) -> str:
    """Without the differences that nobody can see."""
    return unicodedata.normalize("NFC", text.strip().replace("\r\n", "\n"))
