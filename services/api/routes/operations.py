"""The HTTP API in one table, which routing, scopes and /openapi.json are all read from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from aiohttp.typedefs import Handler

from calibrant.client.bodies import (
    Acceptable,
    AcceptedLevel,
    AnswersPart,
    BaselineChoice,
    BaselineList,
    Models,
    MonitorList,
    Pushed,
    Resumption,
    RoundChoice,
    RoundInfo,
    RunPage,
    ScheduleList,
    StoredPart,
    SuiteInfo,
    SuiteLabels,
    SuiteList,
    SuiteUpload,
    VersionList,
)
from calibrant.services.api.routes import baselines, monitors, runs, suites
from calibrant.services.api.routes.audit_log import get_audit_log
from calibrant.services.api.routes.labelling import get_labels, open_labelling
from calibrant.services.api.routes.resume import check_resume, resume_run
from calibrant.services.api.routes.schedules import list_schedules
from calibrant.services.api.routes.spend import SpendQuery, get_spend
from calibrant.services.api.routes.submitting import check_request, store_answers, submit_run
from calibrant.services.api.traces.route import export_traces
from calibrant.shared.audit_entries import AuditPage, AuditQuery
from calibrant.shared.drift.model import MonitorRates
from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.messages import RunRequest
from calibrant.shared.operator.tokens import Scope
from calibrant.shared.report.files import FILES
from calibrant.shared.runs import NamedBaseline, RunStatus
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.spend import Spend
from calibrant.shared.traces import replies as otlp


class Operation(NamedTuple):
    method: str
    path: str
    handler: Handler
    scopes: tuple[Scope, ...]
    """Any one of them is enough."""
    gives: Any
    """A struct, or the content types of a stream."""
    takes: Any = None
    """The struct of its body or, for GET, of its query."""
    statuses: tuple[int, ...] = (200,)
    media: Sequence[str] = ()
    """The content types of its body and its refusals, if another protocol defines them."""


_EITHER: tuple[Scope, ...] = ("read", "submit")
_ANY: tuple[Scope, ...] = (*_EITHER, "publish")
_RUN = "/v1/runs/{run}"
_SUITE = "/v1/suites/{suite}"
_MONITOR = "/v1/monitors/{monitor}"
_VERSION = f"{_SUITE}/versions/{{version}}"
_BASELINE = f"{_SUITE}/baselines/{{name}}"

OPERATIONS = (
    Operation("POST", "/v1/runs", submit_run, ("submit",), RunStatus, RunRequest, (202, 200)),
    Operation("GET", "/v1/runs", runs.list_runs, ("read",), RunPage, runs.RunQuery),
    Operation("POST", "/v1/checks", check_request, ("submit",), Acceptable, RunRequest),
    Operation("POST", "/v1/answers", store_answers, ("submit",), StoredPart, AnswersPart),
    Operation("POST", otlp.PATH, export_traces, ("submit",), otlp.MEDIA, media=otlp.MEDIA),
    Operation("GET", _RUN, runs.get_run, _EITHER, RunStatus),
    Operation("GET", f"{_RUN}/progress", runs.follow_run, _EITHER, ["text/event-stream"]),
    Operation("POST", f"{_RUN}/cancel", runs.cancel_run, ("submit",), RunStatus),
    Operation("POST", f"{_RUN}/resume", resume_run, ("submit",), RunStatus, Resumption, (202, 200)),
    Operation("POST", f"{_RUN}/checks", check_resume, ("submit",), Acceptable, Resumption),
    Operation("GET", f"{_RUN}/scorecard", runs.get_scorecard, _EITHER, Scorecard),
    Operation("GET", f"{_RUN}/verdict", runs.get_verdict, _EITHER, Verdict),
    Operation("GET", f"{_RUN}/rows", runs.get_rows, _EITHER, [FILES["rows.jsonl"]]),
    Operation("GET", f"{_RUN}/files/{{name}}", runs.get_file, _EITHER, list(FILES.values())),
    Operation("GET", "/v1/suites", suites.list_suites, _EITHER, SuiteList),
    Operation("GET", _SUITE, suites.describe_suite, _EITHER, SuiteInfo),
    Operation("PUT", _SUITE, suites.upload_suite, ("publish",), Pushed, SuiteUpload),
    Operation("GET", f"{_SUITE}/versions", suites.list_versions, _ANY, VersionList),
    Operation("GET", _VERSION, suites.get_version, ("read", "publish"), SuiteUpload),
    Operation("GET", "/v1/models", suites.list_models, _ANY, Models),
    Operation("GET", "/v1/baselines", baselines.list_all_baselines, _ANY, BaselineList),
    Operation("GET", f"{_SUITE}/baselines", baselines.list_baselines, _ANY, BaselineList),
    Operation("GET", _BASELINE, baselines.get_baseline, _ANY, NamedBaseline),
    Operation(
        "PUT", _BASELINE, baselines.set_baseline, ("publish",), NamedBaseline, BaselineChoice
    ),
    Operation("POST", f"{_RUN}/labelling", open_labelling, ("publish",), RoundInfo, RoundChoice),
    Operation("GET", f"{_SUITE}/labels", get_labels, ("read",), SuiteLabels),
    Operation(
        "GET", f"{_MONITOR}/rates", monitors.get_rates, ("read",), MonitorRates, monitors.RatesQuery
    ),
    Operation(
        "POST",
        f"{_MONITOR}/accept",
        monitors.accept_level,
        ("publish",),
        MonitorRates,
        AcceptedLevel,
    ),
    Operation("GET", "/v1/spend", get_spend, ("read",), Spend, SpendQuery),
    Operation("GET", "/v1/schedules", list_schedules, ("read",), ScheduleList),
    Operation("GET", "/v1/monitors", monitors.list_monitors, ("read",), MonitorList),
    Operation("GET", "/v1/audit-log", get_audit_log, ("admin",), AuditPage, AuditQuery),
)
