"""Unbiased estimates of what k tries at one case would give, from `passed` of `tries`."""

from math import comb


def pass_at_k(passed: int, tries: int, k: int) -> float:
    """The chance that at least one of k tries passes."""
    return 1 - comb(tries - passed, k) / comb(tries, k)


def pass_hat_k(passed: int, tries: int, k: int) -> float:
    """pass^k: the chance that all k tries pass."""
    return comb(passed, k) / comb(tries, k)
