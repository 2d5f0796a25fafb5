"""Tuned fits and their held-out figures."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import log_loss, roc_auc_score

from oddsmith import InputError, LogisticRegression, examples
from oddsmith.files.opening import open_data
from oddsmith.fitting import Chunk, MemorySource, Spec, choosing, fit
from oddsmith.fitting.selection import held_out, splits
from oddsmith.fitting.selection.held_out import assess
from oddsmith.fitting.selection.splits import Population
from oddsmith.fitting.selection.tuned import fit_tuned
from oddsmith.partitions.streamed import Streamed
from oddsmith.tuning.choices import Tuning

DEFAULT = Spec(standardize=True, missing="impute")
FIXED = Tuning(choose_strength=False)
CHOSEN = Tuning()
RING = examples.ring()


def source_of(X, y, weights=None, groups=None, task="classification"):
    return MemorySource(Chunk.of(X, y, task, weights, None, groups))


def run(source, tuning=CHOSEN, curves=False, **changes):
    options = replace(DEFAULT, **changes)
    model, search = fit_tuned(source, options, tuning)
    return model, search, assess(source, options, tuning, model, curves=curves)


def signal(rows=200, columns=4, count=2, size=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, (X @ rng.normal(size=(columns, count)) * size + rng.gumbel(size=(rows, count))).argmax(axis=1)


def messy(rows=150):
    X, y = signal(rows)
    kinds = [f"rare{row}" if row % 30 == 0 else "ab"[int(x > 0)] for row, x in enumerate(X[:, 1])]
    return pd.DataFrame({"x": np.where(X[:, 2] > 1, np.nan, X[:, 0] * 100), "kind": kinds, "z": X[:, 3]}), y


def streamed(source, size):
    chunk, rows = source.chunk, source.chunk.inputs.n_rows
    return Streamed(
        lambda: (
            replace(chunk.take(np.arange(at, min(at + size, rows))), start=at) for at in range(0, rows, size)
        )
    )


@pytest.mark.parametrize(
    "changes", [{}, {"l1_ratio": 1.0}, {"multiclass": "ovr"}, {"task": "regression"}], ids=str
)
def test_the_printed_strength_reproduces_the_model(changes):
    X, y = signal(count=3)
    source = source_of(X * [1, 10, 1e3, 1e-3], y, task=changes.get("task", "classification"))
    model, search, _ = run(source, **changes)
    again = fit(source, replace(DEFAULT, strength=float(f"{search.strength:g}"), **changes))
    np.testing.assert_array_equal(model.theta, again.theta)
    np.testing.assert_allclose(search.coefs[search.best], model.coef, rtol=1e-2, atol=1e-6)
    assert 0 < search.best < len(search.strengths) - 1 and (np.diff(search.strengths) < 0).all()


@pytest.mark.filterwarnings("ignore::oddsmith.DataWarning")
def test_held_out_figures_are_those_of_models_that_never_saw_the_rows():
    table, y = messy()
    rows, _ = Population.of(source_of(table, y), DEFAULT)
    parts = rows.folds(CHOSEN).splitter.assign(splits.rows_of(rows.source.chunk)).parts
    p = np.empty(len(y))
    for test in parts == np.arange(5)[:, None]:
        strength = fit_tuned(source_of(table[~test], y[~test]), DEFAULT, thorough=False)[0].spec.strength
        model = LogisticRegression(1 / strength, standardize=True, missing="impute").fit(
            table[~test], y[~test]
        )
        p[test] = model.predict_proba(table[test])[:, 1]
    found = run(source_of(table, y))[2].held_out
    aucs = [roc_auc_score(y[parts == part], p[parts == part]) for part in range(5)]
    assert found.figures["log_loss"] == pytest.approx(log_loss(y, p))
    assert found.figures["auc"] == pytest.approx(np.mean(aucs))
    assert found.standard_errors["auc"] == pytest.approx(np.std(aucs, ddof=1) / 5**0.5)


def test_nothing_is_learnt_from_noise():
    aucs = []
    for seed in range(6):
        _, _, found = run(source_of(*signal(200, 2000, size=0, seed=seed)))
        assert found.verdict.kind == "nothing learnt" and not found.leaks
        aucs.append(found.held_out.figures["auc"])
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.05)  # 2.5 standard errors


def test_rows_of_a_group_do_not_give_each_other_away():
    X, y = signal(60, 80, size=0)
    X, y, groups = X.repeat(4, axis=0), y.repeat(4), np.arange(60).repeat(4)
    X = X + np.random.default_rng(1).normal(0, 0.5, X.shape)  # nearer copies would be grouped unasked
    assert run(source_of(X, y))[2].held_out.figures["auc"] > 0.9
    _, search, found = run(source_of(X, y, groups=groups))
    assert (
        found.verdict.kind == "nothing learnt" and "by group" in found.method and "by group" in search.method
    )


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_frequency_table_is_tuned_and_scored_as_repeated_rows(task):
    X, y = signal(20)[0].repeat(2, axis=0), np.tile([0, 1], 20)
    counts = np.random.default_rng(0).poisson(4 * np.exp(X[:, 0] * (y - 0.5)))
    weighted = run(source_of(X, y, counts, task=task), task=task)
    repeated = run(source_of(X.repeat(counts, 0), y.repeat(counts), task=task), task=task)
    np.testing.assert_allclose(weighted[0].theta, repeated[0].theta, rtol=1e-6)
    assert weighted[2].held_out.figures == pytest.approx(repeated[2].held_out.figures, rel=1e-5)


@pytest.mark.parametrize("changes", [{}, {"l1_ratio": 0.5}], ids=str)
def test_streamed_rows_give_the_same_answers(changes, monkeypatch):
    monkeypatch.setattr(splits, "_COPIED_ENTRIES", 0)  # or they would simply be read into memory
    source = source_of(*messy())
    ours, theirs = run(streamed(source, 64), **changes), run(source, **changes)
    assert ours[1].strength == theirs[1].strength
    assert ours[2].held_out.figures == pytest.approx(theirs[2].held_out.figures, rel=1e-5)


def test_streamed_rows_that_no_sample_can_hold_are_tuned_where_they_are(monkeypatch):
    monkeypatch.setattr(choosing, "_SAMPLE_ENTRIES", 1)
    source, tuning = source_of(*signal(), groups=np.arange(200) // 2), Tuning(strengths=[30, 1])
    for rows in (source, source_of(*signal())):
        ours, theirs = (fit_tuned(each, DEFAULT, tuning)[1] for each in (streamed(rows, 70), rows))
        np.testing.assert_allclose(ours.held_out, theirs.held_out, rtol=1e-5)


def test_a_large_matrix_is_split_by_weights_to_the_same_figures(monkeypatch):
    source = source_of(*signal())
    copied = run(source, FIXED)[2].held_out.figures
    monkeypatch.setattr(splits, "_COPIED_ENTRIES", 0)
    assert run(source, FIXED)[2].held_out.figures == pytest.approx(copied)


def test_many_rows_are_tuned_on_a_sample_only_where_it_shows_the_signal(monkeypatch):
    source = source_of(*signal(6000))
    _, whole, scored = run(source)
    monkeypatch.setattr(choosing, "_SAMPLE_ROWS", 1500)
    monkeypatch.setattr(held_out, "_AMPLE_ROWS", 1200)
    monkeypatch.setattr(held_out, "_AMPLE_OF_A_CLASS", 200)
    model, search, found = run(source)
    assert "sample" in search.method and "1 of 5" in found.method and found.held_out.rows == 1200
    at_its_choice = np.interp(model.spec.strength, whole.strengths[::-1], whole.held_out[::-1])
    assert at_its_choice < 1.002 * whole.held_out.min()
    difference = found.held_out.figures["log_loss"] - scored.held_out.figures["log_loss"]
    assert abs(difference) < 4 * found.held_out.standard_errors["log_loss"]
    assert "sample" not in fit_tuned(source_of(*signal(6000, size=0.05)), DEFAULT)[1].method


@pytest.mark.parametrize("y", [[0, 1], [0, 1, 0], [0, 1, 2], [0] * 9 + [1]], ids=str)
def test_too_few_rows_give_a_model_and_say_so(y):
    model, search, found = run(source_of(np.arange(len(y))[:, None], y), curves=True)
    assert (search, found.held_out, found.verdict.kind) == (None, None, "unknown")
    assert model.spec.strength == 1 and "Too few rows" in model.record.notes[-1].text


@pytest.mark.parametrize("seed", range(24))
def test_any_tiny_table_gets_an_answer(seed):
    rng = np.random.default_rng(seed)
    rows, task = rng.integers(3, 14), rng.choice(["classification", "regression"])
    X = rng.integers(0, rng.choice([1, 2, 50]), (rows, rng.choice([1, 3, 20]))).astype(float)
    y = rng.permutation(np.append([0, 1], rng.integers(0, 3, rows - 2)))
    weights = [None, rng.integers(1, 4, rows), rng.random(rows)][seed % 3]
    source = source_of(X, y, weights, rng.integers(0, 4, rows) if seed % 5 == 0 else None, task)
    tuning = Tuning(choose_degree=seed % 4 == 0 and X.shape[1] < 5, folds=[None, 2, 50][rng.integers(3)])
    model, _, found = run(source, tuning, seed % 2 == 0, task=task, l1_ratio=rng.choice([0.0, 0.0, 1.0]))
    assert np.isfinite(model.theta).all()
    assert found.held_out is None or np.isfinite([*found.held_out.figures.values()]).all()


def test_a_class_of_one_row_is_trained_on_and_named():
    X, y = signal(60)
    labels = np.array(["a", "b", "lone"])[np.append(y[1:], 2)]
    _, _, found = run(source_of(X, labels), curves=True)
    assert found.held_out.rows == 59 and "'lone'" in found.notes[0].text
    assert [curve.label for curve in found.held_out.curves] == ["a", "b"]
    assert run(source_of(X, labels), positive="b")[2].held_out.rows == 60


def test_sparse_rows_are_scored_as_dense_ones():
    X, y = signal(columns=10)
    X[X < 0.3] = 0
    ours, theirs = (
        run(source_of(each, y), Tuning(choose_degree=each is not X))[2] for each in (sparse.csr_array(X), X)
    )
    assert ours.held_out.figures == pytest.approx(theirs.held_out.figures, rel=1e-5)


def test_the_degree_is_raised_only_where_it_helps():
    ring = source_of(RING.X, RING.y)
    model, search, found = run(ring, Tuning(choose_degree=True))
    assert model.spec.degree >= 2 and search.degrees[2] < 0.8 * search.degrees[1]
    assert found.verdict.kind == "good" and "degree" in found.method
    assert fit_tuned(source_of(*signal(1000)), DEFAULT, Tuning(choose_degree=True))[0].spec.degree == 1


def test_verdicts_name_the_remedy():
    ring, plain, wide = (
        source_of(RING.X, RING.y),
        source_of(*signal()),
        source_of(*signal(120, 60, size=0.3)),
    )
    assert run(plain)[2].verdict.kind == "good"
    for kind, remedy, (_, _, found) in [
        ("underfit", "--degree", run(ring)),
        ("underfit", "--lambda", run(plain, FIXED, strength=1e4)),
        ("overfit", "--lambda", run(wide, FIXED, strength=1e-3)),
    ]:
        assert found.verdict.kind == kind and remedy in found.verdict.advice


def test_class_weights_do_not_hide_what_was_learnt():
    X, y = signal(1500)
    kept = (y == 0) | (np.arange(len(y)) % 10 == 0)
    found = run(source_of(X[kept], y[kept]), class_weight="balanced")[2]
    assert found.held_out.figures["log_loss"] > found.held_out.baseline["log_loss"]
    assert found.verdict.kind == "good" and found.held_out.confusion.sum() == kept.sum()


def test_folds_that_separate_without_a_penalty_are_noted():
    x = np.arange(20.0)
    found = run(source_of(x[:, None], (x > 9) | (x == 3)), FIXED, strength=0.0, standardize=False)[2]
    assert any("separate in 1 fold" in note.text for note in found.notes)


@pytest.mark.parametrize("class_weight", [None, {1: 6.0}])
def test_the_threshold_gives_the_lowest_cost(class_weight):
    X, y = signal(20_000)
    options = replace(DEFAULT, class_weight=class_weight)
    model, _ = fit_tuned(source_of(X, y), options, replace(FIXED, error_costs=(1, 4)))
    called = model.apply(model.probabilities, X, [])[:, 1:] >= [model.threshold, *np.linspace(0.02, 0.98, 49)]
    costs = ((called > y[:, None]) + 4 * (called < y[:, None])).mean(axis=0)
    assert costs[0] < 1.02 * costs.min()
    with pytest.raises(InputError, match="two classes"):
        fit_tuned(source_of(*signal(count=3)), DEFAULT, replace(FIXED, error_costs=(1, 4)))


def test_the_learning_curve_closes_toward_the_held_out_figure():
    found = run(source_of(*signal(400, 20, size=0.4)), curves=True)[2]
    curve = found.learning_curve
    assert curve.rows.tolist() == [20, 40, 80, 160, 240, 320]
    assert curve.held_out[-1] == pytest.approx(found.held_out.figures["log_loss"])
    assert curve.held_out[0] - curve.training[0] > 3 * (curve.held_out[-1] - curve.training[-1]) > 0


def test_leaks_of_every_kind_are_flagged_and_honest_columns_are_not():
    X, y = signal(20_000, size=0.7)
    y &= np.arange(len(y)) % 100 == 0  # a rare class
    rng = np.random.default_rng(1)
    leaks = {
        "status": np.where(y, "closed", rng.choice(["a", "b"], len(y))),
        "refund": y * rng.exponential(size=len(y)),
        "left_on": np.where(y, rng.random(len(y)), np.nan),
        "distance": rng.choice([-1, 1], len(y)) * (y + rng.random(len(y))),
    }
    table = pd.DataFrame({"x": X[:, 0], "name": [f"n{row // 2}" for row in range(len(y))], **leaks})
    rows, _ = Population.of(source_of(table, y), DEFAULT)
    assert {leak.column for leak in held_out.find_leaks(rows, 0)} == set(leaks)


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_a_leak_is_found_among_many_columns(storage):
    X, _ = signal(100, 400)
    found = run(source_of(storage(X), np.exp(X[:, 321] / 2), task="regression"), FIXED, task="regression")[2]
    assert [leak.column for leak in found.leaks] == ["x322"]
    assert "x322" in found.notes[0].text and "x322" in found.verdict.advice


@pytest.mark.parametrize(
    ("name", "limit", "kind"), [("telco_churn", 0.420, "good"), ("adult", 0.322, "underfit")]
)
def test_real_tables_score_as_a_tuned_pipeline_does(reference, name, limit, kind):
    with open_data(reference / "tables" / f"{name}.csv", None) as data:
        found = run(data.source)[2]
    assert found.training.figures["log_loss"] < found.held_out.figures["log_loss"] <= limit
    assert found.verdict.kind == kind and not found.leaks


def test_weights_do_not_make_noise_look_like_signal():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(200, 300)), rng.integers(2, size=200), rng.integers(3, 9, 200)
    found = run(source_of(X, y, weights))[2]
    assert abs(found.held_out.figures["auc"] - 0.5) < 0.12
    assert found.verdict.kind == "nothing learnt"


def test_copies_of_a_row_are_held_out_with_it():
    X, y = signal(60, 30, size=0)
    model, _, found = run(source_of(np.tile(X, (4, 1)), np.tile(y, 4)))
    assert found.verdict.kind == "nothing learnt" and found.held_out.figures["log_loss"] > 0.6
    assert np.abs(model.coef).max() < 1
    assert any("copies" in note.text for note in found.notes)


@pytest.mark.parametrize("noise", [0, 1])
def test_rows_that_are_merely_alike_stay_apart(noise):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (400, 3))
    _, _, found = run(source_of(X, X.sum(axis=1) + noise * rng.logistic(size=400) > 4), FIXED)
    assert "group" not in found.method


def test_folds_of_one_row_cannot_rank():
    _, _, found = run(source_of(*signal(12)), replace(FIXED, folds=12))
    assert any("Use fewer folds" in note.text for note in found.notes)
