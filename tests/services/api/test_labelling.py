"""The labelling page on a server, and fetching what people gave there."""

import asyncio
import re
from contextlib import AsyncExitStack

import pytest

from calibrant.client import BadInput, Forbidden, NotFound, RoundChoice
from calibrant.services.engine.core import Engine, Observer
from calibrant.services.engine.labelling.round_files import fetch
from calibrant.services.engine.prefer import Request, prefer
from calibrant.shared.calibration.labels import suite_labels
from calibrant.shared.calibration.pairs.labels import read_pair_labels
from calibrant.shared.report.pages.views import content_policy
from calibrant.shared.suite.loading import load_suite
from tests.support.api import serving, tokens
from tests.support.judging import said
from tests.support.labelling import HIDDEN, Person, outputs, write_labelled_suite
from tests.support.preferring import choosing, is_good, mostly_better, write_sides


class Served(Observer):
    def __init__(self, api, stack, folder, run):
        self.api, self._stack, self.folder, self.run = api, stack, folder, run
        self.notes = []

    def note(self, text):
        self.notes.append(text)

    async def open(self, token="root", **choice):
        async with self.api.client(token) as client:
            self.round = await client.open_labelling(self.run, RoundChoice(**choice))
        return self.round

    async def person(self, token):
        return await self._stack.enter_async_context(Person(self.api.url + self.round.page, token))

    async def fetch(self, token="reader", run=None):
        suite = load_suite(self.folder / "suite.yaml")
        self.said = await fetch(self.api.client(token), suite, run, self)
        return suite_labels(suite)


@pytest.fixture
async def serve(tmp_path, stub, monkeypatch):
    async with AsyncExitStack() as stack:

        async def served(answers, *, signed=True, **suite):
            folder = write_labelled_suite(tmp_path / "suite", stub, answers, **suite)
            known = tokens(monkeypatch) if signed else []
            api = await stack.enter_async_context(serving(tmp_path, folder, tokens=known))
            return Served(api, stack, folder, (await api.decide("root", suite="judged")).run)

        yield served


async def test_two_people_at_once_label_each_answer_and_only_the_share_twice(serve):
    server = await serve(outputs(good=24, bad=6), locales=["en"])
    opened = await server.open(size=10)
    assert await server.open(size=5) == opened == await server.open(more=True)
    ann, bo = await server.person("ann"), await server.person("bo")
    await ann.press("start")
    await bo.press("start")
    assert ann.answer == bo.answer
    by_ann, by_bo = await asyncio.gather(ann.label(), bo.label())
    by_ann += await ann.label()
    assert (len(by_ann + by_bo), len({*by_ann, *by_bo})) == (12, 10)
    assert re.findall(r"<td>(\d+)</td>", ann.page) == ["5", "5", "10", "10"]

    labels = await server.fetch()
    assert sorted(label.weight for label in labels) == [1.2] * 5 + [4.8] * 5
    files = {path: path.read_bytes() for path in server.folder.glob("labels.*")}
    await server.fetch()
    assert "0 added, 0 updated, 10 in all" in server.said
    assert files == {path: path.read_bytes() for path in server.folder.glob("labels.*")}

    (server.folder / "labels.jsonl").unlink()
    assert (await server.open(size=100, more=True)).size == 20
    await (await server.person("bo")).label()
    assert [label.weight for label in await server.fetch()] == [1] * 30


async def test_the_label_scope_shows_no_judge_check_or_target_anywhere(serve):
    told = [said("system", HIDDEN[0]), said("user", "q0"), said("assistant", "good in the end")]
    unasked = [said("system", HIDDEN[0]), said("assistant", "bad from the start")]
    server = await serve([{"messages": told}, {"messages": unasked}, "good"])
    with pytest.raises(Forbidden):
        await server.open("ann")
    page, run = (await server.open()).page, server.run
    ann = await server.person("ann")
    assert len(await ann.label()) == 3
    await ann.get("/1")
    assert content_policy() in ann.headers["Content-Security-Policy"]
    status, listed = await server.api.call("GET", "/label", token="ann")
    assert (status, page in listed) == (200, True)
    assert not [word for word in HIDDEN if word in "".join([listed, *ann.seen])]
    with pytest.raises(Forbidden):
        await server.fetch("ann")
    for path in ("/", f"/runs/{run}", f"/runs/{run}/answers/0", f"/runs/{run}/files/rows.jsonl"):
        status, text = await server.api.call("GET", path, token="ann", allow_redirects=False)
        assert status in (303, 403)
        assert not [word for word in HIDDEN if word in str(text)]
    for token, status in {"reader": 403, "ci": 403, None: 401}.items():
        assert (await server.api.call("GET", page, token=token))[0] == status


