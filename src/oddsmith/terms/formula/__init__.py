"""R's model formulas, compiled to terms. A formula is only ever parsed, and never run as Python."""
