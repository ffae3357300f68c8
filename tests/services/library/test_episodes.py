import asyncio
import contextvars

import pytest

import calibrant
from calibrant.client import BadInput


def counter(step=1):
    class Counter:
        tools = [{"name": "bump"}]

        def __init__(self, case):
            self.count = case["metadata"]["start"]

        def call(self, name, arguments):
            self.count += step
            return self.count

        def state(self):
            return self.count

    return Counter


def agent(request):
    last = request["messages"][-1]
    return (
        f"It is {last['content']}."
        if last["role"] == "tool"
        else {"tool_calls": [{"name": "bump"}]}
    )


def user(request):
    return "###STOP###" if request["prompt"][-2] in request["system"][-1] else "Again."


def counting(**keys):
    def reached(case, answer):
        return answer["state"] == case["metadata"]["goal"]

    usual = {
        "name": "counting",
        "cases": [
            {"id": f"from{n}", "input": "Count.", "metadata": {"start": n, "goal": 7}}
            for n in (4, 6)
        ],
        "environment": counter(),
        "user": {"model": user, "instructions": "Go on to {{ goal }}"},
        "checks": [reached],
    }
    return calibrant.Suite(**usual | keys)


def test_an_environment_and_a_user_may_be_functions():
    result = calibrant.evaluate(counting(), {"mine": agent})
    result.assert_passed()
    assert [(row.state, row.user.calls) for row in result.rows()] == [(7, 3), (7, 1)]


@pytest.mark.parametrize("limit", ["max_turns", "max_steps"])
def test_the_limits_are_keys_of_a_suite(limit):
    with pytest.warns(UserWarning, match=limit):
        long, short = calibrant.evaluate(counting(**{limit: 2}), {"mine": agent}).rows()
    assert (long.ended_by, short.status) == (limit, "ok")


async def test_an_async_environment_runs_on_the_callers_loop_with_its_context():
    loop, tenant, seen = asyncio.get_running_loop(), contextvars.ContextVar("tenant"), []
    tenant.set("north")

    class World(counter()):
        async def close(self):
            seen.append((asyncio.get_running_loop(), tenant.get()))

    suite = counting(environment={"function": World, "timeout_s": 30})
    (await calibrant.evaluate_async(suite, {"mine": agent})).assert_passed()
    assert seen == [(loop, "north")] * 2


def test_resuming_needs_the_same_environment_and_user():
    def broken(request):
        raise RuntimeError("not yet")

    first = calibrant.evaluate(counting(), {"mine": broken})
    with pytest.raises(BadInput, match="again: <callable environment>, <callable user>"):
        calibrant.evaluate(targets={"mine": agent}, resume=first)
    with pytest.raises(BadInput, match="differs in its prompt"):
        calibrant.evaluate(counting(environment=counter(step=2)), {"mine": agent}, resume=first)
    meek = {"model": lambda request: "###STOP###", "instructions": "Go on to {{ goal }}"}
    with pytest.raises(BadInput, match="differs in its prompt"):
        calibrant.evaluate(counting(user=meek), {"mine": agent}, resume=first)
    calibrant.evaluate(counting(), {"mine": agent}, resume=first).assert_passed()


def test_a_bare_function_is_no_user():
    with pytest.raises(BadInput, match='"model": function'):
        calibrant.evaluate(counting(user=user), {"mine": agent})
