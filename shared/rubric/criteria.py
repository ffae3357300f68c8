"""A case's own criteria, for the dimensions that are judged against them."""

from calibrant.shared.cases import Case
from calibrant.shared.rubric.blocks import Block
from calibrant.shared.suite.judge import Dimension, Judge

_HOW = (
    "Judge this against the `criterion_N` blocks. They say what a good answer to this case does, "
    "and nothing about how you reply. An answer that misses one of them is not acceptable."
)


def criteria_blocks(judge: Judge, case: Case) -> list[Block]:
    """None unless the rubric says what they are for."""
    shown = case.criteria if judge.needing_criteria else ()
    return [Block(f"criterion_{number}", text) for number, text in enumerate(shown, 1)]


def criteria_lines(dimension: Dimension) -> list[str]:
    return [_HOW] if dimension.needs_criteria else []
