"""A spec and rows in, a model out: the one path behind every front door."""

from oddsmith.fitting.chunk import Chunk
from oddsmith.fitting.fit import fit
from oddsmith.fitting.source import MemorySource, Source
from oddsmith.model.spec import Spec

Options = Spec
"""The name under which the manual has published it."""

__all__ = ["Chunk", "MemorySource", "Options", "Source", "Spec", "fit"]
