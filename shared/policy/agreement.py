"""The gate's rules on the judge's agreement with its reference."""

from calibrant.shared.calibration.standing import Standing
from calibrant.shared.policy.verdict import Finding
from calibrant.shared.suite.judge import Judge


def agreement_findings(
    judge: Judge | None, standing: Standing | None, required: tuple[str, ...]
) -> tuple[list[Finding], list[Finding]]:
    """The reasons and the advisories, for a lane that requires those dimensions."""
    raise NotImplementedError
