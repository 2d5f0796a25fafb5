"""A strategy that cannot take a step has proved nothing."""

import numpy as np
from scipy import sparse

from oddsmith.fitting import Chunk, MemorySource, Spec
from oddsmith.fitting.fit import prepared
from oddsmith.solvers import Settings, Status, solve
from oddsmith.solvers.costs import Costs
from oddsmith.solvers.iterative import ConjugateGradient
from oddsmith.solvers.planner import plan


def test_conjugate_gradients_that_rounding_stops_do_not_claim_the_optimum(monkeypatch):
    def spoilt(self, residual, enough):
        self.hidden = self.precondition.most_gain(residual)
        return np.zeros_like(residual)

    monkeypatch.setattr(ConjugateGradient, "_solve", spoilt)
    X = sparse.random_array((200, 9000), density=0.002, rng=0)
    with prepared(MemorySource(Chunk.of(X, np.arange(200) % 2, "classification")), Spec()) as problem:
        (objective,) = problem.objectives(1.0, 0.0)
        last = plan(objective, Costs(objective), "auto", 1, None)[-1]
        assert isinstance(last, ConjugateGradient)
        (found,) = solve([objective], Settings(), plans=[[last]])
    assert found.status is Status.STALLED and found.gap > 0.01 * found.value
