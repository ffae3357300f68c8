"""The list of runs and a suite's history, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from calibrant.shared.rows import CheckResult
from tests.support.scoring import row, rows, scorecard, snapshot, standing
from tests.support.sites import add_run, site_of

MANY = {f"check{n}": CheckResult("pass", "because") for n in range(14)}


def card(marks="++-+", chain="first", judge=True, cases="cases", **sections):
    rubric = {"dimensions": {"tone": {"description": "Is it kind?"}}}
    pinned = snapshot(standing(chain), case_count=4, cases=cases, judge=rubric, **sections)
    scores = {"tone": 5} if judge else {}
    return scorecard(rows(marks, scores=scores), pinned, judge=judge)


async def fill(store):
    for n in range(104):
        plan = {"lane": "release" if n % 2 else None, "subject": f"v{n % 10}"}
        await add_run(store, n, "blocked" if n % 4 == 1 else "pass", **plan)
    history = [
        card(),
        card("+!!!"),
        card(judge=False),
        card(chain="second"),
        card(chain="second", system="Be brief."),
        card(chain="second", system="Be brief.", cases="others", checks=[{"kind": "contains"}]),
    ]
    history.append(
        card("++", judge=False, system="Be brief.", cases="others", checks=[{"kind": "contains"}])
    )
    for n, each in enumerate(history, 200):
        await add_run(store, n, card=each, suite="changing")
    for n in (300, 301):
        await add_run(store, n, card=scorecard([row("c", checks=MANY)]), suite="wide")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with site_of(f"sqlite:///{tmp_path_factory.mktemp('lists')}/store.db") as opened:
        opened.wait(fill(opened.store))
        yield opened


def ids(page):
    return page.locator(".runs tbody th code")


def test_by_keyboard_a_filter_gives_its_total_and_pages_through_all_of_it(page, site):
    page.goto(site.url)
    expect(page.locator("#total")).to_contain_text("Runs 1 to 50 of 113")
    page.get_by_label("lane").focus()
    page.keyboard.type("release\n")
    expect(page.locator("#total")).to_contain_text("Runs 1 to 50 of 52")
    page.get_by_role("link", name="Older runs").press("Enter")
    expect(ids(page)).to_have_text(["r3", "r1"])
    expect(page.locator("#total")).to_contain_text("Runs 51 to 52 of 52")
    page.get_by_role("link", name="v3").click()
    expect(page.locator("#total")).to_have_text("11 runs.")
    page.locator("[name=verdict]").select_option("blocked")
    page.get_by_role("button", name="Filter").click()
    expect(ids(page)).to_have_text(["r93", "r73", "r53", "r33", "r13"])
    page.go_back()
    expect(page.locator("#total")).to_have_text("11 runs.")
    expect(page.locator("[name=verdict]")).to_have_value("")


def test_the_list_stays_current_and_keeps_focus_place_and_typing(page, site):
    page.goto(site.url)
    page.get_by_label("subject").fill("half a wo")
    link = page.get_by_role("link", name="r80", exact=True)
    link.focus()
    top = link.bounding_box()["y"]
    site.wait(add_run(site.store, 400, None, suite="a new suite"))
    expect(ids(page).first).to_have_text("r400")
    expect(page.locator(".runs tbody")).to_contain_text("calibrant run --resume r400")
    expect(link).to_be_focused()
    assert link.bounding_box()["y"] == pytest.approx(top, abs=1)
    expect(page.get_by_label("subject")).to_have_value("half a wo")


def test_history_marks_each_change_on_the_measures_that_it_touches(page, site):
    page.goto(f"{site.url}/suites/changing")
    checks, judge = page.locator("figure").all()
    expect(checks.locator(".break title")).to_have_text(
        ["Changed: prompt", "Changed: cases, checks"]
    )
    changes = ["Changed: judge", "Changed: prompt", "Changed: cases"]
    expect(judge.locator(".break title")).to_have_text(changes)
    remarks = ["only 2 of 4 cases", "not judged", "changed: cases, checks", "changed: prompt"]
    expect(page.locator(".runs small.warn")).to_have_text(
        [*remarks, "changed: judge", "not judged"]
    )


def test_an_outage_and_a_partial_run_are_off_the_line(page, site):
    page.goto(f"{site.url}/suites/changing")
    checks = page.locator("figure").first
    outage = checks.locator("a", has=page.locator(".uncovered"))
    expect(outage).to_contain_text("1 of 4 scored in r201")
    expect(outage.locator("circle")).to_have_count(0)
    expect(checks.locator("a:has(.hollow)")).to_contain_text("only 2 of 4 cases")
    points = checks.locator("polyline").get_attribute("points").split()
    assert len(points) == 5
    assert len({point.split(",")[1] for point in points}) == 1
    expect(page.locator("tr", has_text="r201")).to_contain_text("1 of 4 scored")


def test_history_plots_every_measure(page, site):
    page.goto(f"{site.url}/suites/wide")
    expect(page.locator("figcaption")).to_have_text(["all checks", *MANY])


def test_each_point_leads_to_the_comparison_with_the_last_run_that_has_it(page, site):
    page.goto(f"{site.url}/suites/changing")
    after_the_gap = page.locator("figure").last.locator("a", has_text="in r203")
    expect(after_the_gap).to_have_attribute("href", re.compile(r"^/compare\?old=r201&new=r203&"))
    page.goto(f"{site.url}/suites/example")
    oldest = page.locator("figure a").first
    expect(oldest).to_have_attribute("href", re.compile(r"^/compare\?old=r53&new=r54&"))
    compare = page.get_by_role("link", name="Compare").last
    expect(compare).to_have_attribute("href", "/compare?old=r53&new=r54")
