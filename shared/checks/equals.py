"""`equals`: the whole answer is the value."""

import unicodedata

from calibrant.shared.cases import Case
from calibrant.shared.checks.base import failed, passed, quote
from calibrant.shared.checks.expected import ExpectsValue, text_of
from calibrant.shared.checks.json_values import differences, read_json, same_json
from calibrant.shared.checks.numbers import plain_number
from calibrant.shared.checks.retractions import weigh_by_form
from calibrant.shared.checks.scope import Miss, Weight
from calibrant.shared.rows import Answer, CheckResult


class Equals(ExpectsValue, frozen=True, kw_only=True, tag="equals"):
    ignore_case: bool = False

    def wanted_texts(self, case: Case) -> list[str]:
        wanted = self.wanted(case)
        return [] if wanted is None else [text_of(wanted)]

    def weigh(self, case: Case, miss: Miss) -> Weight:
        return weigh_by_form(miss)

    def grade(self, case: Case, answer: Answer) -> CheckResult:
        wanted, text = self.wanted(case), answer.output
        if self._same(wanted, text.strip()):
            return passed(f"the answer is {quote(text)}", (0, len(text)))
        reason = f"expected {quote(text_of(wanted))}, got {quote(text)}"
        return failed(reason + _where(wanted, text), (0, len(text)))

    def _same(self, wanted: object, text: str) -> bool:
        if isinstance(wanted, bool):
            return text.lower() == text_of(wanted)
        if isinstance(wanted, int | float):
            number = plain_number(text)
            return number is not None and number == plain_number(str(wanted))
        if isinstance(wanted, dict | list):
            try:
                return same_json(wanted, read_json(text))
            except ValueError:
                return False
        return self._comparable(str(wanted)) == self._comparable(text)

    def _comparable(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text.strip().replace("\r\n", "\n"))
        return text.casefold() if self.ignore_case else text


def _where(wanted: object, text: str) -> str:
    if not isinstance(wanted, dict | list):
        return ""
    try:
        return f": {next(differences(wanted, read_json(text)))}"
    except ValueError as error:
        return f", which is not JSON ({error})"
