"""Arrays on a device. array-api-strict's second device refuses any silent conversion to NumPy."""

from types import SimpleNamespace

import array_api_strict
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from oddsmith import LogisticRegression, Ridge, SeparationError
from oddsmith.arrays import to_host
from oddsmith.blocks import device as device_block
from oddsmith.errors import DataWarning, InputError
from oddsmith.partitions import device as device_dataset


@pytest.fixture(params=["strict", "torch", "cuda", "cupy"])
def there(request, monkeypatch):
    """Moves an array to a device, whose tiles are small enough for there to be several."""
    monkeypatch.setattr(device_dataset, "_TILE_ENTRIES", 5000)
    if request.param == "torch":
        return pytest.importorskip("torch").asarray
    if request.param == "cuda":
        torch = pytest.importorskip("torch")
        if not torch.cuda.is_available():
            pytest.skip("needs a GPU")
        return lambda array: torch.asarray(array, device="cuda")
    if request.param == "cupy":
        return pytest.importorskip("cupy").asarray
    return lambda array: array_api_strict.asarray(array, device=array_api_strict.Device("device1"))


def rows(n=900, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4))
    scores = X @ rng.normal(size=(4, classes))
    return SimpleNamespace(
        X=X * [1, 10, 0.1, 1] + [0, 0, 0, 3],
        y=(scores + rng.gumbel(size=scores.shape)).argmax(axis=1),
        values=scores + rng.normal(size=scores.shape),
        weights=rng.uniform(0.5, 2, n),
        offsets=rng.normal(size=n),
    )


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {}),
        (2, {"C": np.inf}),
        (2, {"degree": 3, "standardize": True}),
        (2, {"solver": "lbfgs", "class_weight": "balanced"}),
        (3, {}),
        (3, {"multiclass": "ovr"}),
    ],
)
def test_a_classifier_matches_memory_and_answers_on_the_device(there, classes, options):
    data = rows(classes=classes)
    X = there(data.X)
    expected = LogisticRegression(**options).fit(data.X, data.y, data.weights)
    found = LogisticRegression(**options).fit(X, there(data.y), there(data.weights))
    assert found.model_.record.cost == pytest.approx(expected.model_.record.cost, rel=1e-9)
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        result = getattr(found, method)(X)
        assert (type(result), result.device) == (type(X), X.device)
        assert_allclose(to_host(result), getattr(found, method)(data.X), rtol=1e-9, atol=1e-12)
    assert found.score(X, there(data.y), data.weights) == pytest.approx(
        found.score(data.X, data.y, data.weights)
    )


def test_ridge_with_several_targets(there):
    data = rows(classes=3)
    expected, found = Ridge().fit(data.X, data.values), Ridge().fit(there(data.X), there(data.values))
    assert_allclose(found.coef_, expected.coef_, rtol=1e-9)
    assert_allclose(to_host(found.predict(there(data.X))), expected.predict(data.X), atol=1e-9)
    assert found.score(there(data.X), there(data.values)) == pytest.approx(
        expected.score(data.X, data.values)
    )


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_other_number_types_with_offsets_and_text_labels(there, dtype):
    data = rows()
    X, y = (data.X * 10 + [0, 0, 0, 1e6]).astype(dtype), np.array(["no", "yes"])[data.y]
    expected = LogisticRegression().fit(X, y, offset=data.offsets)
    found = LogisticRegression().fit(there(X), y, offset=there(data.offsets))
    assert_allclose(found.coef_, expected.coef_, rtol=1e-7)
    assert_array_equal(found.predict(there(X), there(data.offsets)), expected.predict(X, data.offsets))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.uint64])
def test_unsigned_features_and_labels(there, dtype):
    data = rows(20_000)
    X, y = np.abs(data.X * 3).astype(dtype), np.array([3, np.iinfo(dtype).max], dtype)[data.y]
    expected, found = LogisticRegression().fit(X, y), LogisticRegression().fit(there(X), there(y))
    assert found.model_.record.cost == pytest.approx(expected.model_.record.cost, rel=1e-9)
    assert_array_equal(to_host(found.predict(there(X))), found.predict(X), strict=True)


def test_only_a_sample_of_many_rows_leaves_the_device(there, monkeypatch):
    data, moved = rows(40_000), []
    monkeypatch.setattr(device_dataset, "_TILE_ENTRIES", 200_000)
    monkeypatch.setattr(device_block, "to_host", lambda array: moved.append(to_host(array)) or moved[-1])
    found = LogisticRegression().fit(there(data.X), data.y)
    assert 0 < sum(len(array) for array in moved if array.shape[1:] == (4,)) < len(data.X) / 4
    expected = LogisticRegression().fit(data.X, data.y)
    assert found.model_.record.cost == pytest.approx(expected.model_.record.cost, rel=1e-9)


def test_zero_weights_are_absent_rows(there):
    data = rows()
    kept = np.arange(len(data.y)) % 3 > 0
    found = LogisticRegression().fit(there(data.X), data.y, kept * 1.0)
    assert_allclose(found.coef_, LogisticRegression().fit(data.X[kept], data.y[kept]).coef_, rtol=1e-8)


def test_separation_and_dependent_columns_are_found(there):
    data = rows()
    with pytest.raises(SeparationError, match="x1"):
        LogisticRegression(C=np.inf).fit(there(data.X), data.X[:, 0] > 0)
    with pytest.warns(DataWarning, match="x5"):
        LogisticRegression(C=np.inf).fit(there(np.column_stack([data.X, data.X[:, 1]])), data.y)


def test_bad_input_is_named(there):
    data = rows()
    fitted = LogisticRegression().fit(data.X, data.y)
    with pytest.raises(InputError, match="3 features"):
        fitted.predict(there(data.X[:, :3].copy()))
    with pytest.raises(InputError, match="rows and columns"):
        LogisticRegression().fit(there(data.offsets), data.y)
    with pytest.raises(InputError, match="Complex"):
        LogisticRegression().fit(there(data.X + 1j), data.y)
    data.X[700, 2] = np.nan
    for attempt in (fitted.predict, lambda X: LogisticRegression().fit(X, data.y)):
        with pytest.raises(InputError, match=r"'x3'.* row 700"):
            attempt(there(data.X))


def test_a_device_without_float64_is_refused():
    data = rows()
    X = array_api_strict.asarray(data.X.astype(np.float32), device=array_api_strict.Device("no_float64"))
    with pytest.raises(InputError, match="float64"):
        LogisticRegression().fit(X, data.y)


def test_a_tensor_that_needs_gradients_or_has_half_precision():
    torch, data = pytest.importorskip("torch"), rows()
    X = torch.asarray(data.X).to(torch.bfloat16).requires_grad_()
    given = [X, *(torch.asarray(part).to(torch.bfloat16) for part in (data.y, data.weights, data.offsets))]
    expected = LogisticRegression().fit(*(part.detach().double().numpy() for part in given))
    assert_allclose(LogisticRegression().fit(*given).coef_, expected.coef_, rtol=1e-8)
