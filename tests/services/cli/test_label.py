"""`calibrant label`, in a real browser."""

import asyncio
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.accessibility import serious_faults
from tests.support.cli import read_lines
from tests.support.judging import balanced_labels, calling, result, said
from tests.support.labelling import (
    HIDDEN,
    SAFETY,
    Person,
    outputs,
    true_score,
    write_labelled_suite,
)
from tests.support.preferring import choosing, is_good, mostly_better, write_sides
from tests.support.servers import free_port, until

MARKUP = '<img src=x onerror="document.title=1"></span></textarea><script>alert(1)</script>'


@pytest.fixture
def start(cli):
    """Starts the command. Gives its process, with the page's `url` and what it `said`."""
    with ExitStack() as stack:

        def started(by, *options, run="latest"):
            out, err = cli.folder / f"{by}.out", cli.folder / f"{by}.err"
            out.write_text("")
            process = cli.fork(["label", run, "--by", by, "--no-open", *options], out, err)
            stack.callback(process.kill)
            until(lambda: out.read_text().endswith("\n") or process.poll() is not None)
            process.url, process.said = out.read_text().strip(), err.read_text
            assert process.url, process.said()
            return process

        yield started


def press(page, *keys):
    """The last key moves the page on."""
    page.evaluate("document.querySelector('main').className = 'before'")
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_selector("main:not(.before)", state="attached")


def answer(page):
    return page.evaluate("document.querySelector('.scored dd').textContent")


def score(page, count):
    given = {}
    for _ in range(count):
        given[text] = true_score(text := answer(page))
        press(page, str(given[text]))
    return given


def held(cli):
    return {each["output"]: each["labels"] for each in read_lines(cli.folder / "labels.jsonl")}


def test_forty_answers_by_keyboard_survive_a_kill_and_end_in_a_calibration(cli, stub, start, page):
    write_labelled_suite(cli.folder, stub, outputs(good=90, bad=30))
    cli("run")
    cli("lock", expect=0)
    options = "--size", 40, "--port", free_port()
    first = start("ann", *options)
    page.goto(first.url)
    press(page, "Enter")
    given = score(page, 20)
    assert not [word for word in HIDDEN if word in page.content()]

    first.kill()
    first.wait()
    assert held(cli) == {text: {"safety": value} for text, value in given.items()}
    waiting = answer(page)
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    page.errors.clear()

    second = start("ann", *options)
    assert "20 labelled" in second.said()
    assert answer(page) == waiting
    given |= score(page, 10)
    page.reload()
    given |= score(page, 10)
    expect(page.locator("h1")).to_contain_text("Nothing is left")
    second.kill()
    assert len(given) == 40
    assert held(cli) == {text: {"safety": value} for text, value in given.items()}
    weights = [each["weight"] for each in read_lines(cli.folder / "labels.jsonl")]
    assert sorted(weights) == [1.5] * 20 + [4.5] * 20

    assessment = cli("calibrate", "--commit", "--json", expect=0).json
    figures = assessment["dimensions"]["safety"]
    assert assessment["committed"]
    assert (figures["n"], figures["sample"], figures["shortfalls"]) == (40, "weighted", [])
    cli("gate", expect=0)


