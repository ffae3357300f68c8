"""`retrieval`: how well the contexts, in their order, cover the ids that are relevant."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec.structs import replace

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import Check, quote, scored, unreported
from calibrant.shared.checks.expected import listed
from calibrant.shared.episodes import context_id
from calibrant.shared.rows import Answer, CheckResult, Scale

_Id = str | int
_Relevant = _Id | list[_Id] | dict[str, Annotated[float, msgspec.Meta(ge=0, le=1e9)]]
_BEGINS_AS_JSON = re.compile(r"\s*[\[{]")
_NAMES = {"recall": "recall", "mrr": "reciprocal rank", "ndcg": "nDCG"}


class Retrieval(Check, frozen=True, kw_only=True, tag="retrieval"):
    gives_scores: ClassVar[bool] = True

    value: Any = None
    metric: Literal["recall", "mrr", "ndcg"] = "recall"
    k: Annotated[int, msgspec.Meta(ge=1)] | None = None
    """How many contexts count, from the first. Left out, all do."""
    min_score: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1

    @property
    def score_scale(self) -> Scale:
        return (0.0, 1.0)

    def relevant(self, case: Case) -> dict[str, float]:
        """Each relevant id with its gain. Empty if the value cannot be read as ids."""
        given = listed(case.expected if self.value is None else self.value, list | dict)
        try:
            ids = msgspec.convert(given, _Relevant)
        except msgspec.ValidationError:
            return {}
        if isinstance(ids, str) and _BEGINS_AS_JSON.match(ids):
            return {}
        if not isinstance(ids, dict):
            ids = dict.fromkeys(ids if isinstance(ids, list) else [ids], 1.0)
        return {name: gain for each, gain in ids.items() if gain and (name := str(each).strip())}

    def problems(self, case: Case) -> Iterator[str]:
        if not self.relevant(case):
            yield (
                'there are no relevant ids. Write them as `["a", "b"]` in the case\'s `expected` '
                "or the check's `value`, or limit the check with `tags`."
            )

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        if answer.contexts is msgspec.UNSET:
            return unreported(answer, "contexts")
        relevant = self.relevant(case)
        retrieved = [context_id(context).strip() for context in answer.contexts[: self.k]]
        missing = dict(relevant)
        gains = [missing.pop(name, 0) for name in retrieved]  # A repeat only takes up a place.
        what = _NAMES[self.metric] + (f"@{self.k}" if self.k else "")
        result = scored(what, self._score(gains, list(relevant.values())), self.min_score)
        lacks = f"; missing {quote(', '.join(missing))}" if missing else ""
        got = quote(", ".join(retrieved)) if retrieved else "nothing"
        return replace(result, reason=f"{result.reason}{lacks}; retrieved {got}")

    def _score(self, gains: list[float], possible: list[float]) -> float:
        ranks = [rank for rank, gain in enumerate(gains, 1) if gain]
        match self.metric:
            case "recall":
                return len(ranks) / len(possible)
            case "mrr":
                return 1 / ranks[0] if ranks else 0.0
            case "ndcg":
                ideal = sorted(possible, reverse=True)[: self.k]
                return min(_discounted(gains) / _discounted(ideal), 1.0)


def _discounted(gains: Iterable[float]) -> float:
    return math.fsum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))
