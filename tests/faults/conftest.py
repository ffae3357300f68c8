"""Faults are injected into servers that these tests start, never into shared ones."""

import os
import tempfile
from pathlib import Path

import pytest

from deploy.stack.servers import PostgreSQL, RabbitMQ
from tests.faults.trial import Trial
from tests.support.servers import need


@pytest.fixture(scope="module")
def private_servers():
    """CALIBRANT_TEST_RABBITMQ_SERVER picks another build of the broker."""
    chosen = os.environ.get("CALIBRANT_TEST_RABBITMQ_SERVER")
    rabbitmq, postgres = Path(chosen) if chosen else RabbitMQ.program(), PostgreSQL.program()
    need(rabbitmq and postgres, "needs the programs: `apt install rabbitmq-server postgresql`")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        folder.chmod(0o755)
        with PostgreSQL(postgres, folder) as database, RabbitMQ(rabbitmq, folder) as broker:
            yield database, broker


@pytest.fixture
def trial(private_servers, tmp_path):
    with Trial(*private_servers, tmp_path) as running:
        yield running
