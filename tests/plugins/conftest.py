import pytest

from tests.support.cli import Cli
from tests.support.plugins import Site


@pytest.fixture
def site(example_plugin, tmp_path, monkeypatch):
    """The example package, on the path of this process and of those that it starts."""
    site = Site(tmp_path / "site", example_plugin)
    monkeypatch.syspath_prepend(site.folder)
    monkeypatch.setenv("PYTHONPATH", str(site.folder))
    return site


@pytest.fixture
def cli(site, tmp_path):
    return Cli(tmp_path)
