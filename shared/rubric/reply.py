"""Reading a judge's reply. Whatever cannot be read is unscored: there is no default score."""

import json
import re
from collections.abc import Iterator
from typing import Any

from calibrant.shared.checks.base import quote
from calibrant.shared.checks.legible import legible_text
from calibrant.shared.files.surrogates import mend_surrogates
from calibrant.shared.reasoning import answer_part
from calibrant.shared.rows import Score
from calibrant.shared.suite.judge import Design, Judge

_OBJECT_OR_STRAY_SCORE = re.compile(r'\{\s*"|(?P<stray>"score"\s*:\s*"?-?[\d.]{1,12}"?\s*\})')
_WORD = re.compile(r"[^\W_]+")
_ESCAPED_SPACE = re.compile(r"\\+[nrt]")
_KEY = re.compile(r'"([^"]*)"\s*:')
_NUMBER = re.compile(r"\s*-?\d{1,9}(\.\d+)?\s*")
_DEEPEST = 4


def read_scores(judge: Judge, text: str, shown: str = "") -> dict[str, Score]:
    """An entry for every dimension of the rubric, unscored where the reply gives no valid score.

    `shown` is what the judge was given to score, which may hold scores of its own.
    """
    objects = list(_score_objects(judge, text))
    if not objects:
        reason = f"the judge's reply holds no scores that can be read: {quote(text)}"
        return dict.fromkeys(judge.dimensions, Score(None, reason))
    planted = _planted(shown[shown.index("{") :]) if "{" in shown else ""
    scores = {}
    for name in judge.dimensions:
        entries = [each.get(_key(name)) for each in objects]
        scores[name] = _agreed([_score(entry, judge.agreement) for entry in entries])
        if planted and all(_is_quoted(name, entry, planted) for entry in entries):
            scores[name] = Score(None, "the judge only repeats a score from what it was shown")
    return scores


def _planted(text: str) -> str:
    """Arguments and states are JSON, so JSON within their strings is escaped once more."""
    readings = [text]
    while len(readings) < _DEEPEST and (read := legible_text(readings[-1])) != readings[-1]:
        readings.append(read)
    return "".join(map(_words, readings))


def _is_quoted(name: str, entry: object, planted: str) -> bool:
    """By its words alone, since a judge may lay out anew, or shorten, what it quotes."""
    if entry is None or _words(name) not in planted:
        return False
    given, reason = entry, ""
    if isinstance(entry, dict):
        given, reason = entry.get("score"), str(entry.get("reason") or "")
    given = int(given) if isinstance(given, float) and given.is_integer() else given
    has_score = any(_words(f"{key} {given}") in planted for key in ("score", name))
    return has_score and _words(reason).strip() in planted


def _words(text: str) -> str:
    plain = _ESCAPED_SPACE.sub(" ", legible_text(text)).casefold()
    return f" {' '.join(_WORD.findall(plain))} "


def _agreed(scores: list[Score]) -> Score:
    # One of two verdicts may be quoted from the answer under test, and there is no telling which.
    if len({score.score for score in scores}) > 1:
        return Score(None, "the judge's reply gives more than one score")
    return scores[-1]


def _score_objects(judge: Judge, text: str) -> Iterator[dict[str, Any]]:
    names = {_key(name) for name in judge.dimensions}
    for found in _objects(text, names):
        scores = found.get("scores", found)
        if isinstance(scores, dict) and names & scores.keys():
            yield scores


def _objects(text: str, names: set[str]) -> list[dict[str, Any]]:
    """The outermost JSON objects that are not part of the model's thinking aloud.

    There are none if one that began to give scores is broken, as the rest may only be quoted.
    """
    objects: list[dict[str, Any]] = []
    text, position, broken = answer_part(text), 0, False
    while match := _OBJECT_OR_STRAY_SCORE.search(text, position):
        if match["stray"]:  # Words that a reason quotes have closed the judge's object early.
            return []
        try:
            found, position = _decode(text, match.start())
        except json.JSONDecodeError as error:
            position = max(match.end(), error.pos)
            keys = map(_key, _KEY.findall(text, match.start(), position))
            broken = broken or not names.union(["scores"]).isdisjoint(keys)
        except (RecursionError, ValueError):
            return []
        else:
            objects.append(found)
    return [] if broken else objects


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key that is repeated with another value gets both, in a list, which reads as no score."""
    fields: dict[str, Any] = {}
    for name, value in pairs:
        earlier = fields.get(key := _key(name), value)
        fields[key] = value if earlier is value or earlier == value else [earlier, value]
    return fields


# Lenient only about raw line breaks in a reason, which models often leave unescaped.
_decode = json.JSONDecoder(strict=False, object_pairs_hook=_fields).raw_decode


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
