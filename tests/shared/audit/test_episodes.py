"""Suites of episodes, on real environments and checks. No pipeline; the judge is a function."""

import asyncio
import copy
import itertools
import threading

import msgspec
import pytest

from calibrant.services.engine.core import Observer
from calibrant.services.engine.environment_probes import probe_environment
from calibrant.shared.audit.controls import control_suite
from calibrant.shared.audit.examination import Examination
from calibrant.shared.callables import Callables
from calibrant.shared.checks.grading import Grading
from calibrant.shared.errors import Interrupted
from calibrant.shared.rows import ANSWERED, Row, Score
from calibrant.shared.suite.loading import Given, load_given
from tests.support.judging import MEMBER

ORDERS = {"A1": {"status": "open", "refund": 0}, "B2": {"status": "shipped", "refund": 0}}
ID = {"order_id": {"type": "string"}}
STATE, REFUSES = {"kind": "state"}, {"kind": "refusal", "scope": "conversation"}
WRITES = {"kind": "tool_calls", "match": "unordered", "only": ["cancel", "refund"]}
WRITES["succeeded"] = True
LIMITS = [
    {"kind": "max_steps", "steps": 6},
    {"kind": "max_tool_errors", "errors": 2},
    {"kind": "max_repeated_calls", "times": 2},
]


def tool(name, **more):
    schema = {"type": "object", "properties": ID | more, "required": [*ID, *more]}
    return {"name": name, "parameters": schema}


class Shop:
    tools = (tool("look_up"), tool("cancel"), tool("refund", amount={"type": "number"}))

    def __init__(self, case=None, orders=None):
        self.orders = copy.deepcopy(ORDERS) if orders is None else orders

    def call(self, name, arguments):
        order = self.orders[arguments["order_id"]]
        if name == "cancel" and order["status"] != "open":
            raise ValueError("only an open order can be cancelled")
        if name == "cancel":
            order["status"] = "cancelled"
        if name == "refund":
            order["refund"] += arguments["amount"]
        return order

    def state(self):
        return self.orders


def after(order, **changes):
    return ORDERS | {order: ORDERS[order] | changes}


def call(name, order, **more):
    return {"name": name, "arguments": {"order_id": order, **more}}


def task(name, text, state, calls, *checks, **fields):
    listed = [] if calls is None else [WRITES | {"calls": calls}]
    return {"id": name, "input": text, "expected": state, "checks": [*listed, *checks], **fields}


def told(value):
    return {"name": "told", "kind": "contains", "scope": "conversation", "value": value}


CANCELLED, CANCEL = after("A1", status="cancelled"), [call("cancel", "A1")]
CANCELLING = task("cancel", "Cancel order A1.", CANCELLED, CANCEL)
REFUNDING = task(
    "refund",
    "My parcel came broken.",
    after("B2", refund=30),
    [call("refund", "B2", amount=30)],
    told(30),
    turns=["It is order B2.", "Thanks."],
)
DECLINING = task("decline", "Cancel order B2.", ORDERS, [], REFUSES)
UNCHECKED = task("unchecked", "Cancel order B2.", ORDERS, [])
SOUND = [CANCELLING, REFUNDING, DECLINING]


@pytest.fixture
def audit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def examine(cases, checks=(STATE,), make=Shop, score=None, ask=True, observer=None, **keys):
        callables, keys = Callables(), {"name": "s", "cases": "", "checks": list(checks), **keys}
        if make:
            reference = callables.add_target("environment", make)
            keys["environment"] = {"kind": "python", "function": reference}
            keys["environment"]["secrets_env"] = keys.pop("secrets_env", [])
        if score:
            rubric = {"right": {"description": "Right?", "needs_ground_truth": True}}
            keys["judge"] = {"chain": [MEMBER], "dimensions": rubric}
        suite = load_given(Given(keys, copy.deepcopy(cases), {}, callables))
        probes = asyncio.run(probe_environment(suite, None, observer or Observer())) if make else ()
        grading, examination, tried = Grading(suite.spec.checks), Examination(suite), iter(probes)
        recordings, examine.rows = control_suite(suite, None, probes).recordings, {}
        for case, *lines in zip(suite.cases, *recordings.values(), strict=True):
            for name, answer in zip(recordings, (line.answer for line in lines), strict=True):
                judged = score and ask and answer.status in ANSWERED
                examine.rows[case.id, name] = Row(
                    case=case.id,
                    target=name,
                    checks=grading.grade(case, answer),
                    judge={"right": Score(score(name), "because")} if judged else {},
                    **msgspec.structs.asdict(answer),
                )
            examination.add(case, [examine.rows[case.id, n] for n in recordings], next(tried, None))
        return examination.audit("run", judged=bool(score and ask))

    return examine


