import gc
import os
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.browser import Browser
from tests.support.cli import Cli
from tests.support.deployment import Deployment
from tests.support.pgbouncer import pooler
from tests.support.plugins import install_example
from tests.support.providers import StubServer
from tests.support.servers import Namespace, fresh_database, migrated_template

ROOT = Path(__file__).parent.parent

COSTLY_FIXTURES = {"release": "released", "browser": "pages", "finished": "pages"}
"""The files that use these run in groups, so that only one worker has to set each up."""

# The libraries that tests compare with are millions of objects, which the collector need not walk.
gc.set_threshold(100_000)
gc.disable()


def pytest_collection_modifyitems(items):
    """A worker takes a group or a file at a time.

    The groups and the long tests beside this file go first, or they would leave the others idle.
    """
    groups = {
        item.path: group
        for item in items
        for fixture, group in COSTLY_FIXTURES.items()
        if fixture in item.fixturenames
    }
    for item in items:
        item.add_marker(pytest.mark.xdist_group(groups.get(item.path, item.location[0])))
    items.sort(key=lambda item: item.path not in groups and item.path.parent != ROOT / "tests")


def pytest_collection_finish():
    gc.freeze()
    gc.enable()


@pytest.fixture(scope="session")
def reference():
    """The folder of outside data that tests/reference reads. It is not part of the project."""
    folder = Path(os.environ.get("CALIBRANT_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no reference data: set CALIBRANT_REFERENCE_DATA to its folder")
    return folder.resolve()


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture(scope="session")
def browser():
    with closing(Browser()) as opened:
        yield opened


@pytest.fixture
def page(browser):
    with browser.page() as tab:
        yield tab


@pytest.fixture
def stub():
    with StubServer() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_template():
    """A module that needs its databases empty gives "DEFAULT" in place of this."""
    with migrated_template() as name:
        yield name


@pytest.fixture
def postgres(postgres_template):
    with fresh_database(template=postgres_template) as url:
        yield url


@pytest.fixture
def pgbouncer(postgres):
    """The URL of the `postgres` database through a pooler in transaction mode."""
    with pooler(postgres) as url:
        yield url


@pytest.fixture
def namespace():
    with Namespace() as fresh:
        yield fresh


@pytest.fixture
def deployment(tmp_path, postgres, namespace):
    with Deployment(tmp_path, postgres, namespace) as deployed:
        yield deployed


@pytest.fixture(scope="session")
def example_plugin(tmp_path_factory):
    """A folder into which pip has installed examples/plugin."""
    return install_example(tmp_path_factory.mktemp("example-plugin"))
