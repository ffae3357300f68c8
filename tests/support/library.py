"""A suite of sums written in Python, and agents for it."""

import calibrant

ALL_RIGHT = {"checks": {"contains": {"min_rate": 1}}}


def sums(count=4, **keys):
    cases = [{"id": f"c{n}", "input": f"{n} + 100", "expected": str(n + 100)} for n in range(count)]
    usual = {"name": "sums", "cases": cases, "checks": [{"kind": "contains"}]}
    return calibrant.Suite(**usual | keys)


def add(request):
    return str(sum(map(int, request["prompt"].split("+"))))


def wrong_on(*ids):
    return lambda request: "no idea" if request["id"] in ids else add(request)


def outputs(result):
    return [row.output for row in result.rows()]
