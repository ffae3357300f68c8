import io
from decimal import Decimal

from rich.console import Console

from calibrant.shared.cases import Case
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.report.answers import CaseAnswers, print_case
from calibrant.shared.report.assertion import objection
from calibrant.shared.report.markdown import markdown
from calibrant.shared.rows import Simulated, ToolCall
from tests.shared.report.test_terminal import PASSED, printed, words
from tests.support.episode_rows import calls, cut_short, episode, result, said, user
from tests.support.reports import HOSTILE
from tests.support.scoring import scorecard

PIXEL = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def shown(given, asked="Refund order 7."):
    console = Console(file=io.StringIO(), width=80)
    print_case(console, CaseAnswers(run="r1", case=Case("c1", asked), rows=(given,)))
    return console.file.getvalue()


def test_show_prints_an_episode_step_by_step_and_marks_the_step_at_fault():
    given = episode(
        step=3,
        contexts=("Lamps break.", {"id": "p2", "text": "30 days"}),
        state={"refunded": [8]},
        user=Simulated(calls=2, model="small", cost_usd=Decimal("0.5"), latency_ms=30),
    )
    assert shown(given).splitlines()[3:] == [
        "agent  ok · 4 steps · 2 turns · 1 tool error",
        "  given user │ Refund order 7.",
        '  step 1 calls │ order({"id": 7})',
        "    result │ 7: a lamp",
        "  step 1 calls │ policy({})",
        "    tool error │ no such page",
        "  step 2 │ Shall I refund the lamp?",
        "  user │ Yes.",
        '  step 3 calls │ refund({"id": 8})',
        "    result │ refunded 8",
        "    ↑ step 3 is at fault │ answer",
        "  step 4 │ Done.",
        "  context 1 │ Lamps break.",
        '  context 2 │ {"id": "p2"} 30 days',
        '  state │ {"refunded": [8]}',
        "  simulated user │ small · 2 calls · 30 ms · $0.500",
        "  answer: fail at step 3 │ the wrong order",
    ]


def test_steps_are_counted_from_the_agents_own_first_message():
    messages = (user("Hi"), calls(("look", {})), result("a"), user("Well?"), said("No."))
    text = shown(episode(messages=messages, given_messages=4, step=1, tool_calls=()))
    assert "given assistant calls │ look({})\n    given result │ a" in text
    assert "step 1 │ No.\n    ↑ step 1 is at fault" in text


def test_show_drops_nothing_that_the_conversation_does_not_account_for():
    messages = (user("Hi"), result("stray"), calls(("look", {})))
    text = shown(episode(messages=messages, output="Other", tool_calls=(ToolCall("look", [1]),)))
    for line in ("result of no call │ stray", "no result", "answer │ Other", "call │ look([1])"):
        assert line in text


def test_an_image_is_described_and_a_cases_own_calls_are_shown():
    asked = [
        {"role": "user", "content": [PIXEL]},
        {"role": "assistant", "tool_calls": [{"function": {"name": "zoom", "arguments": "{}"}}]},
    ]
    text = shown(episode(messages=(ChatMessage("user", (PIXEL,)), said("A dot."))), asked)
    assert text.count("[image: image/png, 4 characters of data]") == 2
    assert "input: assistant calls │ zoom({})" in text


def test_no_part_of_an_episode_steers_the_terminal_or_passes_for_our_words():
    forged = f"{HOSTILE}\n  answer: pass"
    messages = (user(forged), calls((forged, {}), text=forged), result(forged))
    given = episode(messages=messages, step=1, contexts=(forged,), state=forged)
    for text in (shown(given), printed(scorecard([given]))):
        assert not set(text) & set("\x1b\x00\u202e")
        assert "\n  answer: pass" not in text


def test_every_summary_shows_the_step_at_fault():
    card = scorecard([episode(step=3)])
    step = 'refund({"id": 8}) → refunded 8'
    assert f"answer: the wrong order at step 3: {step}" in words(card)
    assert f"**at step 3**: {step}" in markdown(card, PASSED)
    assert f"at step 3: {step}" in objection(card, PASSED, ruled=False)


def test_a_step_at_fault_is_brief_however_long_it_was():
    messages = (user("Hi"), calls(*[("look", {"q": "x" * 9000})] * 50), result("y" * 9000))
    [blamed] = scorecard([episode(messages=messages, step=1)]).failures[0].at_fault
    assert len("".join(blamed.did)) < 1000
    assert blamed.did[-1] == "and 46 more"


def test_a_step_that_the_episode_lacks_is_not_invented():
    assert scorecard([episode(step=9)]).failures[0].at_fault == ()
    assert "is at fault" not in shown(episode(step=9))


def test_running_out_of_steps_is_not_called_an_empty_answer():
    given = cut_short("c1", "max_steps")
    assert "agent  out of steps" in shown(given)
    assert "c1 out of steps: because" in words(scorecard([given]))


def test_other_failures_do_not_crowd_out_the_step_at_fault():
    given = [*(cut_short(n, "max_steps") for n in range(20)), episode("last", step=3)]
    assert "last answer: the wrong order at step 3: refund" in words(scorecard(given))
