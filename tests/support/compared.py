"""Runs of recorded answers in one store, and the pages that show them."""

from contextlib import contextmanager

import pytest

import calibrant
from tests.support.cli import Cli, write_lines, write_suite
from tests.support.sites import site_of, store_of


@contextmanager
def recording_site(folder):
    """A `site_of` whose `run` stores a run of the given lines, by target."""
    cli = Cli(folder)

    def run(cases, answers, baseline=None, out=None, **sections):
        targets = {name: {"kind": "recorded", "path": f"{name}.jsonl"} for name in answers}
        write_suite(folder, cases, **{"targets": targets} | sections)
        for name, lines in answers.items():
            write_lines(folder / f"{name}.jsonl", lines)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CALIBRANT_DATABASE_URL", store_of(cli))
            return calibrant.evaluate(folder, baseline=baseline, out=out and folder / out)

    with site_of(store_of(cli)) as site:
        site.run, site.cli, site.folder = run, cli, folder
        yield site


def saying(*outputs):
    """The lines of a target named `agent`, for the cases c0, c1, …"""
    return {"agent": [{"case": f"c{n}", "output": text} for n, text in enumerate(outputs)]}


def open_all(page):
    """Twice, as opening one part may bring in more."""
    for _ in range(2):
        page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
