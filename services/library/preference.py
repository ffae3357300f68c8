"""`calibrant.prefer`."""

import os
from decimal import Decimal, InvalidOperation
from pathlib import Path

from calibrant.services.engine import prefer as preferring
from calibrant.services.engine.core import Observer, open_engine
from calibrant.services.engine.suite_lookup import open_suite
from calibrant.services.library.background import Background
from calibrant.services.library.conversion import given
from calibrant.services.library.result import Result, name_of
from calibrant.services.library.suite import StrPath, Suite
from calibrant.shared.callables import Callables
from calibrant.shared.errors import BadInput
from calibrant.shared.scorecard.preference import Preference
from calibrant.shared.settings import Settings


def prefer(
    a: Result | StrPath,
    b: Result | StrPath,
    dimension: str,
    *,
    run: Result | str | None = None,
    suite: Suite | StrPath | None = None,
    budget_usd: Decimal | float | str | None = None,
    resume: str | None = None,
) -> Preference:
    """Have the judge choose between two sides' answers, as `calibrant compare --prefer` does.

    The result has the fields of `--json`. `suite` is needed where the runs' suite is in no file.
    """
    try:
        budget = None if budget_usd is None else Decimal(str(budget_usd))
    except InvalidOperation:
        raise BadInput(f"`budget_usd` is {budget_usd!r}, not an amount such as 2.50.") from None
    within = None if run is None else name_of(run)
    request = preferring.Request(name_of(a), name_of(b), dimension, within, budget, resume)
    settings = Settings.read(os.environ).absolute()
    path = None if isinstance(suite, Suite | None) else Path(suite)
    inline = given(suite if isinstance(suite, Suite) else None, {}, Callables())

    async def job(observer: Observer) -> Preference:
        loaded = None if suite is None else open_suite(path, None, settings, observer, inline)
        with inline.callables.in_use():
            async with open_engine(settings, observer) as engine:
                found = await preferring.prefer(engine, request, loaded)
        for warning in found.warnings:
            observer.warn(warning.detail)
        return found

    return Background(job).result()
