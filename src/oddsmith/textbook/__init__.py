"""The classification week of Andrew Ng's Machine Learning course, under the course's own names.

With m rows, z = w·x + b and g(z) = 1 / (1 + exp(-z)). Each function calls the same losses and solvers
as the rest of oddsmith, so it is an answer to check your own code against. See docs/tutorial.md.

Vectors may be flat or columns, and a gradient is shaped like the parameters that it belongs to.
"""

from oddsmith.textbook.any_function import check_gradient, fminunc
from oddsmith.textbook.descent import gradient_descent
from oddsmith.textbook.options import optimset
from oddsmith.textbook.prediction import predict
from oddsmith.textbook.theta_form import (
    cost_function,
    linear_reg_cost_function,
    map_feature,
    one_vs_all,
    predict_one_vs_all,
)
from oddsmith.textbook.weights_form import (
    compute_cost_linear_reg,
    compute_cost_logistic,
    compute_cost_logistic_reg,
    compute_cost_logistic_sq_err,
    compute_gradient_linear_reg,
    compute_gradient_logistic,
    compute_gradient_logistic_reg,
    logistic_loss,
    sigmoid,
)

__all__ = [
    "check_gradient",
    "compute_cost_linear_reg",
    "compute_cost_logistic",
    "compute_cost_logistic_reg",
    "compute_cost_logistic_sq_err",
    "compute_gradient_linear_reg",
    "compute_gradient_logistic",
    "compute_gradient_logistic_reg",
    "cost_function",
    "fminunc",
    "gradient_descent",
    "linear_reg_cost_function",
    "logistic_loss",
    "map_feature",
    "one_vs_all",
    "optimset",
    "predict",
    "predict_one_vs_all",
    "sigmoid",
]
