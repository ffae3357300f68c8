from contextlib import ExitStack

import pytest

from tests.released.models import Models
from tests.released.suites import SECRETS
from tests.support.cli import Cli
from tests.support.releases import RELEASES, Release
from tests.support.servers import fresh_database


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    with Release(RELEASES[request.param], tmp_path_factory.mktemp("release")) as extracted:
        yield extracted


@pytest.fixture(scope="module")
def module_models():
    with Models() as server:
        yield server


@pytest.fixture
def models(module_models):
    """Behaving well, and with no requests yet. Its address is the one that the release stored."""
    module_models.reset()
    return module_models


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def today(request, release, tmp_path_factory):
    """Today's command, in a folder and on an empty database that the module's tests share.

    Each release gets its own. It must have its turn first, as it refuses a migrated database.
    """
    cli = Cli(tmp_path_factory.mktemp(request.param), **SECRETS)
    cli.env["CALIBRANT_DATABASE_URL"] = f"sqlite:///{cli.folder}/calibrant.db"
    with ExitStack() as stack:
        if request.param == "postgresql":
            cli.env["CALIBRANT_DATABASE_URL"] = stack.enter_context(fresh_database())
        yield cli
