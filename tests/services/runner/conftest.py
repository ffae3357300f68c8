import os

import pytest


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("CALIBRANT_")]:
        if not name.startswith("CALIBRANT_TEST_"):
            monkeypatch.delenv(name)
