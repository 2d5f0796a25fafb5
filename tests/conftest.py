import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of public data with outside answers, which the project may not redistribute."""
    folder = os.environ.get("ODDSMITH_REFERENCE_DATA")
    if not folder:
        pytest.skip("ODDSMITH_REFERENCE_DATA is not set")
    return Path(folder)
