"""An agent that is a program: one JSON object on stdin, the answer on stdout."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from calibrant.shared.cases import Call, Tracing
from calibrant.shared.files.surrogates import mend_json
from calibrant.shared.grants import Grant
from calibrant.shared.providers.agents import agent_answer, agent_request, with_report
from calibrant.shared.providers.base import CallFailed, FailureKind
from calibrant.shared.providers.processes import Finished, inherited_variables, run_program
from calibrant.shared.providers.templates import as_text
from calibrant.shared.rows import PROVIDER_ERROR, Answer
from calibrant.shared.suite.targets import CommandTarget
from calibrant.shared.usage import read_usage

_META_START = re.compile(r'\s*\{\s*"_meta"\s*:')
_CUTTING = ("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT")


class CommandAgent:
    def __init__(self, target: CommandTarget, folder: Path, grant: Grant) -> None:
        self._argv = target.argv
        self._folder = folder
        self._environment = inherited_variables(grant)

    async def attempt(self, call: Call) -> Answer:
        request = msgspec.json.encode(agent_request(call)) + b"\n"
        environment = self._environment
        if call.tracing:
            environment = _exporting(environment, call.tracing)
        try:
            finished = await run_program(self._argv, request, self._folder, environment)
        except OSError as error:
            # Running out of processes or memory passes. A program that cannot be executed does not.
            message = f"cannot start {self._argv[0]}: {error.strerror}"
            kind: FailureKind = "fatal" if error.filename else "transient"
            raise CallFailed(kind, message, faults=PROVIDER_ERROR) from None
        report = read_report(finished.stdout.decode("utf-8-sig", errors="replace"))
        if finished.status != 0:
            usage = read_usage(report.get("usage")).usage
            failure = CallFailed("permanent", _why_it_failed(finished, report), usage=usage)
            raise with_report(failure, report, call)
        return agent_answer(report, call)

    async def close(self) -> None:
        """Nothing outlives an attempt."""


def _exporting(inherited: dict[str, str], tracing: Tracing) -> dict[str, str]:
    """Variables with which an OpenTelemetry SDK sends every span to the endpoint."""
    direct = inherited.get("no_proxy") or inherited.get("NO_PROXY")
    if direct != "*":
        direct = ",".join(filter(None, [direct, urlsplit(tracing.endpoint).hostname]))
    return {
        # The SDKs keep 128 attributes, and OpenInference takes several for each message.
        "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "100000",
        **{name: value for name, value in inherited.items() if name not in _CUTTING},
        # A full queue drops spans without a sign. This one holds more than an attempt may have.
        "OTEL_BSP_MAX_QUEUE_SIZE": "16384",
        "TRACEPARENT": tracing.traceparent,
        "OTEL_EXPORTER_OTLP_ENDPOINT": tracing.endpoint.removesuffix("/v1/traces"),
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": tracing.endpoint,
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/protobuf",
        "OTEL_TRACES_EXPORTER": "otlp",
        "OTEL_TRACES_SAMPLER": "always_on",
        "no_proxy": direct,
        "NO_PROXY": direct,
    }


def read_report(stdout: str) -> dict[str, Any]:
    """What the `_meta` lines say. The other lines are the output, unless those give one."""
    report: dict[str, Any] = {}
    lines = []
    for line in stdout.split("\n"):
        if (meta := _meta(line)) is None:
            lines.append(line)
        else:
            report |= {name: value for name, value in meta.items() if value is not None}
    return {"output": "\n".join(lines).strip("\r\n")} | report


def _meta(line: str) -> dict[str, Any] | None:
    """A `_meta` line's fields, whether they are inside that key or beside it."""
    if '"_meta"' not in line:
        return None
    try:
        fields = msgspec.json.decode(mend_json(line), type=dict)
    except msgspec.DecodeError as error:
        # Left in the output, a broken line would be graded as if it were the answer.
        return (
            {"error": f"its `_meta` line is unreadable: {error}"}
            if _META_START.match(line)
            else None
        )
    if "_meta" not in fields:
        return None
    inside = fields.pop("_meta")
    return fields | inside if isinstance(inside, dict) else fields


def _why_it_failed(finished: Finished, report: dict[str, Any]) -> str:
    status = finished.status
    how = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
    said = (
        report.get("error") or finished.stderr.decode(errors="replace").strip() or report["output"]
    )
    return f"the command {how}: {as_text(said)}".removesuffix(": ")
