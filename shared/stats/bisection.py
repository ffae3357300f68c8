"""Where a condition stops holding, for the bounds that have no formula."""

from collections.abc import Callable


def bisect(
    holds: Callable[[float], bool], inside: float, outside: float, halvings: int
) -> tuple[float, float]:
    """The two points, moved together so that it still holds at the first and not at the second."""
    for _ in range(halvings):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside, outside
