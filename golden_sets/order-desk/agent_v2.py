"""Version 2: version 1 after a tidy-up, which has a bug. README.md says what it is."""

from .agent import Desk, Json  # noqa: TID252


class TidyDesk(Desk):
    def parameters(self, tool: str) -> list[str]:
        """Ask the tool's own schema, so that there is no table to keep in step with it."""
        return list(self.tools[tool]["required"])


def answer(request: Json) -> Json:
    return TidyDesk(request).step()
