"""Which list price a target gets. The package's own arithmetic is the reference."""

import datetime
import socket
from decimal import Decimal

import genai_prices
import msgspec
import pytest

from calibrant.shared.pipeline.fingerprints import suite_hashes, target_fingerprint
from calibrant.shared.providers.pricing import charge_for
from calibrant.shared.suite import price_list
from calibrant.shared.suite.approval import content_hash
from calibrant.shared.suite.loading import load_suite
from calibrant.shared.suite.price_list import installed_list, list_price
from calibrant.shared.suite.price_matching import NotListed
from calibrant.shared.suite.prices import without_list_price
from calibrant.shared.suite.targets import AnyTarget
from calibrant.shared.usage import SplitUsage
from tests.support.cli import numbered_cases, write_suite
from tests.support.prices import list_cost, upgrade

AZURE = "https://team.openai.azure.com/openai/v1"
BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com"
VERTEX = "https://{}aiplatform.googleapis.com/v1/projects/p/locations/{}"
OPENROUTER = "https://openrouter.ai/api/v1"


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    for name in ("getaddrinfo", "socket"):
        monkeypatch.setattr(socket, name, lambda *_: pytest.fail("it used the network"))


def priced(model, base_url=None, kind="openai", **settings):
    settings |= {"base_url": base_url} if base_url else {}
    target = msgspec.convert({"kind": kind, "model": model, **settings}, AnyTarget)
    price = list_price(target, model, datetime.datetime.now(datetime.UTC))
    return msgspec.structs.replace(target, price=price)


def agent(model):
    return priced(model, kind="command", argv=["true"])


