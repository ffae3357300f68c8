from typing import get_args

import pytest
from anthropic.types import StopReason
from google.genai.types import FinishReason
from openai.types.chat.chat_completion import Choice
from openai.types.responses import ResponseStatus
from openai.types.responses.response import IncompleteDetails

from calibrant.shared.finish_reasons import meaning_of
from calibrant.shared.providers.base import CallFailed
from calibrant.shared.rows import Usage
from tests.support.providers import RecordingPacer, Reply, ask_once, completion, error

XAI = "Content violates usage guidelines. Team: t, API key ID: k, Model: grok-4"


def ending(kind, reason, text):
    if kind == "anthropic":
        content, usage = [{"type": "text", "text": text}], {"input_tokens": 10, "output_tokens": 5}
        return {"content": content, "stop_reason": reason, "usage": usage}
    if kind == "gemini":
        candidate = {"content": {"parts": [{"text": text}]}, "finishReason": reason}
        usage = {"promptTokenCount": 10, "candidatesTokenCount": 5}
        return {"candidates": [candidate], "usageMetadata": usage}
    return completion(text, finish=reason)


async def ended(server, kind, reason, text="42", **settings):
    server.script = [ending(kind, reason, text)]
    return await ask_once(server.target(kind=kind, **settings))


def test_every_reason_that_the_sdks_name_is_known():
    reasons = [
        *get_args(StopReason),
        *get_args(ResponseStatus),
        *get_args(Choice.model_fields["finish_reason"].annotation),
        *get_args(get_args(IncompleteDetails.model_fields["reason"].annotation)[0]),
        *(reason.value for reason in FinishReason),
    ]
    assert len(reasons) > 40
    assert [r for r in reasons if meaning_of(r) == "unknown"] == ["FINISH_REASON_UNSPECIFIED"]


@pytest.mark.parametrize(
    ("kind", "reason", "status"),
    [
        ("openai", "stop", "ok"),
        ("openai", "eos", "ok"),
        ("anthropic", "stop_sequence", "ok"),
        ("gemini", "STOP", "ok"),
        ("openai", "repetition", "truncated"),
        ("anthropic", "pause_turn", "truncated"),
        ("gemini", "MODEL_ARMOR", "blocked"),
        ("openai", "cyber_policy", "blocked"),
    ],
)
async def test_the_row_keeps_the_providers_own_reason(server, kind, reason, status):
    answer = await ended(server, kind, reason)
    assert (answer.status, answer.output, answer.finish_reason) == (status, "42", reason)


@pytest.mark.parametrize("reason", [None, ""])
async def test_a_server_that_gives_no_reason_still_answers(server, reason):
    answer = await ended(server, "openai", reason)
    assert (answer.status, bool(answer.finish_reason)) == ("ok", False)


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("openai", "abort"),
        ("openai", "insufficient_system_resource"),
        ("gemini", "MALFORMED_FUNCTION_CALL"),
        ("gemini", "MALFORMED_RESPONSE"),
        ("anthropic", "schema_enforcement_failed"),
    ],
)
async def test_a_reason_that_means_failure_is_retried_paid_for_and_no_answer(server, kind, reason):
    answer = await ended(server, kind, reason, retries=1)
    assert (answer.status, answer.output, answer.finish_reason) == ("error", "", reason)
    assert (answer.attempts, answer.usage) == (2, Usage(20, 0, 0, 10))
    assert reason in answer.error


@pytest.mark.parametrize("kind", ["openai", "anthropic", "gemini"])
async def test_an_unknown_reason_is_not_ok(server, kind):
    answer = await ended(server, kind, "tired")
    assert (answer.status, answer.output, answer.finish_reason) == ("truncated", "42", "tired")
    assert "unknown finish reason tired" in answer.error


async def test_a_reason_holds_no_secret_and_is_not_endless(server, monkeypatch):
    monkeypatch.setenv("KEY", "sk-for-the-stub")
    answer = await ended(server, "openai", "sk-for-the-stub " * 999, api_key_env="KEY")
    assert "sk-for" not in repr(answer)
    assert len(answer.finish_reason) <= 200


@pytest.mark.parametrize(
    ("kind", "reason", "settings", "words"),
    [
        ("anthropic", "max_tokens", {}, "raise `max_tokens` from its default of 4096"),
        ("gemini", "MAX_TOKENS", {"max_tokens": 64}, "raise `max_tokens` from 64"),
        ("openai", "length", {}, "set `max_tokens`"),
        ("openai", "length", {"params": {"max_completion_tokens": 9}}, "cap of 9 in `params`"),
        ("anthropic", "model_context_window_exceeded", {}, "model_context_window_exceeded"),
    ],
)
async def test_a_reply_cut_while_thinking_names_its_cause(server, kind, reason, settings, words):
    answer = await ended(server, kind, reason, "<think>41? or", **settings)
    assert (answer.status, answer.finish_reason) == ("empty", reason)
    assert words in answer.error


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (error(400, code="cyber_policy"), "cyber_policy"),
        (error(403, code="bio_policy"), "bio_policy"),
        ({"error": {"code": "cyber_policy", "message": "no"}}, "cyber_policy"),
        (
            Reply({"error": f"{XAI}, Failed check: SAFETY_CHECK_TYPE_BIO"}, 403),
            "SAFETY_CHECK_TYPE_BIO",
        ),
        (Reply({"error": XAI}, 403), "Content violates usage guidelines"),
    ],
)
async def test_an_error_about_one_prompt_blocks_that_row_alone(server, reply, reason):
    server.script = [reply]
    answer = await ask_once(server.target())
    assert (answer.status, answer.finish_reason, answer.attempts) == ("blocked", reason, 1)


async def test_any_other_403_still_stops_the_target(server):
    server.script = [Reply({"error": "Your team has no credits."}, 403)]
    with pytest.raises(CallFailed, match="access was denied"):
        await ask_once(server.target())


async def test_groqs_498_is_a_reason_to_wait(server):
    full = error(498, headers={"retry-after": "7"}, code="capacity_exceeded")
    server.script, pacer = [full, "42"], RecordingPacer()
    assert (await ask_once(server.target(), pacer=pacer)).output == "42"
    assert (pacer.settled[0][1].kind, pacer.pauses) == ("throttled", [7])
