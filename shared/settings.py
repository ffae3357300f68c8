"""What the environment says about where Calibrant runs."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Self

import msgspec

from calibrant.shared.errors import BadInput


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """Each field is read from CALIBRANT_ and its name in capitals."""

    database_url: str = "sqlite:///.calibrant/calibrant.db"
    amqp_url: str | None = None
    config: str | None = None
    prometheus_url: str | None = None
    installation: Annotated[str, msgspec.Meta(pattern=r"^[\w.-]{1,64}$")] | None = None
    """The label that tells this installation's series from others' in that Prometheus."""
    namespace: Annotated[str, msgspec.Meta(pattern=r"^[\w.-]{1,64}$")] = "calibrant"
    """The prefix of every queue and exchange."""
    lease_s: Annotated[float, msgspec.Meta(ge=1, le=3600)] = 15
    """How long a process may be silent before its rows are given to another."""
    max_calls: Annotated[int, msgspec.Meta(ge=1)] | None = None
    """The most calls that one process has in flight, over all targets."""
    teams: Annotated[str, msgspec.Meta(pattern=r"^[\w-]+( *, *[\w-]+)*$")] | None = None
    """The teams, between commas, whose own worker this process is. It then serves no other."""

    @property
    def team_names(self) -> list[str]:
        return self.teams.replace(" ", "").split(",") if self.teams else []

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> Self:
        given = {
            field: value
            for field in cls.__struct_fields__
            if (value := environment.get(f"CALIBRANT_{field.upper()}", "").strip())
        }
        try:
            return msgspec.convert(given, cls, strict=False)
        except msgspec.ValidationError as error:
            named = re.sub(r"\$\.(\w+)", lambda m: f"CALIBRANT_{m[1].upper()}", str(error))
            raise BadInput(named) from None

    def absolute(self) -> Self:
        """The same store, wherever the process's working directory may move."""
        if (path := self.database_url.removeprefix("sqlite:///")) == self.database_url:
            return self
        return msgspec.structs.replace(self, database_url=f"sqlite:///{Path(path).absolute()}")
