"""Runs that have no verdict to show, in Chromium: live, killed, audits and calibrations."""

import asyncio
import threading

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from tests.support.accessibility import serious_faults
from tests.support.cli import numbered_cases, write_suite
from tests.support.reports import finished_fixture  # noqa: F401
from tests.support.scoring import NOW
from tests.support.servers import until
from tests.support.sites import site_of, store_of


def test_a_run_is_followed_through_a_kill_and_a_resume_and_the_reader_loses_nothing(
    page, cli, stub
):
    release = threading.Event()

    async def answer(request):
        while request.prompt == "q0" and not release.is_set():
            await asyncio.sleep(0.02)
        return f"{request.prompt}: 42"

    stub.script = answer
    write_suite(cli.folder, numbered_cases(30), targets={"agent": stub.target()})
    process = cli.fork(["run"], cli.folder / "out.txt", cli.folder / "err.txt")
    try:
        until(lambda: stub.requests)
        with site_of(store_of(cli)) as site:
            run = site.wait(site.store.runs.get("latest"))
            page.goto(f"{site.url}/runs/latest")
            expect(page.locator("#progress")).to_contain_text("29 of 30 rows")
            expect(page.locator("#progress h2")).to_have_text("Running")
            page.get_by_role("searchbox").fill("half a wo")
            summary = page.locator(".case > summary", has_text="c20")
            summary.press("Enter")
            top = summary.bounding_box()["y"]

            process.kill()
            expect(page.locator("#progress h2")).to_have_text("Interrupted")
            expect(page.locator("#progress")).to_contain_text(f"calibrant run --resume {run.id}")
            assert cli("runs", expect=0).out.split()[-1] == "interrupted"
            release.set()
            cli("run", "--resume", run.id, expect=0)
            expect(page).to_have_title("No gate: example · Calibrant")
            expect(page.locator(".case")).to_have_count(30)
            expect(page.locator(".case[open] > summary")).to_contain_text(["c20"])
            expect(summary).to_be_focused()
            assert summary.bounding_box()["y"] == pytest.approx(top, abs=2)
            expect(page.get_by_role("searchbox")).to_have_value("half a wo")

            left = replace(run, id="left", served=True, created_at=NOW)
            site.wait(site.store.runs.create(left))
            page.goto(f"{site.url}/runs/left")
            expect(page.locator("#progress h2")).to_have_text("Waiting for services")
            expect(page.locator("#progress")).to_contain_text("runner, grader, gate, aggregator.")
            assert not serious_faults(page)
        expect(page.get_by_role("alert")).to_contain_text("no longer current")
        page.goto("about:blank")
        assert all("net::ERR_" in error for error in page.errors)
        page.errors.clear()
    finally:
        release.set()
        process.kill()


def test_an_audit_shows_its_findings_served_and_in_its_file(page, cli):
    write_suite(cli.folder, numbered_cases(3), checks=[{"kind": "regex", "pattern": "."}])
    audit = cli("audit", "--json", expect=1).json
    cli("report", audit["run"], "--out", "out")
    with site_of(store_of(cli)) as site:
        for url in ((cli.folder / "out/report.html").as_uri(), f"{site.url}/runs/{audit['run']}"):
            page.goto(url)
            expect(page).to_have_title("The audit found faults: example · Calibrant")
            details = [fault["detail"].replace("`", "") for fault in audit["faults"]]
            expect(page.locator(".findings li")).to_contain_text(details)
            expect(page.locator(".findings code:not(.chip)", has_text="regex")).not_to_have_count(0)
            expect(page.locator(".findings li", has_text="`")).to_have_count(0)
            expect(page.locator("#controls tr", has_text="a blanket")).to_contain_text("3 of 3")
            expect(page.locator("main")).not_to_contain_text("No gate")
        page.goto(f"{page.url}?text=no+case+says+this")
        assert not serious_faults(page)


def test_a_calibration_shows_its_findings(page, finished):
    with site_of(store_of(finished)) as site:
        page.goto(f"{site.url}/?verdict=calibration")
        page.get_by_role("link", name="calibration").click()
        expect(page.locator("#findings h2")).to_have_text("The judge is not shown to agree")
        expect(page.locator(".card h3 .chip")).to_have_text(["holds", "not shown to agree"])
        expect(page.locator(".card").last).to_contain_text("below_threshold")
        references = page.locator(".case").first.locator("summary .reference")
        expect(references).to_contain_text(["safety: reference", "tone: reference"])
        expect(page.locator("#signs")).to_contain_text("not whether that grade is right")
        expect(page.locator("main")).not_to_contain_text("No gate")
        assert not serious_faults(page)
