"""The `user:` of a suite: a model that answers the agent back."""

from calibrant.shared.suite.section import Section
from calibrant.shared.suite.targets import AnyTarget, RecordedTarget


class User(Section, frozen=True, kw_only=True):
    model: AnyTarget
    instructions: str
    """A template over the case's `metadata`, which the agent never sees."""

    def __post_init__(self) -> None:
        if isinstance(self.model, RecordedTarget):
            raise ValueError("a recording cannot play the user. Give the cases `turns` instead")
