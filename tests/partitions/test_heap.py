import os
import platform
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="these are glibc's habits")

# It prints the pages that the system supplies for ten rounds of temporary arrays, of 750 pages each.
ROUNDS = """
import resource
import numpy as np
from oddsmith.partitions.heap import reuse_freed_pages

{before}
start = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
for _ in range(10):
    arrays = [np.ones(250 * resource.getpagesize(), np.uint8) for _ in range(3)]
    del arrays
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - start)
"""


def fresh_pages(before, **variables):
    line = [sys.executable, "-c", ROUNDS.format(before=before)]
    # Starting a Dask cluster, as other tests do, sets one of these for the whole process.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    return int(subprocess.check_output(line, env=inherited | variables))


def test_temporary_arrays_take_the_pages_of_the_last_ones():
    assert fresh_pages("reuse_freed_pages()") < 2 * 750


def test_a_threshold_that_the_user_set_is_kept():
    with_it, without = (
        fresh_pages(call, MALLOC_MMAP_THRESHOLD_="100000") for call in ("reuse_freed_pages()", "")
    )
    assert with_it == pytest.approx(without, rel=0.1)
