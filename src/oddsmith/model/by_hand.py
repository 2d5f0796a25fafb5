"""A model whose coefficients were given, and not fitted."""

from oddsmith.arrays import Array
from oddsmith.families import Signs, family_for
from oddsmith.model.model import Model, Record
from oddsmith.model.spec import Spec
from oddsmith.terms.encoding import Encoding

# With a weight of 1, a lasso's alpha is its λ, and so survives saving.
_NO_FIT = Record(rows_used=0, weight=1.0, cost=0.0, histories=((),), passes=0)


def model_by_hand(
    spec: Spec, encoding: Encoding, coef: Array, intercept: Array, classes: Array | None
) -> Model:
    n_classes = 0 if classes is None else len(classes)
    family = Signs() if spec.least_squares else family_for(n_classes, spec.multiclass)
    return Model(family, encoding, coef, intercept, classes, spec, _NO_FIT)
