"""junit.xml: the verdict's findings and the rows, as test cases.

The file is red exactly when the exit status is. A row that failed a check within what the gate
allows is listed as skipped, with its reasons, so that a passing gate is not a failed build.

GitLab shows an element's text and not its `message`, and keeps one of the cases that share a name.
GitHub's reporters show a missing `time` as NaN.
"""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from calibrant.shared.gate.verdict import Finding, Verdict
from calibrant.shared.phrasing import shortened
from calibrant.shared.report.failures import listed_errors
from calibrant.shared.report.grids import measures, ranking
from calibrant.shared.report.reasons import behind_finding
from calibrant.shared.report.selection import Facets
from calibrant.shared.report.text import plain, printable
from calibrant.shared.report.variants import variant_sentences
from calibrant.shared.report.wording import episode_facts, meaning, warnings_beside
from calibrant.shared.rows import LONGEST_ERROR, Row
from calibrant.shared.scorecard.columns import overall_outcome
from calibrant.shared.scorecard.episodes import steps_at_fault
from calibrant.shared.scorecard.model import Scorecard, TargetCard

LISTED = 1000
"""How many of each target's first rows are listed."""
DECIDING = 200
"""After those, rows that decided the verdict are listed until the target has this many."""
_EXCERPT = 500
_TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


