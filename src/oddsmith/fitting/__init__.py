"""A spec and rows in, a model out: the one path behind every front door."""

from oddsmith.fitting.fit import fit
from oddsmith.model.spec import Spec
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.source import MemorySource, Source

Options = Spec
"""The name under which the manual has published it."""

__all__ = ["Chunk", "MemorySource", "Options", "Source", "Spec", "fit"]
