"""Data and options in, model out: the one path behind every front door."""

from oddsmith.fitting.fit import fit
from oddsmith.fitting.options import Options
from oddsmith.fitting.source import Chunk, MemorySource, Source

__all__ = ["Chunk", "MemorySource", "Options", "Source", "fit"]
