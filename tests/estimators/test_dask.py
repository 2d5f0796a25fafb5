"""Dask arrays and data frames through the estimators, with and without a cluster."""

import os
import pickle
import signal
from itertools import pairwise
from types import SimpleNamespace

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from oddsmith import LogisticRegression, Ridge, SeparationError
from oddsmith.errors import DataWarning, InputError
from oddsmith.estimators.elsewhere import source_elsewhere
from oddsmith.fitting import Spec, fit
from oddsmith.fitting.preparing import prepare
from oddsmith.fitting.progress import watching_steps
from oddsmith.partitions import shards
from oddsmith.sources.dask_partitions import cuts


@pytest.fixture(params=["cluster", "no cluster"])
def anywhere(request):
    if request.param == "cluster":
        request.getfixturevalue("on_cluster")


@pytest.fixture
def on_cluster(cluster):
    with cluster.as_current():
        yield cluster


def rows(n=600, columns=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, columns))
    values = X @ rng.normal(size=columns) / columns**0.5 + rng.logistic(size=n)
    return SimpleNamespace(
        X=X, y=(values > 0) * 1, values=values, weights=rng.uniform(0.5, 2, n), offsets=rng.normal(size=n)
    )


def table(n=600):
    data, rng = rows(n), np.random.default_rng(1)
    frame = pd.DataFrame(data.X, columns=["a", "b", "c"])
    frame["town"] = np.sort(rng.choice(["Bath", "Hull", "York"], n))
    frame["size"] = pd.Categorical(rng.choice([1, 2, 3], n))
    frame["label"] = np.array(["no", "yes"])[data.y]
    return frame


def partitioned(frame, bounds=(0, 0, 50, 51, 400, 400, 600)):
    return dd.from_map(
        lambda span: frame.iloc[span[0] : span[1]], list(pairwise(bounds)), meta=frame.iloc[:0]
    )


def assert_same_fit(found, expected):
    assert found.terms_ == expected.terms_
    assert found.model_.record.cost == pytest.approx(expected.model_.record.cost, rel=1e-9)
    assert_allclose(found.coef_, expected.coef_, atol=1e-4)


def test_cuts_cover_any_run_of_rows():
    rng = np.random.default_rng(0)
    for _ in range(300):
        bounds = [0, *np.sort(rng.integers(0, 13, rng.integers(0, 6))).tolist(), 12]
        parts = [np.arange(*span) for span in pairwise(bounds)]
        start, stop = np.sort(rng.integers(0, 13, 2)).tolist()
        pieces = [parts[cut.partition][cut.rows] for cut in cuts("y", bounds, start, stop)]
        assert_array_equal(np.concatenate(pieces), np.arange(start, stop))


def test_arrays_cut_in_different_ways(anywhere):
    data = rows()
    X, y = da.from_array(data.X, ((0, 130, 1, 469), 2)), da.from_array(data.y, 77)
    offsets = dd.from_pandas(pd.Series(data.offsets), npartitions=3)
    expected = LogisticRegression().fit(data.X, data.y, data.weights, data.offsets)
    found = LogisticRegression().fit(X, y, data.weights.tolist(), offsets)
    assert_same_fit(found, expected)
    for given in (offsets, data.offsets):
        assert_allclose(found.predict_proba(X, given).compute(), found.predict_proba(data.X, data.offsets))
    assert found.score(X, y, data.weights) == pytest.approx(found.score(data.X, data.y, data.weights))


def test_unknown_lengths_and_several_targets(anywhere):
    data = rows()
    targets, kept = np.column_stack([data.values, data.offsets + 1e6]), data.weights > 1
    X = da.from_array(data.X, (250, -1))[da.from_array(kept, 250)]
    expected = Ridge(degree=2).fit(data.X[kept], targets[kept], 2.0)
    found = Ridge(degree=2).fit(X, da.from_array(targets[kept], (90, 1)), 2.0)
    assert_same_fit(found, expected)
    assert_allclose(found.predict(X).compute(), expected.predict(data.X[kept]), atol=1e-7)
    assert found.score(X, targets[kept]) == pytest.approx(expected.score(data.X[kept], targets[kept]))


def test_sparse_partitions():
    data = rows()
    X = np.where(data.X > 0.5, data.X, 0)
    found = LogisticRegression().fit(da.from_array(X, (250, -1)).map_blocks(scipy.sparse.csr_array), data.y)
    assert_same_fit(found, LogisticRegression().fit(X, data.y))


def test_frames_with_text_categories_and_missing_cells(anywhere):
    frame = table()
    frame.loc[[3, 500], "a"] = np.nan
    frame.loc[450, "town"] = None
    lazy = partitioned(frame)
    expected = LogisticRegression(missing="impute").fit(frame.drop(columns="label"), frame.label)
    found = LogisticRegression(missing="impute").fit(lazy.drop(columns="label"), lazy.label)
    assert_same_fit(found, expected)
    reordered = lazy[list(frame.columns[::-1])]
    assert_array_equal(found.predict(reordered).compute(), expected.predict(frame))
    assert found.score(reordered, lazy.label) == pytest.approx(expected.score(frame, frame.label))


