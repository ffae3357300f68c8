"""What k tries at a case would give, estimated from `passed` of `tries`."""

from collections.abc import Collection, Mapping
from math import comb


def pass_hat_k(passed: int, tries: int, k: int) -> float:
    """pass^k: the chance that all k tries pass. Unbiased."""
    return comb(passed, k) / comb(tries, k)


def streak_chances(
    cases: Mapping[tuple[int, int], int], ks: Collection[int], *, unseen: float
) -> dict[int, float]:
    """For each k, the chance that k tries all succeed. `cases` are counted by (successes, tries).

    A case with fewer than k tries cannot simply be left out, or the figure rises as the bad cases
    drop away. As in a Kaplan-Meier curve, it counts for as many tries as it has, and each further
    step is taken from the cases that go that far. With equal tries this is the mean of pass^k.
    `unseen` is the chance given to a step that no unbroken streak was there to take.
    """
    chances, chance, last = {}, 1.0, 0
    for k in sorted({*ks, *(tries for _, tries in cases if tries)}):
        going = [(won, tries, count) for (won, tries), count in cases.items() if tries >= k]
        was, now = (sum(n * pass_hat_k(won, t, at) for won, t, n in going) for at in (last, k))
        chances[k] = chance = chance * (now / was if was else unseen)
        last = k
    return {k: chances[k] for k in sorted(ks)}
