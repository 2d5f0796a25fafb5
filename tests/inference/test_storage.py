"""Every statistic is a sum over batches, so it is the same however the rows are stored and split."""

import cloudpickle
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from oddsmith.fitting import Chunk, MemorySource, Spec, fit, inference
from oddsmith.inference import summarise
from oddsmith.partitions import InMemory
from oddsmith.partitions.streamed import Streamed


class Scattered(InMemory):
    """Like a cluster: it is sent copies of functions, and cannot itself be sent."""

    resident = False

    def total(self, function, **sizes):
        return super().total(cloudpickle.loads(cloudpickle.dumps(function)), **sizes)

    def mapped(self, function):
        return Scattered(super().mapped(function).parts, self.count)

    def __reduce__(self):
        raise TypeError("A function captured the rows.")


class ScatteredSource(MemorySource):
    """Uneven batches, in which sparse and coded terms are never written out."""

    def mapped(self, function):
        return ScatteredSource(function(self.chunk))

    def dataset(self, encode, n_rows):
        batch = encode(self.chunk)
        return Scattered([batch.rows(0, 1), batch.rows(1, 150), batch.rows(150, n_rows)])


def figures(source, options):
    model = fit(source, options)
    effects = inference.marginal_effects(model, source)
    found = [summarise(model).se, model.statistics.null_deviance, effects.effect, effects.se]
    found.append(inference.column_tests(model, source).statistic)
    if options.errors == "plain":
        found.append(inference.profile_intervals(model, source).low)
    return np.concatenate(found, axis=None)


@pytest.mark.parametrize("storage", ["coded", "sparse"])
@pytest.mark.parametrize(
    "choice", [{}, {"errors": "robust"}, {"errors": "clustered"}, {"firth": True}], ids=str
)
def test_scattered_rows_give_the_figures_of_one_dense_array(study, kind, storage, choice):
    X, design, targets = study
    kind = "binary" if "firth" in choice else kind
    options = Spec("regression" if kind == "linear" else "classification", 0.0, **choice)
    offsets = np.sin(design[:, 1]) if kind != "multinomial" else None
    rest = (targets[kind], options.task, 1 + np.arange(len(X)) % 3, offsets, np.arange(len(X)) % 50)
    dense, stored = (X, X) if storage == "coded" else (design[:, 1:], csr_array(design[:, 1:]))
    expected = figures(MemorySource(Chunk.of(dense, *rest)), options)
    assert np.isfinite(expected).all()
    assert_allclose(figures(ScatteredSource(Chunk.of(stored, *rest)), options), expected, rtol=1e-6)


@pytest.mark.parametrize("errors", ["plain", "clustered"])
def test_streamed_rows_give_the_figures_of_resident_ones(study, errors):
    X, _, targets = study
    chunk = Chunk.of(X, targets["binary"], "classification", groups=np.arange(len(X)) % 50)
    streamed = Streamed(lambda: (chunk.take(rows) for rows in np.array_split(np.arange(len(X)), 3)))
    options = Spec(strength=0.0, errors=errors)
    assert_allclose(figures(streamed, options), figures(MemorySource(chunk), options), rtol=1e-6)


def test_rows_are_found_again_as_the_fit_chose_them(study):
    X, _, targets = study
    X, labels = (
        X.assign(dose=X.dose.mask(X.index % 9 == 0)),
        np.array(["a", "b", "c"])[targets["multinomial"]],
    )
    source = MemorySource(Chunk.of(X, labels, "classification"))
    choices = [
        {"missing": "drop", "positive": "b"},
        {"missing": "impute", "multiclass": "ovr"},
        {"missing": "impute", "class_weight": {"a": 0, "b": 1, "c": 1}},
    ]
    for choice in choices:
        model = fit(source, Spec(strength=0.0, **choice))
        assert_allclose(summarise(inference.with_errors(model, source, "plain")).se, summarise(model).se)
        assert np.isfinite(inference.marginal_effects(model, source).p).all()
