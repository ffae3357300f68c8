"""A run's results, on stdout and in files."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from calibrant.services.cli.options import note, print_json
from calibrant.shared.errors import BadInput, CalibrantError, Problem
from calibrant.shared.gate.verdict import Verdict
from calibrant.shared.report.files import OUT_FILES, render, results_of, write_files
from calibrant.shared.runs import Run
from calibrant.shared.scorecard.model import Scorecard
from calibrant.shared.store import Store


def prepare_out(out: Path | None, names: Iterable[str] = OUT_FILES) -> None:
    """Find out before any call is paid for that the results could not be written."""
    if out is None:
        return
    remedy = "Choose a place that you can write to."
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise BadInput(Problem(str(error.strerror), str(out), remedy=remedy)) from None
    for name in names:
        if (out / name).is_dir():
            raise BadInput(Problem("a folder is in the way", str(out / name), remedy=remedy))


async def present(store: Store, run: Run, out: Path | None, *, as_json: bool) -> int:
    """Gives the exit status."""
    if out:
        with staged(out) as folder:
            await write_files(store, run, folder)
    return show(*await results_of(store, run), out, as_json=as_json)


def show(scorecard: Scorecard, verdict: Verdict, out: Path | None, *, as_json: bool) -> int:
    """Print the results, and give the exit status."""
    if as_json:
        print_json(msgspec.structs.asdict(scorecard) | {"verdict": verdict})
        return verdict.exit_code
    from rich.console import Console

    from calibrant.shared.report.terminal import print_scorecard

    print_scorecard(Console(), scorecard, verdict)
    if out:
        note(f"\nReport: {out / 'report.html'}")
    return verdict.exit_code


async def write_csv(store: Store, run: Run, path: Path) -> None:
    prepare_out(path.parent, [path.name])
    with staged(path.parent) as folder, (folder / path.name).open("wb") as file:
        async for chunk in render(store, run, "rows.csv"):
            file.write(chunk)


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A folder whose files move into `out` once all are whole. `out` may be someone's baseline."""
    try:
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=out) as name:
            yield Path(name)
            for path in list(Path(name).iterdir()):
                path.replace(out / path.name)
    except OSError as error:
        raise CalibrantError(
            f"Could not write to {out}: {error.strerror or error}. "
            "The run is stored, and `calibrant report` writes its files again."
        ) from error
