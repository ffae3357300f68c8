"""The operator's `access`: which lanes a request may use, and what counts in them."""

from calibrant.services.api.request_answers import was_brought
from calibrant.shared.errors import Forbidden
from calibrant.shared.gate.verdict import DEFAULT_LANE
from calibrant.shared.messages import RunRequest
from calibrant.shared.operator.model import Access
from calibrant.shared.pipeline.run_setup import Options
from calibrant.shared.scorecard.baseline import Baseline
from calibrant.shared.suite.loading import LoadedSuite


def check_access(request: RunRequest, suite: LoadedSuite, access: Access) -> bool:
    """Whether only the server's own measurements count. Leaving things out is the gate's affair."""
    lane = request.lane or DEFAULT_LANE
    if access.lanes is not None and lane not in access.lanes:
        raise Forbidden(f"The operator allows only these lanes: {', '.join(access.lanes)}.")
    if lane not in access.no_brought_answers:
        return False
    if request.answers:
        raise Forbidden(f"The operator does not accept brought answers in the lane {lane}.")
    if isinstance(request.baseline, Baseline):
        raise Forbidden(f"In the lane {lane} a baseline must be a run on this server.")
    if request.repeats and request.repeats < suite.spec.repeats:
        raise Forbidden(f"The lane {lane} needs at least the suite's {suite.spec.repeats} repeats.")
    return True


def refuse_pushed_answers(suite: LoadedSuite, options: Options) -> None:
    for name, target in suite.spec.targets.items():
        if name in (options.targets or ()) and was_brought(target):
            raise Forbidden(
                f"The operator does not accept brought answers in the lane "
                f"{options.lane or DEFAULT_LANE}, and those of {name} came with the push."
            )
