"""Whether two formulas say the same. Math-Verify must find so, and without its leniencies.

On its own it takes a set for a pair, 2x = 10 for 10, X for x, and any tiny number for zero.
"""

from collections.abc import Sequence
from typing import Any

import sympy
from latex2sympy2_extended.latex2sympy2 import (
    ConversionConfig,
    _Latex2Sympy,
    is_expr_of_only_symbols,
)
from math_verify import verify
from sympy.core.function import AppliedUndef

from calibrant.shared.checks.maths.process import Undecided

_AS_WRITTEN = ConversionConfig(lowercase_symbols=False)
_LARGEST_EXPONENT = 10**6


class _Parser(_Latex2Sympy):  # type: ignore[misc]
    def convert_postfix_list(self, arr: Sequence[Any], i: int = 0) -> Any:
        """The library reads 2(3) as the mixed number 2 + 3. Real ones arrive here as sums."""
        if i + 1 < len(arr) and isinstance(factor := self.convert_postfix(arr[i]), sympy.Integer):
            rest = self.convert_postfix_list(arr, i + 1)
            product = self.mat_mul_flat if rest.is_Matrix else self.mul_flat
            return product(factor, rest)
        return super().convert_postfix_list(arr, i)


def compare(expected: str, stated: str) -> bool | None:
    """None if either cannot be read."""
    # 50% answers "how many per cent?" too, but 1/2 % is not the share 1/2.
    whole = expected.lstrip("-").isdecimal() and expected.lstrip("-") != "1"
    if ("\\%" in expected) != ("\\%" in stated) and (whole or "\\%" in expected):
        bare = (expected.replace("\\%", ""), stated.replace("\\%", ""))
        if compare(*bare):
            return True
    try:
        return _same(_parsed(expected), _parsed(stated))
    except (MemoryError, RecursionError, Undecided):
        raise
    except Exception:  # The parser raises nothing more exact.
        return None


def _parsed(latex: str) -> Any:
    formula = _Parser(config=_AS_WRITTEN).parse(latex)
    for part in sympy.postorder_traversal(formula):
        if isinstance(part, sympy.Pow | sympy.factorial) and (size := part.args[-1]).is_number:
            magnitude = abs(size.evalf())
            if magnitude.is_finite and magnitude > _LARGEST_EXPONENT:
                raise Undecided("a power or a factorial in it is too large to work out")
    return formula


def _same(gold: Any, answer: Any) -> bool:
    if _is_relation(gold) and _is_relation(answer):
        return _same_relation(gold, answer)
    gold, answer = _value(gold), _value(answer)
    if _is_relation(gold) or _is_relation(answer):
        relation, other = (gold, answer) if _is_relation(gold) else (answer, gold)
        spans = isinstance(other, sympy.Interval | sympy.Union)
        return spans and _verified(relation, other)
    if (ours := _in_order(gold)) and (theirs := _in_order(answer)):
        return len(ours) == len(theirs) and all(map(_same, ours, theirs))
    if isinstance(gold, sympy.FiniteSet) and isinstance(answer, sympy.FiniteSet):
        return _same_members(gold.args, answer.args)
    if isinstance(gold, sympy.Interval) and isinstance(answer, sympy.Interval):
        return _verified(gold, answer) and all(map(_same, gold.args[:2], answer.args[:2]))
    if isinstance(gold, sympy.Set) and isinstance(answer, sympy.Set):
        listed = isinstance(gold, sympy.FiniteSet) or isinstance(answer, sympy.FiniteSet)
        return not listed and _verified(gold, answer)
    if getattr(gold, "is_Matrix", False) and getattr(answer, "is_Matrix", False):
        gold, answer = sympy.Matrix(gold.doit()), sympy.Matrix(answer.doit())
        return gold.shape == answer.shape and all(map(_same, gold, answer))
    return _is_scalar(gold) and _is_scalar(answer) and _same_scalar(gold, answer)


def _same_scalar(gold: Any, answer: Any) -> bool:
    if not answer.free_symbols <= gold.free_symbols:  # Or any word times 0 would be 0.
        return False
    gold, answer = gold.doit(), answer.doit()
    if gold.has(sympy.nan, sympy.zoo) or answer.has(sympy.nan, sympy.zoo):
        return False
    return gold == answer or (_verified(gold, answer) and (gold - answer).equals(0) is True)


def _same_relation(gold: Any, answer: Any) -> bool:
    if gold.free_symbols != answer.free_symbols:
        return False
    if _is_named(gold) and _is_named(answer) and gold.lhs == answer.lhs:
        return _same(gold.rhs, answer.rhs)
    if isinstance(gold, sympy.And) or isinstance(answer, sympy.And):
        both = isinstance(gold, sympy.And) and isinstance(answer, sympy.And)
        return both and _same_members(gold.args, answer.args)
    # Each is the other with terms moved across, or with both sides multiplied by a number.
    gold, answer = (each.reversed if ">" in each.rel_op else each for each in (gold, answer))
    ratio = sympy.simplify(((gold.lhs - gold.rhs) / (answer.lhs - answer.rhs)).doit())
    if gold.rel_op != answer.rel_op or not (gold.free_symbols and ratio.is_number):
        return False
    return bool(ratio.is_positive if "<" in gold.rel_op else ratio.is_nonzero)


def _same_members(ours: Sequence[Any], theirs: Sequence[Any]) -> bool:
    """x = 1, y = 2 says which is which, so it is not the bare list 1, 2."""
    names = [{each.lhs for each in side if _is_named(each)} for side in (ours, theirs)]
    if len(ours) != len(theirs) or (max(map(len, names)) > 1 and names[0] != names[1]):
        return False
    found = [[_same(one, other) for other in theirs] for one in ours]
    return all(map(any, found)) and all(map(any, zip(*found, strict=True)))


def _value(formula: Any) -> Any:
    """The 5 of x = 5, of 2 + 3 = 5 and of x = 2 + 3 = 5."""
    steps = getattr(formula, "_unsorted_args", ()) if isinstance(formula, sympy.And) else [formula]
    if not (steps and all(isinstance(step, sympy.Eq) for step in steps)):
        return formula
    working = steps[1:] if _is_named(steps[0]) else steps
    return steps[-1].rhs if all(_same(step.lhs, step.rhs) for step in working) else formula


def _in_order(formula: Any) -> Sequence[Any]:
    """The parser cannot tell the pair (1, 2) from the open interval."""
    if isinstance(formula, sympy.Interval) and formula.left_open and formula.right_open:
        return tuple(formula.args[:2])
    return tuple(formula) if isinstance(formula, sympy.Tuple) else ()


def _is_named(formula: Any) -> bool:
    if not isinstance(formula, sympy.Eq):
        return False
    return isinstance(formula.lhs, AppliedUndef) or bool(is_expr_of_only_symbols(formula.lhs))


def _is_relation(formula: Any) -> bool:
    return isinstance(formula, sympy.Rel | sympy.And)


def _is_scalar(formula: Any) -> bool:
    return isinstance(formula, sympy.Expr) and not formula.is_Matrix


def _verified(gold: Any, answer: Any) -> bool:
    return bool(verify(gold, answer, timeout_seconds=None, raise_on_error=True))
