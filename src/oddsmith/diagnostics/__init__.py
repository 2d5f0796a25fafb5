"""How far a model can be trusted: its figures, likely leaks, and the verdict."""
