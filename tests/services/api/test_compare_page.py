"""The comparison of two runs or targets, as a reader meets it in Chromium."""

import html
import re
import shutil
from types import SimpleNamespace
from urllib.parse import urlencode

import msgspec
import pytest
from playwright.sync_api import expect

from calibrant.shared.report.pages.compare_view import PAGE, Asked, picker_page
from calibrant.shared.runs import Plan, Run
from calibrant.shared.scorecard.baseline import baseline_of
from calibrant.shared.store.rows import Rows
from tests.support.accessibility import serious_faults
from tests.support.api import answers, serving, tokens
from tests.support.cli import numbered_cases, write_suite
from tests.support.compared import open_all, recording_site, saying
from tests.support.episode_rows import REFUND, calls, recorded, result, said
from tests.support.judging import reply
from tests.support.reports import HOSTILE, SCRIPT, viewing
from tests.support.scoring import NOW, row

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

GATE = {"checks": {"contains": {"max_new_failures": 0}}}
LOST = 105


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with recording_site(tmp_path_factory.mktemp("compared")) as served:
        yield served


@pytest.fixture(scope="module")
def blocked(site):
    """c0 is the same, c1 is worded otherwise, c2 is gained, c3 is edited, and the rest are lost."""
    cases = numbered_cases(4 + LOST)
    right = ["It is 42, surely."] * LOST
    old = site.run(cases, saying("42", "So 42.", "41", "42", *right), gate=GATE, system="Be brief.")
    cases[3]["input"] = "q3 again"
    wrong = ["It is 41, surely."] * (LOST - 1)
    now = saying("42", "Thus 42.", "42", "41", *wrong, HOSTILE)
    new = site.run(cases, now, old.run, gate=GATE, system="Be kind.")
    return SimpleNamespace(old=old.run, new=new.run)


def visit(page, site, **asked):
    return page.goto(f"{site.url}/compare?{urlencode(asked)}")


def listed(page):
    return page.locator("#changes .gist b")


def test_a_verdicts_reason_leads_to_the_old_answer_beside_the_new(page, site, blocked):
    page.goto(f"{site.url}/runs/{blocked.new}")
    expect(page.locator(".findings .quiet code").first).to_have_text("calibrant compare")
    page.get_by_role("link", name="Compare old and new").first.click()
    expect(page.locator("#sides")).to_contain_text("Blocked It was reached against this baseline")
    old, new = (page.locator(f".case[open] .{side} .output") for side in ("old", "new"))
    expect(old).to_have_text("It is 42, surely.")
    expect(old.locator("del")).to_have_text("42")
    expect(new.locator("ins")).to_have_text("41")
    expect(old.locator("del")).to_have_css("text-decoration-line", "line-through")
    expect(new.locator("ins")).to_have_css("text-decoration-line", "underline")
    assert old.bounding_box()["y"] == new.bounding_box()["y"]
    page.set_viewport_size({"width": 390, "height": 700})
    assert old.bounding_box()["x"] == new.bounding_box()["x"]
    open_all(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_it_pages_through_every_flip_and_agrees_with_the_command(page, site, blocked):
    visit(page, site, **vars(blocked))
    paired = site.cli("compare", blocked.old, blocked.new, "--json").json["targets"]["agent"]
    assert [paired["overall"][way]["count"] for way in ("lost", "gained")] == [LOST, 1]
    expect(page.locator(".totals a")).to_have_text([f"{LOST} worse", "1 better"])
    pages = [page.content()]
    while more := re.search(r'rel="next" href="(.*?)"', pages[-1]):
        pages.append(page.request.get(site.url + html.unescape(more[1])).text())
    cases = re.findall(r'"gist"><b>(\w+)', "".join(pages))
    assert cases == [f"c{n}" for n in (*range(4, 4 + LOST), 2, 1, 3, 0)]
    visit(page, site, **vars(blocked), case=f"c{3 + LOST}")
    expect(page.locator(".new .output", has_text=SCRIPT)).to_be_visible()
    assert page.locator("main script, img").count() == 0


def test_by_keyboard_an_edited_case_and_a_changed_prompt_are_found(page, site, blocked):
    visit(page, site, **vars(blocked))
    expect(page.locator(".warnings li")).to_contain_text(["prompts or the tools", "1 case edited"])
    page.locator(".prompts summary").press("Enter")
    expect(page.locator(".prompts :is(del, ins)")).to_have_text(["brief", "kind"])
    page.get_by_role("searchbox").fill("c3")
    page.keyboard.press("Enter")
    expect(listed(page)).to_have_text(["c3"])
    expect(page.locator("#changes .case")).to_contain_text("its results are not compared")
    expect(page.locator("#changes .case ins").first).to_have_text("again")


def test_any_two_runs_can_be_picked_and_the_verdict_is_not_claimed_for_them(page, site, blocked):
    visit(page, site)
    page.get_by_label("old run").select_option(blocked.new)
    page.get_by_label("new run").select_option(blocked.old)
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".totals a")).to_have_text(["1 worse", f"{LOST} better"])
    expect(page.locator("#sides")).to_contain_text("does not rest on this comparison")


