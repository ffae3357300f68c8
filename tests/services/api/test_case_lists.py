"""Finding the rows behind a verdict, in Chromium, from report.html and from `calibrant view`."""

import re
from urllib.parse import urljoin
from urllib.request import urlopen
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.support.cli import Cli, numbered_cases, write_lines, write_suite
from tests.support.judging import balanced_labels, block, reply
from tests.support.large_run import LOST, RARE, blocked_run
from tests.support.providers import StubServer
from tests.support.reports import viewing

CASES = 1010
LOST_IDS = [f"c{n}" for n in range(CASES - RARE - LOST, CASES - RARE)]
RARE_IDS = [f"c{n}" for n in range(CASES - RARE, CASES)]


def judged_run(cli):
    """c0 fails from its eleventh repeat, c1 is judged low, and pt-BR has too few labels."""
    said = {"c0": lambda n: "good, 42" if n < 10 else "good, 41", "c1": lambda n: "bad, 42"}
    said["c2"] = lambda n: "good, 42"
    lines = [
        {"case": c, "repeat": n, "output": say(n)} for c, say in said.items() for n in range(20)
    ]
    labels = [
        label | {"locale": locale}
        for locale, count in (("en", 20), ("pt-BR", 2))
        for label in balanced_labels("tone", count=count, prefix=locale)
    ]
    write_lines(cli.folder / "answers.jsonl", lines)
    write_lines(cli.folder / "labels.jsonl", labels)
    with StubServer(lambda r: reply(tone=5 if "good" in block(r.prompt, "answer") else 1)) as stub:
        write_suite(
            cli.folder,
            numbered_cases(3, locale="en"),
            name="judged",
            targets={"agent": {"kind": "recorded", "path": "answers.jsonl"}},
            judge={
                "chain": [stub.target(model="judge-model")],
                "dimensions": {"tone": {"description": "Is it good?"}},
                "labels": "labels.jsonl",
                "locales": ["en", "pt-BR"],
            },
            gate={"checks": {"contains": {"min_rate": 0.9}}},
        )
        cli("lock", expect=0)
        cli("calibrate", "--commit")
        cli("run", "--repeats", 20, "--out", "judged", expect=1)


@pytest.fixture(scope="module")
def addresses(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("lists"))
    blocked_run(cli, CASES, more_checks=7, tags=61)
    judged_run(cli)
    with viewing(cli) as site:
        yield {
            out: {
                "file": (cli.folder / out / "report.html").as_uri(),
                "served": f"{site}runs/{cli.scorecard(out)['run']}",
            }
            for out in ("out", "judged")
        }


def listed(page):
    return page.locator(".case:visible .gist b")


def test_a_filter_gives_its_total_and_pages_through_every_lost_case(page, addresses):
    page.goto(addresses["out"]["served"])
    reason = page.locator("#verdict li", has_text=f"{LOST} new failures")
    with urlopen(urljoin(page.url, reason.get_by_text("Compare old").get_attribute("href"))) as got:
        assert LOST_IDS[0].encode() in got.read()
    reason.get_by_text("See the answers").press("Enter")
    for start, link in ((0, "Next"), (50, "Last"), (100, "Previous"), (50, None)):
        shown = LOST_IDS[start : start + 50]
        found = f"{LOST} cases. This page has {start + 1} to {start + len(shown)}."
        expect(page.locator("#found")).to_have_text(found)
        assert listed(page).all_inner_texts() == shown
        assert page.locator(".case .chip.bad", has_text="worse").count() == len(shown)
        if link:
            page.locator(".pages a", has_text=link).press("Enter")


def test_the_file_of_a_large_run_has_the_rows_behind_each_reason(page, addresses):
    page.goto(addresses["out"]["file"])
    expect(page.locator("#left-out")).to_contain_text("of the 1,010 cases")
    links = page.locator("#verdict li a")
    assert links.count() == 3
    for link, cases in zip(links.all(), (LOST_IDS, RARE_IDS, RARE_IDS), strict=True):
        link.click()
        expect(page.locator("#found")).to_contain_text(f"{len(cases)} ")
        assert listed(page).all_inner_texts()[:100] == cases[:100]
    page.get_by_role("link", name="Clear").click()
    expect(page.locator("#found")).to_contain_text("in this file, of 1,010 in the run.")


def test_junit_blames_every_lost_case_too(addresses):
    with urlopen(f"{addresses['out']['served']}/files/junit.xml") as file:
        failed = ElementTree.parse(file).iterfind(".//testsuite[@name='example.agent']/*[failure]")
    assert [case.get("name") for case in failed] == LOST_IDS + RARE_IDS


def test_what_is_under_its_minimum_is_marked_among_all_measures_and_tags(page, addresses):
    page.goto(addresses["out"]["served"])
    for by, name in (("tag", "rare"), ("locale", "he")):
        assert page.locator(f"#by-{by} .breakdown").count() == 10
        failing = page.locator(f"#by-{by} tbody tr:has(.figure .bad)")
        expect(failing).to_have_text(re.compile(rf"^\s*{name}\s*0%.*under its minimum", re.S))
        expect(failing).to_be_visible()
    notes = page.locator("#checks tr:has-text('honesty') .note .bad")
    expect(notes).to_have_text(["✗ under its minimum in he", "✗ under its minimum in rare"])
    expect(page.locator("#baseline tr:has-text('regressed') th")).to_have_text("answer")


def test_a_locale_short_of_its_labels_has_no_tick(page, addresses):
    page.goto(addresses["judged"]["file"])
    page.locator("#verdict li", has_text="locale_gap").get_by_role("link").click()
    expect(page.locator("#calibration")).to_be_in_viewport()
    expect(page.locator(".agreement tr:has(.signed.bad) th")).to_have_text("pt-BR")
    expect(page.locator(".agreement tr:has(.signed.good) th")).to_have_text(["kappa", "en"])


@pytest.mark.parametrize("where", ["file", "served"])
def test_every_repeat_counts_and_the_list_follows_the_address(page, addresses, where):
    def choose(field, value):
        page.select_option(f"[name={field}]", value)
        if where == "served":
            page.get_by_role("button", name="Filter").click()

    page.goto(addresses["judged"][where])
    chips = page.locator(".case .chips .chip")
    expect(chips).to_contain_text(["10 of 20", "20 of 20 · judged low", "20 of 20"])
    expect(page.locator(".case .chips .chip.good")).to_have_count(1)
    choose("result", "fail")
    expect(listed(page)).to_have_text(["c0", "c1"])
    choose("measure", "checks")
    expect(listed(page)).to_have_text(["c0"])
    expect(page.locator(".answer:not(.aside):visible h3").first).to_contain_text("#11")
    for result, cases in (("fail", ["c0", "c1"]), ("", ["c0", "c1", "c2"])):
        page.go_back()
        expect(listed(page)).to_have_text(cases)
        expect(page.locator("[name=result]")).to_have_value(result)
        expect(page.locator("[name=measure]")).to_have_value("")
        assert ("result=fail" in page.url) == bool(result)
