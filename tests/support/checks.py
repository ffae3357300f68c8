"""Grades one answer with one check, the way the pipeline does."""

from calibrant.shared.cases import Case
from calibrant.shared.chat_reader import read_messages
from calibrant.shared.checks import parse_check
from calibrant.shared.checks.grading import Grading
from calibrant.shared.conversation import last_said
from calibrant.shared.reasoning import without_reasoning
from calibrant.shared.rows import Answer, ToolCall


def grade(check, answer, expected=None, input="A question?", **of_case):
    grading, case = Grading([parse_check(check)]), Case("c1", input, expected, **of_case)
    assert list(grading.problems(case)) == []
    answer = Answer(output=answer) if isinstance(answer, str) else answer
    answer = without_reasoning(answer)
    [result] = grading.grade(case, answer).values()
    assert all(0 <= start <= end <= len(answer.output) for start, end in result.spans)
    return result


def problems(check, expected=None, input="A question?"):
    return " ".join(Grading([parse_check(check)]).problems(Case("c1", input, expected)))


def marked(text, result):
    """The words that a result points at."""
    return [text[start:end] for start, end in result.spans]


def user(text):
    return {"role": "user", "content": text}


def calling(name, arguments=None, result="Done", call_id="call_1", **of_result):
    """A step that calls one tool, and its result unless that is None."""
    call = {"id": call_id, "function": {"name": name, "arguments": arguments or {}}}
    reply = {"role": "tool", "tool_call_id": call_id, "content": result, **of_result}
    step = {"role": "assistant", "content": None, "tool_calls": [call]}
    return [step] if result is None else [step, reply]


def episode(*parts, **fields):
    """An answer with a conversation. A text is the agent's, and a list is several messages."""
    parts = [{"role": "assistant", "content": p} if isinstance(p, str) else p for p in parts]
    flat = [m for part in parts for m in (part if isinstance(part, list) else [part])]
    messages = read_messages(flat, [])
    own = messages[fields.get("given_messages", 0) :]
    calls = (call.function for message in own for call in message.tool_calls)
    filled = {
        "output": last_said(own),
        "tool_calls": tuple(ToolCall(call.name, call.arguments) for call in calls),
    }
    return Answer(messages=messages, **(filled | fields))
