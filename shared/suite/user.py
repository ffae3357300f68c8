"""The `user:` of a suite: a model that answers the agent back."""

from functools import lru_cache
from typing import TYPE_CHECKING

from calibrant.shared.cases import Case
from calibrant.shared.errors import BadInput
from calibrant.shared.suite.section import Section
from calibrant.shared.suite.targets import AnyTarget, RecordedTarget

if TYPE_CHECKING:
    from calibrant.shared.suite.template import Template

USER_PLACE = "user.model"


class User(Section, frozen=True, kw_only=True):
    model: AnyTarget
    instructions: str
    """A template over the case's `metadata`, which the agent never sees."""
    code: str | None = None
    """Loading the suite fills it in: the fingerprint of a function that was handed over."""

    def __post_init__(self) -> None:
        if isinstance(self.model, RecordedTarget):
            raise ValueError("a recording cannot play the user. Give the cases `turns` instead")
        try:
            _compiled(self.instructions)
        except BadInput as error:
            raise ValueError(f"in `instructions`, {error.problems[0].message}") from None

    @property
    def label(self) -> str:
        return self.model.model or self.model.kind

    @property
    def template(self) -> "Template":
        return _compiled(self.instructions)

    def instructions_for(self, case: Case) -> str:
        """Raises `BadInput` if the case does not fit them; loading a suite rules that out."""
        return self.template.render({"metadata": case.metadata, **case.metadata})


@lru_cache(maxsize=16)
def _compiled(source: str) -> "Template":
    from calibrant.shared.suite.template import Template

    return Template(source)
