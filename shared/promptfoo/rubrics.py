"""`llm-rubric` as the judge's dimensions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from calibrant.shared.promptfoo.cases import Test
from calibrant.shared.promptfoo.findings import Findings, Unsupported
from calibrant.shared.promptfoo.names import slug, unused
from calibrant.shared.promptfoo.providers import Target, read_provider

_OWN = {"description": "The answer meets the criteria of its case.", "needs_criteria": True}
_NONE = "This test has no rubric of its own, so any answer will do."


def choose_grader(
    tests: list[Test], targets: Mapping[str, Target], folder: Path, findings: Findings
) -> Target | None:
    """A suite has one judge, so a rubric for any other grader is taken out of its test."""
    models = [name for name, target in targets.items() if target["kind"] != "http"]
    chosen: Target | None = None
    for test in tests:
        rubrics, test.asserted.rubrics = test.asserted.rubrics, []
        for rubric in rubrics:
            with test.asserted.losing(
                "the rubric", rubric.grader[1] if rubric.grader else rubric.place
            ):
                if rubric.grader:
                    grader = read_provider(*rubric.grader, folder, findings)[1]
                elif chosen:
                    grader = chosen
                elif models:
                    grader = targets[models[0]]
                    findings.note(rubric.place, f"no grader is named, so `{models[0]}` judges")
                else:
                    raise Unsupported("no model can judge it: name one as its `provider`")
                if grader != (chosen := chosen or grader):
                    raise Unsupported("a suite has one judge, and an earlier rubric has another")
                test.asserted.rubrics.append(rubric)
    return chosen


def dimensions_of(tests: list[Test]) -> tuple[dict[str, Any], list[list[str]]]:
    """A rubric that every test has is a dimension. The rest, given for each test, share one."""
    texts = [[rubric.text for rubric in test.asserted.rubrics] for test in tests]
    shared = {r.text: r for r in tests[0].asserted.rubrics if all(r.text in own for own in texts)}
    dimensions: dict[str, Any] = {}
    for text, rubric in shared.items():
        dimensions[unused(slug(rubric.metric, "rubric"), dimensions)] = {"description": text}
    criteria = [[text for text in own if text not in shared] for own in texts]
    if not any(criteria):
        return dimensions, criteria
    dimensions[unused("own-rubric", dimensions)] = _OWN
    return dimensions, [own or [_NONE] for own in criteria]
