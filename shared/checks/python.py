"""`python`: a user's own function, and what its return value means wherever it was called."""

import traceback
from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, ClassVar

import msgspec
from msgspec.structs import replace

from calibrant.shared.checks.base import Check, erred, scored
from calibrant.shared.errors import BadInput
from calibrant.shared.functions import callable_name, split_reference
from calibrant.shared.plugins.installed import CHECKS, plugin_kind
from calibrant.shared.plugins.kinds import PluginKinds
from calibrant.shared.rows import LARGEST_SCORE, CheckResult, Scale, ScoreValue

_LONGEST_REASON = 2000
_ABSENT = object()


class PythonCheck(Check, frozen=True, kw_only=True, tag="python"):
    gives_scores: ClassVar[bool] = True
    extension: ClassVar[PluginKinds] = PluginKinds(CHECKS)

    function: str
    timeout_s: Annotated[float, msgspec.Meta(gt=0, le=600)] = 10
    min_score: ScoreValue | None = None
    """The lowest score that passes. With it, the function may return a bare number."""
    scale: Scale | None = None
    """The lowest and highest scores that the function can give."""
    options: dict[str, Any] = {}
    """Filled in for a kind from a plug-in."""

    @property
    def label(self) -> str:
        return self.name or plugin_kind(self.function) or self.kind

    @property
    def shown(self) -> str:
        """The function, as the suite named it."""
        return plugin_kind(self.function) or callable_name(self.function) or self.function

    def __hash__(self) -> int:
        return hash((self.name, self.function))  # `options` cannot be hashed.

    def __post_init__(self) -> None:
        split_reference(self.function)
        self.extension.check_options(self.function, self.options)
        low, high = self.scale or (-LARGEST_SCORE, LARGEST_SCORE)
        if not low < high:
            raise ValueError("`scale` must go from a lower score to a higher one, such as [0, 1]")
        if self.min_score is not None and not low <= self.min_score <= high:
            raise ValueError(f"`min_score` must be from {low:g} to {high:g}")

    @property
    def score_scale(self) -> Scale | None:
        return self.scale


def result_of(returned: object, check: PythonCheck) -> CheckResult:
    """What the function's return value means. Whatever is in doubt is an error, never a pass."""
    verdict, score, reason = _parts(returned)
    if problem := _problem(verdict, score, check):
        return _storable(erred(f"`{check.shown}` returned {returned!r:.80}, {problem}"))
    number = _number(score)
    if number is not None and check.min_score is not None:
        result = scored(f"`{check.shown}` scored", number, check.min_score)
        if verdict is _ABSENT or verdict:
            both = reason and result.outcome == "fail" and verdict is not _ABSENT
            reason = f"{result.reason}: {reason}" if both else reason
            return _storable(replace(result, reason=reason or result.reason))
    if reason is None:
        reason = f"`{check.shown}` returned {verdict!r}"
    return _storable(CheckResult("pass" if verdict else "fail", reason, score=number))


def raised(error: BaseException, check: PythonCheck) -> CheckResult:
    """The result of a function that raised, or that could not be loaded."""
    if isinstance(error, BadInput):
        return _storable(erred(str(error)))
    frames = traceback.extract_tb(error.__traceback__)
    where = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return _storable(erred(f"`{check.shown}` raised {error!r}{where}"))


def _parts(returned: object) -> tuple[object, object, str | None]:
    """The verdict, the score and the reason, as far as they were given."""
    reason: object = None
    match returned:
        case Mapping() if "pass" in returned or "score" in returned:
            reason = returned.get("reason")
            verdict, score = returned.get("pass", _ABSENT), returned.get("score")
            return verdict, score, reason if isinstance(reason, str) else None
        case (first, str(text)):
            return (*_parts_of_one(first), text)
    return (*_parts_of_one(returned), None)


def _parts_of_one(value: object) -> tuple[object, object]:
    return (_ABSENT, value) if _is_number(value) else (value, None)


def _problem(verdict: object, score: object, check: PythonCheck) -> str | None:
    # Truthiness would let a score of 0.1 or the text "fail" pass.
    if verdict is not _ABSENT and not _is_bool(verdict):
        return "not a bool or a (bool, reason) pair"
    if verdict is _ABSENT and check.min_score is None:
        return "not a bool. To pass or fail by a score, give the check a `min_score`"
    if check.min_score is None and check.scale is None:
        return None  # A check that was not set up to score may use the key for something else.
    if score is None:
        return (
            "which has no score, though the check has `min_score` or `scale`" if verdict else None
        )
    if (number := _number(score)) is None:
        return f"whose score is not a number between ±{LARGEST_SCORE:g}"
    if check.scale and not check.scale[0] <= number <= check.scale[1]:
        return f"whose score is off the scale [{check.scale[0]:g}, {check.scale[1]:g}]"
    return None


def _is_bool(value: object) -> bool:
    """NumPy's booleans are welcome."""
    return type(value).__name__ in ("bool", "bool_")


def _is_number(value: object) -> bool:
    return isinstance(value, Real | Decimal) and not _is_bool(value)


def _number(value: object) -> float | None:
    try:
        number = float(value) if _is_number(value) else None  # type: ignore[arg-type]
    except (OverflowError, ValueError):
        return None
    return number if number is not None and abs(number) <= LARGEST_SCORE else None


def _storable(result: CheckResult) -> CheckResult:
    reason = result.reason[:_LONGEST_REASON].encode(errors="replace").decode()
    return replace(result, reason=reason)
