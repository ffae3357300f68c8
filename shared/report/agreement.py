"""A judge's agreement with its reference, for the terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from calibrant.shared.calibration.assessment import Assessed, Assessment
from calibrant.shared.calibration.figures import AgreementFigures
from calibrant.shared.calibration.labellers import describe_labellers
from calibrant.shared.calibration.prompts import describe_prompts
from calibrant.shared.calibration.samples import UNWEIGHTED_SHEET
from calibrant.shared.calibration.shortfalls import describe_unlabelled
from calibrant.shared.checks.base import quote
from calibrant.shared.report.text import plain
from calibrant.shared.report.wording import percent
from calibrant.shared.rubric.pairs import CHOICES
from calibrant.shared.suite.judge import Design

_LISTED = 5


def render_assessment(assessment: Assessment) -> RenderableType:
    parts: list[RenderableType] = [_text(describe_design(assessment.design), "dim")]
    for name in assessment.dimensions:
        for member in assessment.members(name):
            parts += ["", _heading(name, member), *_body(member, assessment.design)]
    for name, why in assessment.unmeasured.items():
        parts += ["", Text.assemble(_text(name, "bold"), "  ", _text(f"not measured: {why}"))]
    return Group(*parts)


def describe_design(design: Design) -> str:
    return (
        f"scale {design.scale[0]}:{design.scale[1]}, bins {','.join(map(str, design.bins))}, "
        f"weights {design.weights}, threshold {design.threshold}, "
        f"at least {design.min_per_class} labels a class"
    )


def _heading(name: str, member: Assessed) -> Text:
    codes = dict.fromkeys(shortfall.code for shortfall in member.shortfalls)
    colour = "yellow" if list(codes) == ["insufficient_evidence"] else "red"
    verdict = Text(", ".join(codes), colour) if codes else Text("holds", "green")
    return Text("  ").join([_text(name, "bold"), _text(member.model, "dim"), verdict])


def _body(member: Assessed, design: Design) -> Iterator[RenderableType]:
    yield from map(Text, _summary(member))
    yield Text(member.describes, "yellow" if member.sample == UNWEIGHTED_SHEET else "dim")
    if member.labellers:
        yield Text(describe_labellers(member.labellers, design.threshold))
    if member.prompts:
        yield Text(f"The figures speak for the judge on {describe_prompts(member.prompts)}.", "dim")
    if (sheets := member.sheets) and sheets.blank:
        yield Text(f"{sheets.blank:,} of the sheets' {sheets.rows:,} rows were left blank")
    if member.unlabelled:
        yield _text(describe_unlabelled(member.unlabelled), "yellow")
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
        yield _text(f"{item.id}: reference {item.reference:g}, {score}{reason}")
    if member.shortfalls:
        yield Text("\nWhy it does not hold", "bold")
    yield from (_text(f"{each.code}: {each.detail}") for each in member.shortfalls)
    yield from map(_text, dict.fromkeys(each.remedy for each in member.shortfalls))


def _summary(member: Assessed) -> Iterator[str]:
    yield f"kappa {_kappa(member)}, raw agreement {percent(member.agreement)}"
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
    table = _table(
        "reference", *(f"judge {name}" for name in figures.classes), "unscored", recall_of
    )
    rows = zip(
        figures.classes, figures.confusion, figures.class_counts, figures.recall, strict=True
    )
    for name, row, count, recall in rows:
        table.add_row(name, *(f"{n:,}" for n in (*row, count - sum(row))), percent(recall))
    return table


def _slices(kind: str, slices: dict[str, AgreementFigures]) -> Table:
    table = _table(kind, "labels by class", "unscored", "kappa")
    for name, figures in slices.items():
        counts = " / ".join(map(str, figures.class_counts))
        table.add_row(_text(name), counts, str(figures.unscored), _kappa(figures))
    return table


def _table(first: str, *others: str) -> Table:
    table = Table(first, box=None, pad_edge=False)
    for header in others:
        table.add_column(header, justify="right")
    return table


def _kappa(figures: AgreementFigures) -> str:
    if figures.kappa is None:
        return "undefined"
    interval = " [{:.3f}, {:.3f}]".format(*figures.interval) if figures.interval else ""
    return f"{figures.kappa:.4f}{interval}"


def _text(text: str, style: str = "") -> Text:
    return Text(plain(text), style)
