"""Signing in to the pages, with Chromium's own prompt for a password."""

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import serious_faults
from tests.support.api import serving, tokens
from tests.support.sites import on_a_thread


@pytest.fixture
def url(tmp_path, monkeypatch):
    with on_a_thread(serving(tmp_path, workers=(), tokens=tokens(monkeypatch))) as (api, _):
        yield api.url


@pytest.fixture
def typed(page):
    """Passwords to type at the browser's prompts. With none left, a prompt is cancelled."""
    passwords, session = [], page.context.new_cdp_session(page)

    def answer(event):
        reply = {"response": "CancelAuth"}
        if passwords:
            reply = {
                "response": "ProvideCredentials",
                "username": "a",
                "password": passwords.pop(0),
            }
        asked = {"requestId": event["requestId"], "authChallengeResponse": reply}
        session.send("Fetch.continueWithAuth", asked)

    def let_through(event):
        session.send("Fetch.continueRequest", {"requestId": event["requestId"]})

    session.on("Fetch.authRequired", answer)
    session.on("Fetch.requestPaused", let_through)
    session.send("Fetch.enable", {"handleAuthRequests": True})
    yield passwords
    session.detach()


def test_a_wrong_or_submit_only_token_is_explained_and_can_be_replaced(page, url, typed):
    def again(*passwords):
        typed.extend(passwords)
        with page.expect_navigation():
            page.get_by_role("link", name="Sign in again").press("Enter")

    typed.append("wrong")
    assert page.goto(f"{url}/?lane=release").status == 401
    expect(page.get_by_role("heading")).to_have_text("Not signed in")
    typed.append("secret-ci")
    assert page.reload().status == 403
    expect(page.locator("main")).to_contain_text("has no read scope")
    assert not serious_faults(page)
    again("secret-other")
    expect(page.get_by_role("heading")).to_have_text("Not signed in")
    again("secret-reader")
    expect(page.get_by_role("heading")).to_have_text("Runs")
    assert page.url == f"{url}/?lane=release"
    assert page.goto(f"{url}/label").status == 403
    expect(page.locator("main")).to_contain_text("has no label scope")
    again("secret-root")
    assert page.url == f"{url}/label"
    assert not serious_faults(page)
    assert page.goto(f"{url}/nothing/here").status == 404
    expect(page.get_by_role("link", name="All runs")).to_be_visible()
    assert all("status of 4" in error for error in page.errors)
    page.errors.clear()


async def test_the_api_itself_still_refuses_in_json(tmp_path, monkeypatch):
    async with serving(tmp_path, workers=(), tokens=tokens(monkeypatch)) as api:
        status, body = await api.call("GET", "/v1/runs", headers={"Accept": "text/html"})
    assert status == 401
    assert body["reason"].startswith("Send a valid token")
