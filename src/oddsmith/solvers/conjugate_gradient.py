"""Newton's equations solved by products alone, where the Hessian is too large to form."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Hessian
from oddsmith.solvers.preconditioner import Preconditioner

_MOST_PRODUCTS = 2000


class ConjugateGradient:
    def __init__(self, hessian: Hessian, precondition: Preconditioner, forcing: float) -> None:
        """`forcing` is the share of the squared residual that a solve may leave."""
        self.hessian = hessian
        self.precondition = precondition
        self.forcing = forcing
        self.products = 0

    def solve(self, gradient: Array, enough: float = 0.0) -> Array:
        """Roughly H⁻¹ g. It claims a gap below `enough` only once the residual cannot hide more."""
        hessian = self.hessian
        residual = hessian.centred(gradient) * hessian.objective.free[:, None]
        unit = float(np.abs(residual).max()) or 1.0  # keeps single precision in its range
        residual = (residual / unit).astype(np.float32 if hessian.single else np.float64)
        enough /= unit * unit
        step = np.zeros_like(residual)
        direction = self.precondition(residual)
        size = first_size = float(np.vdot(residual, direction))
        gain = 0.0
        for _ in range(_MOST_PRODUCTS):
            if size <= 1e-12 * first_size:
                break
            if gain > enough and size <= max(self.forcing, 0.05 * enough / gain) * first_size:
                break
            if gain + size <= enough and gain + self.precondition.most_gain(residual) <= enough:
                break
            product = hessian.times(direction)
            self.products += 1
            curvature = float(np.vdot(direction, product))
            if not curvature > 0:
                step = step if gain else direction
                break
            length = size / curvature
            gain += length * size / 2
            step += length * direction
            product *= length
            residual -= product
            preconditioned = self.precondition(residual)
            last_size, size = size, float(np.vdot(residual, preconditioned))
            direction *= size / last_size
            direction += preconditioned
        return hessian.uncentred(np.multiply(step, unit, dtype=np.float64))
