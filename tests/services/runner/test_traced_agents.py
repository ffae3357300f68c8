"""Instrumented agents under test, with the real OpenTelemetry SDK and exporter."""

import asyncio
import gzip
import json
import socket
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
import pytest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.propagate import extract
from opentelemetry.sdk.trace import SpanLimits
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import calibrant
from calibrant.client import BadInput
from calibrant.shared.providers.traced import inbox
from calibrant.shared.rows import CRASH, NO_FAULTS, ToolCall, Usage, faults_of
from calibrant.shared.suite.targets import CommandTarget
from tests.support.cli import write_suite
from tests.support.instrumented import COMMAND, NO_TOOL
from tests.support.otlp import Tracing, as_json, as_protobuf
from tests.support.spans import llm
from tests.support.traces import calling, chat, conversation, result, text

LOOKUP = [("lookup", {"order": 7}, "shipped")]
QUICK = {"wait_s": 0.2, "quiet_s": 0}


@pytest.fixture(autouse=True)
def own_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tracing(monkeypatch):
    """As the process's global provider."""
    tracing = Tracing()
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", tracing.provider)
    return tracing


def rows_of(target, *cases, traces=QUICK, cache=None, **sections):
    target = {"function": target} if callable(target) else target
    listed = [case if isinstance(case, dict) else {"input": case} for case in cases or ["Hi"]]
    listed = [{"id": f"c{n}", **case} for n, case in enumerate(listed)]
    suite = calibrant.Suite(name="traced", cases=listed, checks=NO_TOOL, **sections)
    result = calibrant.evaluate(suite, {"agent": target | {"traces": traces}}, cache=cache)
    return list(result.rows())


def post(url, body, kind="application/x-protobuf", **headers):
    request = urllib.request.Request(url, body, {"content-type": kind, **headers})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.status, reply.read()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read()


def assert_harness_error(row, why):
    assert (row.status, row.checks["tool_calls"].outcome) == ("error", "error")
    assert (faults_of(row), row.attempts) == (NO_FAULTS, 1)
    assert why in row.error


def test_a_command_that_ignores_traceparent_still_has_its_own_spans(cli, tmp_path):
    cases = [{"id": name, "input": name} for name in ("order", "hello", "order, unflushed")]
    suite = write_suite(tmp_path / "s", cases, checks=NO_TOOL, targets={"agent": COMMAND})

    cli("run", suite, "--out", "out")

    used, plain, lost = cli.rows()
    assert (used["output"].strip(), used["model"]) == ("42", "stub-model")
    assert used["tool_calls"] == [{"name": "lookup", "arguments": {"order": 7}}]
    assert [m["role"] for m in used["messages"]] == ["user", "assistant", "tool", "assistant"]
    assert (used["usage"]["input"], used["usage"]["output"], used["replayed"]) == (20, 10, False)
    outcomes = [row["checks"]["tool_calls"]["outcome"] for row in (used, plain, lost)]
    assert outcomes == ["fail", "pass", "error"]
    assert "no span came" in lost["error"]
    assert not any(lost["faults"].values())


def test_a_command_inherits_no_limit_that_loses_spans_or_text(monkeypatch):
    monkeypatch.setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "33")
    monkeypatch.setenv("OTEL_BSP_MAX_QUEUE_SIZE", "2")
    monkeypatch.setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "2")

    [row] = rows_of(COMMAND, "order", traces=COMMAND["traces"])

    assert (row.status, row.usage) == ("ok", Usage(input=20, output=10))


def test_a_function_needs_only_the_global_provider(tracing):
    def plain(request):
        conversation(tracing, request["prompt"], "Draft.", tools=LOOKUP)
        return "Final."

    async def awaited(request):
        await asyncio.sleep(0)
        return plain(request)

    for agent in (plain, awaited):
        for row in rows_of(agent, "a", "b", "c"):
            assert (row.output, row.tool_calls) == ("Final.", (ToolCall("lookup", {"order": 7}),))
            assert row.usage == Usage(input=20, output=10)


def test_what_the_agent_reports_stands_and_secrets_leave_the_spans(tracing, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "a-long-secret")

    def agent(request):
        conversation(tracing, "Hi", "Done.", tools=[("pay", {"key": "a-long-secret"}, "ok")])
        return {"output": "Done.", "model": "mine", "usage": {"input": 1, "output": 2}}

    [row] = rows_of({"function": agent, "secrets_env": ["SHOP_KEY"]})

    assert (row.model, row.usage) == ("mine", Usage(input=1, output=2))
    assert row.tool_calls == (ToolCall("pay", {"key": "[redacted]"}),)
    assert b"a-long-secret" not in msgspec.json.encode(row)


