"""Checks that ppi-python gives vectors.json, which the default tests hold the product to.

Each table counts the labelled rows as [[judge and people fail, only people pass], [only the judge
passes, both pass]], and the unlabelled rows as [the judge fails, the judge passes].
"""

import json
import math
import random
import sys
from pathlib import Path

import numpy as np
from ppi_py import ppi_mean_pointestimate

VECTORS = Path(__file__).with_name("vectors.json")
EDGES = [
    ([[50, 0], [0, 50]], [450, 450]),  # A perfect judge.
    ([[50, 0], [0, 50]], [20, 980]),  # Its weight is clipped at 1.
    ([[5, 45], [40, 10]], [400, 600]),  # Worse than chance: clipped at 0.
    ([[0, 10], [0, 30]], [100, 300]),  # Labels all alike.
    ([[0, 0], [7, 23]], [9, 300]),  # No label on a failed row.
    ([[60, 15], [5, 70]], [3, 4]),  # Hardly any row left.
]


def tables():
    yield from EDGES
    rng = random.Random(0)
    for _ in range(24):
        labelled = [[rng.randint(0, most) for most in row] for row in ((80, 25), (25, 80))]
        scale = rng.uniform(0.5, 20)
        yield labelled, [round(sum(row) * scale * rng.uniform(0.7, 1.3)) for row in labelled]


def point_estimate(labelled, unlabelled):
    counts = np.ravel(labelled)
    people, judge = (np.repeat(values, counts) for values in ([0.0, 1, 0, 1], [0.0, 0, 1, 1]))
    return ppi_mean_pointestimate(people, judge, np.repeat([0.0, 1], unlabelled)).item()


found = [[*table, point_estimate(*table)] for table in tables()]
if "--write" in sys.argv:
    VECTORS.write_text("[\n" + ",\n".join(map(json.dumps, found)) + "\n]\n")
for new, kept in zip(found, json.loads(VECTORS.read_text()), strict=True):
    assert new[:2] == kept[:2], (new, kept)
    assert math.isclose(new[2], kept[2], abs_tol=1e-12), (new, kept)
print(f"ppi-python gives all {len(found)} estimates in {VECTORS.name}.")
