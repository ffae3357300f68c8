import pytest

from calibrant.shared.rubric.family import same_family
from calibrant.shared.suite.targets import Target


@pytest.mark.parametrize(
    ("judge", "target", "same"),
    [
        ("gpt-4o-mini", "o3-mini", True),
        ("claude-sonnet-4-5", "us.anthropic.claude-3-haiku", True),
        ("gemini-3.1-flash-lite", "google/gemma-3-4b-it", True),
        ("meta-llama/Llama-3.1-70B", "llama3:8b", True),
        ("Qwen2.5-0.5B", "qwen3", True),
        ("mistral-large", "Mixtral-8x7B", True),
        ("in-house-7", "In-House-7", True),
        ("in-house-7", "in-house-8", False),
        ("gpt-4o", "openai/llama-3", False),
        ("gpt-4o", "claude-opus-4", False),
        ("phi-4", "dolphin-2", False),
        ("llama-3", "ollama/qwen3", False),
        (None, None, False),
    ],
)
def test_infers_the_family_from_the_models_name(judge, target, same):
    assert same_family(Target(model=judge), Target(model=target), None) is same


@pytest.mark.parametrize(
    ("judge", "target", "answered_as", "same"),
    [
        ({"family": "Acme"}, {"family": "acme"}, None, True),
        ({"family": "anthropic"}, {"model": "claude-3"}, None, True),
        ({"family": "gpt"}, {}, "gpt-4o-2024-08-06", True),
        ({"model": "gpt-4o"}, {"model": "gpt-proxy", "family": "llama"}, "gpt-proxy", False),
        ({"model": "m", "family": "a"}, {"model": "m", "family": "b"}, None, False),
    ],
)
def test_believes_a_declared_family_and_else_the_answers_model(judge, target, answered_as, same):
    assert same_family(Target(**judge), Target(**target), answered_as) is same
