import pytest

from calibrant.shared.chat_reader import function_call, read_messages
from calibrant.shared.conversation import ChatMessage, echoed, exchanges


def chat(text):
    """`u:hi a:f#1,g#2 t:1=ok a:done`: a user, two calls, the result of id 1, and a reply."""
    messages = []
    for role, _, said in (word.partition(":") for word in text.split()):
        if role == "t":
            call_id, _, result = said.partition("=")
            messages.append(ChatMessage("tool", result, tool_call_id=call_id or None))
        elif "#" in said:
            calls = (function_call(*call.split("#")[::-1], {}) for call in said.split(","))
            messages.append(ChatMessage("assistant", None, tuple(calls)))
        else:
            messages.append(ChatMessage({"u": "user", "a": "assistant", "s": "system"}[role], said))
    return messages


@pytest.mark.parametrize(
    ("text", "paired"),
    [
        ("a:f#1,g#2 t:2=G t:1=F", ["F", "G"]),
        ("a:f#1,g#1 t:1=F t:1=G", ["F", "G"]),
        ("a:f#1 t:1=F a:g#1 t:1=G", ["F", "G"]),
        ("a:f#1 a:g#1 t:1=G", [None, "G"]),
        ("a:f#1 a:g#2 t:1=F t:2=G", ["F", "G"]),
        ("a:f#,g# t:=F t:=G", ["F", "G"]),
        ("a:f#1,g#2 t:9=G t:1=F", ["F", "G"]),
        ("a:f#1 t:1=F t:1=again", ["F"]),
    ],
)
def test_results_pair_with_calls_by_id_and_by_position(text, paired):
    assert [each.result and each.result.text for each in exchanges(chat(text))] == paired


@pytest.mark.parametrize(
    ("given", "repeated", "own"),
    [
        ("u:hi", "", "a:f#1 t:1=F a:done"),
        ("u:hi", "s:rules u:context+hi", "a:done"),
        ("u:hi", "u:reworded", "a:f#1 u:observed a:done"),
        ("u:hi", "", "a:f#1 u:observed a:done"),
        ("u:hi", "", "a:f#1 u:hi a:done"),
        ("s:rules u:hi a:f#1 t:1=F", "u:hi a:f#7 t:7=F", "a:f#1 t:1=F a:done"),
        ("u:hi a:f#1 t:1=F", "u:hi", "a:f#2"),
        ("u:hi a:one u:yes a:two u:yes", "u:hi a:one u:yes a:two u:yes", "a:done"),
        ("u:hi a:one u:yes a:two u:yes", "u:yes", "a:done"),
        ("u:hi a:one u:go", "u:hi a:f#1 t:1=F a:ONE u:go", "a:done"),
        ("u:hi a:one u:go", "u:HI a:ONE u:GO", "a:done"),
        ("u:hi a:f#1 t:1=F a:one u:go", "s:rules u:hi a:f#1 t:1=F a:one", "a:done"),
        ("u:hi a:one u:yes a:two u:yes", "u:hi a:one u:yes a:two", "a:done"),
        ("u:hi a:f#1 t:1=F a:one u:go", "u:hi a:f#1 t:1=F a:one", ""),
        ("u:hi a:f#1 t:1=F a:one u:go", "a:f#1 t:1=F a:one", "a:f#1 t:1=F a:one"),
        ("u:hi a:f#1 t:1=F a:one u:go", "", "a:f#1 t:1=F a:one"),
        ("u:hi a:f#1 t:1=F a:g#2 t:2=G", "a:g#2 t:2=G", "a:done"),
        ("u:hi a:f#1 t:1=F a:g#2 t:2=G", "u:hi a:g#2 t:2=G", "a:done"),
        ("u:hi a:f#1 t:1=F", "", "a:f#2 t:2=F a:done"),
        ("u:go a:one u:go", "u:go", "a:one"),
    ],
)
def test_what_an_agent_was_given_is_told_from_what_it_did(given, repeated, own):
    assert echoed(chat(given), chat(f"{repeated} {own}")) == len(chat(repeated))


def test_messages_are_read_as_sdks_dump_them():
    call = {"id": 7, "name": "f", "args": {"n": 1}}
    given = [
        {"role": "developer", "content": [{"type": "input_text", "text": "Rules."}]},
        {"role": "assistant", "tool_calls": [call], "audio": None, "trace": "t1"},
        {"role": "tool", "tool_call_id": 7, "content": [{"sku": 1}]},
    ]
    system, step, result = read_messages(given, unread := [])

    assert (system.role, system.text, unread) == ("system", "Rules.", ["trace"])
    assert step.tool_calls == (function_call("7", "f", '{"n":1}'),)
    assert (result.tool_call_id, result.text) == ("7", '[{"sku":1}]')