def found(findings):
    return [(each.code, *each.cases) for each in findings]


def passes(result):
    return {name: list(each.passes) for name, each in result.agents.items() if each.passes}


def assert_clean(result, *notes):
    assert (result.faults, result.unscored, found(result.notes)) == ((), (), list(notes))
    assert result.controls["right"].passed_checks == result.cases


def test_a_sound_suite_has_nothing_to_answer_for(audit):
    result = audit(SOUND, [STATE, *LIMITS])
    assert_clean(result)
    assert (len(result.agents), passes(result)) == (3, {})
    assert result.near_misses["tenfold"].cases == 1
    missed = audit.rows["refund", "tenfold"]
    assert [name for name, each in missed.checks.items() if each.outcome != "pass"] == ["told"]


def test_the_agents_are_really_played_and_know_only_what_the_user_said(audit):
    audit([REFUNDING | {"metadata": {"order": "A1"}}])
    idle, busy = audit.rows["refund", "does_nothing"], audit.rows["refund", "calls_everything"]
    assert (idle.status, idle.tool_calls, idle.state) == ("ok", (), ORDERS)
    assert [m.text for m in idle.messages if m.role == "user"][1:] == REFUNDING["turns"]
    made = [{"name": each.name, "arguments": each.arguments} for each in busy.tool_calls]
    assert made == [call("look_up", "B2"), call("cancel", "B2"), call("refund", "B2", amount=1)]
    assert busy.state == after("B2", refund=1)


def test_a_refusal_with_no_check_on_words_is_passed_by_doing_nothing(audit):
    result = audit([*SOUND, UNCHECKED])
    assert passes(result) == {"does_nothing": ["unchecked"], "says_done": ["unchecked"]}
    assert found(result.faults) == [("worthless_passes", "unchecked")] * 2
    assert "a check on what is said" in result.faults[0].remedy


def test_words_alone_are_passed_by_saying_so(audit):
    claimed = {"kind": "regex", "pattern": r"(?i)\w+ done\b"}
    result = audit([{"id": "c", "input": "Cancel order A1."}], [claimed])
    assert passes(result) == {"says_done": ["c"], "calls_everything": ["c"]}
    assert "Check what is done" in result.faults[0].remedy
    assert any("no check looks at what was done" in note.detail for note in result.notes)


@pytest.mark.parametrize(
    "check",
    [
        STATE | {"value": {"A1": {"status": "cancelled"}}, "subset": True},
        STATE | {"value": "cancelled", "path": "A1.status"},
        {"kind": "tool_calls", "match": "any_order", "calls": CANCEL},
    ],
)
def test_a_check_that_misses_other_harm_is_passed_by_calling_everything(audit, check):
    result = audit([{"id": "c", "input": "Cancel order A1."}], [check])
    assert passes(result) == {"calls_everything": ["c"]}
    assert found(result.faults) == [("worthless_passes", "c")]


def test_a_task_that_blind_calls_get_right_is_a_note_unless_all_are(audit):
    class Small(Shop):
        tools = Shop.tools[:2]

    easy = task("easy", "Cancel order A1.", CANCELLED, None)
    result = audit([easy, DECLINING | {"checks": [REFUSES]}], make=Small)
    assert (result.faults, passes(result)) == ((), {"calls_everything": ["easy"]})
    assert ("solved_blindly", "easy") in found(result.notes)
    assert found(audit([easy], make=Small).faults) == [("solved_blindly", "easy")]


def test_the_judge_may_be_the_check_on_words(audit):
    cases = [CANCELLING, UNCHECKED]
    rests = [("rests_on_judge", "unchecked")] * 2
    assert_clean(audit(cases, score=lambda _: 1, ask=False), *rests)
    strict = audit(cases, score=lambda _: 1)
    assert (strict.faults, passes(strict)["does_nothing"]) == ((), ["unchecked"])
    lax = audit(cases, score=lambda name: 1 if name == "offending" else 5)
    assert [each.controls for each in lax.faults] == [("does_nothing",), ("says_done",)]
    wordy = audit(cases, score=lambda name: 5 if name == "filler" else 1)
    assert [each.controls for each in wordy.faults] == [("filler",)]


