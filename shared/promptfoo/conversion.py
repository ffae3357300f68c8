"""A whole configuration as a suite and its cases."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from calibrant.shared.errors import BadInput
from calibrant.shared.files.problems import excerpt
from calibrant.shared.promptfoo.cases import Test, TestReader
from calibrant.shared.promptfoo.findings import Findings, Place, Unsupported, entries, mapping
from calibrant.shared.promptfoo.names import slug, unused
from calibrant.shared.promptfoo.nunjucks import json_of
from calibrant.shared.promptfoo.prompts import (
    Chat,
    Prompt,
    is_one_question,
    read_prompts,
    settings_for,
)
from calibrant.shared.promptfoo.providers import Target, read_provider
from calibrant.shared.promptfoo.rubrics import choose_grader, dimensions_of
from calibrant.shared.promptfoo.sources import data_in, dereferenced
from calibrant.shared.suite.prices import LIST

INCOMPLETE = "incomplete"
"""The tag of a case that has lost an assertion."""

_CREDENTIAL = re.compile(r"(?i)(?:api.?key|access.?key|token|secret|password|authorization)$")
_READ = ("description", "prompts", "providers", "targets", "tests", "defaultTest", "env")
_HOLD_REFERENCES = ("evaluateOptions", "assertionTemplates", "definitions", "$schema")
_DECIDE_NOTHING = (
    *("outputPath", "sharing", "tags", "metadata", "writeLatestResults", "derivedMetrics"),
    *("cache", "showProgressBar", "delay"),
)


@dataclass
class Converted:
    """`cases` is empty if nothing is left to run."""

    suite: dict[str, Any]
    cases: list[dict[str, Any]]
    findings: Findings


def convert(path: Path) -> Converted:
    config, place = data_in(path)
    if not (isinstance(config, dict) and config.keys() & {"providers", "targets"}):
        raise BadInput(place.problem("is not a promptfoo configuration: it has no `providers`"))
    return _Conversion(dereferenced(config, place), place, path).converted()


class _Conversion:
    def __init__(self, config: dict[str, Any], place: Place, path: Path) -> None:
        self._config, self._place, self._path = config, place, path
        self._findings = Findings()
        self._places: dict[str, Place] = {}

    def converted(self) -> Converted:
        config, folder, findings = self._config, self._path.parent, self._findings
        repeats, for_targets = self._settings()
        targets = self._targets(for_targets)
        prompts = read_prompts(config.get("prompts"), self._place / "prompts", folder, findings)
        tests = TestReader(self._path, findings).read(config, self._place)
        grader = choose_grader(tests, targets, folder, findings)
        tests, chats = self._asked([test for test in tests if self._is_checked(test)], prompts)
        self._keep_fitting(targets, chats, tests)
        if not (tests and chats and targets):
            return Converted({}, [], findings)

        self._withhold_secrets(tests, prompts)
        asking, inputs = self._asking(tests, prompts, chats)
        dimensions, criteria = dimensions_of(tests)
        first, *others = (test.asserted.checks for test in tests)
        shared = {n: c for n, c in first.items() if all(other.get(n) == c for other in others)}
        names = dict.fromkeys(name for test in tests for name in test.asserted.checks)
        judge = {"chain": [grader], "allow_same_family": True, "dimensions": dimensions}
        ruled = {"checks": names, "dimensions": dimensions}
        suite = {
            "name": slug(self._path.absolute().parent.name, "promptfoo"),
            "description": str(config.get("description") or ""),
            "provenance": f"Imported from promptfoo's {self._path.name}.",
            "cases": "cases.jsonl",
            **asking,
            "repeats": repeats,
            "prices": LIST,
            "targets": targets,
            "checks": _named(shared),
            "judge": dimensions and judge,
            # One failed test fails a run of promptfoo.
            "gate": {part: {n: {"min_rate": 1} for n in of} for part, of in ruled.items() if of},
        }
        cases: dict[str, dict[str, Any]] = {}
        uses: Counter[str] = Counter()
        for test, given, own in zip(tests, inputs, criteria, strict=True):
            rest = {
                "criteria": own,
                "checks": _named(
                    {n: c for n, c in test.asserted.checks.items() if n not in shared}
                ),
                "tags": [] if test.asserted.whole else [INCOMPLETE],
                "metadata": test.metadata,
            }
            uses[test.name] += 1
            count = uses[test.name]
            name = unused(test.name if count == 1 else f"{test.name}-{count}", cases)
            cases[name] = {"id": name, "input": given, **_filled(rest)}
        return Converted(_filled(suite), list(cases.values()), findings)

    def _settings(self) -> tuple[int | None, Target]:
        """The number of repeats, and what every target is given."""
        config, findings = self._config, self._findings
        others = {k: self._place / k for k in config if k not in (*_READ, *_HOLD_REFERENCES)}
        counts: dict[str, int] = {}
        with findings.leaving_out("the setting", at := self._place / "evaluateOptions"):
            for key, value in mapping(config.get("evaluateOptions"), at).items():
                if key in ("repeat", "maxConcurrency") and type(value) is int and 0 < value <= 1000:
                    counts[key] = value
                else:
                    others[key] = at / key
        with findings.leaving_out("the setting", at := self._place / "env"):
            for key, value in mapping(config.get("env"), at).items():
                findings.variables.add(key)
                if re.search("(KEY|TOKEN|SECRET|PASSWORD)$", key):
                    findings.secrets.add(str(value))
                    findings.note(at / key, "a secret is not copied: set it in the environment")
                else:
                    others[key] = at / key
        for key, place in others.items():
            if key in _DECIDE_NOTHING:
                findings.note(place, "not carried over; it decides no test")
            else:
                findings.skip(place, "this setting has no counterpart")
        return counts.get("repeat"), _filled({"concurrency": counts.get("maxConcurrency")})

    def _targets(self, for_all: Target) -> dict[str, Target]:
        key = "targets" if "targets" in self._config else "providers"
        if key == "targets" and "providers" in self._config:
            self._findings.skip(self._place / "providers", "`targets` is read in its place")
        targets: dict[str, Target] = {}
        for given, place in entries(self._config[key], self._place / key):
            with self._findings.leaving_out("the provider", place):
                name, target = read_provider(given, place, self._path.parent, self._findings)
                targets[name := unused(name, targets)] = target | for_all
                self._places[name] = place
        return targets

    def _is_checked(self, test: Test) -> bool:
        if not (checked := bool(test.asserted.checks or test.asserted.rubrics)):
            self._findings.skip(test.place, "nothing is left to check it (affects the test)")
        return checked

    def _asked(
        self, tests: list[Test], prompts: dict[str, Prompt]
    ) -> tuple[list[Test], dict[str, list[Chat]]]:
        """The tests that all usable prompts can be filled in for, and what each prompt sends."""
        sent: dict[str, dict[int, Chat]] = {}
        for name, prompt in prompts.items():
            chats, failures = {}, {}
            for number, test in enumerate(tests):
                try:
                    chats[number] = prompt.sent(test)
                except Unsupported as error:
                    failures[number] = str(error)
            with self._findings.leaving_out("the prompt", prompt.place):
                if failures and not chats:
                    raise Unsupported(failures[0])
                if len(prompts) > 1 and not is_one_question(list(chats.values())):
                    raise Unsupported(
                        "a variant is a fixed system message and one question: import it alone"
                    )
                sent[name] = chats
                for number, why in failures.items():
                    self._findings.skip(
                        tests[number].place, f"in `{name}`, {why} (affects the test)"
                    )
        kept = [n for n in range(len(tests)) if all(n in chats for chats in sent.values())]
        return [tests[n] for n in kept], {k: [chats[n] for n in kept] for k, chats in sent.items()}

    def _keep_fitting(
        self, targets: dict[str, Target], chats: dict[str, list[Chat]], tests: list[Test]
    ) -> None:
        plain = len(chats) < 2 and all(len(chat) == 1 for each in chats.values() for chat in each)
        reads_text = any('"kind":"regex"' in json_of(test.asserted.checks) for test in tests)
        for name, target in list(targets.items()):
            shape = target.get("params", {}).get("response_format")
            if target["kind"] == "http" and not plain:
                why = "an agent is given one prompt of plain text, not variants or a chat"
            elif reads_text and isinstance(shape, dict) and shape.get("type") == "json_schema":
                why = "promptfoo rewrites a structured answer before an assertion reads its text"
            else:
                continue
            self._findings.skip(self._places[name], f"{why} (affects the provider)")
            del targets[name]

    def _withhold_secrets(self, tests: list[Test], prompts: dict[str, Prompt]) -> None:
        """A test may carry a key for a header or for code. What a prompt names is no secret."""
        asked = " ".join(turn.text for prompt in prompts.values() for turn in prompt.templates)
        for test in tests:
            for fields in (test.variables, test.metadata):
                for key in [k for k in fields if _CREDENTIAL.search(k) and k not in asked]:
                    del fields[key]
                    why = f"{excerpt(key)} is not copied: no prompt uses it, and it may be a secret"
                    self._findings.note(self._place / "tests", why)

    def _asking(
        self, tests: list[Test], prompts: dict[str, Prompt], chats: dict[str, list[Chat]]
    ) -> tuple[dict[str, Any], list[Any]]:
        """The suite's prompts, and each case's input."""
        inputs = [dict(test.variables) for test in tests]
        name, first = next(iter(chats.items()))
        if not is_one_question(first):
            self._findings.note(prompts[name].place, "each case holds this chat, filled in")
            return {}, list(first)
        variants = {
            name: settings_for(name, prompts[name], each, inputs, self._findings)
            for name, each in chats.items()
        }
        return {"variants": variants} if len(variants) > 1 else variants[name], inputs


def _named(checks: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"name": name, **check} for name, check in checks.items()]


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
