"""The same work in Inspect AI. Arguments: URL ROWS."""

import os
import sys

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes

url, rows = sys.argv[1], int(sys.argv[2])
os.environ.update(STUB_BASE_URL=url, STUB_API_KEY="none")
samples = [Sample(id=f"c{n}", input=f"q{n}", target=f"Route q{n}") for n in range(rows)]
[log] = inspect_ai.eval(
    inspect_ai.Task(dataset=samples, scorer=includes()),
    model="openai-api/stub/stub",
    max_connections=64,
    display="none",
)
assert log.results.completed_samples == rows
assert log.results.scores[0].metrics["accuracy"].value == 1
