"""An answer, laid out at once and parsed only where a check looks."""

from calibrant.shared.checks.base import Span
from calibrant.shared.checks.language.clauses import Clause, clauses_of
from calibrant.shared.checks.language.cues import Language, Token, languages_of, likeliest
from calibrant.shared.checks.language.layout import Part, parts_of
from calibrant.shared.checks.language.words import Word, words_in


class Reading:
    """Each part is read in its own language, since "no" in Portuguese is "in the"."""

    def __init__(self, text: str, locale: str | None) -> None:
        self.text = text
        self.parts = parts_of(text)
        self._languages = languages_of(text, locale)
        self._clauses: dict[Part, list[Clause]] = {}
        self._cues: dict[Part, list[Token]] = {}

    def clauses(self, part: Part) -> list[Clause]:
        if part not in self._clauses:
            language, words = self._words(part)
            self._clauses[part] = clauses_of(language.grammar.mark(words))
        return self._clauses[part]

    def refusal_cues(self, part: Part) -> list[Token]:
        if part not in self._cues:
            language, words = self._words(part)
            self._cues[part] = [token for token in language.refusal.mark(words) if token.roles]
        return self._cues[part]

    def _words(self, part: Part) -> tuple[Language, list[Word]]:
        words = words_in(self.text, part.start, part.end)
        language = likeliest(words, self._languages)[0]
        return language, language.spell_out(words)


def span_of(clause: Clause) -> Span:
    """Where the clause stands, without the comma that opens it."""
    tokens = [token for token in clause.tokens if "comma" not in token.roles] or clause.tokens
    return tokens[0].start, tokens[-1].end
