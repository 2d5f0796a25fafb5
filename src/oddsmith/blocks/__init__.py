"""How rows are stored. Every kind of storage offers the same few products."""

from oddsmith.blocks.block import Block
from oddsmith.blocks.dense import DenseBlock
from oddsmith.blocks.device import DeviceBlock
from oddsmith.blocks.polynomial import PolynomialBlock
from oddsmith.blocks.side_by_side import SideBySide
from oddsmith.blocks.sparse import SparseBlock

__all__ = ["Block", "DenseBlock", "DeviceBlock", "PolynomialBlock", "SideBySide", "SparseBlock"]
