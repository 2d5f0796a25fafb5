"""What each of the course's parameters means, written once for every docstring that lists it."""

from oddsmith.docstrings import Glossary

WITH_ONES = "array of shape (m, n + 1): A row for each example, starting with a column of ones."
NUMERIC_Y = "array of shape (m,) or (m, 1): The number to predict for each example."

documented = Glossary(
    {
        "X": "array of shape (m, n): A row for each example, and a column for each feature. A flat X is one "
        "feature.",
        "y": "array of shape (m,) or (m, 1): The label of each example, 0 or 1.",
        "w": "array of shape (n,) or (n, 1): A weight for each feature.",
        "b": "float: The intercept, which is never penalised.",
        "theta": "array of shape (n + 1,) or (n + 1, 1): The intercept, and then a weight for each feature.",
        "lambda_": "float: The strength λ of the regularisation. 0 means none.",
        "fun": "callable: Takes theta, and returns the pair `(J, grad)`.",
    }
).documented
