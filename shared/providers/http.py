"""An agent behind a URL."""

from contextlib import suppress
from typing import Any

import msgspec
from yarl import URL

from calibrant.shared.cases import Call
from calibrant.shared.providers.agents import agent_answer, agent_request
from calibrant.shared.providers.base import CallFailed
from calibrant.shared.providers.failures import failure_of, unreadable
from calibrant.shared.providers.http_endpoint import HttpEndpoint, Response
from calibrant.shared.providers.templates import fill, find
from calibrant.shared.providers.usage import reported_usage
from calibrant.shared.rows import NO_FAULTS, Answer
from calibrant.shared.suite.targets import HttpTarget


class HttpAgent:
    def __init__(self, target: HttpTarget) -> None:
        self._endpoint = HttpEndpoint(URL(target.url), target)
        self._template = target.body
        self._paths: dict[str, str] = msgspec.structs.asdict(target.paths)

    async def attempt(self, call: Call) -> Answer:
        response = await self._endpoint.post(self._body(call))
        report = self._report(response)
        usage = reported_usage(report.get("usage"))
        if not response.ok:
            raise failure_of(response, usage=usage)
        if "output" not in report and not (report.get("error") or report.get("tool_calls")):
            raise unreadable(response, f"nothing at `paths.output`: {self._paths['output']}", usage)
        return agent_answer(report)

    async def close(self) -> None:
        await self._endpoint.close()

    def _body(self, call: Call) -> Any:
        request = agent_request(call)
        if self._template is None:
            return request
        defaults = {
            "system": None,
            "messages": [{"role": "user", "content": call.prompt}],
            "tools": [],
            "reply_schema": None,
        }
        try:
            return fill(self._template, defaults | request)
        except LookupError as error:
            message = f"`body` needs {error}, which this case lacks"
            raise CallFailed("permanent", message, faults=NO_FAULTS) from None

    def _report(self, response: Response) -> dict[str, Any]:
        """The parts of the reply that are where the paths say."""
        try:
            reply = msgspec.json.decode(response.json)
        except msgspec.DecodeError:
            reply = None
        report = {}
        for part, path in self._paths.items():
            with suppress(LookupError):
                report[part] = find(reply, path)
        if self._paths["output"] == "$" and not isinstance(reply, str):
            report["output"] = response.text
        return report
