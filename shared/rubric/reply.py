"""Reading a judge's reply. Whatever cannot be read is unscored: there is no default score."""

import json
import re
from collections.abc import Iterator
from typing import Any

from calibrant.shared.checks.base import quote
from calibrant.shared.files.surrogates import mend_surrogates
from calibrant.shared.rows import Score
from calibrant.shared.suite.judge import Design, Judge

_OBJECT_OR_THOUGHT = re.compile(r'\{\s*"|<(/?)(?:think|thinking|reasoning)>', re.IGNORECASE)
_KEY = re.compile(r'"([^"]*)"\s*:')
_NUMBER = re.compile(r"\s*-?\d{1,9}(\.\d+)?\s*")
# Lenient only about raw line breaks in a reason, which models often leave unescaped.
_decode = json.JSONDecoder(strict=False).raw_decode


def read_scores(judge: Judge, text: str) -> dict[str, Score]:
    """An entry for every dimension of the rubric, unscored where the reply gives no valid score."""
    readings = [
        {name: _score(scores.get(_key(name)), judge.agreement) for name in judge.dimensions}
        for scores in _score_objects(judge, text)
    ]
    if not readings:
        reason = f"the judge's reply holds no scores that can be read: {quote(text)}"
        return dict.fromkeys(judge.dimensions, Score(None, reason))
    return {name: _agreed([reading[name] for reading in readings]) for name in judge.dimensions}


def _agreed(scores: list[Score]) -> Score:
    # One of two verdicts may be quoted from the answer under test, and there is no telling which.
    if len({score.score for score in scores}) > 1:
        return Score(None, "the judge's reply gives more than one score")
    return scores[-1]


def _score_objects(judge: Judge, text: str) -> Iterator[dict[str, Any]]:
    names = {_key(name) for name in judge.dimensions}
    for found in _objects(text, names):
        scores = found.get("scores", found)
        if isinstance(scores, dict) and names & {_key(name) for name in scores}:
            yield {_key(name): entry for name, entry in scores.items()}


def _objects(text: str, names: set[str]) -> list[dict[str, Any]]:
    """The outermost JSON objects that are not part of the model's thinking aloud.

    There are none if one that began to give scores is broken, as the rest may only be quoted.
    """
    objects: list[dict[str, Any]] = []
    position, thinking, broken = 0, False, False
    while match := _OBJECT_OR_THOUGHT.search(text, position):
        position = match.end()
        if match[1] is not None:
            thinking = not match[1]
            # Some servers strip the opening tag, so a closing one discards all that came before.
            if not thinking:
                objects, broken = [], False
        elif not thinking:
            try:
                found, position = _decode(text, match.start())
            except json.JSONDecodeError as error:
                position = max(position, error.pos)
                keys = map(_key, _KEY.findall(text, match.start(), position))
                broken = broken or not names.union(["scores"]).isdisjoint(keys)
            except (RecursionError, ValueError):
                return []
            else:
                objects.append(found)
    return [] if broken else objects


def _score(entry: object, design: Design) -> Score:
    if entry is None:
        return Score(None, "the judge did not score this dimension")
    given, reason = entry, ""
    if isinstance(entry, dict):
        given, reason = entry.get("score"), mend_surrogates(str(entry.get("reason") or ""))
    number = float(given) if isinstance(given, str) and _NUMBER.fullmatch(given) else given
    if type(number) in (int, float) and number in range(design.scale[0], design.scale[1] + 1):
        return Score(int(number), reason)  # type: ignore[call-overload]
    low, high = design.scale
    fault = f"{quote(json.dumps(given))} is not a whole number from {low} to {high}"
    fault = "the judge gave no score" if given is None else f"the judge's score {fault}"
    return Score(None, f"{fault}: {reason}" if reason else fault)


def _key(name: str) -> str:
    return name.strip().casefold()
