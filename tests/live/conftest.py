import os
from contextlib import contextmanager

import pytest

from deploy.stack.servers import Server, free_port


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    """Serves a model, by name or from a folder, and gives the settings of a target for it."""

    @contextmanager
    def served(model):
        port, log = free_port(), tmp_path_factory.mktemp("model") / "model.log"
        command = [os.environ["CALIBRANT_LIVE_SERVER"], "serve", model, "--dtype", "float32"]
        with Server([*command, "--host", "127.0.0.1", "--port", port], port, log):
            yield {
                "kind": "openai",
                "base_url": f"http://127.0.0.1:{port}/v1",
                "model": model,
                "temperature": 0,
                "concurrency": 1,
                "timeout_s": 600,
                "price": {"input": 1, "output": 2},
            }

    return served
