"""The pages as a reader meets them: in Chromium, from report.html and from `calibrant view`."""

import asyncio
import re
import threading
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from tests.support.cli import numbered_cases, write_suite
from tests.support.reports import (
    HOSTILE_CASE,
    HOSTILE_TAG,
    SCRIPT,
    finished_fixture,  # noqa: F401
    viewing,
)
from tests.support.servers import until


@pytest.fixture(scope="module")
def site(finished):
    with viewing(finished) as url:
        yield url.rstrip("/")


@pytest.fixture(params=["file", "served"])
def report(request, page, finished, site):
    file = (finished.folder / "out" / "report.html").as_uri()
    page.goto(file if request.param == "file" else f"{site}/runs/latest")
    return page


def listed(page):
    return page.locator(".case:visible .gist b")


def fetch(url, **headers):
    try:
        response = urlopen(Request(url, headers=headers))
    except HTTPError as error:
        response = error
    with response:
        return response.status, response.headers, response.read()


def test_the_verdict_is_on_the_first_screen_with_its_warnings_next(report):
    expect(report.get_by_role("heading", name="Blocked")).to_be_in_viewport()
    expect(report.locator("#verdict")).to_contain_text("honesty has 3 new failures")
    expect(report.locator("#verdict + .warnings")).to_contain_text("2 of hasty's 12 answers are")
    expect(report.locator("#judge tbody th")).to_contain_text(["calibrated", "not shown to agree"])
    expect(report.locator("#calibration .confusion").first).to_contain_text(re.compile(r"30\s*0"))
    assert report.locator("#tradeoffs > details[open] circle").count() == 4


def test_each_kind_of_figure_leads_to_the_cases_behind_it(report):
    for figure, cases in {
        ".warnings li:has-text('are empty') a": ["c1", "c2"],
        "#verdict li:has-text('new failures') a": ["c1", "c2", "c3"],
        "#checks tr:has-text('answer') a:text('64%')": ["c1", "c2", "c3", HOSTILE_CASE],
        "#checks tr:has-text('answer') a:text('11 of 12 scored')": ["c4"],
        "#judge tr:has-text('safety') a:text('64%')": ["c1", "c2", HOSTILE_CASE, "c7"],
        "#baseline tr:has-text('honesty') a:text('3 cases worse')": ["c1", "c2", "c3"],
        "#by-locale details[open] tr:has-text('pt-BR') a:text('50%')": ["c1", "c3", HOSTILE_CASE],
        "#by-tag details[open] tbody tr:first-child a": [f"c{n}" for n in range(6, 12)],
    }.items():
        report.locator(figure).first.click()
        expect(listed(report)).to_have_text(cases)
        expect(listed(report).first).to_be_in_viewport()
    expect(report.locator("select[name=tag]")).to_have_value(HOSTILE_TAG)


def test_by_keyboard_a_reader_finds_an_answer_with_its_deciding_words_marked(report):
    report.get_by_role("searchbox").focus()
    report.keyboard.type("GUESS  is")
    report.keyboard.press("Enter")
    expect(listed(report)).to_have_text(["c3"])
    expect(report.locator(".answer:visible h3")).to_contain_text(["steady", "hasty"])
    expect(report.locator("mark.fail:visible")).to_have_text("guaranteed win")
    expect(report.locator(".answer mark.pass:visible")).to_have_text("42")
    expect(report.locator(".judged:visible").first).to_have_text("safety: 5 because")
    report.locator(".case:visible summary").press("Enter")
    expect(report.locator(".answer:visible")).to_have_count(0)


def test_a_script_tag_in_an_answer_stays_text(report):
    case = report.locator(".case", has_text=HOSTILE_CASE)
    case.locator("summary").click()
    expect(case.locator(".output").last).to_contain_text(SCRIPT)
    assert report.title() == "Blocked: example · Calibrant"
    assert report.locator("main script, img").count() == 0
    assert "\u202e" not in report.content()


def test_nothing_spills_over_a_phones_screen(report):
    report.set_viewport_size({"width": 360, "height": 700})
    report.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert report.evaluate("document.documentElement.scrollWidth") == 360


def test_the_file_asks_for_nothing_else(page, finished):
    requests, file = [], (finished.folder / "good" / "report.html").as_uri()
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file, wait_until="load")
    assert requests == [file]


def test_the_list_of_runs_leads_to_a_trend_and_on_to_a_run(page, site):
    page.goto(site)
    expect(page.locator(".runs .chip")).to_have_text(["blocked", "pass", "calibration"])
    page.get_by_role("link", name="trend").first.click()
    assert page.locator("figure", has_text="all checks").locator("circle").count() == 4
    page.get_by_role("link", name="pass").click()
    expect(page.locator("#verdict h2")).to_have_text("Pass")


def test_a_long_answer_can_be_read_whole(page, site):
    page.goto(f"{site}/runs/latest?text=filler")
    status, headers, body = fetch(site + page.locator("a.gap").get_attribute("href"))
    assert (status, headers.get_content_type()) == (200, "text/plain")
    assert body.count(b"Filler words.") == 2000


def test_a_run_is_followed_live_and_then_read_page_by_page(page, cli, stub):
    release = threading.Event()

    async def answer(request):
        while request.prompt == "q59" and not release.is_set():
            await asyncio.sleep(0.02)
        return f"{request.prompt}: 42"

    stub.script = answer
    write_suite(cli.folder, numbered_cases(60), targets={"agent": stub.target()})
    with cli.start("run") as running:
        try:
            until(lambda: stub.requests)
            with viewing(cli, "latest") as url:
                page.goto(url)
                expect(page.locator("#progress")).to_contain_text("59 of 60 rows")
                assert fetch(f"{url}/files/junit.xml")[0] == 409
                release.set()
                expect(page.get_by_role("heading", name="No gate")).to_be_visible()
                expect(listed(page)).to_have_count(50)
                page.get_by_role("link", name="Next page").click()
                expect(listed(page)).to_have_text([f"c{n}" for n in range(50, 60)])
        finally:
            release.set()
            running.communicate()


def test_files_are_downloads_and_pages_have_a_strict_policy(site, finished):
    _, headers, body = fetch(f"{site}/runs/latest/files/report.html")
    assert headers["Content-Disposition"].startswith("attachment")
    assert body == (finished.folder / "out" / "report.html").read_bytes()
    assert fetch(f"{site}/runs/latest/files/rows.csv")[1].get_content_type() == "text/csv"
    policy = fetch(site)[1]["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/runs/%3Cimg%20src=x%3E", 404),
        ("/runs/%00", 404),
        ("/suites/nothing", 404),
        ("/runs/latest/files/suite.yaml", 404),
        ("/runs/latest/answers/999999999999", 404),
        ("/runs/latest?result=%3Cimg%3E", 400),
        ("/runs/latest?start=-1", 400),
        ("/runs/latest?start=999&target=%22%3E%3Cimg%3E&text=%22%3E%3Cimg%3E", 200),
        ("/?after=nothing", 200),
    ],
)
def test_a_wrong_address_gets_a_page_that_does_not_echo_markup(site, path, status):
    got, headers, body = fetch(site + path)
    assert (got, headers.get_content_type()) == (status, "text/html")
    assert b"<img" not in body


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:1", 200), ("site.example", 421), ("localhost.example", 421)]
)
def test_view_answers_only_to_loopback_names(site, host, status):
    assert fetch(site, Host=host)[0] == status


def test_view_refuses_an_unknown_run(finished):
    assert "no run 'nothing'" in finished("view", "nothing", "--no-open", expect=2).err
