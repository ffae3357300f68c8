import pytest

from calibrant.shared.cases import Case, Tool
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.suite.prompts import Prompter
from calibrant.shared.suite.spec import Suite
from tests.support.suite_files import refusal

TRICKY = "x^{{2}} {# {% y <b>&\n"
CHAT = [{"role": "user", "content": TRICKY}, {"role": "assistant", "content": "Hm."}]


def call(given, **settings):
    prompter = Prompter(Suite(name="s", cases="c", **settings))
    return prompter.call(Case("a", given, expected="secret", claims={"kmp": True}))


@pytest.mark.parametrize(
    ("prompt", "given", "sent"),
    [
        (None, TRICKY, TRICKY),
        ("{{ input }}", TRICKY, TRICKY),
        ("Q: {{ q }}", {"q": TRICKY}, f"Q: {TRICKY}"),
        ("{{ input.q }}", {"q": "x"}, "x"),
        ("{{ input }}", {"input": "x", "note": "y"}, "x"),
        ("{{ order.items }}", {"order": {"items": ["é", True]}}, '["é", true]'),
        ("{% for n in ns %}{{ n }};{% endfor %}", {"ns": [1, 2]}, "1;2;"),
        ("{{ hint | default('none') }}{{ q }}", {"q": None}, "none"),
        ("{{ messages | length }} {{ q }}", {"messages": CHAT, "q": "x"}, "2 x"),
        (None, {"q": "é", "n": 1}, '{"q":"é","n":1}'),
    ],
)
def test_the_input_is_data_for_the_prompt(prompt, given, sent):
    assert call(given, prompt=prompt).messages == (ChatMessage("user", sent),)


@pytest.mark.parametrize("given", [CHAT, {"messages": CHAT}])
def test_a_chat_is_sent_as_it_is_after_the_system_prompt(given):
    made = call(given, system="{{ Be brief }}", prompt="{{ q }}", tools=(Tool("search"),))
    assert [(m.role, m.content) for m in made.messages] == [
        ("system", "{{ Be brief }}"),
        ("user", TRICKY),
        ("assistant", "Hm."),
    ]
    assert (made.id, made.input, made.tools) == ("a", given, (Tool("search"),))


@pytest.mark.parametrize(
    ("prompt", "given", "cause"),
    [
        ("{{ expected }}", "x", "'expected' is undefined"),
        ("{{ claims }}", {"q": "x"}, "'claims' is undefined"),
        ("{{ namespace }}", {"q": "x"}, "'namespace' is undefined"),
        ("{{ [q, gone] }}", {"q": "x"}, "prompt"),
        ("{{ q.__class__ }}", {"q": "x"}, "unsafe"),
        ("{{ q + 1 }}", {"q": "x"}, "cannot be filled in"),
        ("{{ q", {"q": "x"}, "line 1 of the template"),
        (None, [{"role": "robot", "content": "x"}], "not a list of chat messages"),
        (None, [], "no user message"),
    ],
)
def test_a_case_that_does_not_fit_the_prompt_is_refused(prompt, given, cause):
    [problem] = refusal(lambda: call(given, prompt=prompt))
    assert cause in problem.message


@pytest.mark.parametrize("messages", [["Hi"], [{"role": "user", "content": "Hi"}]])
def test_a_prompt_that_names_messages_gets_them_as_data(messages):
    prompter = Prompter(Suite(name="s", cases="c", prompt="Sum up: {{ messages }}"))
    assert prompter.call(Case("a", {"messages": messages})).prompt.startswith("Sum up: [")
