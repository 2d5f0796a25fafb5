"""A kernel's cache on disk saves time, and can never stop a fit."""

import subprocess
import sys

import numba
import pytest

from oddsmith.blocks.compiler import compiled


def doubled(number):
    return 2 * number


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda data: data[: len(data) // 2], lambda data: data[::-1]]
)
def test_a_damaged_cache_is_rebuilt(tmp_path, monkeypatch, pattern, damage):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert compiled(doubled)(3) == 6
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    assert compiled(doubled)(3) == 6
    again = compiled(doubled)
    assert again(3) == 6
    assert sum(again.stats.cache_hits.values()) == 1


def test_a_new_process_runs_cached_kernels_without_loading_the_compiler():
    script = """
import sys
import numpy as np
from oddsmith.blocks import SparseBlock
block = SparseBlock.from_codes(np.arange(200_000).reshape(-1, 2) % 4, 4)
print(block.times(np.ones((4, 1))).sum(), "scipy.linalg" in sys.modules)"""
    command = [sys.executable, "-c", script]
    subprocess.run(command, check=True, capture_output=True)  # fills the cache, if it is empty
    assert subprocess.check_output(command, text=True).split() == ["200000.0", "False"]
