"""Minimisers. They see only an Objective. Start at `newton.py`, the one loop, and `planner.py`."""

from oddsmith.solvers.driver import solve
from oddsmith.solvers.solution import Settings, Solution, Status

__all__ = ["Settings", "Solution", "Status", "solve"]
