"""Whose failure each failed attempt is."""

import pytest

from calibrant.shared.rows import Faults, faults_of
from tests.support.providers import RESET, RecordingPacer, Reply, asker, error

ANSWER = {"output": "42"}


@pytest.mark.parametrize(
    ("first", "faults"),
    [
        (error(500), Faults(crashes=1)),
        (Reply(b"<html>"), Faults(crashes=1)),
        ({"error": "no such tool"}, Faults(crashes=1)),
        (error(503), Faults(provider_errors=1)),
        (error(429), Faults(provider_errors=1)),
        (RESET, Faults(provider_errors=1)),
        (ANSWER, Faults()),
    ],
)
async def test_an_agent_answers_for_all_but_an_outage(stub, first, faults):
    stub.script = [first, ANSWER]
    async with asker({"kind": "http", "url": stub.url}) as ask:
        assert faults_of(await ask()) == faults


async def test_a_models_failures_are_its_providers(stub):
    stub.script = [error(500), Reply(b"<html>"), "42"]
    async with asker(stub.target()) as ask:
        answer = await ask()
    assert (answer.status, answer.faults) == ("ok", Faults(provider_errors=2))


async def test_a_cancelled_call_keeps_the_faults_that_it_had(stub):
    stub.script = [error(500)]
    async with asker({"kind": "http", "url": stub.url}) as ask:
        answer = await ask(pacer=RecordingPacer(admits=2))
    assert (answer.status, answer.faults) == ("cancelled", Faults(crashes=2))


async def test_redaction_does_not_turn_an_outage_into_a_crash(stub, monkeypatch):
    monkeypatch.setenv("AGENT_KEY", "a-long-secret-key")
    stub.script = [error(503), ANSWER]
    async with asker({"kind": "http", "url": stub.url, "api_key_env": "AGENT_KEY"}) as ask:
        assert (await ask()).faults == Faults(provider_errors=1)
