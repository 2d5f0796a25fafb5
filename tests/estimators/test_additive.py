"""The additive model finds the functions that made its data, and keeps the promises made of it."""

from itertools import product

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict

from oddsmith import (
    AdditiveClassifier,
    AdditiveRegressor,
    DataWarning,
    InputError,
    LinearRegression,
    LogisticRegressionCV,
    load,
)
from oddsmith.fitting.additive import sample
from oddsmith.terms import encoding

# Many tests move a column far from its training values on purpose.
pytestmark = pytest.mark.filterwarnings("ignore::oddsmith.DataWarning")


def table(rows, seed=0):
    """With the true score: a wave, a line, levels and one pair."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (rows, 5)), columns=["wave", "line", "left", "right", "noise"])
    X["shop"] = rng.choice([*"abcd"], rows)
    score = (
        np.sin(2 * X.wave)
        + 0.7 * X.line
        + 0.6 * X.left * X.right
        + X.shop.map({"a": -1, "b": 0, "c": 0, "d": 1})
    )
    return X, score.to_numpy(float), rng


def drawn(score, rng):
    return score + rng.logistic(size=len(score)) > 0


def distance(found, truth):
    return np.sqrt(np.mean(np.square(found - truth)))


def test_a_regression_finds_the_function_and_its_pair():
    (X, score, rng), (new, truth, _) = table(1500), table(1000, 1)
    model = AdditiveRegressor().fit(X, 1000 + 50 * (score + 0.5 * rng.normal(size=len(X))))
    assert distance((model.predict(new) - 1000) / 50, truth) < 0.15
    assert model.pairs_ == [("left", "right")]


def test_columns_that_do_not_bend_stay_straight_but_for_luck():
    straight = []
    for X, score, rng in (table(600, seed) for seed in range(10)):
        straight += AdditiveRegressor().fit(X, score + 0.5 * rng.normal(size=len(X))).straight_
    assert "wave" not in straight and len(straight) >= 0.9 * 40


@pytest.mark.parametrize("n_classes", [2, 4])
def test_classes_get_nearly_their_true_probabilities(n_classes):
    (X, score, rng), (new, truth, _) = table(3000), table(1000, 1)
    slopes = np.linspace(0, 1, n_classes)
    y = (score[:, None] * slopes + rng.gumbel(size=(len(X), n_classes))).argmax(axis=1)
    found = AdditiveClassifier().fit(X, y).predict_proba(new)
    assert distance(found, softmax(truth[:, None] * slopes, axis=1)) < 0.055


@pytest.mark.parametrize(("rows", "width", "slope"), [(200, 10, 0.0), (200, 10, 0.5), (100, 50, 0.0)])
def test_little_is_lost_where_nothing_bends(rows, width, slope):
    losses = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(3000, width))
        y = drawn(X @ rng.normal(size=width) * slope, rng)
        models = AdditiveClassifier(), LogisticRegressionCV(standardize=True)
        losses.append([log_loss(y[rows:], m.fit(X[:rows], y[:rows]).predict_proba(X[rows:])) for m in models])
    additive, linear = np.mean(losses, axis=0)
    assert additive < 1.02 * linear


def test_lines_of_correlated_columns_are_not_mistaken_for_curves():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 1)) + 0.05 * rng.normal(size=(1500, 3))
    y = X[:, 0] - X[:, 1]
    model = AdditiveRegressor().fit(X[:500], y[:500] + 0.002 * rng.normal(size=500))
    assert distance(model.predict(X[500:]), y[500:]) < 0.001


def test_a_pair_is_found_among_many_columns_that_show_nothing_alone():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 60))
    y = X[:, :45].sum(axis=1) / 3 + X[:, 50] * X[:, 55] + 0.3 * rng.normal(size=400)
    assert ("x51", "x56") in AdditiveRegressor().fit(X, y).pairs_


def test_more_curves_are_found_than_are_always_tried():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1500, 90))
    model = AdditiveRegressor(pairs=0).fit(X, np.square(X[:, ::2]).sum(axis=1) + rng.normal(0, 0.3, 1500))
    straight = {int(name[1:]) - 1 for name in model.straight_}
    assert len(straight) >= 40 and all(column % 2 for column in straight)


def test_pairs_can_be_counted_or_named():
    X, score, _ = table(300)
    assert AdditiveRegressor(pairs=0).fit(X, score).pairs_ == []
    assert AdditiveRegressor(pairs=1).fit(X, score).pairs_ == [("left", "right")]
    assert len(AdditiveRegressor(pairs=4).fit(X, score).pairs_) == 4
    named = AdditiveRegressor(pairs=[("shop", "wave"), ("wave", "shop"), (0, 1)]).fit(X, score)
    assert named.pairs_ == [("wave", "shop"), ("wave", "line")]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"pairs": [("wave", "wve")]}, "'wve', which is not among"),
        ({"pairs": [("wave", "wave")]}, "pairs must be"),
        ({"pairs": -1}, "pairs must be"),
        ({"monotone": {"shop": "up"}}, "only a number column"),
        ({"monotone": {"wave": 1}}, "monotone must be"),
        ({"monotone": "auto"}, "two classes"),
    ],
)
def test_bad_options_are_named(options, words):
    X, score, _ = table(60)
    with pytest.raises(InputError, match=words):
        AdditiveClassifier(**options).fit(X, np.digitize(score, [0, 1] if words == "two classes" else [0]))


def test_bad_cells_are_named():
    X, score, _ = table(60)
    model = AdditiveRegressor(steps=True).fit(X, score)
    X.loc[7, "line"] = np.inf
    for use in (lambda: AdditiveRegressor().fit(X, score), lambda: model.predict(X)):
        with pytest.raises(InputError, match=r"'line' has an infinite value .* row 7"):
            use()
    with pytest.raises(InputError, match="sparse"):
        AdditiveRegressor().fit(sparse.eye_array(60, format="csr"), score)


def test_a_table_past_the_limit_is_refused():
    with pytest.raises(InputError, match="2,001 features"):
        AdditiveRegressor().fit(np.zeros((3, 2001)), np.arange(3))


def test_a_target_without_noise_gets_no_idle_pairs():
    X = np.random.default_rng(0).normal(size=(2000, 4))
    assert AdditiveRegressor().fit(X, np.sin(X[:, 0])).pairs_ == []


def test_the_final_fit_uses_every_row_though_the_terms_come_from_a_sample(monkeypatch):
    """The intercept has no penalty, so at the optimum the weighted residuals of all the rows add up to 0."""
    X, score, rng = table(12_000)
    y, weights, offset = drawn(score, rng), rng.uniform(0.1, 3, len(X)), rng.normal(size=len(X))
    monkeypatch.setattr(sample, "_MOST_ROWS", 4000)
    residuals = y - AdditiveClassifier().fit(X, y, weights, offset).predict_proba(X, offset)[:, 1]
    assert abs(weights @ residuals) < 1e-6 * weights.sum()


@pytest.mark.parametrize("as_weights", [True, False])
def test_copies_of_noise_are_no_evidence(as_weights):
    random = np.random.default_rng(0)
    X, y, counts = random.normal(size=(400, 5)), random.integers(0, 2, 400), random.integers(1, 6, 400)
    given = (X, y, counts) if as_weights else (X.repeat(counts, axis=0), y.repeat(counts))
    found = AdditiveClassifier().fit(*given).predict_proba(random.normal(size=(1000, 5)))
    assert -np.log(found).mean() < 1.02 * np.log(2)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_count_of_pairs_counts_a_date_once(count):
    random = np.random.default_rng(0)
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 900, 300), "D")
    X = pd.DataFrame({"a": random.normal(size=300), "b": random.normal(size=300), "day": days})
    assert len(AdditiveClassifier(pairs=count).fit(X, random.integers(0, 2, 300)).pairs_) == min(count, 3)


def test_a_table_of_few_values_says_the_same_twice_over():
    random = np.random.default_rng(0)
    X = random.integers(0, 4, (1000, 3))
    y = drawn(1.5 * (X[:, 0] == 1) - X[:, 1] / 2, random)
    once, twice = (AdditiveClassifier().fit(X, y, np.full(1000, times)) for times in (1, 2))
    np.testing.assert_allclose(twice.predict_proba(X), once.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_rare_class_keeps_its_curve_and_its_rate_when_the_terms_come_from_a_sample(monkeypatch, classes):
    """A plain sample would hold about 5 of its rows."""
    monkeypatch.setattr(sample, "_MOST_ROWS", 1500)
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (60_000, 3))
    rare = expit(1.5 * np.sin(2 * X[:, 0]) - 6.2)
    y = np.where(rng.random(len(X)) < rare, 2, drawn(X[:, 1], rng) * (classes - 2))
    found = AdditiveClassifier().fit(X, y).predict_proba(X)[:, -1]
    assert distance(np.log(found), np.log(rare)) < 0.4 * np.log(rare).std()
    assert found.sum() == pytest.approx(np.sum(y == 2), rel=1e-3)


def test_a_line_with_little_noise_runs_on_as_far_as_new_rows_go():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5200, 10))
    truth = X @ rng.normal(size=10)
    model = AdditiveRegressor().fit(X[:200], truth[:200] + rng.normal(0, 0.01, 200))
    # Least squares would miss by about 0.01 * sqrt(11 / 200).
    assert distance(model.predict(X[200:]), truth[200:]) < 0.004


def test_many_classes_with_wide_margins_are_not_shrunk_more_than_by_held_out_rows():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    train, test = order[:400], order[400:]
    models = AdditiveClassifier(), LogisticRegressionCV(standardize=True)
    additive, linear = (log_loss(y[test], m.fit(X[train], y[train]).predict_proba(X[test])) for m in models)
    assert additive < 1.02 * linear


def test_whole_weights_are_repeats():
    X, score, rng = table(400)
    y, counts = drawn(score, rng), rng.integers(0, 4, len(X))
    repeated = AdditiveClassifier().fit(
        X.loc[X.index.repeat(counts)].reset_index(drop=True), y.repeat(counts)
    )
    assert_allclose(
        AdditiveClassifier().fit(X, y, counts).predict_proba(X), repeated.predict_proba(X), atol=1e-6
    )


def test_the_scale_of_survey_weights_does_not_matter():
    X, score, rng = table(400)
    y, weights = drawn(score, rng), rng.integers(1000, 9000, len(X))
    large, small = (
        AdditiveClassifier().fit(X, y, each).predict_proba(X) for each in (weights, weights / 1e6)
    )
    assert_allclose(large, small, atol=1e-6)


def test_class_weights_move_the_odds_and_little_else():
    X, score, rng = table(2000)
    y = drawn(score, rng)
    plain, weighted = (AdditiveClassifier(class_weight=w).fit(X, y) for w in (None, {True: 3, False: 1}))
    assert distance(weighted.decision_function(X) - np.log(3), plain.decision_function(X)) < 0.15


@pytest.mark.parametrize("kind", [AdditiveClassifier, AdditiveRegressor])
def test_an_offset_is_not_learnt_again(kind):
    X, score, rng = table(1500)
    y = drawn(score, rng) if kind is AdditiveClassifier else score + rng.normal(size=len(X))
    model = kind().fit(X, y, offset=score)
    assert (
        distance(getattr(model, "decision_function", model.predict)(X, offset=score), score) < score.std() / 4
    )


@pytest.mark.parametrize("steps", [False, True])
@pytest.mark.parametrize("pairs", ["auto", [("wave", "left"), ("left", "right"), ("left", "shop")]])
def test_directions_hold_on_every_row_and_through_pairs(steps, pairs):
    X, score, rng = table(600)
    X.loc[::9, "right"] = np.nan
    ways = {"wave": "up", "left": "down", "line": "down"}
    model = AdditiveClassifier(monotone=ways, pairs=pairs, steps=steps).fit(X, drawn(2 * score, rng))
    for name, way in ways.items():
        swept = X.loc[X.index[:40].repeat(50)].assign(**{name: np.tile(np.linspace(-3, 3, 50), 40)})
        moves = np.diff(model.decision_function(swept).reshape(40, 50))
        assert (moves if way == "up" else -moves).min() > -1e-12


def test_a_pair_still_helps_where_both_its_columns_are_monotone():
    rng = np.random.default_rng(0)
    X = rng.random((1000, 2))
    truth = X[:, 0] * (1 - X[:, 1])
    models = (AdditiveRegressor(monotone="auto", pairs=pairs) for pairs in ("auto", 0))
    paired, alone = (m.fit(X, truth + 0.05 * rng.normal(size=1000)).predict(X) for m in models)
    assert distance(paired, truth) < 0.02 < 0.07 < distance(alone, truth)


def test_steps_are_few_and_wide_and_fall_where_the_function_jumps():
    X, score, rng = table(2000)
    X.loc[::10, "line"] = np.nan
    X["rare"] = np.where(rng.random(len(X)) < 0.02, rng.random(len(X)), 0)
    model = AdditiveRegressor(steps=True).fit(X, score + 4 * (X.noise >= 1) + 9 * X.rare)
    assert model.pairs_ == []
    for shape in model.model_.encoding.shapes:
        name = X.columns[shape.inputs[0]]
        if name != "shop":
            counts = np.bincount(np.digitize(X[name].dropna(), shape.axes[0].points))
            assert len(counts) <= 8 and counts.min() >= 0.03 * len(X)
    assert "line is missing" in model.terms_
    assert min(abs(np.array(model.model_.encoding.shapes[4].axes[0].points) - 1)) < 0.05


@pytest.mark.parametrize("kind", [AdditiveClassifier, AdditiveRegressor])
def test_scores_level_off_outside_the_training_range(kind):
    X, score, rng = table(500)
    model = kind().fit(X, drawn(score, rng) if kind is AdditiveClassifier else score)
    scores = getattr(model, "decision_function", model.predict)
    for name, side in product(X.columns[:5], (-1, 1)):
        edge, near, far = (scores(X[:20].assign(**{name: side * value})) for value in (2, 3, 1e12))
        assert_allclose(far, near)
        assert abs(far - edge).max() < 0.3


@pytest.mark.parametrize("wild", [99999, -1e100])
def test_one_wild_cell_steers_nothing_and_is_named(wild):
    (X, score, _), (new, truth, _) = table(500), table(500, 1)
    X.loc[3, "line"] = wild
    with pytest.warns(DataWarning, match="'line' has 1 value far outside"):
        model = AdditiveRegressor().fit(X, score)
    assert distance(model.predict(new), truth) < 0.15


@pytest.mark.filterwarnings("error::oddsmith.DataWarning")
def test_a_giant_whose_target_follows_it_is_not_wild():
    rng = np.random.default_rng(0)
    people = np.append(rng.uniform(1, 10, 299), 200.0)[:, None]
    model = AdditiveRegressor().fit(people, 3 * people[:, 0] + rng.normal(size=300))
    assert_allclose(model.predict([[5.0], [100.0], [200.0]]), [15, 300, 600], rtol=0.02)


@pytest.mark.parametrize(
    "draw", [lambda rng, size: rng.standard_t(2, size), lambda rng, size: rng.lognormal(0, 1.5, size)]
)
def test_lines_on_heavy_tails_predict_nearly_as_least_squares_does(draw):
    ratios = []
    for rng in map(np.random.default_rng, range(100, 112)):
        X = draw(rng, (2400, 5))
        y = X @ [1, 1, 0.5, 0.5, 0] + rng.normal(size=len(X))
        models = AdditiveRegressor(), LinearRegression()
        additive, linear = (distance(m.fit(X[:400], y[:400]).predict(X[400:]), y[400:]) for m in models)
        ratios.append(additive / linear)
    assert np.median(ratios) < 1.05


def test_only_a_line_that_the_target_follows_runs_on_and_never_without_end():
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 1.5, (500, 3))
    model = AdditiveRegressor().fit(X, X[:, 0] + np.log(X[:, 1]) + 0.5 * rng.normal(size=500))
    last = X.max(axis=0)

    def rise(column, times):
        moved = np.where(np.arange(3) == column, times * last, last)
        return np.diff(model.predict([last, moved])).item()

    assert rise(0, 3) == pytest.approx(2 * last[0], rel=0.02)
    assert rise(0, 1e9) < 10 * last[0]
    assert abs(rise(1, 1e9)) < 0.1 and abs(rise(2, 1e9)) < 1


def test_a_slight_bend_does_not_stop_a_steep_line():
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 1.5, 500)
    model = AdditiveRegressor().fit(x[:, None], x + 0.5 * (x > 1) + 0.1 * rng.normal(size=500))
    assert model.straight_ == []
    assert model.predict([[3 * x.max()]]) == pytest.approx(3 * x.max(), rel=0.02)


@pytest.mark.filterwarnings("error::oddsmith.DataWarning")
def test_one_columns_long_tail_does_not_hide_that_the_target_follows_anothers_giant():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.append(rng.uniform(1, 10, 299), 50.0), 20 * rng.lognormal(0, 1, 300)])
    y = X.sum(axis=1) + rng.normal(size=300)
    assert AdditiveRegressor().fit(X, y).predict(X[-1:]) == pytest.approx(y[-1], abs=3)


def test_a_row_with_a_wild_cell_in_each_column_steers_nothing():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = X @ [1, -1] + 0.3 * rng.normal(size=300)
    X[0] = -999
    with pytest.warns(DataWarning, match="far outside") as caught:
        model = AdditiveRegressor().fit(X, y)
    assert len(caught) == 2
    assert_allclose(model.predict([[1.0, 0.0], [0.0, 1.0]]), [1, -1], atol=0.1)


def test_a_few_missing_cells_of_one_class_get_no_certainty():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    y = drawn(3 * X[:, 0], rng)
    X[np.flatnonzero(~y)[:10], 0] = np.nan
    # By Laplace's rule of succession, the chance of the other class is 1 in 12.
    assert AdditiveClassifier().fit(X, y).predict_proba([[np.nan, 0.0]])[0, 1] > 1 / 24


def test_a_difference_of_nearly_equal_columns_is_not_shrunk_away():
    rng = np.random.default_rng(0)
    size, shape = rng.normal(size=(2, 5150))
    X, y = np.column_stack([size, size + 0.1 * shape]), drawn(5 * shape, rng)
    ours = AdditiveClassifier().fit(X[:150], y[:150]).predict_proba(X)
    new = np.arange(len(y)) >= 150
    assert log_loss(y[new], ours[new]) < 1.1 * log_loss(y[new], expit(5 * shape[new]))


def test_a_long_tail_is_not_wild():
    x = np.random.default_rng(0).lognormal(0, 1.5, (3000, 1))
    model = AdditiveRegressor().fit(x, x[:, 0])
    assert distance(model.predict(x), x[:, 0]) < 0.01 and not model.model_.record.notes


@pytest.mark.parametrize("weights", [None, np.full(500, 250.5)])
def test_rare_levels_are_pooled_and_their_names_are_not_kept(tmp_path, weights):
    X, score, _ = table(500)
    X.loc[:79, "shop"] = [f"person{at // 4}" for at in range(80)]
    X.loc[80:84, "shop"] = "five"
    model = AdditiveRegressor(pairs=[("shop", "line")]).fit(X, score + 5 * (X.index < 80), weights)
    model.save(tmp_path / "model.json")
    stored = (tmp_path / "model.json").read_text()
    assert "person" not in stored and "five" in stored
    rare, new, common = (model.predict(X.assign(shop=shop)) for shop in ("person3", "unheard of", "b"))
    assert_allclose(rare, new)
    assert np.mean(rare - common) == pytest.approx(5, abs=0.6)


def test_missing_cells_get_their_own_effect_or_else_the_average():
    X, score, _ = table(800)
    X.loc[:99, "noise"] = np.nan
    model = AdditiveRegressor().fit(X, score + 3 * X.noise.isna())
    assert np.mean(model.predict(X.assign(noise=np.nan)) - score) == pytest.approx(3, abs=0.05)
    with pytest.warns(DataWarning, match="average effect"):
        assert model.predict(X.assign(wave=np.nan)).mean() == pytest.approx(model.predict(X).mean())


def test_a_date_carries_its_cycles_into_the_next_year_but_not_its_trend():
    rng = np.random.default_rng(0)

    def rows(first_day, days):
        at = pd.Series(pd.Timestamp(first_day) + pd.to_timedelta(rng.integers(0, days * 24, 2000), "h"))
        cycles = (
            np.sin(2 * np.pi * at.dt.day_of_year / 365)
            + (at.dt.day_of_week == 5)
            + np.cos(np.pi * at.dt.hour / 12)
        )
        return at.to_frame("at"), cycles.to_numpy()

    (X, cycles), (later, later_cycles) = rows("2020-01-01", 3 * 365), rows("2030-01-01", 365)
    trend = (X["at"] - X["at"].max()).dt.days / 365
    model = AdditiveRegressor().fit(X, cycles + trend + 0.2 * rng.normal(size=len(X)))
    assert distance(model.predict(later), later_cycles) < 0.1
    assert "at (weekday)=Saturday" in model.terms_


@pytest.mark.parametrize(
    "options", [{}, {"steps": True, "monotone": "auto", "pairs": 2}, {"monotone": "auto"}]
)
def test_columns_with_nothing_to_learn_do_no_harm(options):
    x = np.arange(40.0)
    X = pd.DataFrame(
        {"x": x, "same": 3.0, "empty": np.nan, "one": "a", "ids": [f"p{at}" for at in range(40)]}
    )
    X = X.assign(sometimes=np.where(x % 2, 1.0, np.nan), tiny=x % 7 * 1e-300, huge=x % 5 * 1e140)
    assert AdditiveClassifier(**options).fit(X, x > 19).score(X, x > 19) > 0.9
    assert_allclose(AdditiveRegressor(**options).fit(X, np.full(40, 7.0)).predict(X), 7)


def test_the_band_covers_the_true_curve():
    covered = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-2, 2, (400, 2))
        truths = np.column_stack([np.sin(2 * X[:, 0]), X[:, 1]])
        model = AdditiveRegressor(pairs=0).fit(X, 10 * (truths.sum(axis=1) + rng.normal(size=400))).model_
        inputs = model.read(X, [])
        found = np.hstack([*model.encoding.contributions(inputs, model.coef).values()])
        bands = np.hstack(
            [
                each.values(model.encoding.cells(inputs)).times_once(np.transpose(each.standard_errors))
                for each in model.encoding.shapes
            ]
        )
        covered.append(abs(found - 10 * (truths - truths.mean(axis=0))) / bands)
    assert 0.5 < np.mean(np.array(covered) < 1) < 0.85 and np.mean(np.array(covered) < 2) > 0.9


def test_a_saved_model_loads_as_the_same_estimator(tmp_path):
    X, score, rng = table(300)
    model = AdditiveClassifier(pairs=[("left", "shop")], monotone={"line": "up"}).fit(X, drawn(score, rng))
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert type(loaded) is AdditiveClassifier and loaded.monotone == {"line": "up"}
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_dask_gives_the_model_of_memory(cluster):
    X, score, rng = table(3000)
    frame = dd.from_pandas(X.assign(y=rng.random(len(X)) < expit(score)), npartitions=3)
    with cluster.as_current():
        spread = AdditiveClassifier().fit(frame[[*X]], frame.y)
    assert_allclose(
        spread.predict_proba(X), AdditiveClassifier().fit(X, frame.y.compute()).predict_proba(X), atol=1e-4
    )


def test_classes_that_lines_nearly_separate_keep_their_lines():
    X, y = load_iris(return_X_y=True)
    models = AdditiveClassifier(), LogisticRegressionCV(standardize=True)
    additive, linear = (log_loss(y, cross_val_predict(m, X, y, cv=3, method="predict_proba")) for m in models)
    assert additive < 1.15 * linear


def test_a_row_scores_the_same_alone_and_in_any_batch(monkeypatch):
    X, score, _ = table(300)
    model = AdditiveRegressor().fit(X, score)
    alone = [model.predict(X[at : at + 1])[0] for at in range(20)]
    monkeypatch.setattr(encoding, "_ROWS_AT_ONCE", 7)
    assert model.predict(X[:20]).tolist() == alone
    with pytest.warns(DataWarning, match="'new' in 10 rows"):
        model.predict(X[:10].assign(shop="new"))
