"""Two sides' recorded answers, and judges that choose between them."""

from tests.support.cli import write_lines, write_suite
from tests.support.judging import blocks, reply

HELPFUL = {"helpful": {"description": "It helps.", "anchors": {1: "Useless.", 5: "Solves it."}}}
PRICE = {"input": 1000, "output": 1000}


def choosing(worth):
    """A judge for which the better answer is the one of greater `worth`."""

    def judge(request):
        shown = dict(blocks(request.prompt))
        first, second = worth(shown["first_answer"]), worth(shown["second_answer"])
        return reply(helpful=2 + (first > second) - (first < second))

    return judge


def is_good(answer):
    return "good" in answer


def always_first(request):
    return reply(helpful=3)


def write_sides(folder, stub, old, new, cases=None, sections=None, **judge):
    """An answer is its text or its record. None is no answer."""
    cases = cases or [{"id": f"c{n}", "input": f"q{n}", "expected": "x"} for n in range(len(old))]
    targets = {name: {"kind": "recorded", "path": f"{name}.jsonl"} for name in ("old", "new")}
    member = stub.target(model="the-judge", price=PRICE, retries=0)
    judge = {"chain": [member], "dimensions": HELPFUL} | judge
    write_suite(folder, cases, targets=targets, judge=judge, **sections or {})
    for name, answers in (("old", old), ("new", new)):
        records = [{"output": each} if isinstance(each, str) else each for each in answers]
        lines = [{"case": f"c{n}"} | each for n, each in enumerate(records) if each is not None]
        write_lines(folder / f"{name}.jsonl", lines)
    return folder


def mostly_better(count):
    """The new side wins three cases of four, always with the longer answer."""
    old = [f"bad {n}" if n % 4 else f"good, and at length {n}" for n in range(count)]
    new = [f"good, and at length {n}" if n % 4 else f"bad {n}" for n in range(count)]
    return old, new