@pytest.mark.parametrize(
    ("provider", "model", "base_url"),
    [
        ("openai", "gpt-4o-mini", None),
        ("openai", "gpt-4o-2024-08-06", "https://API.openai.com:443/v1/"),
        ("anthropic", "claude-sonnet-4-5-20250929", "https://api.anthropic.com"),
        ("google", "gemini-2.5-pro", "https://generativelanguage.googleapis.com/v1beta/openai"),
        ("google", "gemini-2.5-pro", VERTEX.format("us-central1-", "us-central1")),
        ("google", "claude-sonnet-4-5@20250929", VERTEX.format("", "global")),
        ("aws", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", BEDROCK),
        ("aws", "global.anthropic.claude-sonnet-4-5-20250929-v1:0", BEDROCK),
        ("azure", "gpt-4o-mini", AZURE),
        ("groq", "openai/gpt-oss-120b", "https://api.groq.com/openai/v1"),
        ("openrouter", "openai/gpt-oss-120b", OPENROUTER),
        ("mistral", "mistral-large-latest", "https://api.mistral.ai/v1"),
        ("openrouter", "nousresearch/hermes-4-70b", OPENROUTER),
        ("moonshotai", "kimi-k2.5", "https://api.moonshot.ai/v1"),
        ("x-ai", "grok-3-mini", "https://api.x.ai/v1"),
    ],
)
@pytest.mark.parametrize("fresh", [100, 199_100, 199_101, 900_000])
def test_a_hosted_model_costs_what_its_provider_lists(provider, model, base_url, fresh):
    charge = charge_for([SplitUsage(fresh, 700, 200, 50)], priced(model, base_url), model)
    cached = {"cache_read_tokens": 700, "cache_write_tokens": 200}
    expected = list_cost(model, provider, input_tokens=fresh + 900, output_tokens=50, **cached)
    assert charge.cost_usd == expected


@pytest.mark.parametrize(
    ("model", "settings", "why"),
    [
        ("gpt-4o", {"base_url": "http://127.0.0.1:8000/v1"}, "`127.0.0.1:8000` is not"),
        ("gpt-4o", {"base_url": "https://llm.example.org/v1"}, "is not the address"),
        ("gpt-4o", {"base_url": "https://api.openai.com.example.org/v1"}, "is not the address"),
        ("gpt-4o", {"base_url": "https://api.openai.com:8443/v1"}, "is not the address"),
        ("gpt-4o", {"base_url": "https://eu.api.openai.com/v1"}, "is not the address"),
        ("gpt-4o", {"base_url": "https://team.azure-api.net/v1"}, "is not the address"),
        ("zai-org/GLM-5.3", {"base_url": "https://me--vllm.modal.run/v1"}, "is not the address"),
        ("kimi-k2.5", {"base_url": "https://api.moonshot.example.org"}, "is not the address"),
        ("perplexity/sonar", {"base_url": OPENROUTER}, "tokens of text alone"),
        ("gemini-2.5-pro", {"base_url": "https://a.example/b.googleapis.com"}, "not the address"),
        ("claude-haiku-4-5", {"base_url": VERTEX.format("us-east5-", "us-east5")}, "a region"),
        ("claude-haiku-4-5", {"base_url": VERTEX.format("", "eu")}, "a region"),
        ("claude-haiku-4-5", {}, "has no `claude-haiku-4-5` at OpenAI"),
        ("claude-sonnet-4-5-turbo", {"kind": "anthropic"}, "has no"),
        ("claude-sonnet-5-9", {"kind": "anthropic"}, "has no"),
        ("gemini-2.5-pro-ultra", {"kind": "gemini"}, "has no"),
        ("ft:gpt-4o-mini-2024-07-18:team::abc", {}, "has no"),
        ("my-gpt-4o", {"base_url": AZURE}, "has no"),
        ("deepseek-chat", {"base_url": "https://api.deepseek.com"}, "time of day"),
        ("sonar", {"base_url": "https://api.perplexity.ai"}, "tokens of text alone"),
        ("gpt-4o-search-preview", {}, "tokens of text alone"),
        ("text-embedding-3-small", {}, "without a rate"),
        ("gpt-4o", {"params": {"service_tier": "flex"}}, "`params.service_tier` changes"),
        ("gpt-4o", {"params": {"model": "gpt-5"}}, "`params.model` changes"),
        ("gpt-4o", {"params": {"tools": [{"type": "web_search"}]}}, "`params.tools` changes"),
        ("gpt-4o", {"headers": {"X-Amzn-Bedrock-Service-Tier": "flex"}}, "Service-Tier` changes"),
        ("gpt-oss-120b", {"kind": "command", "argv": ["true"]}, "hosted anywhere"),
    ],
)
def test_a_price_that_may_not_be_the_models_own_is_not_given(model, settings, why):
    with pytest.raises(NotListed, match=why):
        priced(model, **settings)


def test_usual_settings_leave_the_price_alone():
    params = {"service_tier": "auto", "tools": [{"type": "function"}], "reasoning_effort": "low"}
    assert priced("gpt-4o", params=params).price == priced("gpt-4o").price


@pytest.mark.parametrize(
    ("target", "model", "known"),
    [
        (lambda: priced("gpt-4o", AZURE), "gpt-4o-2024-11-20", True),
        (lambda: priced("gpt-4o", AZURE), "gpt-4o-mini-2024-07-18", False),
        (lambda: agent("claude-haiku-4-5"), "claude-haiku-4-5-20251001", True),
        (lambda: agent("claude-haiku-4-5"), "claude-opus-4-5", False),
    ],
)
def test_an_answer_from_another_model_does_not_get_the_price(target, model, known):
    assert (charge_for([SplitUsage(10)], target(), model).cost_usd is not None) == known


def test_a_host_programs_own_list_is_not_used(monkeypatch):
    expected = priced("gpt-4o").price
    installed_list.cache_clear()
    empty = genai_prices.data_snapshot.DataSnapshot(providers=[], from_auto_update=True)
    monkeypatch.setattr(genai_prices.data_snapshot, "_custom_snapshot", empty)
    assert priced("gpt-4o").price == expected


def test_a_list_of_another_shape_gives_no_price(monkeypatch):
    changed = installed_list()._replace(providers=[object()])
    monkeypatch.setattr(price_list, "installed_list", lambda: changed)
    with pytest.raises(NotListed, match="cannot be read"):
        priced("gpt-4o")


def load(folder, **sections):
    models = {"own": "gpt-4o", "filed": "gpt-4o", "listed": "gpt-4o-mini"}
    targets = {name: {"kind": "openai", "model": model} for name, model in models.items()}
    targets["own"]["price"] = {"input": 7, "output": 7}
    sections |= {
        "judge": {"chain": [targets["listed"]], "dimensions": {"tone": {"description": "Kind?"}}},
        "embeddings": {"kind": "openai", "model": "text-embedding-3-small"},
    }
    return load_suite(write_suite(folder, numbered_cases(1), targets=targets, **sections))


def test_a_targets_price_wins_and_then_the_files(tmp_path):
    (tmp_path / "own.yaml").write_text("prices: {gpt-4o: {input: 8, output: 8}}")
    targets = load(tmp_path, prices=["list", "own.yaml"]).spec.targets
    assert [target.price.input for target in targets.values()] == [7, 8, Decimal("0.15")]


def test_a_file_named_list_is_still_a_price_file(tmp_path):
    (tmp_path / "list").write_text("prices: {gpt-4o: {input: 8, output: 8}}")
    targets = load(tmp_path, prices="list").spec.targets
    assert (targets["filed"].price.input, targets["listed"].price) == (8, None)


def test_neither_turning_it_on_nor_an_upgrade_changes_a_hash(tmp_path, monkeypatch):
    def hashes(suite):
        approved, model = content_hash(suite.spec, suite.cases), suite.spec.targets["listed"]
        return (
            approved,
            suite_hashes(suite),
            target_fingerprint(suite, "listed"),
            (without_list_price(model)),
        )

    off, on = load(tmp_path), load(tmp_path, prices="list")
    upgrade(monkeypatch)
    upgraded = load(tmp_path, prices="list")
    assert len({suite.spec.judge.chain[0].price.input for suite in (on, upgraded)}) == 2
    assert hashes(off) == hashes(on) == hashes(upgraded)