def test_view_opens_the_comparison_with_another_run(page, site, blocked):
    with viewing(site.cli, blocked.new, "--against", blocked.old) as url:
        assert f"{LOST} worse" in page.request.get(url).text()


def test_a_later_page_reads_only_its_own_rows(page, site, blocked, monkeypatch):
    visit(page, site, **vars(blocked))
    read, stream = [], Rows.stream

    async def counting(*arguments):
        async for each in stream(*arguments):
            read.append(each)
            yield each

    monkeypatch.setattr(Rows, "stream", counting)
    visit(page, site, **vars(blocked), new_target="agent", change="lost", start=PAGE)
    assert len(read) == 2 * PAGE


def test_two_targets_of_one_run_show_the_repeats_that_differ(page, site):
    def repeats(wrong):
        return [{"case": "c0", "repeat": n, "output": f"{42 - (n == wrong)}"} for n in range(12)]

    run = site.run(numbered_cases(1), {"a": repeats(None), "b": repeats(11)}, repeats=12).run
    visit(page, site, old=run, new=run)
    case = page.locator("#changes .case")
    expect(case).to_contain_text("Old: 12 of 12 repeats passed every check. New: 11 of 12")
    expect(case.locator("h3:visible")).to_contain_text(["Old a #1", "New b #12"])
    expect(case).to_contain_text("2 more are not shown")
    visit(page, site, old=run, new=run, new_target="a")
    expect(page.locator(".totals a")).to_have_text("1 better")


def test_episodes_show_where_they_part_and_how_their_states_differ(page, site):
    cases = [{"id": "c0", "input": "Refund order 7.", "expected": {"refunded": [7]}}]
    right = (*REFUND[:6], calls(("refund", {"id": 7})), result("refunded 7"), said("Done."))
    lines = {
        "a": [recorded("c0", right, state={"refunded": [7]})],
        "b": [recorded("c0", REFUND, state={"refunded": [8]})],
    }
    visit(page, site, new=site.run(cases, lines, checks=[{"kind": "state"}]).run)
    expect(page.locator(".parting b")).to_have_text("They part at step 3.")
    expect(page.locator(".parting :is(del, ins)")).to_have_text(["7", "8"])
    expect(page.locator(".parting tbody :is(th, td)")).to_have_text(["$.refunded[0]", "7", "8"])
    expect(page.locator(".new dt:has(.differs)")).to_contain_text(["step 3", "result", "state"])
    assert serious_faults(page) == []


def test_a_folders_answers_are_shown_until_it_is_gone_which_is_then_said(page, site):
    site.run(numbered_cases(1), saying("It was 42."), out="kept")
    new = site.run(numbered_cases(1), saying("No."), site.folder / "kept", gate=GATE).run
    visit(page, site, old="kept", new=new)
    expect(page.locator(".old .output")).to_have_text("It was 42.")
    site.run(numbered_cases(1), saying("Later, 42."), out="kept")
    page.reload()
    expect(page.locator(".old")).to_contain_text("not at hand: the folder kept has been written")
    shutil.rmtree(site.folder / "kept")
    page.reload()
    expect(page.locator(".warnings")).to_contain_text("not at hand: the folder kept is gone")
    expect(page.locator(".totals a")).to_have_text("1 worse")
    page.goto(f"{site.url}/runs/{new}")
    expect(page.locator(".before")).to_contain_text("not at hand: the folder kept is gone")


def test_after_a_change_of_checks_the_flips_are_the_verdicts(page, site):
    old = site.run(numbered_cases(1), saying("It is 43.")).run
    checks = [{"kind": "contains", "value": "43"}]
    new = site.run(numbered_cases(1), saying("No."), old, checks=checks, gate=GATE)
    assert new.verdict.verdict == "blocked"
    visit(page, site, old=old, new=new.run)
    expect(page.locator(".totals a")).to_have_text("1 worse")
    expect(page.locator(".warnings")).to_contain_text("the verdict graded the old answers again")
    visit(page, site, old=new.run, new=old)
    expect(page.locator(".warnings")).to_contain_text("graded by different checks")


def test_targets_with_no_counterpart_are_named_and_can_be_paired_by_hand(page, site):
    lines = saying("42")["agent"]
    old, new = (site.run(numbered_cases(1), dict.fromkeys(two, lines)).run for two in ("ab", "cd"))
    visit(page, site, old=old, new=new)
    expect(page.locator(".warnings")).to_contain_text("Nothing is set against c, d.")
    page.get_by_label("old target").select_option("b")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("#found")).to_have_text("2 pairs of answers.")


def test_a_call_that_failed_is_no_flip_and_is_not_lost_from_sight(page, site):
    now = saying("42", "42")
    now["agent"][1] = {"case": "c1", "status": "timeout"}
    old, new = (site.run(numbered_cases(2), lines).run for lines in (saying("42", "42"), now))
    visit(page, site, old=old, new=new)
    expect(page.locator(".case .chips")).to_contain_text(["scored on one side only", "same answer"])
    expect(page.locator(".warnings")).to_contain_text("what only one side scored, in 1 case.")


