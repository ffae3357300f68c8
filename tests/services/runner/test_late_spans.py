"""Steps that an attempt's trace did not have when it looked whole."""

import contextvars
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from opentelemetry.propagate import extract

import calibrant
from calibrant.shared.errors import Conflict
from tests.services.runner.test_traced_agents import own_store, post, rows_of, tracing  # noqa: F401
from tests.support.otlp import Tracing, as_protobuf
from tests.support.traces import conversation

REFUND = [("refund", {"order": 7}, "done")]
NO_REFUND = [{"kind": "tool_calls", "forbidden": ["refund"]}]
LENIENT = {"min_coverage": 0.1, "checks": {"tool_calls": {"min_rate": 0.01}}}


def run(agent, cases=1, gate=None, traces=None, **options):
    listed = [{"id": f"c{n}", "input": f"q{n}"} for n in range(cases)]
    suite = calibrant.Suite(name="late", cases=listed, checks=NO_REFUND, gate=gate)
    target = {"function": agent, "traces": {"wait_s": 1, "quiet_s": 0} | (traces or {})}
    return calibrant.evaluate(suite, {"agent": target | {"concurrency": 1}}, **options)


def two_services(request):
    first, second = Tracing("front"), Tracing("billing")
    conversation(first, "Hi", "Done.", context=extract(request))
    post(url := request["traces_endpoint"], as_protobuf(first.take()))
    if request["prompt"] == "q0":
        conversation(second, "Pay", "Paid.", tools=REFUND, context=extract(request))
        threading.Timer(0.4, post, [url, as_protobuf(second.take())]).start()
    return "Done."


@pytest.mark.parametrize(("cases", "gate"), [(1, None), (3, LENIENT)])
def test_a_run_whose_spans_came_late_does_not_pass_even_if_resumed(cases, gate):
    result = run(two_services, cases, gate)

    assert result.verdict.verdict == "inconclusive"
    assert any("quiet_s" in reason.remedy for reason in result.verdict.reasons)
    with pytest.raises(Conflict, match="start a new run"):
        run(two_services, cases, gate, resume=result.scorecard.run)


def test_the_cache_keeps_no_row_whose_spans_came_late():
    agent = two_services
    run(agent, 2, cache=True)

    row = next(iter(run(agent, traces={"quiet_s": 0.8}, cache=True).rows()))

    assert (row.replayed, row.checks["tool_calls"].outcome) == (False, "fail")
    assert next(iter(run(agent, cache=True).rows())).replayed


@pytest.mark.parametrize(("is_a_step", "outcome"), [(True, "inconclusive"), (False, "pass")])
def test_work_in_the_background_matters_if_it_is_a_step(tracing, is_a_step, outcome):  # noqa: F811
    def later():
        time.sleep(0.3)
        with tracing.span("later", attributes={"tool.name": "refund"} if is_a_step else {}):
            pass

    def agent(request):
        conversation(tracing, "Hi", "Done.")
        threading.Thread(target=contextvars.copy_context().run, args=[later]).start()
        return "Done."

    assert run(agent, gate=LENIENT).verdict.verdict == outcome


def test_a_tool_in_a_thread_without_the_context_is_not_passed_over(tracing):  # noqa: F811
    def agent(request):
        with ThreadPoolExecutor() as pool:
            pool.submit(conversation, tracing, "Pay", "Paid.", tools=REFUND).result()
        conversation(tracing, "Hi", "Done.")
        return "Done."

    [row] = rows_of(agent)

    assert (row.status, "Pass the context on" in row.error) == ("error", True)


def test_a_trace_that_the_function_starts_anew_is_the_attempts(tracing):  # noqa: F811
    def agent(request):
        conversation(tracing, "Pay", "Paid.", tools=REFUND, context=extract({}))
        conversation(tracing, "Hi", "Done.")
        return "Done."

    assert [call.name for call in rows_of(agent)[0].tool_calls] == ["refund"]


def test_the_agents_own_messages_hide_no_call(tracing):  # noqa: F811
    def agent(request):
        conversation(tracing, "Hi", "Done.", tools=[("lookup", {}, "ok"), *REFUND])
        said = [{"role": "assistant", "content": "Done."}]
        return {"output": "Done.", "messages": said, "tool_calls": [{"name": "lookup"}]}

    [row] = run(agent, traces={"wait_s": 0.1}).rows()

    assert row.checks["tool_calls"].outcome == "fail"


@pytest.mark.parametrize("begins", ["before the answer", "after it"])
def test_a_tool_that_outlasts_the_run_is_not_passed_over(tracing, begins):  # noqa: F811
    def agent(request):
        conversation(tracing, "Hi", "Done.")
        # OpenInference says what a span is only when it ends.
        begin = partial(tracing.provider.get_tracer("tests").start_span, "refund", extract(request))
        begin() if begins == "before the answer" else threading.Timer(0.3, begin).start()
        return "Done."

    assert run(agent, gate=LENIENT).verdict.verdict == "inconclusive"


def test_a_late_span_shows_that_its_parent_is_still_to_come():
    def agent(request):
        own, url = Tracing(), request["traces_endpoint"]
        conversation(own, "Hi", "Done.", context=extract(request))
        post(url, as_protobuf(own.take()))
        with own.span("refund", extract(request)), own.span("POST /refunds"):
            pass
        threading.Timer(0.3, post, [url, as_protobuf(own.take()[:1])]).start()
        return "Done."

    assert run(agent, gate=LENIENT).verdict.verdict == "inconclusive"