class JUnit:
    def __init__(self, card: Scorecard, verdict: Verdict, facets: Facets) -> None:
        self._card, self._verdict = card, verdict
        self._facets = facets
        self._blame: dict[str, list[tuple[set[str], str]]] = {name: [] for name in card.targets}
        for reason in verdict.reasons:
            if (rows := behind_finding(reason, card)) and rows.result:
                self._blame[rows.target].append((rows.facets, _kind(reason)))
        self._suites = {name: _suite(f"{card.suite}.{name}") for name in card.targets}
        self._deciding: Counter[str] = Counter()
        self.wanted = set(card.targets)
        """The targets of which a further row might be listed."""

    def add(self, row: Row) -> None:
        if (target := row.target) not in self.wanted:
            return
        suite, kind = self._suites[target], self._kind_of(row)
        decided = kind in ("failure", "error")
        self._deciding[target] += decided
        if decided or len(suite) < LISTED:
            self._list(row, kind)
        if len(suite) >= LISTED and (not self._blame[target] or self._deciding[target] >= DECIDING):
            self.wanted.remove(target)

    def _list(self, row: Row, kind: str) -> None:
        repeat = f" #{row.repeat + 1}" if self._card.repeats > 1 else ""
        case = _case(self._suites[row.target], f"{row.case}{repeat}")
        if row.latency_ms is not None:
            case.set("time", f"{row.latency_ms / 1000:.3f}")
        if kind:
            reasons = self._reasons(row)
            lead = "Did not pass, and did not decide the verdict. " if kind == "skipped" else ""
            element = SubElement(case, kind, message=plain(lead + "; ".join(reasons), 400))
            answer = row.output[:_EXCERPT]
            if (rest := len(row.output) - _EXCERPT) > 0:
                answer += f"… [{rest:,} more characters are in rows.jsonl]"
            steps = (f"at step {at.step}: {'; '.join(at.did)}" for at in steps_at_fault(row))
            facts = filter(None, [", ".join(episode_facts(row))])
            element.text = printable("\n".join((*reasons, *steps, *facts, "", answer)))
        scores = [f"{k}: score {v.score}" for k, v in row.checks.items() if v.score is not None]
        if scores:
            SubElement(case, "system-out").text = "\n".join(map(plain, scores))

    def xml(self) -> bytes:
        root = Element("testsuites", name=plain(self._card.suite))
        root.append(self._gate())
        for name, suite in self._suites.items():
            target = self._card.targets[name]
            if left_out := target.rows - len(suite):
                note = f"{left_out:,} more rows are left out here. rows.jsonl has them all."
                SubElement(suite, "system-out").text = note
            if target.error_messages:
                listed, more = listed_errors(target)
                said = [*(f"{plain(rows)}: {message}" for rows, message in listed), more]
                SubElement(suite, "system-err").text = printable("\n".join(said).rstrip())
            if len(means := _means(target)):
                suite.insert(0, means)
            root.append(suite)
        for element in (root, *root):
            cases = element.findall(".//testcase")
            element.set("tests", str(len(cases)))
            element.set("time", f"{sum(float(case.attrib['time']) for case in cases):.3f}")
            for total, kind in _TOTALS.items():
                element.set(total, str(len(element.findall(f".//{kind}"))))
        indent(root)
        written: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
        return written + b"\n"

    def _kind_of(self, row: Row) -> str:
        """The element that the row's test case holds. A row that passed has none."""
        passed = overall_outcome(row.checks) == "pass"
        if row.judge and passed:
            passed = all(self._facets.judged(row, name) == "pass" for name in row.judge)
        if passed:
            return ""
        if blame := self._blame[row.target]:
            facets = self._facets.of(row)
            return next((kind for wanted, kind in blame if wanted <= facets), "skipped")
        return "skipped"

    def _reasons(self, row: Row) -> list[str]:
        checks = [f"{k}: {v.reason}" for k, v in row.checks.items() if v.outcome != "pass"]
        error = [shortened(row.error, LONGEST_ERROR)] if row.error else []
        return (
            error
            + checks
            + [
                f"{name} ({'unscored' if score.score is None else score.score}): {score.reason}"
                for name, score in row.judge.items()
                if self._facets.judged(row, name) != "pass"
            ]
        )

    def _gate(self) -> Element:
        verdict = self._verdict
        suite = _suite(f"{verdict.suite}.gate")
        properties = SubElement(suite, "properties")
        facts = {"verdict": verdict.verdict, "lane": verdict.lane, "run": verdict.run}
        for name, value in (facts | {"subject": verdict.subject} | verdict.hashes).items():
            if value:
                SubElement(properties, "property", name=name, value=plain(value))
        case = _case(suite, "verdict")
        if verdict.verdict != "pass":
            kind = "failure" if verdict.verdict == "blocked" else "error"
            summary = plain(meaning(verdict))
            reasons = (plain(f"{_name(reason)}: {reason.detail}") for reason in verdict.reasons)
            failure = SubElement(case, kind, type=verdict.verdict, message=summary)
            failure.text = "\n".join((summary, *reasons))
        notes = (f"{note.code}: {note.detail}" for note in verdict.notes)
        warnings = (warning.detail for warning in warnings_beside(self._card, verdict))
        said = (meaning(verdict), *notes, *warnings)
        if self._card.variants:
            changes = variant_sentences(self._card, measures(self._card))
            said = (*said, *ranking(self._card), *changes)
        SubElement(case, "system-out").text = "\n".join(map(plain, said))
        findings = [(reason, _kind(reason)) for reason in verdict.reasons]
        named: Counter[str] = Counter()
        for finding, kind in findings + [(advisory, "skipped") for advisory in verdict.advisories]:
            name = f"advisory: {_name(finding)}" if kind == "skipped" else _name(finding)
            named[name] += 1
            case = _case(suite, name if named[name] == 1 else f"{name} ({named[name]})")
            detail = plain(finding.detail)
            SubElement(case, kind, message=detail).text = f"{detail}\n{plain(finding.remedy)}"
        return suite


def _means(card: TargetCard) -> Element:
    properties = Element("properties")
    for check, rate in card.checks.items():
        low, high = rate.mean_interval or (None, None)
        for part, value in {"mean": rate.mean, "mean_low": low, "mean_high": high}.items():
            if value is not None:
                SubElement(properties, "property", name=plain(f"{check}.{part}"), value=str(value))
    return properties


def _name(finding: Finding) -> str:
    where = (finding.target, finding.check, finding.dimension, finding.locale, finding.tag)
    return " ".join(filter(None, (finding.code, *where)))


def _kind(reason: Finding) -> str:
    return "failure" if reason.blocks else "error"


def _suite(name: str) -> Element:
    return Element("testsuite", name=plain(name))


def _case(suite: Element, name: str) -> Element:
    classname = suite.attrib["name"]
    return SubElement(suite, "testcase", classname=classname, name=plain(name), time="0.000")
