"""Real runs of episodes, through every export and page."""

import csv
import re
from decimal import Decimal

import msgspec
import pytest

import calibrant
from calibrant.client import BadInput, RecordedLine, RunRequest
from calibrant.shared.conversation import ChatMessage
from calibrant.shared.report.pages.episodes import shown_entries
from calibrant.shared.report.sheet import Sheet
from tests.support.api import serving, tokens
from tests.support.cli import Cli, numbered_cases, write_lines, write_suite
from tests.support.episode_rows import REFUND, calls, episode, recorded, result, said, user
from tests.support.episodes import PRICE, adder, counter_suite, played
from tests.support.reports import HOSTILE
from tests.support.scoring import row, scorecard

PARTS = ("status", "output", "tool_calls", "messages", "given_messages", "contexts", "state")
PIXEL = "data:image/gif;base64,R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"
REFUNDS_SEVEN = {
    "kind": "tool_calls",
    "name": "calls",
    "match": "unordered",
    "only": ["refund"],
    "calls": [{"name": "refund", "arguments": {"id": 7}}],
}


def replayed(folder, lines, cases=None, path="answers.jsonl", **sections):
    targets = {"agent": {"kind": "recorded", "path": path}}
    write_suite(
        folder, numbered_cases(cases or len(lines), expected="Done"), targets=targets, **sections
    )
    write_lines(folder / "answers.jsonl", lines)
    return calibrant.evaluate(folder)


def parts(run, *more):
    return [[getattr(each, name) for name in (*PARTS, *more)] for each in run.rows()]


def write_sheet(run, path):
    sheet = Sheet(run.scorecard)
    path.write_bytes(sheet.header() + sheet.lines(run.rows()))


def long_talk(steps, size=1500):
    made = (
        (calls(("look", {"n": n})), result(f"page {n} {'x' * size} end{n}.")) for n in range(steps)
    )
    return (user("Hi"), *(message for pair in made for message in pair))


def image(url):
    return {"type": "image_url", "image_url": {"url": url}}


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl"])
def test_an_export_is_a_recording_of_the_same_episodes(tmp_path, name):
    hostile = (user(HOSTILE), calls((HOSTILE, {"q": HOSTILE})), result(HOSTILE), said("Done"))
    states = ({"a": [HOSTILE]}, "12", -1.5, 0, False, "=1", [])
    lines = [
        recorded(f"c{n}", hostile, state=state, contexts=[HOSTILE, {"id": 1}])
        for n, state in enumerate(states)
    ]
    lines.append({"case": "c7", "output": "Done", "tool_calls": [{"name": "look"}], "contexts": []})
    lines[0]["masked_parts"] = ["output", "replies"]
    first = replayed(tmp_path, lines)
    first.write(tmp_path)
    write_sheet(first, tmp_path / "rows.csv")
    again = replayed(tmp_path, lines, path=name)
    assert [repr(each.state) for each in again.rows()[:-1]] == list(map(repr, states))
    assert parts(again, "masked_parts") == parts(first, "masked_parts")
    assert again.rows()[0].masked_parts == ("output", "replies")


@pytest.mark.filterwarnings("ignore:.*ran out of steps")
def test_a_played_episode_keeps_its_ending_and_its_user_in_a_sheet(tmp_path, stub):
    stub.script = lambda request: (
        "###STOP###" if request.body["model"] == "user" else adder(request)
    )
    sections = {
        "max_steps": 3,
        "user": {"model": stub.target(model="user", price=PRICE), "instructions": "Go"},
    }
    first = played(tmp_path, stub.target(price=PRICE), ("add 2", "add 1 1 1 1"), **sections)
    done, endless = first.records()
    assert (done["steps"], done["turns"], done["state"]) == (2, 1, '{"total":2}')
    assert (endless["ended_by"], endless["tool_errors"]) == ("max_steps", 0)
    card = first.scorecard.targets["agent"]
    assert (card.cost_per_pass_usd, card.user.cost.usd) == (Decimal("0.05"), Decimal("0.01"))
    write_sheet(first, tmp_path / "rows.csv")
    again = replayed(tmp_path, [], cases=2, path="rows.csv")
    assert parts(again, "ended_by", "user") == parts(first, "ended_by", "user")
    assert again.scorecard.targets["agent"].user.cost.new_usd == 0


def test_a_conversation_cut_to_fit_a_cell_is_no_recording(tmp_path):
    lines = [recorded("c0", (*long_talk(30), said("Done")))]
    write_sheet(replayed(tmp_path, lines), tmp_path / "rows.csv")
    with pytest.raises(BadInput, match=r"(?s)messages.*was cut.*rows\.jsonl"):
        replayed(tmp_path, lines, path="rows.csv")


def test_the_sheet_of_single_replies_has_no_column_of_an_episode():
    header = Sheet(scorecard([row("a")])).header().decode("utf-8-sig")
    assert next(csv.reader([header]))[-1] == "cache_write_1h"


