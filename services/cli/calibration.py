"""The commands that measure a judge: `lock`, `calibrate`, `labels` and `agreement`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import typer

from calibrant.services.cli.options import (
    AsJson,
    RunId,
    Skill,
    SuitePath,
    note,
    open_suite,
    print_json,
    run_async,
)
from calibrant.shared.errors import BadInput, CalibrantError, Problem

if TYPE_CHECKING:
    from calibrant.shared.calibration.assessment import Assessment
    from calibrant.shared.suite.judge import Design, Judge
    from calibrant.shared.suite.loading import LoadedSuite


def lock(suite: SuitePath = None, skill: Skill = None) -> None:
    """Freeze the agreement design: scale, bins, weights, threshold and class minimums."""
    from calibrant.shared.calibration.lock import loosenings, next_lock, read_lock, write_lock
    from calibrant.shared.calibration.record import read_calibration
    from calibrant.shared.calibration.references import read_references
    from calibrant.shared.report.agreement import describe_design

    loaded, judge = _open_judged(suite, skill)
    old, references = read_lock(loaded.folder), read_references(loaded)
    new = next_lock(old, judge, references, read_calibration(loaded.folder))
    write_lock(loaded.folder, new)
    same = old is not None and old.fingerprint == new.fingerprint
    print(f"{'Already locked' if same else 'Locked'}: {describe_design(judge.agreement)}.")
    if old and not same:
        note("Calibrations made under the earlier lock are void.")
    for name, reference in references.items():
        if looser := loosenings(new, reference.marks):
            note(f"warning: the gate will block on {name}, as {', '.join(looser)}.")


def calibrate(
    suite: SuitePath = None,
    skill: Skill = None,
    run: Annotated[
        str | None,
        typer.Option("--run", metavar="RUN", help="The answers to measure floor dimensions on."),
    ] = None,
    commit: Annotated[bool, typer.Option("--commit", help="Write calibration.json.")] = False,
    repeats: Annotated[
        int, typer.Option(min=1, max=100, help="Judge each answer this often, to see the spread.")
    ] = 1,
    as_json: AsJson = False,
) -> None:
    """Measure each member of the judge's chain against labels and floor checks."""
    from calibrant.services.cli.calibrating import measure_chain
    from calibrant.shared.calibration import record
    from calibrant.shared.calibration.lock import read_lock
    from calibrant.shared.calibration.references import read_references
    from calibrant.shared.calibration.status import read_standing

    loaded, judge = _open_judged(suite, skill)
    if not judge.chain:
        raise BadInput(Problem("names no model", field="judge.chain", remedy="Add one to measure."))
    # Read first: a damaged file must cost no calls, and a label edited meanwhile must be stale.
    held, references = read_lock(loaded.folder), read_references(loaded)
    standing = read_standing(loaded)
    assert standing is not None
    if commit and standing.lock != "locked":
        message = f"the agreement design {'differs from its lock' if held else 'has no lock'}"
        raise BadInput(Problem(message, remedy="Run `calibrant lock` before --commit."))

    assessment = run_async(measure_chain(loaded, judge, run, repeats))
    if assessment.outages:
        _show(assessment, as_json)
        raise CalibrantError(f"Nothing was kept. {assessment.outages[0]}")
    measured = assessment.entries(standing.chain, references, held)
    record.save(loaded.folder, judge, measured, commit=commit)
    _show(msgspec.structs.replace(assessment, committed=commit), as_json)
    path = loaded.folder / record.CALIBRATION_FILE
    note(
        f"Wrote {path}." if commit else "This is a draft. The gate reads only what --commit writes."
    )


