"""How sure a fit is: standard errors, tests and intervals. Whatever reads rows is a sum over a dataset."""

from oddsmith.inference.display import Table, format_p
from oddsmith.inference.summary import Summary, summarise

__all__ = ["Summary", "Table", "format_p", "summarise"]
