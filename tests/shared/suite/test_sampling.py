"""What a variant sets is what is sent."""

import msgspec
import pytest

from calibrant.shared.cases import Call, ChatMessage
from calibrant.shared.providers.anthropic import Anthropic
from calibrant.shared.providers.gemini import Gemini
from calibrant.shared.providers.openai import OpenAI
from calibrant.shared.suite.spec import Variant
from calibrant.shared.suite.targets import AnyTarget
from calibrant.shared.suite.variants import expanded_targets

PROVIDERS = {"openai": OpenAI, "anthropic": Anthropic, "gemini": Gemini}
CALL = Call(id="a", input="", messages=(ChatMessage("system", "new"), ChatMessage("user", "?")))


def varied(kind, params, variant, misfits):
    written = {"kind": kind, "model": "m", "base_url": "http://127.0.0.1:1", "params": params}
    target = msgspec.convert(written, AnyTarget)
    return expanded_targets({"m": target}, {"v": Variant(**variant)}, misfits).get("m.v")


@pytest.mark.parametrize(
    ("kind", "params", "variant", "sent"),
    [
        ("openai", {"temperature": 0, "n": 1}, {"temperature": 1.5}, {"temperature": 1.5, "n": 1}),
        ("openai", {"max_tokens": 5}, {"max_tokens": 9}, {"max_tokens": 9}),
        ("openai", {"max_completion_tokens": 5}, {"max_tokens": 9}, {"max_completion_tokens": 9}),
        ("anthropic", {"stop_sequences": ["x"]}, {"stop": ()}, {"stop_sequences": None}),
        ("anthropic", {"system": "old"}, {"system": "new"}, {"system": "new"}),
        (
            "gemini",
            {"generationConfig": {"maxOutputTokens": 5, "topK": 3}},
            {"max_tokens": 9, "params": {"generationConfig": {"topP": 0.5}}},
            {"generationConfig": {"maxOutputTokens": 9, "topK": 3, "topP": 0.5}},
        ),
    ],
)
async def test_a_variant_wins_over_the_targets_params(kind, params, variant, sent):
    body = PROVIDERS[kind](varied(kind, params, variant, [])).request(CALL, None)
    assert {key: body.get(key) for key in sent} == sent


def test_a_variant_that_sets_one_thing_twice_is_refused():
    misfits = []
    assert varied("openai", {}, {"top_p": 1, "params": {"top_p": 0}}, misfits) is None
    assert "`top_p` both" in misfits[0].message
