"""Why a trace's episode cannot be known, and what would make it known."""

from calibrant.shared.files.problems import excerpt
from calibrant.shared.traces.spans import Span

_GEN_AI = (
    "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and "
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental in the agent "
    "(in pydantic-ai, include_content=True)."
)
_OPENINFERENCE = "Unset the OPENINFERENCE_HIDE_* variables in the agent, and TraceConfig's hide_*."


class Doubt(Exception):
    """`detail` names spans, and never quotes what was said."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason, self.detail = reason, detail


def no_content(span: Span) -> Doubt:
    switch = _OPENINFERENCE if "openinference.span.kind" in span.attributes else _GEN_AI
    return Doubt("no_content", f"The span {span.id} lacks the text of its messages. {switch}")


def dropped(span: Span) -> Doubt:
    return Doubt(
        "truncated",
        f"The span {span.id} lost attributes or events to a limit. Raise "
        "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT and OTEL_SPAN_EVENT_COUNT_LIMIT in the agent.",
    )


def cut(span: Span, key: str) -> Doubt:
    return Doubt(
        "truncated",
        f"{excerpt(key)} of the span {span.id} is cut short. Raise or unset "
        "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT.",
    )


def malformed(span: Span, what: str) -> Doubt:
    return Doubt("malformed", f"The span {span.id} follows neither convention: {what}.")


def ambiguous(what: str) -> Doubt:
    return Doubt(
        "ambiguous",
        f"{what}, and the trace does not say which is the answer. Put the whole answer on the "
        "root span, as `output.value` or `gen_ai.output.messages`.",
    )


def incomplete() -> Doubt:
    return Doubt(
        "incomplete",
        "Spans are missing, so the agent may have done more than these show. Export every span of "
        "the trace, its root too, and flush before the process ends.",
    )


def no_last_reply() -> Doubt:
    return Doubt(
        "incomplete",
        "A tool ran after the last model call, so the span with the answer may be lost. If the "
        "agent ends on a tool, put its answer on the root span, as `output.value`.",
    )


def no_model_call() -> Doubt:
    return Doubt(
        "no_model_call",
        "No span outside tools and guardrails is a model call in OpenTelemetry's GenAI conventions "
        "or in OpenInference. Instrument the agent's model client.",
    )