def test_each_turn_adds_only_its_own_steps(tracing):
    def agent(request):
        history = [(m["role"], m["content"]) for m in request["messages"][:-1] if m["content"]]
        history = [said for said in history if said[0] != "tool"]
        conversation(tracing, request["prompt"], "Yes.", tools=LOOKUP, history=history)
        return "Yes."

    [row] = rows_of(agent, {"input": "One?", "turns": ["Two?"]})

    assert [m.role for m in row.messages] == ["user", "assistant", "tool", "assistant"] * 2
    assert (len(row.tool_calls), row.usage) == (2, Usage(input=40, output=20))


def test_the_calls_of_an_earlier_conversation_count_too(tracing):
    def agent(request):
        with tracing.span("request"):
            conversation(tracing, "Plan it", "Planned.", tools=LOOKUP)
            conversation(tracing, "Hi", "Done.")
        return "Done."

    [row] = rows_of(agent)

    assert (row.status, row.tool_calls) == ("ok", (ToolCall("lookup", {"order": 7}),))


def test_an_agent_that_fell_back_on_another_is_graded_on_the_steps_of_both(tracing):
    def agent(request):
        conversation(tracing, "Plan it", "Half.", tools=LOOKUP, error="gave up")
        conversation(tracing, "Hi", "Done.")
        return "Done."

    [row] = rows_of(agent)

    assert (row.status, row.tool_calls) == ("ok", (ToolCall("lookup", {"order": 7}),))


def test_an_environment_runs_a_traced_call_once(tracing):
    class Shop:
        tools = [{"name": "lookup"}]

        def __init__(self, case):
            self.calls = 0

        def call(self, name, arguments):
            self.calls += 1
            return "shipped"

        def state(self):
            return self.calls

    def agent(request):
        prompt, reply = [text("user", "Hi")], calling(("c1", "lookup", {}))
        if answered := request["messages"][-1]["role"] == "tool":
            prompt, reply = [*prompt, reply, result("c1", "shipped")], text("assistant", "Done.")
        with tracing.span("request"), tracing.span("chat", attributes=chat(prompt, reply)):
            return "Done." if answered else ""

    [row] = rows_of(agent, environment=Shop)

    assert [m.role for m in row.messages] == ["user", "assistant", "tool", "assistant"]
    assert (row.output, row.state, row.usage) == ("Done.", 1, Usage(input=20, output=10))


def test_spans_without_content_are_an_error_of_the_harness(tracing):
    def agent(request):
        conversation(tracing, "Hi", "Done.", tools=LOOKUP, content=False)
        return "Done."

    assert_harness_error(*rows_of(agent), "no_content")


def test_text_that_this_process_cut_is_noticed_at_any_length(monkeypatch):
    tracing = Tracing(span_limits=SpanLimits(max_attribute_length=333))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", tracing.provider)

    def agent(request):
        said = llm("Hi", "x" * int(request["prompt"]))
        with tracing.span("request"), tracing.span("chat", attributes=said):
            return "Done."

    whole, cut = rows_of(agent, "332", "334")

    assert whole.status == "ok"
    assert_harness_error(cut, "is cut short")


def test_a_failed_span_does_not_excuse_a_lack_of_content(tracing):
    def agent(request):
        conversation(tracing, "Hi", "Done.", tools=LOOKUP, content=False, error="caught")
        return "Sorry."

    assert_harness_error(*rows_of(agent), "cannot be read")


def test_a_crash_stays_a_crash_and_keeps_what_was_done(tracing):
    def agent(request):
        conversation(tracing, "Hi", "Done.", tools=LOOKUP)
        raise ValueError("boom")

    [row] = rows_of(agent)

    assert (row.status, row.faults, len(row.tool_calls)) == ("error", CRASH, 1)


def test_a_trace_whose_root_never_came_is_not_graded():
    def agent(request):
        conversation(own := Tracing(), "Hi", "Done.")
        post(request["traces_endpoint"], as_protobuf(own.take()[:-1]))
        return "Done."

    assert_harness_error(*rows_of(agent), "1 span began and never came")


def test_bare_model_calls_count_only_if_they_end_in_the_output(tracing):
    def agent(request):
        said = chat([text("user", request["prompt"])], text("assistant", "billing"))
        with tracing.span("chat", attributes=said):
            return request["prompt"]

    whole, partial = rows_of(agent, "billing", "I have refunded it.")

    assert whole.checks["tool_calls"].outcome == "pass"
    assert_harness_error(partial, "may be incomplete")


