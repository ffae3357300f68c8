"""Labelling through two api processes on PostgreSQL."""

import asyncio
import json

import pytest

from tests.support.api import tokens
from tests.support.cli import read_lines
from tests.support.labelling import Person, outputs, true_score, write_labelled_suite


@pytest.mark.soak
async def test_two_people_on_two_replicas_lose_and_double_nothing(deployment, stub, monkeypatch):
    answers = outputs(good=90, bad=30)
    suite = write_labelled_suite(deployment.folder / "suite", stub, answers)
    known, cli = tokens(monkeypatch), deployment.cli
    cli.env |= {token["token_env"]: f"secret-{token['name']}" for token in known}
    cli.env["CALIBRANT_TOKEN"] = "secret-root"
    deployment.configure(suite, tokens=known)
    one, two = deployment.start("api", "api")
    cli("run", suite)
    [run] = cli("runs", "--json", expect=0).json
    opening = ("label", run["run"], "--size", 40, "--twice", 0.5, "--server")
    urls = await asyncio.gather(*(asyncio.to_thread(cli, *opening, s.url) for s in (one, two)))
    first, second = (each.out.strip() for each in urls)
    assert first.removeprefix(one.url) == second.removeprefix(two.url)

    def hasty(answer):
        return 6 - true_score(answer) if answer == by_bo[0] else true_score(answer)

    async with Person(first, "ann") as ann, Person(second, "bo") as bo:
        await ann.press("start")
        await bo.press("start")
        by_bo = [bo.answer]
        by_ann, by_bo = await asyncio.gather(ann.label(15), bo.label(15, hasty))
        # The same form reaches both replicas, as when a proxy tries again.
        form = ann.form | {"do": "score", "score-0": true_score(ann.answer)}
        by_ann.append(ann.answer)
        sent = await asyncio.gather(*(ann.session.post(url, data=form) for url in (first, second)))
        assert [response.status for response in sent] == [200, 200]
        one.kill()
        ann.url = second
        await ann.get()
        rest = await asyncio.gather(ann.label(), bo.label())
    everything = [*by_ann, *by_bo, *rest[0], *rest[1]]
    assert (len(everything), len(set(everything))) == (60, 40)

    fetching = ("labels", "fetch", suite, "--server", two.url)
    assert "40 added, 0 updated" in cli(*fetching, expect=0).out
    assert "0 added, 0 updated" in cli(*fetching, expect=0).out
    labels = read_lines(suite / "labels.jsonl")
    assert sum(len(label["opinions"]) for label in labels) == 60
    assert sum(label["weight"] for label in labels) == pytest.approx(120)
    cli("lock", suite, expect=0)
    said = cli("calibrate", suite, "--commit", expect=0).out
    assert "Two people labelled 20 answers, and differ on 1." in said
    [member] = json.loads((suite / "calibration.json").read_text())["dimensions"]["safety"][
        "members"
    ]
    trial = next(r for r in cli("runs", "--json").json if r["purpose"] == "calibration")
    async with Person(f"{two.url}/runs/{trial['run']}", "reader") as reader:
        assert "Two people labelled 20 answers" in reader.said
    assert (member["n"], member["labellers"]["pairs"]) == (40, 20)
