"""A row of promptfoo's CSV as the test that it stands for."""

import re
from typing import Any

from calibrant.shared.promptfoo.assertions import LISTS, split_list
from calibrant.shared.promptfoo.findings import Place, Unsupported
from calibrant.shared.promptfoo.nunjucks import SPACE

# A cell that starts with none of promptfoo's types is the whole expected answer.
_TYPES = """
    agent-rubric answer-relevance bleu classifier contains contains-all contains-any contains-html
    contains-json contains-sql contains-xml context-faithfulness context-recall context-relevance
    conversation-relevance cost equals factuality finish-reason g-eval gleu guardrails icontains
    icontains-all icontains-any is-html is-json is-refusal is-sql is-valid-function-call
    is-valid-openai-function-call is-valid-openai-tools-call is-xml javascript latency levenshtein
    llm-rubric meteor model-graded-closedqa model-graded-factuality moderation perplexity
    perplexity-score pi python regex rouge-[lns] ruby search-rubric similar similar:cosine
    similar:dot similar:euclidean skill-used starts-with tool-call-f1 trace-error-spans
    trace-span-count trace-span-duration trajectory:[a-z-]+ webhook word-count
"""
_TYPED = re.compile(
    rf"((?:not-)?(?:{'|'.join(_TYPES.split())}))(?:\(([0-9]+(?:\.[0-9]+)?)\))?(?::(.*))?", re.DOTALL
)
_OLDER = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}


def row_as_test(row: dict[str, str], place: Place) -> dict[str, Any]:
    """Its assertions are cells, by column, for `cell_as_assertion`."""
    test: dict[str, Any] = {"vars": {}, "assert": {}, "options": {}, "metadata": {}}
    for column, cell in row.items():
        if not column.startswith("__"):
            test["vars"][column] = cell
        elif not cell.strip(SPACE):
            continue
        elif column.startswith("__expected"):
            test["assert"][column] = cell.strip(SPACE), row.get("__metric") or None
        elif column in ("__prefix", "__suffix"):
            test["options"][column[2:]] = cell
        elif column == "__description":
            test["description"] = cell
        elif column.startswith("__metadata:"):
            key = column.partition(":")[2]
            items = [each.strip().replace("\\,", ",") for each in re.split(r"(?<!\\),", cell)]
            test["metadata"][key.removesuffix("[]")] = items if key.endswith("[]") else cell
        elif column != "__metric":
            raise Unsupported("this column has no counterpart", place / column)
    return test


def cell_as_assertion(cell: str, metric: str | None) -> dict[str, Any]:
    prefix, colon, rest = cell.partition(":")
    if colon and prefix in _OLDER:
        cell = f"{_OLDER[prefix]}:{rest}"
    if not (typed := _TYPED.fullmatch(cell)):
        return {"type": "equals", "value": cell, "metric": metric}
    kind, threshold, value = typed[1].removeprefix("not-"), typed[2], (typed[3] or "").strip(SPACE)
    assertion = {"type": typed[1], "value": split_list(value) if kind in LISTS else value}
    if threshold and kind in ("latency", "cost"):
        return assertion | {"threshold": float(threshold), "metric": metric}
    return assertion | {"metric": metric}