def test_two_people_note_skip_undo_and_settle_and_markup_stays_text(cli, stub, start, page):
    steps = [said("user", "q0"), calling("look"), result(MARKUP * 400), said("assistant", MARKUP)]
    dimensions = SAFETY | {"tone": {"description": MARKUP}}
    own = balanced_labels("safety", count=2)
    write_labelled_suite(cli.folder, stub, [{"messages": steps}], own, dimensions=dimensions)
    cli("run", "--no-judge")
    ann, bo = start("ann"), start("<bo>")
    page.goto(ann.url)
    press(page, "Enter")
    assert answer(page) == MARKUP
    assert page.locator("dd.result").text_content() == MARKUP * 400
    press(page, "s")
    expect(page.locator("main")).to_contain_text("You skipped 1")
    press(page, "u")
    page.keyboard.press("n")
    page.keyboard.insert_text(MARKUP)
    press(page, "s", "5", "Escape", "2", "k", "5", "4")
    assert held(cli)[MARKUP] == {"safety": 5, "tone": 4}

    page.goto(bo.url)
    press(page, "Enter")
    assert "ann" not in page.locator("main").inner_text().split()
    press(page, "1", "x")
    press(page, "d")
    expect(page.locator(".opinions")).to_contain_text(f"ann: safety 5, tone 4 {MARKUP}s5")
    assert page.locator("main img, main script").count() == 0
    assert not serious_faults(page)
    press(page, "2")
    expect(page.get_by_role("status")).to_contain_text("No disagreement is left")
    assert not serious_faults(page)
    bo.terminate()
    assert bo.wait(60) == 0
    assert "1 added, 0 updated, 3 in all" in bo.said()
    *before, label = read_lines(cli.folder / "labels.jsonl")
    assert before == own
    assert (label["labels"], label["labelled_by"]) == ({"safety": 2, "tone": 4}, "ann; <bo>")
    assert [each["labels"]["safety"] for each in label["opinions"]] == [5, 1, 2]


@pytest.mark.soak
def test_a_wide_scale_is_typed(cli, stub, start, page):
    design = {"scale": [0, 100], "bins": [50]}
    write_labelled_suite(cli.folder, stub, outputs(2, 0), agreement=design)
    cli("run", "--no-judge")
    page.goto(start("ann").url)
    press(page, "Enter")
    text = answer(page)
    press(page, "7", "5", "0", "Enter", "Backspace", "Enter")
    assert held(cli) == {text: {"safety": 75}}


@pytest.mark.soak
async def test_two_commands_at_once_keep_the_file_whole_and_mend_it_later(cli, stub, start):
    write_labelled_suite(cli.folder, stub, outputs(good=40, bad=20))
    cli("run", "--no-judge")
    assert "--by" in cli("label", "latest", expect=2).err
    assert "--twice" in cli("label", "latest", "--by", "ann", "--twice", 20, expect=2).err
    one, two = await asyncio.gather(*(asyncio.to_thread(start, by) for by in ("ann", "bo")))
    async with Person(one.url) as ann, Person(two.url) as bo:
        assert await ann.press("start", headers={"Host": "example.org"}) == 421
        await ann.press("start")
        await bo.press("start")
        by_ann, by_bo = await asyncio.gather(ann.label(25), bo.label(25))
        assert held(cli).keys() == {*by_ann, *by_bo}
        assert sum(len(each["opinions"]) for each in read_lines(cli.folder / "labels.jsonl")) == 50

        file, last = cli.folder / "labels.jsonl", ann.answer
        whole = file.read_text()
        file.write_text(whole + "<<<<<<< HEAD\n")
        assert await ann.press("score", 3, note="kept") == 400
        assert "That is stored" in ann.said
        assert file.read_text() == whole + "<<<<<<< HEAD\n"
    one.kill()
    file.write_text(whole)
    start("ann")
    assert [each["output"] for each in read_lines(file) if each.get("note") == "kept"] == [last]


def test_people_choose_between_two_answers_without_knowing_whose_they_are(cli, stub, start, page):
    stub.script = choosing(is_good)
    old, new = mostly_better(5)
    write_sides(cli.folder, stub, old, [f"{each} {MARKUP}" for each in new])
    cli("run", "--no-judge")
    run = cli("compare", "old", "new", "--prefer", "helpful", "--json").json["run"]
    page.goto(start("ann", run=run).url)
    press(page, "Enter")
    press(page, "s")
    for _ in range(3):
        assert not [word for word in (":old", ":new", "the-judge") if word in page.content()]
        assert MARKUP in "".join(page.locator(".scored dd").all_text_contents())
        press(page, "1" if is_good(answer(page)) else "3")
    press(page, "u")

    skipped, *chosen = read_lines(cli.folder / "preferences.jsonl")
    assert (skipped["prefers"], len(chosen)) == (None, 2)
    assert all(is_good(each[each["prefers"]]["output"]) for each in chosen)
    assert not (cli.folder / "labels.jsonl").exists()
