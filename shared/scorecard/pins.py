"""The hashes that tie a run's figures to what produced them."""

from calibrant.shared.hashing import digest
from calibrant.shared.snapshot import Snapshot


def pins(snapshot: Snapshot, *, judged: bool) -> dict[str, str]:
    """Figures carry over from one snapshot to another exactly as long as these are the same."""
    suite = snapshot.suite
    hashes = {
        "cases": snapshot.cases,
        "prompt": digest([suite.system, suite.prompt, suite.tools]),
        "checks": digest(suite.checks),
    }
    if judged and snapshot.standing:
        hashes["judge"] = snapshot.standing.chain
    return hashes
