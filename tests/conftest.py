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
from tests.support.servers import Namespace, fresh_database

ROOT = Path(__file__).parent.parent

# The libraries that tests compare with are millions of objects, which the collector need not walk.
gc.set_threshold(100_000)


def pytest_collection_modifyitems(items):
    """The long tests beside this file would come last, and leave the other workers idle."""
    items.sort(key=lambda item: item.path.parent != ROOT / "tests")


def pytest_collection_finish():
    gc.freeze()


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


@pytest.fixture
def postgres():
    with fresh_database() as url:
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
