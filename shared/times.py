"""Times are kept as seconds since the epoch, and shown in UTC."""

import datetime

DAY_S = 86_400


def moment(seconds: float) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC)
