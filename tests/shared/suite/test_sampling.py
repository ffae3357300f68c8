"""What a variant sets is what is sent."""

import msgspec
import pytest

from calibrant.shared.cases import Call
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.providers.anthropic import Anthropic
from calibrant.shared.providers.gemini import Gemini
from calibrant.shared.providers.openai import OpenAI
from calibrant.shared.suite.loading import load_suite
from calibrant.shared.suite.spec import Variant
from calibrant.shared.suite.targets import AnyTarget
from calibrant.shared.suite.variants import expanded_targets
from tests.support.suite_files import CASES, CHECKED, write_suite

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


def warnings_of(folder, body, cases=CASES):
    model = "targets: {m: {kind: openai, model: m, params: {temperature: 0}}}\n"
    suite = load_suite(write_suite(folder, CHECKED + model + body, cases))
    return [(each.field, each.message) for each in suite.warnings]


@pytest.mark.parametrize(
    ("variant", "same"),
    [
        ("{temperature: 0}", True),
        ("{prompt: '{{ input }}'}", True),
        ("{temperature: 1}", False),
        ("{prompt: '{{ input }}!'}", False),
    ],
)
def test_variants_that_send_the_same_requests_are_warned_of(tmp_path, variant, same):
    found = warnings_of(tmp_path, f"variants: {{a: {{}}, b: {variant}}}")
    assert found == same * [("variants.b", "`m.b` sends the same requests as `m.a`")]


def test_a_variants_prompt_is_said_to_miss_cases_of_chat_messages(tmp_path):
    chat = {"id": "b", "input": [{"role": "user", "content": "?"}], "expected": "4"}
    found = warnings_of(tmp_path, "variants: {b: {prompt: '{{ input }}!'}}", [*CASES, chat])
    assert found == [("variants.b.prompt", "has no effect on 1 case of chat messages")]


def test_a_prompt_that_is_a_files_name_is_warned_of(tmp_path):
    (tmp_path / "sys.md").write_text("Be brief.")
    body = f"system: sys.md\nvariants: {{a: {{system: sys.md}}, b: {{system: {'x' * 5000}}}}}"
    assert [field for field, _ in warnings_of(tmp_path, body)][:2] == [
        "system",
        "variants.a.system",
    ]
    assert warnings_of(tmp_path, "system: {file: sys.md}") == []
