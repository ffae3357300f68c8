"""Finds traced conversations in a run or a folder, and takes only what the agent was given."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from calibrant.services.engine.core import Observer, open_engine
from calibrant.shared.cases import Case
from calibrant.shared.errors import BadInput, NotFound, Problem
from calibrant.shared.files.problems import Problems, excerpt
from calibrant.shared.rows import Row
from calibrant.shared.scorecard.baseline_folder import (
    is_out_folder,
    read_heading,
    read_rows,
    started_at,
)
from calibrant.shared.settings import Settings
from calibrant.shared.suite.case_records import read_cases
from calibrant.shared.suite.origins import Origin, trace_of
from calibrant.shared.traces.tools import NOT_RECORDED

if TYPE_CHECKING:
    from calibrant.client import Client

_TRACE_ID = re.compile(r"[0-9a-f]{32}")


class Conversation(NamedTuple):
    input: Any
    origin: Origin


async def conversations(
    source: str,
    ids: Sequence[str],
    settings: Settings,
    observer: Observer,
    client: "Client | None",
) -> list[Conversation]:
    """`source` is a run, an `--out` folder, or a folder that `import traces` wrote."""
    where = Origin(trace="")
    if client:
        async with client:
            status = await client.status(source)
            run, monitor = status.run, status.monitor or None
            where = Origin(trace="", run=run, run_at=status.created_at, monitor=monitor)
            found = _of_rows([row async for row in client.rows(run) if row.case in ids])
    elif is_out_folder(source):
        heading, began = read_heading(Path(source, "scorecard.json")), started_at(Path(source))
        where = Origin(trace="", run=heading.run, run_at=began, monitor=heading.monitor)
        found = _of_rows(row for row in read_rows(Path(source)) if row.case in ids)
    elif os.path.isdir(source):  # noqa: PTH112 (`Path.is_dir` raises for a name too long)
        read = read_cases(Path(source, "cases.jsonl"), problems := Problems())
        found = [case for _, case in read if case.id in ids]
        problems.raise_any()
    else:
        async with open_engine(settings, observer, reading=True) as engine:
            stored, content = await engine.store.runs.get(source), engine.store.content
            monitor = stored.plan.monitor.name if stored.plan.monitor else None
            where = Origin(trace="", run=stored.id, run_at=stored.created_at, monitor=monitor)
            cases = content.stream_cases(await content.snapshot(stored.plan.snapshot))
            found = [case async for case in cases if case.id in ids]
    by_id = {case.id: case for case in found}
    if missing := [name for name in ids if name not in by_id]:
        remedy = "A traced case's id is its whole trace id. Nothing was added."
        raise NotFound(
            Problem(f"{source} has no case {excerpt(n)}", remedy=remedy) for n in missing
        )
    return [_conversation(by_id[name], where) for name in ids]


def _of_rows(rows: Iterable[Row]) -> list[Case]:
    return [Case(row.case, row.input or "") for row in rows]


def _conversation(case: Case, where: Origin) -> Conversation:
    trace = trace_of(case) or (case.id if _TRACE_ID.fullmatch(case.id) else None)
    if trace is None:
        raise BadInput(f"The case {excerpt(case.id)} did not come from a trace.")
    asked = _unanswered(case.input)
    if not asked or NOT_RECORDED in (asked, isinstance(asked, list) and asked[-1].get("content")):
        raise BadInput(
            f"The case {excerpt(case.id)} has no input of the user's there. A failed trace may "
            "not have recorded it. Nothing was added."
        )
    told = case.metadata.get("trace")
    told = told if isinstance(told, dict) else {}
    service, at = told.get("service"), told.get("at")
    return Conversation(asked, replace(where, trace=trace, service=service, at=at))


def _unanswered(given: Any) -> Any:
    """Whatever follows the user's last message is production's answer, or its way there."""
    if not isinstance(given, list):
        return given
    asked = [n for n, message in enumerate(given, 1) if message.get("role") == "user"]
    return given[: max(asked, default=0)]
