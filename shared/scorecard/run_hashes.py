"""The hashes that tie a run's figures to what produced them."""

from collections.abc import Mapping

from msgspec.structs import replace

from calibrant.shared.checks.version import GRADER_VERSION
from calibrant.shared.hashing import digest
from calibrant.shared.rows import GradedBy
from calibrant.shared.snapshot import Snapshot
from calibrant.shared.suite.variants import prompt_parts, variant_settings

_OWN = "judge."


def run_hashes(snapshot: Snapshot, *, judged: bool) -> dict[str, str]:
    """Figures carry over from one snapshot to another exactly as long as these are the same."""
    suite = snapshot.suite
    hashes = {
        "cases": snapshot.all_cases or snapshot.cases,
        "prompt": digest(prompt_parts(suite)),
        "checks": suite.checks_hash(),
    }
    if suite.variants:
        hashes["variants"] = digest(variant_settings(suite))
    if snapshot.grader:
        hashes["grader"] = str(snapshot.grader)
    if snapshot.check_code:
        hashes["check_code"] = snapshot.check_code
    if snapshot.callables:
        hashes["check_code"] = digest([hashes.get("check_code"), snapshot.callables])
    if judged and snapshot.standing:
        hashes["judge"] = snapshot.standing.chain
        hashes |= {_OWN + name: own for name, own in (snapshot.standing.chains or {}).items()}
    return hashes


def judges_in(hashes: Mapping[str, str]) -> dict[str, str]:
    """The fingerprint of each dimension that had a call of its own."""
    return {key.removeprefix(_OWN): own for key, own in hashes.items() if key.startswith(_OWN)}


def graded_by(snapshot: Snapshot) -> GradedBy:
    """What grades the snapshot's rows in this process."""
    return replace(grading_in(run_hashes(snapshot, judged=False)), version=GRADER_VERSION)


def grading_in(hashes: Mapping[str, str]) -> GradedBy:
    """What a run's hashes say of its grading, for rows that do not say it themselves."""
    checks, code = hashes.get("checks"), hashes.get("check_code")
    return GradedBy(checks=checks and checks[:16], code=code and code[:16])
