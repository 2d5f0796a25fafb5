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


@pytest.fixture(scope="session")
def cluster():
    """A client of two worker processes on loopback. Dask uses it only inside `with cluster.as_current()`."""
    from oddsmith.files.clients import local_client

    with local_client(workers=2) as client:
        yield client
