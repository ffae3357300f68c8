"""A run with variants: what each is asked, how they compare, and what later commands do."""

import html

from tests.support.cli import numbered_cases, write_suite
from tests.support.gated import Project, codes
from tests.support.judging import block, reply
from tests.support.providers import Reply, StubServer, completion

GATE = {"checks": {"contains": {"max_new_failures": 0}}}


def system_of(request):
    return request.body["messages"][0]["content"]


def test_variants_are_asked_in_their_own_ways_and_compared_in_every_report(cli, stub):
    def script(request):
        wrong = system_of(request) == "Be careful." and request.prompt < "q8"
        return Reply(completion("no" if wrong else "42"), delay_s=0.01)

    stub.script = script
    variants = {
        "now": {},
        "terse": {"system": {"file": "terse.md"}},
        "cold": {"prompt": "{{ input }}!", "temperature": 0},
    }
    targets = {"m": stub.target(concurrency=2)}
    checks = [{"kind": "contains"}, {"name": "near", "kind": "similarity", "metric": "edit"}]
    sections = {"system": "Be careful.", "targets": targets, "variants": variants, "checks": checks}
    write_suite(cli.folder, numbered_cases(10), **sections)
    (cli.folder / "terse.md").write_text("One word.\n")
    done = cli("run", "--cache", "--out", "out", expect=0)

    asked = {(system_of(r), r.prompt[2:], r.body.get("temperature")) for r in stub.requests}
    assert asked == {("Be careful.", "", None), ("One word.", "", None), ("Be careful.", "!", 0)}
    assert stub.most_in_flight <= 2, "the variants share the model's concurrency"
    card = cli.scorecard()
    places = [(place["target"], place["rank"], place["tied_with"]) for place in card["leaderboard"]]
    assert places == [("m.terse", 1, []), ("m.now", 2, ["m.cold"]), ("m.cold", 2, ["m.now"])]
    paired = card["variants"]["m.terse"]["checks"]["contains"]
    assert (paired["difference"], round(paired["p_value"] * 128, 6)) == (0.8, 1)
    files = [(cli.folder / "out" / name) for name in ("scorecard.md", "report.html", "junit.xml")]
    for report in (done.out, *(html.unescape(file.read_text()) for file in files)):
        assert all(said in report for said in ("+80.0", "8 cases better", "p = 0.008"))
        assert all(said in report for said in ("near, mean score", "8 cases higher"))

    (cli.folder / "terse.md").write_text("Two words.\n")
    cli("run", "--cache", "--target", "m", expect=0)
    assert [system_of(request) for request in stub.requests[30:]] == 10 * ["Two words."]
    cli("run", "--resume", card["run"], "--target", "m", expect=0)
    assert "another --target" in cli("run", "--resume", "latest", "--target", "m.now").err


def test_the_judge_sees_the_prompt_that_was_answered_also_in_a_regrade(cli, stub):
    stub.script = lambda request: f"42, as told to {system_of(request)}"
    with StubServer([reply(tone=5)]) as judge:
        sections = {
            "targets": {"m": stub.target()},
            "judge": {
                "chain": [judge.target(model="judge")],
                "dimensions": {"tone": {"description": "Polite?"}},
            },
        }
        variants = {"a": {"system": "sing"}, "b": {"system": "shout"}}
        write_suite(cli.folder, numbered_cases(1), variants=variants, **sections)
        run = cli("run", "--json", expect=0).json["run"]

        write_suite(cli.folder, numbered_cases(1), variants={"a": {"system": "hum"}}, **sections)
        assert codes(cli("gate", "--run", run, "--json", expect=1).json) >= {"stale"}
        regraded = cli("regrade", run, "--json", expect=0)

    assert "these answers are to the old ones" in " ".join(regraded.err.split())
    assert list(regraded.json["variants"]) == ["m.b"]
    shown = [(block(r.prompt, "system_prompt"), block(r.prompt, "answer")) for r in judge.requests]
    assert sorted(shown) == [(w, f"42, as told to {w}") for w in ("shout", "shout", "sing", "sing")]
    assert len(stub.requests) == 2


def test_the_gate_holds_every_variant_to_the_model_as_it_was(cli, stub):
    stub.script = lambda request: "no" if system_of(request) == "Guess." else "42"
    targets = {"m": stub.target(), "other": stub.target(model="other")}
    sections = {"targets": targets, "gate": GATE | {"targets": ["m"]}}
    write_suite(cli.folder, numbered_cases(2), **sections)
    cli("run", "--out", "before", expect=0)

    variants = {"good": {}, "bad": {"system": "Guess."}}
    write_suite(cli.folder, numbered_cases(2), variants=variants, **sections)
    whole = cli("run", "--baseline", "before", "--json", expect=1).json["verdict"]
    assert [(r["code"], r["target"]) for r in whole["reasons"]] == [("regression", "m.bad")]
    assert cli("show", "latest", "c0", "--json").json["baseline"]["against"]["m.bad"] == "m"
    picked = cli("run", "--baseline", "before", "--target", "m.good", "--json", expect=3).json
    assert picked["verdict"]["reasons"][0]["detail"] == "m.bad is gated but did not run."


def test_a_run_and_its_regrade_are_stale_while_the_variants_differ(cli, stub):
    stub.script = lambda _: "42"

    def write(**variants):
        sections = {"targets": {"m": stub.target()}, "variants": variants, "gate": {}}
        write_suite(cli.folder, numbered_cases(1), **sections)

    write(a={})
    cli("run", expect=0)
    for changed in ({"a": {"temperature": 1.5}}, {"a": {}, "b": {"seed": 1}}):
        write(**changed)
        assert codes(cli("gate", "--run", "latest", "--json", expect=1).json) == {"stale"}
        assert codes(cli("regrade", "latest", "--json", expect=1).json["verdict"]) == {"stale"}
    write(a={})
    cli("gate", "--run", "latest", expect=0)
    cli("regrade", "latest", expect=0)


def test_a_regrade_under_a_new_prompt_asks_for_a_run_and_not_for_another_approval(cli):
    project = Project(cli, {"lanes": {"release": {"approval": True}}}, count=1)
    cli("run", expect=0)
    project.edit(system="Be brief.")
    cli("approve", "--by", "Ada", expect=0)
    [reason] = project.verdict("regrade", "latest", "--lane", "release", expect=1)["reasons"]
    assert (reason["code"], reason["remedy"]) == ("stale", "Run the suite again.")
