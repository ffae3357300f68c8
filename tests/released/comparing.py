"""Today's output may have more than a release's, but never less, and no other value."""

import json

from tests.support.cli import read_lines

PROSE = frozenset({"detail", "remedy", "reason", "message"})
"""Sentences for people, which may be reworded."""
OF_ONE_RUN = frozenset(
    {"run", "created_at", "latency", "latency_ms", "snapshot", "baseline", "candidate"}
)
"""What differs between two runs of one version too."""
_GROWING = ("warnings", "advisories")


def results(folder):
    """What programs read of an `--out` folder."""
    files = {
        name: json.loads((folder / f"{name}.json").read_text()) for name in ("scorecard", "verdict")
    }
    return files | {"rows": read_lines(folder / "rows.jsonl")}


def assert_kept(released, today, ignoring=frozenset()):
    found = list(losses(released, today, ignoring))
    assert not found, "\n".join(found[:20])


def losses(released, today, ignoring, path="$"):
    if isinstance(released, dict) and isinstance(today, dict):
        for key, value in released.items():
            if key not in today:
                yield f"{path}.{key} is gone"
            elif key not in ignoring:
                yield from losses(value, today[key], ignoring, f"{path}.{key}")
    elif isinstance(released, list) and isinstance(today, list) and path.endswith(_GROWING):
        for item in released:
            if all(any(losses(item, other, ignoring)) for other in today):
                yield f"{path} lost {item}"
    elif isinstance(released, list) and isinstance(today, list):
        if len(released) != len(today):
            yield f"{path} had {len(released)} items, and has {len(today)}"
        for at, pair in enumerate(zip(released, today, strict=False)):
            yield from losses(*pair, ignoring, f"{path}[{at}]")
    elif not _same(released, today):
        yield f"{path} was {released!r:.200}, and is {today!r:.200}"


def _same(released, today):
    """Adding up in another order may change the last digits of a figure."""
    if float in (type(released), type(today)) and {type(released), type(today)} <= {int, float}:
        return abs(released - today) < 1e-9
    return type(released) is type(today) and released == today
