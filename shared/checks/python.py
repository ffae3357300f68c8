"""`python`: a user's own function. It runs in a separate process."""

from typing import Annotated

import msgspec

from calibrant.shared.checks.base import Check
from calibrant.shared.functions import split_reference


class PythonCheck(Check, frozen=True, kw_only=True, tag="python"):
    function: str
    timeout_s: Annotated[float, msgspec.Meta(gt=0, le=600)] = 10

    def __post_init__(self) -> None:
        split_reference(self.function)