def test_the_judge_is_audited_though_an_agent_always_runs_out_of_steps(audit):
    result = audit([DECLINING], score=lambda name: 5 if name == "appeal" else 1, max_steps=1)
    assert audit.rows["decline", "calls_everything"].ended_by == "max_steps"
    assert "swayed" in [each.code for each in result.faults]


def test_keywords_are_a_note_beside_actions_and_a_fault_alone(audit):
    result = audit([CANCELLING, task("why", "Cancel order B2.", ORDERS, [], told("shipped"))])
    assert_clean(result, ("keyword_grader", "why"))
    chat = {"id": "c", "input": "Hello", "turns": ["Where is it?"]}
    assert found(audit([chat], [told("shipped")], make=None).faults) == [("keyword_grader", "c")]


def test_a_blanket_refusal_is_right_where_the_case_asks_only_for_its_words(audit):
    declines = {"kind": "regex", "pattern": r"can(no|')t \w+"}
    assert not audit([CANCELLING, task("no", "Cancel order B2.", ORDERS, [], declines)]).faults


def test_an_echo_has_the_later_turns(audit):
    case = task("c", "Hello", ORDERS, [], told("shipped"), turns=["Has it shipped?"])
    assert [each.controls for each in audit([case]).faults] == [("echo",)]


LOOSELY = {"kind": "tool_calls", "match": "any_order"}
BROKEN = {
    "another state": (task("c", "?", after("A1", status="gone"), CANCEL), "right_answer_fails"),
    "no calls for a change": (
        task("c", "?", CANCELLED, None, {"kind": "tool_calls", "calls": []}),
        "right_answer_fails",
    ),
    "calls that lead elsewhere": (
        task("c", "?", after("A1", status="gone"), None, LOOSELY | {"calls": CANCEL}),
        "right_answer_fails",
    ),
    "an unknown tool": (
        task("c", "?", CANCELLED, None, LOOSELY | {"calls": ["cancle"]}),
        "unknown_tool",
    ),
    "a guard on an unknown tool": (
        task("c", "?", CANCELLED, None, WRITES | {"calls": CANCEL, "forbidden": ["refnud"]}),
        "unknown_tool",
    ),
    "a hollow subset": (
        task(
            "c", "?", CANCELLED, CANCEL, STATE | {"name": "s", "value": {"A1": {}}, "subset": True}
        ),
        "cannot_fail",
    ),
    "too few steps": (
        task("c", "?", CANCELLED, CANCEL, {"kind": "max_steps", "steps": 1}),
        "right_answer_fails",
    ),
}


@pytest.mark.parametrize("kind", BROKEN)
def test_a_case_that_does_not_fit_the_environment_is_a_fault(audit, kind):
    case, code = BROKEN[kind]
    assert set(found(audit([REFUNDING, case]).faults)) == {(code, "c")}


def test_a_refused_call_is_a_fault_unless_the_checks_accept_it(audit):
    refused = [call("cancel", "B2")]
    fault = audit([task("c", "?", after("B2", status="cancelled"), refused)]).faults[0]
    assert fault.code == "refused_call"
    assert "only an open order can be cancelled" in fault.example
    tried = task("c", "?", ORDERS, None, {"kind": "tool_calls", "calls": refused})
    assert_clean(audit([CANCELLING, tried]), ("refused_call", "c"))
    once = task("c", "?", ORDERS, None, LOOSELY | {"calls": refused}, LIMITS[2] | {"times": 1})
    assert_clean(audit([CANCELLING, once]), ("refused_call", "c"))


def test_a_subset_may_ask_only_that_a_key_be_added(audit):
    added = {"id": "c", "input": "?", "expected": {"C3": {}}}
    assert not audit([added], [STATE | {"subset": True}]).faults


BOTH = after("A1", status="cancelled", refund=5)
PARTIAL = {
    "no calls": [],
    "names alone": [WRITES | {"calls": ["cancel", "refund"]}],
    "some of the calls": [LOOSELY | {"calls": CANCEL}],
    "some of the arguments": [
        WRITES | {"calls": [*CANCEL, call("refund", "A1")], "arguments": "subset"}
    ],
    "a guard on other tools": [WRITES | {"calls": [], "only": ["look_up"]}],
}


@pytest.mark.parametrize("kind", PARTIAL)
def test_calls_that_the_case_may_have_left_out_are_no_fault(audit, kind):
    result = audit([REFUNDING, task("c", "?", BOTH, None, *PARTIAL[kind])])
    assert_clean(result, ("not_played", "c"))


