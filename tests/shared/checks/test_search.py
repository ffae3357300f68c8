"""Words are found without compiling a pattern, in the very places where a pattern finds them."""

import random
import re
import unicodedata

import pytest
import regex

from calibrant.shared.checks import phrases
from calibrant.shared.checks.language import words
from tests.support.checks import grade

ALPHABETS = [
    *("abABsSiIfFkK", "aeéÉãçÇñn", "sSßẞſšt", "iIıİíÍ\u0307", "fiﬁﬅst", "σςΣάΐιᾳµμ", "дДйЙиё"),
    *(
        "日本語がか한하",
        "012.,-%$",
        "'’ʼŉn\"“-‑–",
        "*_`a.+(\\[|",
        "KkKÅåɤ\ua7cb",
        "e\u0301\u0323ệ😀",
    ),
]
GAPS = [" ", " ", " ", "  ", "\n", "-", "‑", "** ", "_ _", "\u00a0", "\x1c", "--", "", " " * 21]


def phrases_and_texts(count):
    draw = random.Random(13)

    def word(letters):
        return "".join(draw.choices(letters, k=draw.randint(1, 4)))

    def respelled(char):
        ways = [char, char, char.upper(), char.casefold(), unicodedata.normalize("NFD", char)]
        return draw.choice(GAPS if char == " " else ways)

    for _ in range(count):
        letters = "".join(draw.sample(ALPHABETS, draw.randint(1, 2)))
        phrase = " ".join(word(letters) for _ in range(draw.randint(1, 3)))
        parts = [word(letters), *("".join(map(respelled, phrase)) for _ in range(2))]
        yield phrase, "".join(part + draw.choice(GAPS) for part in draw.sample(parts, 3))


@pytest.mark.parametrize("ignore_case", [True, False])
def test_a_phrase_is_found_where_its_pattern_finds_it(ignore_case):
    found = 0
    for written, text in phrases_and_texts(600):
        phrase = unicodedata.normalize("NFC", written)
        matches = phrases._pattern(phrase, ignore_case).finditer(text, overlapped=True)
        spans = [match.span() for match in matches]
        assert list(phrases._places(phrase, text, ignore_case)) == spans, (phrase, text)
        found += bool(spans)
    assert found > 200


def test_terms_are_found_where_their_pattern_finds_them():
    found = 0
    for phrase, text in phrases_and_texts(600):
        if any(map(str.isalnum, first := phrase.split()[0])):
            terms, folded = (first, phrase), words.fold(text)
            spans = [match.span() for match in words._pattern(terms).finditer(folded)]
            assert words.terms_in(folded, terms) == spans, (terms, text)
            found += bool(spans)
    assert found > 200


@pytest.mark.parametrize("name", ["order A", "São João", "Köln-Süd", "O’Brien", "東京", "Москва"])
def test_a_new_value_in_every_case_compiles_nothing(name, monkeypatch):
    def outcomes(value):
        text = f"Große Frage.\nFINAL ANSWER: {value.upper()}"
        return [
            grade({"kind": "contains"}, text, value).outcome,
            grade({"kind": "contains", "whole_words": False}, text, value).outcome,
            grade({"kind": "final_answer"}, text, value).outcome,
            grade({"kind": "forbidden_phrases", "phrases": [value]}, text).outcome,
            bool(words.terms_in(words.fold(text), (value,))),
        ]

    outcomes("a first value")
    compiled = []
    for module in (re, regex):
        monkeypatch.setattr(module, "compile", recording(module.compile, compiled))
    for number in range(20):
        assert outcomes(f"{name} {number}") == ["pass", "pass", "pass", "fail", True]
    assert compiled == []


def recording(function, calls):
    return lambda *arguments: calls.append(arguments) or function(*arguments)
