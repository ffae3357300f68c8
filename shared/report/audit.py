"""An audit, for the terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from calibrant.shared.audit.model import AGENTS, Audit, Finding
from calibrant.shared.phrasing import counted, figure, first_few
from calibrant.shared.report.text import plain

_LISTED = 6


def render_audit(audit: Audit) -> RenderableType:
    parts: list[RenderableType] = [_heading(audit), "", _controls(audit)]
    sections = (("fault", "red", audit.faults), ("unscored", "yellow", audit.unscored))
    for kind, colour, findings in (*sections, ("note", "dim", audit.notes)):
        for finding in findings:
            parts += ["", *_finding(kind, colour, finding)]
    return Group(*parts, "", _verdict(audit))


def _heading(audit: Audit) -> Text:
    cases = counted(audit.suite_cases, "case")
    if audit.cases < audit.suite_cases:
        cases = f"{audit.cases:,} of {cases}"
    graders = "checks and judge" if audit.judged else "checks only"
    return Text.assemble(
        (plain(audit.suite), "bold"), f"  {cases}, {graders}  ", (audit.run, "dim")
    )


def _controls(audit: Audit) -> Table:
    controls = audit.summaries
    dimensions = dict.fromkeys(name for each in controls.values() for name in each.scores)
    checks = dict.fromkeys(name for each in controls.values() for name in each.means)
    table = Table("control", box=None, pad_edge=False)
    for header in ("passes checks", *checks, *dimensions):
        table.add_column(Text(plain(header)), justify="right", overflow="fold")
    for name, each in controls.items():
        means = [figure(each.means[c]) if c in each.means else "–" for c in checks]
        means += (f"{each.scores[d]:.1f}" if d in each.scores else "–" for d in dimensions)
        passed = f"{each.passed_checks:,} of {each.cases - each.unscored:,}"
        if each.unscored:
            passed += f", {each.unscored:,} not scored"
        table.add_row(name, passed, *means)
    return table


def _finding(kind: str, colour: str, finding: Finding) -> Iterator[RenderableType]:
    label = kind if kind == finding.code else f"{kind} {finding.code}"
    yield Text.assemble((label, f"bold {colour}"), "  ", plain(finding.detail))
    lines = []
    if cases := finding.cases:
        listed = first_few([plain(case, 60) for case in cases[:_LISTED]], len(cases), _LISTED)
        if finding.code != "unscored" and any(name in AGENTS for name in finding.controls):
            listed = ", ".join(map(plain, cases))
        lines.append(f"{counted(len(cases), 'case')}: {listed}")
    if finding.example:
        lines.append(f"{plain(cases[0], 60)}: {plain(finding.example, 300)}")
    yield Padding(Text("\n".join([*lines, plain(finding.remedy)])), (0, 0, 0, 2), expand=False)


def _verdict(audit: Audit) -> Text:
    if audit.faults:
        return Text(f"The audit found {counted(len(audit.faults), 'fault')}.", "bold red")
    if audit.unscored:
        return Text("Inconclusive: some controls could not be scored.", "bold yellow")
    return Text("The audit found no fault.", "bold green")