async def test_only_the_pages_own_form_writes(serve):
    server = await serve(outputs(good=2, bad=0))
    await server.open()
    ann, bo, elsewhere = [await server.person(name) for name in ("ann", "bo", "ann")]
    assert re.search(r"HttpOnly.*SameSite=Lax", ann.headers["Set-Cookie"])
    await ann.press("start")
    for headers in (
        {"Origin": "https://example.org"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert await ann.press("score", 5, headers) == 403
    for token in ("", "é", bo.form["token"], elsewhere.form["token"]):
        assert await ann.press("score", 5, token=token) == 403
    for score in (6, "4.5", "", "٤", "9" * 5000):
        assert await ann.press("score", score) == 400
    assert await ann.press("score", 5, note="x" * 5001) == 400
    assert await ann.press("score", 5, item=2) == await ann.press("undo", last=0) == 404
    assert await ann.press("settle", 5) == await ann.press("score", 5, item=0) == 404
    assert await server.fetch() == []
    assert await ann.press("score", 5, {"Origin": server.api.url}, note="\0") == 200
    assert len(await server.fetch()) == 1


async def test_a_server_without_tokens_asks_for_a_name_and_answers_to_no_other_host(serve):
    server = await serve(outputs(good=2, bad=0), signed=False)
    await server.open()
    someone = await server.person(None)
    assert await someone.press("start", by=" ") == 400
    assert await someone.press("start", headers={"Host": "example.org"}, by="Zoë") == 403
    await someone.press("start", by="Zoë")
    await someone.label()
    assert [label.labelled_by for label in await server.fetch()] == ["Zoë"] * 2


async def test_a_note_on_a_skipped_answer_reaches_whoever_fetches(serve):
    server = await serve(outputs(good=1, bad=0))
    await server.open()
    ann = await server.person("ann")
    await ann.press("start")
    await ann.press("skip", note="Not my\x1b[2J language")
    assert await server.fetch() == []
    assert re.fullmatch(r"ann skipped c0#\w+: Not my\ufffd\[2J language", server.notes[0])


async def test_labels_on_another_scale_or_of_no_round_are_not_fetched(serve):
    server = await serve(outputs(good=1, bad=0))
    with pytest.raises(NotFound, match="no round"):
        await server.fetch()
    await server.open()
    await (await server.person("ann")).label()
    file = server.folder / "suite.yaml"
    file.write_text(file.read_text().replace('"chain"', '"agreement": {"scale": [1, 7]}, "chain"'))
    with pytest.raises(BadInput, match="scale is now 1 to 7"):
        await server.fetch()
    assert (server.folder / "labels.jsonl").read_text() == ""


async def test_preferences_that_were_given_on_a_server_are_fetched(tmp_path, stub, monkeypatch):
    stub.script = choosing(is_good)
    folder = write_sides(tmp_path / "suite", stub, *mostly_better(3))
    async with AsyncExitStack() as stack:
        api = await stack.enter_async_context(serving(tmp_path, folder, tokens=tokens(monkeypatch)))
        await api.decide("root", judge=False)
        engine = Engine(api.node.store, api.node.settings, Observer())
        found = await prefer(engine, Request("old", "new", "helpful"), None)
        assert (
            "The longer answer won 3 of 3"
            in (await api.call("GET", f"/runs/{found.run}", token="root"))[1]
        )
        assert found.run in (await api.call("GET", "/?verdict=preference", token="root"))[1]
        server = Served(api, stack, folder, found.run)
        await server.open()
        await (await server.person("ann")).label(score=lambda first: 1 if is_good(first) else 3)
        assert await server.fetch() == []
    labels = read_pair_labels(folder)
    assert [is_good(getattr(label, label.prefers).output) for label in labels] == [True] * 3
