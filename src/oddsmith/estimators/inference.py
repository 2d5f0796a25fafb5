"""The estimators' statistical methods."""


class InferenceMixin:
    pass