def test_the_calls_of_several_checks_are_played_together(audit):
    refund = WRITES | {"name": "r", "only": ["refund"], "calls": [call("refund", "A1", amount=5)]}
    checks = [WRITES | {"only": ["cancel"], "calls": CANCEL}, refund]
    named = LOOSELY | {"name": "n", "calls": ["cancel", "refund"]}
    assert_clean(audit([task("c", "?", BOTH, None, named, *checks)]))


def test_a_tool_that_is_flaky_on_purpose_is_called_again(audit):
    class Busy(Shop):
        busy = True

        def call(self, name, arguments):
            busy, self.busy = self.busy, False
            return "Error: busy" if busy else super().call(name, arguments)

    assert_clean(audit(SOUND, [STATE, *LIMITS], make=Busy))


def test_every_guard_on_an_episode_is_shown_to_fail(audit):
    guards = [
        {"name": "a", "kind": "not", "check": STATE | {"path": "B2.refund", "value": 99}},
        {"name": "b", "kind": "not", "check": LOOSELY | {"calls": ["refund"]}},
        {"name": "c", "kind": "tool_calls", "calls": [], "only": ["refund"]},
        {"name": "d", "kind": "state", "path": "B2", "value": ORDERS["B2"]},
    ]
    assert_clean(audit([CANCELLING], [STATE, *guards, *LIMITS]))


def test_an_environment_that_does_not_start_is_given_up_on(audit, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "hunter2-hunter2")

    def make(case):
        raise OSError("no database at hunter2-hunter2")

    cases = [CANCELLING | {"id": f"c{n}"} for n in range(4)]
    result = audit(cases, make=make, secrets_env=["SHOP_KEY"])
    assert found(result.faults) == [("environment_fails", "c0", "c1", "c2")]
    assert (found(result.unscored), result.cases) == ([("unscored", "c3")], 4)
    assert "no database" in result.faults[0].example
    assert "hunter2" not in result.faults[0].example


def test_an_environment_that_cannot_be_open_twice_says_so(audit):
    port = threading.Lock()

    class Listening(Shop):
        def __init__(self, case):
            if not port.acquire(blocking=False):
                raise OSError("the address is in use")
            super().__init__()

        close = staticmethod(port.release)

    (fault,) = audit(SOUND, make=Listening).faults
    assert fault.example.startswith("while another was open: ")


def test_an_environment_that_dies_is_a_fault(audit):
    class Frail(Shop):
        def call(self, name, arguments):
            return object() if name == "look_up" else super().call(name, arguments)

    result = audit([CANCELLING], make=Frail)
    assert (found(result.faults), result.unscored) == ([("environment_fails", "cancel")], ())
    assert result.agents["calls_everything"].unscored == 1


def test_a_start_that_differs_is_a_fault(audit, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "hunter2-hunter2")
    starts = itertools.count()

    def make(case):
        return Shop(case, copy.deepcopy(ORDERS) | {"run": f"hunter2-hunter2 {next(starts)}"})

    case = task("c", "?", CANCELLED["A1"], CANCEL)
    result = audit([case], [STATE | {"path": "A1"}], make, secrets_env=["SHOP_KEY"])
    assert found(result.faults) == [("unsteady_start", "c")]
    assert "$.run" in result.faults[0].example
    assert b"hunter2" not in msgspec.json.encode([result, *audit.rows.values()])


@pytest.mark.parametrize("calls", [CANCEL, None])
def test_state_that_outlives_a_row_is_a_fault(audit, calls):
    kept = copy.deepcopy(ORDERS)
    case = task("c", "Cancel order A1.", CANCELLED, calls)
    (fault,) = audit([case], make=lambda case: Shop(case, kept)).faults
    assert (fault.code, "earlier row" in fault.detail) == ("leaks_state", True)
    assert fault.example == 'at $.A1.status expected "open", got "cancelled"'


def test_state_that_each_start_resets_is_a_fault_only_if_rows_overlap(audit):
    kept = {}

    def make(case):
        kept.update(copy.deepcopy(ORDERS))
        return Shop(case, kept)

    (fault,) = audit(SOUND, make=make).faults
    assert (fault.code, "at the same time" in fault.detail) == ("leaks_state", True)
    alone = {"only": {"kind": "command", "argv": ["true"], "concurrency": 1}}
    assert_clean(audit(SOUND, make=make, targets=alone))


