"""One case of a run in Chromium, from report.html and from the server."""

import pytest
from playwright.sync_api import expect

from tests.support.cli import numbered_cases
from tests.support.compared import open_all, recording_site, saying
from tests.support.episode_rows import calls, recorded, result, said, user
from tests.support.episodes import adder, played
from tests.support.providers import StubServer
from tests.support.reports import SCRIPT
from tests.support.sites import store_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LONG_ID = "a-long-id-" + "x" * 150
HEBREW, ARABIC = "התשובה היא 42.", "الجواب هو 42."
TOOL = {"name": "look", "description": f"Looks. {SCRIPT}", "parameters": {"type": "object"}}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with recording_site(tmp_path_factory.mktemp("transcripts")) as served:
        yield served


@pytest.fixture(scope="module")
def run(site):
    chat = [{"role": "system", "content": "The case's own rule."}]
    chat += [{"role": ("user", "assistant")[n % 2], "content": f"turn {n}."} for n in range(121)]
    state = {"kind": "state", "value": {f"k{n}": n for n in range(8)}}
    cases = [
        *numbered_cases(2),
        {"id": "chat", "input": chat, "expected": "42"},
        {"id": "calls", "input": "Look.", "expected": "42"},
        {"id": "steps", "input": "Look.", "expected": "42", "checks": [state]},
        {"id": LONG_ID, "input": f"{'y' * 400} {'and so on ' * 2000}the end", "expected": "42"},
    ]
    steps = [m for n in range(45) for m in (calls(("look", {"n": n})), result(f"saw {n}."))]
    looks = [{"name": "look", "arguments": {"n": n}} for n in range(130)]
    lines = [
        {"case": "chat", "output": "42"},
        {"case": "calls", "output": "42", "tool_calls": looks},
        recorded("steps", (user("Look."), *steps, said("42")), state={"k0": 0}, contexts=["A map"]),
        {"case": LONG_ID, "output": "42"},
    ]
    sections = {"system": f"Be brief. {'Really. ' * 200}Goodbye.", "tools": [TOOL]}
    old, new = saying("It used to be 42.", "42"), saying("No idea.", f"{HEBREW}\n{ARABIC}\nSo 42.")
    baseline = site.run(cases, {"agent": old["agent"] + lines}, **sections).run
    return site.run(cases, {"agent": new["agent"] + lines}, baseline, "out", **sections).run


@pytest.fixture(params=["file", "served"])
def report(request, page, site, run):
    file = (site.folder / "out" / "report.html").as_uri()
    page.goto(file if request.param == "file" else f"{site.url}/runs/{run}")
    return page


def opened(page, case):
    found = page.locator(".case", has=page.locator(f".gist b:text-is('{case}')"))
    found.locator("> summary").press("Enter")
    return found


def test_a_case_that_regressed_shows_the_baselines_answer(report):
    expect(opened(report, "c0").locator(".output")).to_have_text(["It used to be 42.", "No idea."])
    expect(report.locator(".before")).to_have_count(1)


def test_every_case_opens_to_the_system_prompt_and_the_tools(report):
    setup = opened(report, "steps").locator(".setup")
    setup.locator("> summary").press("Enter")
    expect(setup.locator("dd")).to_contain_text(["were recorded", "Be brief.", SCRIPT])
    expect(setup).not_to_contain_text("Goodbye.", use_inner_text=True)
    setup.locator("dd summary").press("Enter")
    expect(setup).to_contain_text("Goodbye.", use_inner_text=True)
    assert report.content().count("Goodbye.") == 2


def test_an_episode_has_every_call_with_its_result_and_its_state_against_the_expected(report):
    case = opened(report, "steps")
    expect(case.locator("dd.result")).to_have_text([f"saw {n}." for n in range(45)])
    expect(case.locator("dd.context")).to_have_text("A map")
    expect(case.locator(".states tbody th")).to_have_text([f"$.k{n}" for n in range(1, 8)])
    expect(case.locator(".states tbody tr").last.locator("td")).to_have_text(["7", "nothing"])


def test_what_is_left_out_is_counted_and_can_be_reached(report, site):
    chat, looks, long = (opened(report, case) for case in ("chat", "calls", LONG_ID))
    expect(chat.locator(".asked dd").first).to_have_text("The case's own rule.")
    expect(looks.locator("dd.call")).to_have_count(100)
    for gap, words, lacking in (
        (chat.locator(".asked dd > .gap"), "23 more parts", "turn 60."),
        (looks.locator(".calls .gap"), "30 more parts", 'look({"n": 60})'),
        (long.locator(".asked span > .gap"), "more characters", "the end"),
    ):
        expect(gap).to_contain_text(words)
        if report.url.startswith("file:"):
            expect(gap).to_contain_text("rows.jsonl has them")
        else:
            assert lacking in report.request.get(site.url + gap.get_attribute("href")).text()


def test_long_ids_and_inputs_are_not_cut_off_on_a_phone(report):
    report.set_viewport_size({"width": 390, "height": 700})
    open_all(report)
    cut = """[...document.querySelectorAll('.case *')]
        .filter(part => part.getBoundingClientRect().right > 390).map(part => part.outerHTML)"""
    assert report.evaluate(cut) == []


def test_each_paragraph_is_laid_out_in_its_own_direction(report):
    starts = """(output) => ['ה', 'ا', 'S'].map((letter) => {
        const text = [...output.childNodes].find((node) => node.data?.includes(letter));
        const range = new Range(), at = text.data.indexOf(letter);
        range.setStart(text, at); range.setEnd(text, at + 1);
        const box = output.getBoundingClientRect();
        return range.getBoundingClientRect().x > box.x + box.width * 0.9 ? 'right' : 'left';
    })"""
    assert opened(report, "c1").locator(".output").evaluate(starts) == ["right", "right", "left"]


def test_a_variants_prompt_and_an_environments_tools_are_shown(page, site, monkeypatch):
    monkeypatch.setenv("CALIBRANT_DATABASE_URL", store_of(site.cli))
    variants = {"plain": {}, "terse": {"system": "One word."}}
    with StubServer(adder) as stub:
        run = played(site.folder / "world", stub.target(), system="Add.", variants=variants)
    assert {row.offered_tools for row in run.rows()} == {("add", "echo")}
    page.goto(f"{site.url}/runs/{run.run}")
    expect(page.locator(".setup summary small")).to_have_text(["agent.plain", "agent.terse"])
    expect(page.locator(".setup dd")).to_have_text(["Add.", "add, echo", "One word.", "add, echo"])
