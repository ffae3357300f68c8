import pytest

from calibrant.shared.reasoning import answer_part, without_reasoning
from calibrant.shared.rows import Answer, Embedded, ToolCall


@pytest.mark.parametrize(
    "text",
    [
        "<think>Oslo?</think>Bergen.",
        "[THINK]Oslo?[/THINK]Bergen.",
        "Oslo?</think>Bergen.",
        "Oslo?[/THINK]\n\nBergen.",
        "Perhaps Oslo </think> Bergen.",
        "\n<THINKING>Oslo?</THINKING>\nBergen.",
        "<reasoning>Oslo?</reasoning><think>Oslo!</think>Bergen.",
        "<think>a<think>b</think>Oslo?</think>Bergen.",
        '<think>{"a": "Oslo</think>Bergen.',
        "```python\nOslo?</think>Bergen.",
        "Bergen.<think>Or Oslo?</think>",
        "Bergen.\n<think>Or Oslo",
        "◁think▷Oslo?◁/think▷Bergen.",
        "<|channel|>analysis<|message|>Oslo?<|end|><|channel|>final<|message|>Bergen.",
    ],
)
def test_only_the_answer_is_left(text):
    assert answer_part(text) == "Bergen."


@pytest.mark.parametrize(
    "text",
    [
        " Bergen, I think [1].\n",
        "Close it with </think>.",
        "Write `<think>` first and `</think>` last.",
        "Put it between <think> and </think> in the reply.",
        "Open the <think> tag first.",
        "Like this:\n```xml\n<think>\na\n</think>\n```\nThat is all.",
        'Here: {"template": "a</think>b <think>c"}',
    ],
)
def test_a_tag_that_is_only_spoken_of_is_kept(text):
    assert answer_part(text) == text


@pytest.mark.parametrize("text", ["<think>Oslo", "[THINK]Oslo", "Oslo</think>\n"])
def test_a_reply_that_is_all_reasoning_is_empty_unless_it_calls_a_tool(text):
    assert without_reasoning(Answer(status="truncated", output=text)) == Answer(status="empty")
    assert without_reasoning(Answer(output=text, tool_calls=(ToolCall("f"),))).status == "ok"


def test_an_embedding_of_the_reasoning_is_not_kept_for_the_answer():
    answer = Answer(output="<think>Oslo?</think>Bergen.", embedded=Embedded(cosines={"a": 1}))
    assert without_reasoning(answer) == Answer(output="Bergen.")
