"""How long a filtered page of a run takes, on 20,000 rows and on ten times as many."""

import sqlite3
import time
from contextlib import ExitStack, closing
from statistics import median
from urllib.request import urlopen

from tests.support.cli import Cli
from tests.support.large_run import blocked_run
from tests.support.reports import viewing

SIZES = (20_000, 200_000)
ROUNDS = 15
FILTERS = (
    "",
    "result=pass&start=19000",
    "result=lost",
    "tag=rare&result=fail",
    "status=timeout",
    "result=fail&text=guaranteed",
    "text=guaranteed",
)


def seconds(url):
    started = time.perf_counter()
    with urlopen(url) as response:
        response.read()
    return time.perf_counter() - started


def show(name, small, large):
    print(f"{name:36}{small * 1000:8,.0f} ms {large * 1000:8,.0f} ms {large / small:6.2f} times")


def pages(folder):
    clis = [
        Cli(folder / str(size), CALIBRANT_DATABASE_URL=f"sqlite:///{folder}/{size}.db")
        for size in SIZES
    ]
    for cli, size in zip(clis, SIZES, strict=True):
        cli.patience_s = 1800
        blocked_run(cli, size)
    measure(folder, clis)


def measure(folder, clis):
    with ExitStack() as stack:
        urls = [stack.enter_context(viewing(cli, "latest")) for cli in clis]

        def each(query):
            return [seconds(f"{url}?{query}") for url in urls]

        show("a new process's first page", *each("tag=rare&result=fail"))
        for query in FILTERS:
            rounds = [each(query) for _ in range(ROUNDS)]
            show(query or "no filter", *map(median, zip(*rounds, strict=True)))
        show("text=guaranteed&search=all", *each("text=guaranteed&search=all"))
        for size in SIZES:
            with closing(sqlite3.connect(folder / f"{size}.db")) as db, db:
                db.execute("DELETE FROM row_indexes")
        show("the first page, with no index", *each("result=lost"))