def export_labels(
    run: RunId,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, and not to stdout.")
    ] = None,
    size: Annotated[int, typer.Option(min=1, help="How many answers to draw.")] = 100,
    suite: Annotated[
        Path | None,
        typer.Option("--suite", metavar="SUITE", help="Whose labels to skip. Default: the run's."),
    ] = None,
    dimension: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Ask only for this one. Repeatable.")
    ] = None,
) -> None:
    """Write a stratified sheet of answers for people to label, with the judge's scores hidden."""
    from calibrant.services.cli.labelling import draw_sheet
    from calibrant.shared.calibration.stored import replace_file

    if out and out.exists():
        remedy = "It may hold someone's labels. Choose another name."
        raise BadInput(Problem("already exists", str(out), remedy=remedy))
    named = open_suite(suite, None) if suite else None
    sheet = run_async(draw_sheet(run, size, named, dimension or ()))
    if out:
        # Without a byte-order mark, Excel reads UTF-8 as the local code page.
        replace_file(out, sheet.encode("utf-8-sig"))
    else:
        typer.echo(sheet.encode(), nl=False)


def import_labels(
    suite: Annotated[Path, typer.Argument(metavar="SUITE", help="A suite.yaml or its folder.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A filled-in sheet, or labels.")],
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who labelled the rows that do not say.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let the file's scores overrule those already held.")
    ] = False,
    unweighted: Annotated[
        bool, typer.Option("--unweighted", help="Take a sheet whose draw is not on record here.")
    ] = False,
) -> None:
    """Add labelled answers to a suite's labels, weighted by how they were drawn."""
    from calibrant.services.cli.labelling import import_sheet

    loaded, judge = _open_judged(suite, None)
    print(
        run_async(import_sheet(loaded, judge, file, by, overrule=replace, weighted=not unweighted))
    )


def agreement(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Columns: id, dimension, reference, score.")
    ],
    scale: Annotated[str, typer.Option(metavar="LOW:HIGH", help="The range of scores.")] = "1:5",
    bins: Annotated[str, typer.Option(metavar="CUTS", help="Cut points, as in 2,3,4,5.")] = "3",
    weights: Annotated[
        Literal["none", "linear", "quadratic"], typer.Option(help="What a far miss costs.")
    ] = "quadratic",
    threshold: Annotated[float, typer.Option(help="The kappa to hold the judge to.")] = 0.6,
    min_per_class: Annotated[int, typer.Option(help="The labels that each class needs.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Measure agreement from scores made elsewhere."""
    from calibrant.shared.calibration.assessment import Assessment, assess
    from calibrant.shared.calibration.scores_file import read_scores_file

    design = _design(
        scale=_whole_numbers("--scale", scale, "1:5"),
        bins=_whole_numbers("--bins", bins, "2,3,4,5"),
        weights=weights,
        threshold=threshold,
        min_per_class=min_per_class,
    )
    dimensions = {
        name: assess(file.name, items, design, locales=())
        for name, items in read_scores_file(file, design).items()
    }
    _show(Assessment(design=design, dimensions=dimensions), as_json)


def _open_judged(path: Path | None, skill: str | None) -> "tuple[LoadedSuite, Judge]":
    """The suite, for a command that writes into its folder."""
    from calibrant.shared.suite.skills import is_bundled

    suite = open_suite(path, skill)
    if path is None and is_bundled(suite.path):
        remedy = f"Copy it with `calibrant init DIR --skill {suite.folder.name}`, and use that."
        raise BadInput(Problem("a bundled suite is not changed in place", remedy=remedy))
    if suite.spec.judge is None:
        remedy = "Add one, with `dimensions` to score."
        raise BadInput(Problem("has no `judge:` section", str(suite.path), remedy=remedy))
    return suite, suite.spec.judge


def _design(**settings: object) -> "Design":
    from calibrant.shared.suite.judge import Design

    try:
        return msgspec.convert(settings, Design)
    except msgspec.ValidationError as error:
        raise BadInput(f"That is no agreement design: {error}.") from None


def _whole_numbers(option: str, text: str, example: str) -> list[int]:
    try:
        return [int(part) for part in re.split("[:,]", text)]
    except ValueError:
        raise BadInput(f"{option} takes whole numbers, as in {example}, not `{text}`.") from None


def _show(assessment: "Assessment", as_json: bool) -> None:
    if as_json:
        print_json(assessment)
        return
    from rich.console import Console

    from calibrant.shared.report.agreement import render_assessment

    Console().print(render_assessment(assessment))
