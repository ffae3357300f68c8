"""What episodes do to a scorecard, and to the verdict on it."""

from decimal import Decimal

import pytest
from msgspec import UNSET
from msgspec.structs import replace

from calibrant.shared.gate.decide import decide
from calibrant.shared.report.reasons import behind_warning
from calibrant.shared.report.selection import Facets
from calibrant.shared.rows import NO_FAULTS, PROVIDER_ERROR, Simulated, lacks_answer
from calibrant.shared.scorecard.baseline import baseline_of
from calibrant.shared.scorecard.model import PerEpisode
from tests.shared.report.test_terminal import words
from tests.support.episode_rows import REFUND, cut_short, episode, said, user
from tests.support.scoring import row, rows, scorecard, snapshot

CENT = Decimal("0.01")
NOT_THE_AGENTS = ("environment", "user", "size")


def target(*given):
    return scorecard(given).targets["agent"]


def warnings(*given):
    return [(w.code, w.detail) for w in scorecard(given).all_warnings if w.code != "provisional"]


def verdict(gate, given, before=None):
    pinned = snapshot(gate=gate)
    return decide(pinned, None, scorecard(given, pinned, baseline=before))


def test_steps_turns_and_tool_errors_are_counted_over_the_conversations():
    given = episode("a"), episode("b", messages=(user("Hi"), said("Hello"))), row("c", state=1)
    figures = target(*given, row("d")).episodes
    assert (figures.rows, figures.conversations) == (3, 2)
    assert figures.steps == PerEpisode(total=5, mean=2.5, most=4, rows=2)
    assert (figures.turns.total, figures.tool_errors.total, figures.tool_errors.rows) == (3, 1, 1)
    assert "steps 2.5 most 4, in 2 rows" in words(scorecard(given))


@pytest.mark.parametrize("fields", [{}, {"contexts": ("a",)}])
def test_a_run_of_single_replies_gains_no_line(fields):
    text = words(scorecard(rows("+-", cost_usd=CENT, **fields)))
    assert "cost per pass" in text
    assert not any(word in text for word in ("Episodes", "solved", "Simulated", "steps"))


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (episode("b", "-", cost_usd=CENT), "$0.0200"),
        (cut_short("b", "environment", cost_usd=CENT), "$0.0200"),
        (episode("b", "-"), "unknown"),
        (cut_short("b", "environment"), "unknown"),
        (row("b", "!", status="error", ended_by="environment"), "$0.0100"),
    ],
)
def test_a_solved_task_bears_the_cost_of_the_others(other, expected):
    text = words(scorecard([episode("a", cost_usd=CENT), other]))
    assert f"cost per solved task {expected}" in text
    assert "cost per pass" not in text


def test_nothing_solved_is_no_cost_of_zero():
    card = scorecard([episode("a", "-", cost_usd=CENT)])
    assert card.targets["agent"].cost_per_pass_usd is None
    assert "cost per solved task none solved" in words(card)


def test_the_unknown_cost_of_an_episode_that_broke_off_is_under_no_ceiling():
    given = [episode("a", cost_usd=CENT), cut_short("b", "environment")]
    assert verdict({"max_cost_usd": 1, "min_coverage": 0.5}, given).verdict == "inconclusive"


def test_the_simulated_user_is_apart_from_the_agent_and_in_the_total():
    took = Simulated(calls=2, cost_usd=Decimal(3), latency_ms=9000)
    given = [
        episode("a", cost_usd=CENT, latency_ms=5, user=took),
        cut_short("b", "user", cost_usd=CENT, user=Simulated(calls=3, error="HTTP 500")),
    ]
    card = target(*given)
    assert (card.cost.usd, card.latency.p95_ms, card.faults) == (2 * CENT, 5, NO_FAULTS)
    assert (card.user.calls, card.user.failures, card.user.cost.usd) == (5, 1, 3)
    assert "5 failed in 1 row p50 / p95 9.0 s / 9.0 s an episode cost $3.00 total cost $3.02" in (
        words(scorecard(given))
    )
    ceilings = {"max_cost_usd": 1, "max_p95_latency_ms": 10, "max_crashes": 0, "min_coverage": 0.5}
    assert verdict(ceilings, given).verdict == "pass"


def test_a_user_of_unknown_cost_makes_the_total_a_lower_bound():
    given = [episode(cost_usd=CENT, user=Simulated(calls=2))]
    assert "cost unknown total cost at least $0.0100" in words(scorecard(given))


