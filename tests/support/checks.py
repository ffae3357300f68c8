"""Grades one answer with one check, the way the pipeline does."""

from calibrant.shared.cases import Case
from calibrant.shared.checks import parse_check
from calibrant.shared.checks.grading import Grading
from calibrant.shared.reasoning import without_reasoning
from calibrant.shared.rows import Answer


def grade(check, answer, expected=None, input="A question?"):
    grading, case = Grading([parse_check(check)]), Case("c1", input, expected)
    assert list(grading.problems(case)) == []
    answer = Answer(output=answer) if isinstance(answer, str) else answer
    answer = without_reasoning(answer)
    [result] = grading.grade(case, answer).values()
    assert all(0 <= start <= end <= len(answer.output) for start, end in result.spans)
    return result


def problems(check, expected=None, input="A question?"):
    return " ".join(Grading([parse_check(check)]).problems(Case("c1", input, expected)))


def marked(text, result):
    """The words that a result points at."""
    return [text[start:end] for start, end in result.spans]
