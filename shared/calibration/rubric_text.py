"""A dimension as labellers are told it. Draws keep that text, to notice a later change."""

import re

from calibrant.shared.calibration.cells import how_to_score
from calibrant.shared.suite.judge import Judge

_SCALE = re.compile(r"Score from (-?\d+) \(worst\) to (-?\d+) \(best\)[^|]*$")


def rubric(judge: Judge, name: str) -> str:
    dimension = judge.dimensions[name]
    anchors = (f"{score}: {text}" for score, text in sorted(dimension.anchors.items()))
    criteria = ["An answer that misses one of the case's criteria is not acceptable."]
    parts = (
        dimension.description,
        *criteria * dimension.needs_criteria,
        *anchors,
        f"Score {how_to_score(judge.agreement)}.",
    )
    return " | ".join(part.strip() for part in parts)


def rubrics_of(judge: Judge) -> dict[str, str]:
    return {name: rubric(judge, name) for name in judge.dimensions}


def scale_of(text: str) -> tuple[int, int] | None:
    """The scale that a `rubric` asks for."""
    found = _SCALE.search(text)
    return (int(found[1]), int(found[2])) if found else None


def wording_of(text: str) -> list[str]:
    """The description and anchors of a `rubric`, however they are spaced."""
    return _SCALE.sub("", text).split()
