import pytest


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes, and give the path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a short file span many blocks, so that it takes the paths of a long one."""
    monkeypatch.setattr("oddsmith.readers.delimited.file.HEAD_BYTES", 200)