def test_partitions_that_lose_all_their_rows(anywhere):
    frame = table()
    frame.loc[:50, "a"] = np.nan
    X, model = frame[["a", "town"]], LogisticRegression(C=np.inf, missing="drop")
    expected = pickle.loads(pickle.dumps(model.fit(X, frame.label)))
    assert_same_fit(model.fit(partitioned(X), frame.label), expected)


def test_text_is_judged_on_all_its_rows():
    """Alone, some partitions of each column would be taken for numbers, and others for a category."""
    frame = table()
    frame["price"] = np.where(frame.index < 400, (frame.index % 7).astype(str), frame.a.round(1).astype(str))
    frame["grade"] = np.where(frame.index < 400, frame.town, np.where(frame.index % 2, "1.5", "2.5"))
    X = frame[["price", "grade"]]
    found = LogisticRegression().fit(partitioned(X), frame.label)
    assert found.terms_[:3] == ["price", "grade=1.5", "grade=2.5"]
    assert_same_fit(found, LogisticRegression().fit(X, frame.label))


def test_rows_stay_paired_through_a_shuffle(anywhere):
    frame = table()
    shuffled = dd.from_pandas(frame, npartitions=6).shuffle("size", ignore_index=True)
    found = LogisticRegression().fit(shuffled[["a", "b"]], shuffled.label)
    assert_same_fit(found, LogisticRegression().fit(frame[["a", "b"]], frame.label))


@pytest.fixture
def merged():
    """A frame whose rows come out in a new order on each run."""
    towns = pd.DataFrame({"town": ["Bath", "Hull", "York"], "north": [0.0, 1.0, 1.0]})
    left, right = dd.from_pandas(table(), npartitions=4), dd.from_pandas(towns, npartitions=3)
    return left.merge(right, broadcast=False, shuffle_method="disk")


@pytest.mark.parametrize(
    "pair",
    [
        lambda frame: (frame[["a", "b"]], frame.c.values),
        lambda frame: (frame[["a", "b"]].values, frame.c),
        lambda frame: (frame[["a", "b"]].values, frame.c.values),
        lambda frame: (frame[["a", "b"]], frame.c.compute()),
        lambda frame: (frame[["a", "b"]].persist(), frame.c),
        lambda frame: (frame[["a", "b"]], frame.c, frame.north.values + 1),
    ],
)
def test_rows_that_are_shuffled_apart_are_refused_and_the_advice_works(merged, pair):
    with pytest.raises(InputError, match=r"would not line up.*persist"):
        Ridge().fit(*pair(merged))
    held = merged.persist()
    expected = Ridge().fit(*pair(held.compute().pipe(dd.from_pandas, npartitions=1)))
    assert_allclose(Ridge().fit(*pair(held)).coef_, expected.coef_, rtol=1e-9)


def test_rows_that_share_their_shuffle_or_only_look_one_up_are_fitted(merged):
    frame, array = table(), merged[["a", "b", "c"]].values
    expected = Ridge().fit(frame[["a", "b"]], frame.c).coef_
    lazy = dd.from_pandas(frame, npartitions=4)
    centred = lazy[["a", "b"]].assign(a=lazy.a - merged.north.mean())
    for X, y in ((merged[["a", "b"]], merged.c), (array[:, :2], array[:, 2]), (centred, frame.c)):
        assert_allclose(Ridge().fit(X, y, 1.0).coef_, expected, rtol=1e-9)


def test_predictions_that_could_not_be_paired_with_their_rows_are_refused(merged):
    model = Ridge().fit(merged[["a", "b"]], merged.c)
    with pytest.raises(InputError, match=r"would not line up.*persist"):
        model.predict(merged)
    held = merged.persist()
    scored = held.assign(guess=model.predict(held)).compute()
    assert_allclose(scored.guess, model.predict(scored))


def test_predictions_are_lazy():
    data, computed = rows(), []
    X = da.from_array(data.X, (250, -1)).map_blocks(
        lambda part: computed.append(len(part)) or part, meta=np.empty((0, 3))
    )
    model = LogisticRegression().fit(data.X, data.y)
    labels, probabilities = model.predict(X), model.predict_proba(X)
    assert (labels.chunks, probabilities.shape, labels.dtype) == (X.chunks[:1], (600, 2), data.y.dtype)
    assert not computed
    assert_array_equal(labels.compute(), model.predict(data.X))
    with pytest.raises(InputError, match="2 features"):
        model.predict(X[:, :2])


def test_an_unseen_level_is_reported_when_computed():
    frame = table()
    model = LogisticRegression().fit(frame[["a", "town"]], frame.label)
    predictions = model.predict(partitioned(frame.replace("York", "Ely")))
    with pytest.warns(DataWarning, match="Ely"):
        predictions.compute()


