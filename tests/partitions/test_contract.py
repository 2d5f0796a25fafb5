"""Every place for rows gives the sums that plain NumPy gives, and so the same fit."""

from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import array_api_strict
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from oddsmith.estimators.elsewhere import source_elsewhere
from oddsmith.fitting import Chunk, MemorySource, Spec, fit
from oddsmith.fitting.preparing import prepare
from oddsmith.partitions import collect
from oddsmith.partitions import device as device_dataset
from oddsmith.partitions.streamed import Streamed
from oddsmith.sources import dask_collections

ROWS, TERMS = 24_000, 12
# Uneven parts, of which the first and another are empty, and one has a single row.
BOUNDS = [0, 0, 700, 701, 9000, 9000, ROWS]


@pytest.fixture(scope="module")
def rows():
    """Sorted by class, so that most parts hold only one."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, TERMS))
    scores = X @ rng.normal(size=(TERMS, 3)) / 2
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    order = np.argsort(y, kind="stable")
    return SimpleNamespace(
        X=X[order] * np.geomspace(0.1, 10, TERMS) + 1,
        y=y[order],
        values=scores[order, 0] + rng.normal(size=ROWS),
        weights=rng.uniform(0.5, 2, ROWS),
    )


def in_memory(X, y, task, weights):
    return MemorySource(Chunk.of(X, y, task, weights))


def streamed(X, y, task, weights):
    return Streamed(
        lambda: (replace(Chunk.of(X[a:b], y[a:b], task, weights[a:b]), start=a) for a, b in pairwise(BOUNDS))
    )


def on_dask(X, y, task, weights):
    X = da.from_array(X, (tuple(np.diff(BOUNDS)), -1))
    return source_elsewhere(X, da.from_array(y, 5000), task, weights, None, None)


def on_device(X, y, task, weights):
    X = array_api_strict.asarray(X, device=array_api_strict.Device("device1"))
    return source_elsewhere(X, y, task, weights, None, None)


PLACES = {
    "memory": (in_memory, "InMemory"),
    "streamed": (streamed, "Streamed"),
    "cluster": (on_dask, "OnCluster"),
    "dask": (on_dask, "InMemory"),
    "dask beyond memory": (on_dask, "Streamed"),
    "device": (on_device, "OnDevice"),
}


@pytest.fixture(params=PLACES)
def place(request, monkeypatch):
    monkeypatch.setattr(device_dataset, "_TILE_ENTRIES", 200_000)
    if request.param == "dask beyond memory":
        monkeypatch.setattr(dask_collections, "streaming_budget", lambda size, _: None if size < 1e5 else 1)
    if request.param == "cluster":
        with request.getfixturevalue("cluster").as_current():
            yield PLACES["cluster"]
    else:
        yield PLACES[request.param]


def test_sums_match_numpy(place, rows):
    source_of, kind = place
    X, weights = rows.X, rows.weights
    # Gradient descent takes the terms as they are, without a shift.
    dataset = prepare(source_of(X, rows.y, "classification", weights), Spec(solver="gd")).design.dataset
    assert type(dataset).__name__ == kind
    assert (dataset.n_rows, dataset.n_terms, dataset.dense_terms) == (ROWS, TERMS, TERMS)
    assert dataset.entries_per_row == TERMS
    coefficients = np.random.default_rng(1).normal(size=(TERMS, 2))

    def sums(batch):
        block = batch.block
        return (
            block.t_times(block.times(coefficients) * batch.weights[:, None]),
            block.gram(batch.weights),
            block.quadratic_forms(coefficients @ coefficients.T) @ batch.targets,
            block.columns(np.array([1, 4])).squared().dense().sum(axis=0),
        )

    def expected(X):
        gram = X.T @ (X * weights[:, None])
        return (
            gram @ coefficients,
            gram,
            ((X @ coefficients) ** 2).sum(1) @ rows.y,
            (X[:, [1, 4]] ** 2).sum(0),
        )

    passes, shift = dataset.count.passes, np.arange(TERMS) / 3
    view = dataset.mapped(lambda batch: batch._replace(block=batch.block.shifted(shift)))
    found = dataset.total(sums)
    for totals, terms in (
        (found, X),
        (view.total(sums), X - shift),
        (dataset.total(sums, result_size=10**6), X),
    ):
        for total, wanted in zip(totals, expected(terms), strict=True):
            assert_allclose(total, wanted, rtol=1e-10)
    for again, total in zip(dataset.total(sums), found, strict=True):
        assert_array_equal(again, total)
    assert dataset.count.passes == passes + 4

    positions = dataset.total(lambda batch: [np.arange(ROWS)[batch.span]], result_size=10**6)
    assert_array_equal(np.concatenate(positions), np.arange(ROWS))
    sample = collect(view, lambda batch: batch.take(np.flatnonzero(batch.weights > 1.9)), 0.1)
    assert_allclose(np.vstack(sample.total(lambda batch: [batch.block.dense()])), (X - shift)[weights > 1.9])


def test_rows_are_numbered_without_those_that_were_left_out(place, rows):
    source = place[0](rows.X[:, :2], rows.y, "classification", rows.weights * (np.arange(ROWS) % 3 > 0))
    dataset = prepare(source, Spec()).design.dataset
    positions = dataset.total(lambda batch: [np.arange(ROWS)[batch.span]])
    assert_array_equal(np.concatenate(positions), np.arange(2 * ROWS // 3))


def plain_objective(model, X, y, weights):
    """Σ weight · loss + λ Σ w² / 2, written out."""
    scores = X @ model.coef.T + model.intercept
    if model.family.kind == "linear":
        losses = (scores[:, 0] - y) ** 2 / 2
    elif model.family.kind == "multinomial":
        losses = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    else:
        is_positive = y[:, None] == model.classes[-len(model.coef) :]
        losses = (np.logaddexp(0, scores) - is_positive * scores).sum(axis=1)
    return weights @ losses + model.spec.strength * (model.coef**2).sum() / 2


@pytest.mark.parametrize("kind", ["binary", "multinomial", "ovr", "linear"])
def test_fits_match_memory(place, rows, kind):
    y = {"binary": rows.y > 1, "linear": rows.values}.get(kind, rows.y)
    task = "regression" if kind == "linear" else "classification"
    options = Spec(task, strength=3.0, multiclass="ovr" if kind == "ovr" else "multinomial")
    found, expected = (fit(made(rows.X, y, task, rows.weights), options) for made in (place[0], in_memory))
    best = plain_objective(expected, rows.X, y, rows.weights)
    assert found.family.kind == kind
    assert plain_objective(found, rows.X, y, rows.weights) == pytest.approx(best, rel=1e-9)
    assert found.record.cost * rows.weights.sum() == pytest.approx(best, rel=1e-9)