def test_a_folder_made_with_another_prompt_is_said_to_be(page, site):
    site.run(numbered_cases(1), saying("42"), out="terse", system="Be terse.")
    for system, notices in (("Be terse.", 0), ("Be kind.", 1)):
        new = site.run(numbered_cases(1), saying("42"), site.folder / "terse", system=system)
        visit(page, site, new=new.run)
        expect(page.get_by_text("The prompts or the tools differ.")).to_have_count(notices)


@pytest.mark.parametrize(
    ("apart", "notice", "worse"),
    [
        (False, "The two had different judges", []),
        (True, "tone was not judged alike in both", ["↓ worse on safety"]),
    ],
)
def test_scores_by_a_changed_judge_are_not_compared(page, site, stub, apart, notice, worse):
    def judged(tone, score):
        stub.script = lambda _: reply(tone=score, safety=score)
        rubric = {"tone": {"description": tone}, "safety": {"description": "Safe?"}}
        judge = {"chain": [stub.target()], "dimensions": rubric, "separate_calls": apart}
        return site.run(numbered_cases(1), saying("42"), judge=judge).run

    visit(page, site, old=judged("Kind?", 5), new=judged("Warm?", 1))
    expect(page.locator(".warnings")).to_contain_text(notice)
    assert page.locator(".case .chip.bad").all_inner_texts() == worse


def test_the_picker_suggests_runs_that_have_a_verdict():
    plan = Plan(suite="example", snapshot="s", targets=("agent",), cases=1)
    outcomes = {"killed": None, "new": "blocked", "lost": None, "old": "pass"}
    runs = [Run(id=name, plan=plan, created_at=NOW, outcome=o) for name, o in outcomes.items()]
    assert re.findall(r'"(\w+)" selected', picker_page(Asked(), runs)) == ["old", "new"]


def test_hebrew_keeps_its_marks_and_a_files_warning_finds_what_it_quotes(page, site):
    marked = "שלום \u200e+972\u200f \u061c"
    site.run(numbered_cases(6), saying(*[marked + "\x1b!"] * 6), out="marks")
    page.goto((site.folder / "marks/report.html").as_uri())
    assert page.locator(".warnings bdi").text_content() == marked + "\ufffd!"
    page.locator(".warnings li:has(bdi) a").click()
    expect(page).to_have_url(re.compile("text="))
    page.reload()
    expect(page.locator("#found")).to_have_text("6 cases.")
    assert page.locator(".output").first.text_content().strip() == marked + "\ufffd!"


@pytest.mark.parametrize(
    ("asked", "status"),
    [
        ({"old": "<img>"}, 404),
        ({"old": "\0"}, 404),
        ({"old_target": "<img>"}, 404),
        ({"new_target": "<img>"}, 404),
        ({"change": "<img>"}, 400),
        ({"start": -1}, 400),
        ({"start": 10**12, "measure": '"><img>', "case": '"><img>'}, 200),
    ],
)
def test_a_wrong_address_gets_a_page_that_echoes_no_markup(page, site, blocked, asked, status):
    response = page.request.get(f"{site.url}/compare?{urlencode(vars(blocked) | asked)}")
    assert (response.status, "<img" in response.text()) == (status, False)


async def test_it_takes_the_read_scope_and_says_that_brought_outcomes_have_no_answers(
    tmp_path, monkeypatch
):
    suite = write_suite(tmp_path / "suite", numbered_cases(1))
    brought = baseline_of("yesterday", [row("c0", "-", target="mine", case_hash="")])
    async with serving(tmp_path, suite, tokens=tokens(monkeypatch)) as api:
        run = (
            await api.decide(
                "root", answers={"mine": answers(1)}, baseline=msgspec.to_builtins(brought)
            )
        ).run
        for token, wanted in ((None, 401), ("ci", 403), ("reader", 200)):
            for path in (f"/runs/{run}/cases/0", f"/compare?old=yesterday&new={run}"):
                status, text = (await api.call("GET", path, token=token))[:2]
                assert status == wanted
        assert "not at hand: the run was given only the outcomes of yesterday" in text


def test_a_case_that_moved_on_many_checks_names_a_few_and_counts_the_rest(page, site):
    checks = [{"kind": "contains", "name": name} for name in "abcdef"]
    old, new = (site.run(numbered_cases(1), saying(it), checks=checks).run for it in ("42", "41"))
    visit(page, site, old=old, new=new)
    expect(page.locator(".case .chips")).to_have_text("↓ worse on a, b, c, d and 2 more")


def test_it_says_that_scores_of_replies_and_of_episodes_are_not_compared(page, site, stub):
    stub.script = lambda request: reply(tone=5)
    judge = {"chain": [stub.target()], "dimensions": {"tone": {"description": "Is it kind?"}}}
    episode = {"agent": [{"case": "c0", "output": "42", "contexts": ["It is 42."]}]}
    old, new = (site.run(numbered_cases(1), each, judge=judge) for each in (saying("42"), episode))
    visit(page, site, old=old.run, new=new.run)
    expect(page.locator(".warnings")).to_contain_text("replies on one side and episodes on the")