@pytest.mark.parametrize("ended_by", NOT_THE_AGENTS)
@pytest.mark.parametrize("replayed", [False, True])
def test_the_harness_failure_lowers_coverage_and_is_nobodys_fault(ended_by, replayed):
    given = [episode("a"), cut_short("b", ended_by, faults=UNSET, replayed=replayed)]
    assert target(*given).faults == NO_FAULTS
    [reason] = verdict({"max_crashes": 0}, given).reasons
    assert reason.code == "coverage"
    assert any(
        f"(1 {w})" in reason.detail
        for w in ("environment failed", "simulated user failed", "too large")
    )


@pytest.mark.parametrize("rule", [{"max_new_failures": 9}, {"max_drop": 0.05}])
@pytest.mark.parametrize("ended_by", [*NOT_THE_AGENTS, UNSET])
def test_a_providers_error_does_not_excuse_an_episode_that_broke_off(rule, ended_by):
    broken = [cut_short(f"c{n}", ended_by, faults=PROVIDER_ERROR) for n in range(90, 100)]
    gate = {"min_coverage": 0.9, "checks": {"answer": rule}}
    before = baseline_of("b", rows("+" * 100))
    assert verdict(gate, rows("+" * 90) + broken, before).verdict == "inconclusive"


def test_the_baselines_failed_environments_make_up_for_none_of_the_runs():
    def run(first):
        broken = range(first, first + 20)
        return [cut_short(n, "environment") if n in broken else row(n) for n in range(400)]

    gate = {"min_coverage": 0.9, "checks": {"answer": {"max_drop": 0.04}}}
    assert verdict(gate, run(0), baseline_of("b", run(20))).verdict == "inconclusive"


def test_running_out_is_a_failure_that_is_neither_empty_nor_capped():
    given = [cut_short("a", "max_steps", finish_reason="length"), cut_short("b", "max_turns")]
    assert warnings(*given) == [
        (
            "max_steps",
            "1 of agent's 2 episodes ran out of steps (`max_steps`). They fail every check.",
        ),
        (
            "max_turns",
            "1 of agent's 2 episodes ran out of turns (`max_turns`). They fail every check.",
        ),
    ]
    card = scorecard(given)
    assert "out of steps 1 of 2 out of turns 1 of 2" in words(card)
    assert "empty 0" in words(card)
    wanted = behind_warning(card.notices[0], card).facets
    assert [each.case for each in given if wanted <= Facets(None).of(each)] == ["a"]
    gate = {"checks": {"answer": {"max_new_failures": 0}}}
    assert verdict(gate, given, baseline_of("b", [row("a"), row("b")])).verdict == "blocked"


def test_an_answer_that_is_empty_is_still_called_so():
    found = dict(warnings(cut_short("a", "max_steps"), row("b", "-", status="empty")))
    assert found["empty_answers"].startswith("1 of agent's 2 answers are empty")


def test_conversations_that_only_end_alike_are_no_identical_answers():
    def chats(first, mark="+", **fields):
        bye = user("Thanks"), said("You are welcome, and have a very good rest of the day!")
        talks = ((user("Hi"), said(first.format(n)), *bye) for n in range(5))
        return [episode(n, mark, talk, **fields) for n, talk in enumerate(talks)]

    assert warnings(*chats("It is {}.")) == []
    assert warnings(*chats("Done.", state={})) == []
    assert [code for code, _ in warnings(*chats("Done.", "-", state={}))] == ["identical_answers"]


def test_a_row_stripped_of_its_conversation_cannot_be_graded_again():
    assert not lacks_answer(episode(messages=REFUND))
    assert lacks_answer(replace(episode(), messages=UNSET))


def test_a_field_that_was_skipped_for_its_shape_is_told_from_one_that_is_unknown():
    names = ("messages", "contexts", "cost_usd", "messages.audio", "mood")
    messages, contexts, cost, keys, rest = (
        text for _, text in warnings(row("a", unknown_fields=names))
    )
    assert "`messages` in a shape" in messages
    assert "each with a `role`" in messages
    assert "`id` and `text`" in contexts
    assert "number of dollars" in cost
    assert "were read" in keys
    assert "audio" in keys
    assert rest.partition(", which")[0] == "agent reported `mood`"
