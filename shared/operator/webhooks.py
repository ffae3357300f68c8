"""The operator's `webhooks:`."""

from typing import Annotated

import msgspec

from calibrant.shared.suite.section import Section
from calibrant.shared.times import DAY_S


class Webhook(Section, frozen=True, kw_only=True):
    """A URL that is sent events. Its path and query may be secrets, so nothing quotes it."""

    url: str | None = None
    url_env: str | None = None
    secret_env: str
    """Holds the signing secret, or several while one replaces another."""
    events: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] | None = None
    """Left out, every type."""
    team: str | None = None
    """Left out, the events of every team and of none."""
    name: Annotated[str, msgspec.Meta(pattern=r"^[\w.-]{1,100}$")] | None = None
    """For logs and metrics. With one, the URL can change and keep the events that wait for it."""
    timeout_s: Annotated[float, msgspec.Meta(gt=0, le=60)] = 15
    retry_for_s: Annotated[float, msgspec.Meta(gt=0, le=30 * DAY_S)] = 3 * DAY_S

    def __post_init__(self) -> None:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("give either `url` or `url_env`")