def test_a_baseline_is_graded_again_on_its_whole_episodes(tmp_path, stub):
    stub.script = adder
    played(tmp_path, stub.target()).write(tmp_path / "before")
    stub.script = lambda request: "done"
    checks = [
        {"kind": "state", "value": {"total": 5}},
        {"kind": "tool_calls", "succeeded": True, "calls": [{"name": "add"}, {"name": "add"}]},
    ]
    gate = {"checks": {check["kind"]: {"max_new_failures": 0} for check in checks}}
    counter_suite(tmp_path, stub.target(), checks=checks, gate=gate)
    after = calibrant.evaluate(tmp_path, baseline=tmp_path / "before")
    assert after.scorecard.comparison.regraded
    assert [reason.code for reason in after.verdict.reasons] == ["regression"] * 2


def test_junit_has_the_step_at_fault(tmp_path):
    replayed(tmp_path, [recorded("c0")], checks=[REFUNDS_SEVEN]).write(tmp_path)
    text = (tmp_path / "junit.xml").read_text()
    assert 'at step 3: refund({"id": 8}) → refunded 8\n4 steps, 2 turns, 1 tool error' in text


def test_a_page_keeps_both_ends_of_a_long_episode_and_the_step_at_fault():
    shown = shown_entries(episode(messages=long_talk(400), step=200))
    assert sum(each.size for each in shown) < 35_000
    kept = {each.entry.step for each in shown if each.entry}
    assert {1, 200, 400} <= kept
    assert any(each.pieces[-1].text.endswith("end199.") for each in shown if each.at_fault)
    assert sum(1 if each.entry else each.left_out for each in shown) == 802


def test_the_report_of_many_long_episodes_is_small_and_has_the_one_that_failed(tmp_path):
    talk = long_talk(40, 200)
    lines = [recorded(f"c{n}", (*talk, said("Done" if n < 199 else "No"))) for n in range(200)]
    replayed(tmp_path, lines).write(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert len(page) < 2_000_000
    assert "<b>c199</b>" in page
    assert re.search(r"leaves out 1\d\d of the 200 cases", page)


def test_in_a_browser_an_episode_is_text_and_fetches_nothing(tmp_path, stub, page):
    pictures = ChatMessage(
        "user", (image(PIXEL), image(f"{stub.url}/x.png"), image('data:image/png;base64,"><i>'))
    )
    hostile = (pictures, calls((HOSTILE, {})), result(HOSTILE), *REFUND[1:])
    lines = [
        recorded("c0", hostile, state=HOSTILE, contexts=[HOSTILE]),
        recorded("c1", contexts=["Gnomes"]),
    ]
    replayed(tmp_path, lines, checks=[REFUNDS_SEVEN]).write(tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    page.fill("[name=text]", "a lamp")
    assert page.inner_text("#found") == "2 cases."
    page.fill("[name=text]", "gnomes")
    assert page.inner_text("#found") == "1 case."
    page.fill("[name=text]", "owned")
    assert page.locator(".case:visible dd.at-fault").all_inner_texts() == [
        'refund({"id": 8})',
        "refunded 8",
        "calls",
    ]
    assert page.evaluate("[...document.images].map((i) => i.naturalWidth)") == [1]
    assert "owned" not in page.title()
    assert stub.requests == []


async def test_the_server_searches_serves_and_counts_episodes(tmp_path, monkeypatch):
    suite = write_suite(tmp_path / "suite", numbered_cases(2, expected="Done"))
    lines = [
        recorded("c0", (*long_talk(40), said("Done")), cost_usd="0.5"),
        recorded("c1", state=[1]),
    ]
    answers = {"agent": msgspec.convert(lines, tuple[RecordedLine, ...])}
    async with (
        serving(tmp_path, suite, tokens=tokens(monkeypatch)) as api,
        api.client("root") as client,
    ):
        run = (
            await client.submit(RunRequest(request_id="r", suite="example", answers=answers))
        ).run
        await client.wait(run)
        [_, second] = [each async for each in client.rows(run)]
        assert (second.messages, second.state) == (REFUND, [1])
        assert (await client.scorecard(run)).targets["agent"].episodes.steps.total == 45

        async def get(path):
            return (await api.call("GET", f"/runs/{run}{path}", token="root"))[1]

        for query, case in (("text=end20.", "c0"), ("status=tool_errors", "c1")):
            assert re.findall(r'"gist"><b>(\w+)', await get(f"?{query}")) == [case]
        assert f'href="/runs/{run}/answers/0">Open the whole episode' in await get("")
        assert f"result\n  │ page 20 {'x' * 1500} end20.\n" in await get("/answers/0")
        counted = {
            "episode_steps": 45,
            "episode_turns": 3,
            "tool_errors": 1,
            "solved_episodes": 2,
            "episode_cost_usd": 0.5,
            "unpriced_episodes": 1,
        }
        labels = {"suite": "example", "target": "recorded"}
        assert {name: api.metric(f"{name}_total", **labels) for name in counted} == counted
        assert api.metric("episodes_total", ended_by="none", **labels) == 2


def test_a_flip_shows_both_episodes(tmp_path):
    right = (*REFUND[:6], calls(("refund", {"id": 7})), result("refunded 7"), said("Done."))
    for name, messages in (("old", right), ("new", REFUND)):
        replayed(tmp_path, [recorded("c0", messages)], checks=[REFUNDS_SEVEN]).write(
            tmp_path / name
        )
    before, after = Cli(tmp_path)("compare", "old", "new", "--answers").out.split("B: agent")
    assert "result │ refunded 7\n  step 4" in before
    assert "result │ refunded 8\n    ↑ step 3 is at fault │ calls" in after
    assert "calls: fail │ step 3: " in after