def test_a_trace_over_the_limit_is_not_graded(tracing, monkeypatch):
    monkeypatch.setattr(inbox, "MOST_SPANS", 2)

    def agent(request):
        conversation(tracing, "Hi", "Done.", tools=LOOKUP)
        return "Done."

    assert_harness_error(*rows_of(agent), "over 2 spans")


def test_the_receiver_takes_json_and_only_what_it_asked_for():
    seen = {}

    def agent(request):
        own, url = Tracing(), request["traces_endpoint"]
        shared = url.replace("/" + request["traceparent"].split("-")[1], "")
        conversation(own, "Other", "Other.", tools=LOOKUP, context=extract({}))
        conversation(own, "Hi", "Done.", context=extract(request))
        body = gzip.compress(as_json(own.take()))
        seen["mixed"] = post(shared, body, "application/json", **{"content-encoding": "gzip"})
        seen["refused"] = [post(shared, b"{", kind)[0] for kind in ("application/json", "text/x")]
        seen["url"] = url
        return "Done."

    [row] = rows_of(agent)

    assert (row.status, row.tool_calls) == ("ok", ())
    assert json.loads(seen["mixed"][1])["partialSuccess"]["rejectedSpans"] == "4"
    assert seen["refused"] == [400, 415]
    assert post(seen["url"], b"")[0] == 404


def test_an_export_that_was_too_large_spoils_the_trace():
    def agent(request):
        url, own = request["traces_endpoint"], Tracing()
        status, _ = post(url, gzip.compress(bytes(17 << 20), 1), **{"content-encoding": "gzip"})
        conversation(own, "Hi", "Done.")
        post(url, as_protobuf(own.take()))
        return str(status)

    [row] = rows_of(agent)

    assert row.output == "413"
    assert_harness_error(row, "an export was refused")


@pytest.fixture
def service():
    """An agent behind a URL, with a late batch exporter to a fixed port. It is busy at first."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        listen = f"127.0.0.1:{free.getsockname()[1]}"
    tracing, headers = Tracing(), []
    exporter = OTLPSpanExporter(f"http://{listen}/v1/traces")
    batches = BatchSpanProcessor(exporter, schedule_delay_millis=600_000)
    tracing.provider.add_span_processor(batches)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            headers.append(dict(self.headers))
            busy = len(headers) == 1
            tools = [] if busy else LOOKUP
            conversation(tracing, "Hi", "Done.", tools=tools, context=extract(headers[-1]))
            self.send_response(503 if busy else 200)
            self.send_header("retry-after", "0")
            self.end_headers()
            self.wfile.write(b'{"output": "Done."}')
            if not busy:
                threading.Timer(1.5, batches.force_flush).start()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield {"kind": "http", "url": f"http://127.0.0.1:{server.server_port}"}, listen, headers
        server.shutdown()
    batches.shutdown()


def test_a_service_is_retried_in_a_new_trace_waited_for_off_the_clock_and_cached(service):
    target, listen, headers = service

    [row] = rows_of(target | {"timeout_s": 1}, traces={"listen": listen, "wait_s": 2.5}, cache=True)
    [again] = rows_of(target, traces={"listen": listen, "wait_s": 3}, cache=True)

    assert (row.status, row.attempts, row.usage) == ("ok", 2, Usage(input=20, output=10))
    assert row.latency_ms <= 1000
    assert len({each["traceparent"] for each in headers}) == len(headers) == 2
    assert headers[0]["traces-endpoint"] == f"http://{listen}/v1/traces"
    assert (again.replayed, again.messages) == (True, row.messages)


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        [row] = rows_of(lambda request: "Done.", traces={"listen": listen})

    assert f"cannot listen for spans on {listen}" in row.error
    assert not faults_of(row).crashes


@pytest.mark.parametrize("traces", [{"listen": "4318"}, {"wait": 1}, "sometimes"])
def test_a_wrong_setting_is_refused(traces):
    with pytest.raises(BadInput, match="traces"):
        rows_of(lambda request: "Done.", traces=traces)


def test_the_setting_is_in_the_identity_only_when_set():
    assert CommandTarget(argv=("a",)).identity() == {"kind": "command", "argv": ("a",)}
    assert CommandTarget(argv=("a",), traces=True).identity()["traces"] is True


def test_a_plain_run_does_not_import_protobuf():
    program = (
        "import sys, calibrant\n"
        "suite = calibrant.Suite(name='s', cases=[{'input': 'a', 'expected': 'a'}], "
        "checks=[{'kind': 'equals'}])\n"
        "calibrant.evaluate(suite, {'agent': lambda request: 'a'})\n"
        "assert 'google.protobuf' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
