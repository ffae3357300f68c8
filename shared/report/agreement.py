"""A judge's agreement with its reference, for the terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from calibrant.shared.calibration.assessment import Assessed, Assessment
from calibrant.shared.calibration.figures import REST, AgreementFigures, Measurement
from calibrant.shared.calibration.held_out import describe_held_out
from calibrant.shared.calibration.labellers import describe_labellers
from calibrant.shared.calibration.prompts import describe_prompts
from calibrant.shared.calibration.samples import UNWEIGHTED_SHEET
from calibrant.shared.calibration.shortfalls import describe_unlabelled
from calibrant.shared.checks.base import quote
from calibrant.shared.phrasing import counted
from calibrant.shared.report.rich_text import figure_table, safe_text
from calibrant.shared.report.wording import percent
from calibrant.shared.rubric.pairs import CHOICES
from calibrant.shared.suite.judge import Design

_LISTED = 5


def render_assessment(assessment: Assessment) -> RenderableType:
    parts: list[RenderableType] = [safe_text(describe_design(assessment.design), "dim")]
    for name in assessment.dimensions:
        for member in assessment.members(name):
            parts += ["", _heading(name, member), *_body(member, assessment.design)]
    for name, why in assessment.unmeasured.items():
        parts += [
            "",
            Text.assemble(safe_text(name, "bold"), "  ", safe_text(f"not measured: {why}")),
        ]
    return Group(*parts)


def describe_design(design: Design) -> str:
    return (
        f"scale {design.scale[0]}:{design.scale[1]}, bins {','.join(map(str, design.bins))}, "
        f"weights {design.weights}, threshold {design.threshold}, "
        f"at least {design.min_per_class} labels a class"
        + (f", {design.held_out * 100:g}% of the labels held out" if design.held_out else "")
    )


def describe_side(member: Measurement) -> Iterator[str]:
    if not (held := member.held_out):
        return
    if member.measured_on == REST:
        yield f"Measured on {counted(held.rest, 'label')}, and not on the {held.labels:,} held out."
    else:
        yield f"Measured on {counted(held.labels, 'held-out label')}. No disagreement is shown."
    yield describe_held_out(held)


def outcome_text(member: Assessed) -> Text:
    codes = dict.fromkeys(shortfall.code for shortfall in member.shortfalls)
    colour = "yellow" if list(codes) == ["insufficient_evidence"] else "red"
    return Text(", ".join(codes), colour) if codes else Text("holds", "green")


def _heading(name: str, member: Assessed) -> Text:
    verdict = outcome_text(member)
    return Text("  ").join([safe_text(name, "bold"), safe_text(member.model, "dim"), verdict])


def _body(member: Assessed, design: Design) -> Iterator[RenderableType]:
    yield from map(Text, _summary(member))
    yield from map(Text, describe_side(member))
    yield Text(member.describes, "yellow" if member.sample == UNWEIGHTED_SHEET else "dim")
    if member.labellers:
        yield Text(describe_labellers(member.labellers, design.threshold))
    if member.prompts:
        yield Text(f"The figures speak for the judge on {describe_prompts(member.prompts)}.", "dim")
    if (sheets := member.sheets) and sheets.blank:
        yield Text(f"{sheets.blank:,} of the sheets' {sheets.rows:,} rows were left blank")
    if member.unlabelled:
        yield safe_text(describe_unlabelled(member.unlabelled), "yellow")
    yield from ("", _confusion(member))
    if member.locales:
        yield from ("", _slices("locale", member.locales))
    if member.targets and len(member.targets) > 1:
        yield from ("", _slices("target", member.targets))
    if member.disagreements:
        yield Text("\nWorst disagreements", "bold")
    for item in member.disagreements[:_LISTED]:
        score = "unscored" if item.score is None else f"judge {item.score:g}"
        reason = f" {quote(item.reason)}" if item.reason else ""
        yield safe_text(f"{item.id}: reference {item.reference:g}, {score}{reason}")
    if member.shortfalls:
        yield Text("\nWhy it does not hold", "bold")
    yield from (safe_text(f"{each.code}: {each.detail}") for each in member.shortfalls)
    yield from map(safe_text, dict.fromkeys(each.remedy for each in member.shortfalls))
    lacks_labels = any(each.code == "insufficient_evidence" for each in member.shortfalls)
    if lacks_labels and (held := member.held_out):
        part = 1 - held.share if member.measured_on == REST else held.share
        yield Text(f"Only about {part:.0%} of new labels will fall on this side of the split.")


def _summary(member: Assessed) -> Iterator[str]:
    yield f"kappa {kappa_text(member)}, raw agreement {percent(member.agreement)}"
    yield f"{member.n:,} scored, {member.unscored:,} unscored, in {member.clusters:,} clusters"
    if member.lower_bound is not None:
        worst = f"kappa {member.worst_kappa:.4f} and " if member.unscored else ""
        counted = ", with the unscored counted against the judge" if member.unscored else ""
        yield f"{worst}one-sided lower bound {member.lower_bound:.4f}{counted}"
    passes, weighted = member.passes, " by weight" if member.weighted else ""
    if member.classes == CHOICES:  # A preference neither passes nor fails.
        return
    yield (
        f"passes {passes.right_passed:,} of {passes.right:,} right answers "
        f"({percent(member.pass_rate_when_right)}{weighted}) and {passes.wrong_passed:,} of "
        f"{passes.wrong:,} wrong ones ({percent(member.pass_rate_when_wrong)}{weighted})"
    )
    if spread := member.spread:
        yield (
            f"over {spread.repeats} repeats, a score ranges by {spread.mean_range:.2f} on average, "
            f"and {percent(spread.changed_bin)} of items change class"
        )


def _confusion(figures: AgreementFigures) -> Table:
    recall_of = "recall by weight" if figures.weighted else "recall"
    table = figure_table(
        "reference", *(f"judge {name}" for name in figures.classes), "unscored", recall_of
    )
    rows = zip(
        figures.classes, figures.confusion, figures.class_counts, figures.recall, strict=True
    )
    for name, row, count, recall in rows:
        table.add_row(name, *(f"{n:,}" for n in (*row, count - sum(row))), percent(recall))
    return table


def _slices(kind: str, slices: dict[str, AgreementFigures]) -> Table:
    table = figure_table(kind, "labels by class", "unscored", "kappa")
    for name, figures in slices.items():
        counts = " / ".join(map(str, figures.class_counts))
        table.add_row(safe_text(name), counts, str(figures.unscored), kappa_text(figures))
    return table


def kappa_text(figures: AgreementFigures) -> str:
    if figures.kappa is None:
        return "undefined"
    interval = " [{:.3f}, {:.3f}]".format(*figures.interval) if figures.interval else ""
    return f"{figures.kappa:.4f}{interval}"
