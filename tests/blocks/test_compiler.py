"""A kernel's cache on disk saves time, and can never stop a fit."""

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
