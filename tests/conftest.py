import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def reference():
    """The folder of outside data that tests/reference reads. It is not part of the project."""
    folder = Path(os.environ.get("CALIBRANT_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no reference data: set CALIBRANT_REFERENCE_DATA to its folder")
    return folder.resolve()