def test_bad_input_is_named_by_its_row_among_all(anywhere):
    data = rows()
    X = da.from_array(data.X, (250, -1))
    with pytest.raises(InputError, match="600 rows, but y has 599"):
        LogisticRegression().fit(X, da.from_array(data.y[1:], 250))
    with pytest.raises(InputError, match="rows and columns"):
        LogisticRegression().fit(X[:, 0], data.y)
    with pytest.raises(InputError, match="no rows"):
        LogisticRegression().fit(X[:0], data.y[:0])
    with pytest.raises(InputError, match=r"row 300 .* negative"):
        LogisticRegression().fit(X, data.y, np.where(np.arange(600) == 300, -1, 1))
    with pytest.raises(InputError, match=r"missing .* row 300"):
        LogisticRegression().fit(data.X, data.y).score(X, np.where(np.arange(600) == 300, np.nan, data.y))
    data.X[555, 1] = np.nan
    with pytest.raises(InputError, match=r"'x2'.* row 555"):
        LogisticRegression().fit(da.from_array(data.X, (250, -1)), data.y)


def test_an_error_in_the_users_graph_is_raised(anywhere):
    X = da.from_delayed(dask.delayed(lambda: 1 / 0)(), (600, 3), float)
    with pytest.raises(ZeroDivisionError):
        LogisticRegression().fit(X, rows().y)


def test_separation_is_proved_on_a_cluster(on_cluster):
    data = rows()
    with pytest.raises(SeparationError, match="x1"):
        LogisticRegression(C=np.inf).fit(da.from_array(data.X, (250, -1)), data.X[:, 0] > 0)


def spread_over_workers(client, X, y):
    """Persisted in eight partitions, with half on each worker."""
    workers = sorted(client.nthreads())
    parts = [da.from_array(part, -1, name=False) for part in np.split(X, 8)]
    parts = [
        client.persist(part, workers=[workers[at % 2]], allow_other_workers=True)
        for at, part in enumerate(parts)
    ]
    return da.concatenate(parts), da.from_array(y, len(y) // 8)


def test_a_pass_is_one_task_per_worker_and_only_sums_and_a_sample_travel(on_cluster, monkeypatch):
    data, trips, fetch = rows(80_000, 10), [], shards.fetch

    def watched(client, futures):
        found = fetch(client, futures)
        holders = client.who_has(futures).values()
        trips.append((sorted(worker for workers in holders for worker in workers), len(pickle.dumps(found))))
        return found

    X, y = spread_over_workers(on_cluster, data.X, data.y)
    monkeypatch.setattr(shards, "fetch", watched)
    found = LogisticRegression().fit(X, y)
    assert_same_fit(found, LogisticRegression().fit(data.X, data.y))
    assert all(workers == sorted(on_cluster.nthreads()) for workers, _ in trips if workers)
    assert len(trips) <= 12
    assert sum(size for _, size in trips) < data.X.nbytes / 8


def test_a_worker_adds_up_large_sums_before_they_travel(on_cluster, monkeypatch):
    data, sent, fetch = rows(), [], shards.fetch
    source = source_elsewhere(
        *spread_over_workers(on_cluster, data.X, data.y), "classification", None, None, None
    )
    dataset = prepare(source, Spec()).design.dataset
    monkeypatch.setattr(shards, "fetch", lambda *given: sent.append(fetch(*given)) or sent[-1])
    for size, parts in ((10, 4), (200_000, 1)):
        assert (dataset.total(lambda batch, size=size: np.full(size, batch.block.n_rows)) == 600).all()
        assert [len(shard.parts) for shard in sent[-1]] == [parts, parts]


def test_each_pass_gets_its_own_function_however_large(on_cluster):
    data = rows()
    source = source_elsewhere(da.from_array(data.X, (300, -1)), data.y, "classification", None, None, None)
    for value in range(4):
        wide = np.full(200_000, value)
        assert source.total(lambda chunk, wide=wide: chunk.inputs.n_rows * wide[0]) == 600 * value


def test_a_function_that_holds_its_source_is_refused(on_cluster):
    data = rows()
    source = source_elsewhere(da.from_array(data.X), data.y, "classification", None, None, None)
    with pytest.raises((TypeError, pickle.PicklingError), match="must not hold"):
        source.total(lambda chunk: source.count.passes)


def test_a_worker_killed_in_mid_fit_changes_nothing(on_cluster):
    data = rows(80_000, 10)
    source = source_elsewhere(
        *spread_over_workers(on_cluster, data.X, data.y), "classification", None, None, None
    )
    expected, before = fit(source, Spec()), on_cluster.run(os.getpid)
    doomed = [min(before.values())]
    with watching_steps(lambda *_: doomed and os.kill(doomed.pop(), signal.SIGKILL)):
        found = fit(source, Spec())
    on_cluster.wait_for_workers(2, timeout=60)
    assert len(set(before.values()) - set(on_cluster.run(os.getpid).values())) == 1
    assert_array_equal(found.coef, expected.coef)
    assert_array_equal(found.intercept, expected.intercept)


def test_rows_that_cannot_be_made_again_give_a_clear_error(on_cluster):
    data = rows()
    scattered = on_cluster.scatter(data.X, hash=False)
    X = da.from_delayed(scattered, data.X.shape, float) + 1
    scattered.cancel()
    with pytest.raises(InputError, match="lost rows"):
        LogisticRegression().fit(X, data.y)
