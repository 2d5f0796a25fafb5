"""The errors and warnings that users can catch."""


class InputError(ValueError):
    """The data or options cannot be used. The message names the cause and the remedy."""


class PointingError(InputError):
    """The last two lines of its message show some text, and point at the fault in it."""


class SeparationError(InputError):
    """Some columns split the classes perfectly, so the unpenalised optimum is infinite."""


class DataWarning(UserWarning):
    """The data needed a decision that the user should know about."""


class ConvergenceWarning(UserWarning):
    """The solver stopped short of the optimum."""