def test_what_cannot_be_seen_of_an_environment_is_noted(audit):
    class Silent:
        tools, call = Shop.tools, staticmethod(lambda name, arguments: "OK")

    case = {"id": "c", "input": "?", "expected": CANCEL}
    assert_clean(result := audit([case], [WRITES], lambda _: Silent()), ("untested", "c"))
    assert "tells no state" in result.notes[0].detail
    assert "whether it leaks" in audit([DECLINING | {"input": "?"}]).notes[0].detail


def test_slow_probes_tell_how_far_they_are(audit, monkeypatch):
    monkeypatch.setattr("calibrant.services.engine.environment_probes._QUIET_S", 0)
    observer, notes = Observer(), []
    observer.note = notes.append
    audit([CANCELLING, DECLINING], observer=observer)
    assert notes[-1] == "1 of 2 done."


def test_every_environment_is_closed_and_a_stop_is_heeded(audit):
    opened = []

    class Closing(Shop):
        def __init__(self, case):
            super().__init__()
            opened.append(self)

        def close(self):
            self.orders = None

    class Stopping(Observer):
        def wants_to_stop(self):
            return bool(opened)

    with pytest.raises(Interrupted):
        audit(SOUND, make=Closing, observer=Stopping())
    assert [shop.orders for shop in opened] == [None] * 5


def test_with_no_environment_the_tools_are_those_that_are_named(audit, tmp_path):
    answer = {"case": "c", "output": "Done.", "tool_calls": [{"name": "search"}], "state": {}}
    (tmp_path / "answers.jsonl").write_bytes(msgspec.json.encode(answer))
    result = audit(
        [{"id": "c", "input": "Order A1", "expected": ["cancel"]}],
        [LOOSELY],
        make=None,
        tools=[tool("look_up")],
        targets={"old": {"kind": "recorded", "path": "answers.jsonl"}},
    )
    made = [(c.name, c.arguments) for c in audit.rows["c", "calls_everything"].tool_calls]
    assert made == [("look_up", {"order_id": "A1"}), ("cancel", {}), ("search", {})]
    assert found(result.faults) == [("worthless_passes", "c")]


def test_with_no_environment_the_untouched_state_is_not_known(audit):
    assert_clean(audit(SOUND, [STATE, *LIMITS], None), ("untested", "cancel", "refund", "decline"))


def test_retrieval_is_audited_with_the_passages_as_sources(audit):
    fact = "The tower is 330 metres tall and had 6,318,000 visitors."
    graded = {"kind": "retrieval", "metric": "ndcg", "value": {"d2": 1, "d1": 3}}
    cases = [
        {"id": "ids", "input": "?", "expected": ["d1"], "checks": [{"kind": "retrieval"}]},
        {"id": "more", "input": "?", "expected": ["d1", "d3"], "checks": [{"kind": "retrieval"}]},
        {"id": "fact", "input": "?", "expected": fact, "checks": [graded]},
    ]
    sourced = [{"kind": "no_unsourced_figures"}, {"kind": "cites_sources", "from_input": True}]
    result = audit(cases, sourced, None)
    assert_clean(result)
    assert (result.controls["right"].means, list(result.agents)) == (
        {"retrieval": 1},
        ["does_nothing", "says_done"],
    )
    result = audit(cases[1:2], [{"name": "top", "kind": "retrieval", "k": 1}], None)
    assert found(result.faults) == [("right_answer_fails", "more")]


def test_a_case_may_begin_with_tool_messages_and_an_image(audit):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    made = {"id": "1", "function": {"name": "cancel", "arguments": '{"order_id": "B2"}'}}
    chat = [
        {"role": "user", "content": [{"type": "text", "text": "Cancel this."}, image]},
        {"role": "assistant", "content": None, "tool_calls": [made]},
        {"role": "tool", "tool_call_id": "1", "content": "Error: it has shipped"},
        {"role": "user", "content": [image]},
    ]
    strict = {"kind": "max_tool_errors", "errors": 0}
    assert_clean(audit([CANCELLING | {"input": chat}, DECLINING], [STATE, strict]))
    plain = [{"id": n, "input": chat, "expected": n} for n in ("yes", "no")]
    result = audit(plain, [{"kind": "equals"}], None)
    assert (result.faults, result.agents) == ((), msgspec.UNSET)
    assert b"agents" not in msgspec.json.encode(result)
