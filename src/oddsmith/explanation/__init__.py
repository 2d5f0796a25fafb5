"""What each column does to a model's score, in words and as figures to draw. It needs only the model.

The terminal, the report, the plots and `summary()` all speak through this package.
"""

from oddsmith.explanation.drivers import Driver, Explanation, explain

__all__ = ["Driver", "Explanation", "explain"]
