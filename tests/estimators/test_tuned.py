"""LogisticRegressionCV and RidgeCV, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn import linear_model as peer
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline

from oddsmith import DataWarning, InputError, LogisticRegression, LogisticRegressionCV, Ridge, RidgeCV, load

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
CS = [0.01, 0.1, 1.0, 10.0]
NEW_TABLES = {"use_legacy_attributes": False}
ALPHAS = [10.0, 0.01, 1.0, 300.0]


def classes(rows=150, columns=5, count=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, (X @ rng.normal(size=(columns, count)) * 0.6 + rng.gumbel(size=(rows, count))).argmax(axis=1)


def numbers(rows=60, columns=8, targets=(), seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + 3
    return X, X @ rng.normal(size=(columns, *targets)) + 2 * rng.normal(size=(rows, *targets))


def exact_peer(**chosen):
    return peer.LogisticRegressionCV(**{"Cs": CS, "solver": "newton-cholesky", "tol": 1e-12, **chosen})


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("layout", [{}, {"use_legacy_attributes": True}, {"use_legacy_attributes": False}])
@pytest.mark.parametrize(
    "chosen",
    [
        {"cv": 3},
        {"cv": 3, "scoring": "accuracy", "l1_ratios": [0.0]},
        {"cv": 3, "refit": False},
        {"cv": 3, "class_weight": {0: 3.0}},
        {"cv": TimeSeriesSplit(3), "fit_intercept": False},
        {"cv": ShuffleSplit(2, train_size=0.5, test_size=0.3, random_state=0)},
    ],
)
def test_every_fitted_attribute_matches_scikit_learn(count, layout, chosen):
    X, y = classes(count=count)
    chosen = {"Cs": CS, "scoring": "neg_log_loss", **layout, **chosen}
    ours, theirs = LogisticRegressionCV(**chosen).fit(X, y), exact_peer(**chosen).fit(X, y)
    for name in ("C_", "Cs_", "coef_", "intercept_", "scores_", "coefs_paths_"):
        found, expected = getattr(ours, name), getattr(theirs, name)
        if isinstance(expected, dict):
            assert list(found) == list(expected)
            found, expected = list(found.values()), list(expected.values())
        assert np.shape(found) == np.shape(expected), name
        np.testing.assert_allclose(found, expected, atol=2e-5, err_msg=name)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=1e-5)


@pytest.mark.parametrize("refit", [True, False])
def test_alphas_are_the_inverses_of_cs(refit):
    X, y = classes()
    shared = {"cv": 3, "refit": refit, **NEW_TABLES}
    by_c = LogisticRegressionCV(Cs=CS, **shared).fit(X, y)
    by_alpha = LogisticRegressionCV(alphas=1 / np.array(CS), **shared).fit(X, y)
    for name in ("alphas_", "Cs_", "scores_", "coef_"):
        np.testing.assert_allclose(getattr(by_alpha, name), getattr(by_c, name), err_msg=name)
    best_by_fold = by_c.alphas_[by_c.scores_[:, 0].argmax(axis=1)]
    assert by_alpha.alpha_ == pytest.approx(by_c.alpha_ if refit else best_by_fold.mean())
    assert pytest.approx(1 / by_alpha.alpha_) == by_alpha.C_


def test_groups_reach_the_splitter_and_a_plain_count():
    X, y = classes()
    groups = np.arange(len(y)) // 10
    expected = [
        cross_val_score(LogisticRegression(C), X, y, groups=groups, cv=GroupKFold(3), scoring="neg_log_loss")
        for C in CS
    ]
    for cv in (GroupKFold(3), 3):
        model = LogisticRegressionCV(Cs=CS, cv=cv, **NEW_TABLES).fit(X, y, groups=groups)
        np.testing.assert_allclose(np.sort(model.scores_[:, 0].T), np.sort(expected), atol=1e-6)


def test_l1_shares_are_scored_as_separate_fits_are():
    X, y = classes(columns=12)
    model = LogisticRegressionCV(Cs=CS, l1_ratios=[0, 0.5, 1], cv=KFold(3), **NEW_TABLES).fit(
        sparse.csr_array(X), y
    )
    expected = np.array(
        [
            [
                cross_val_score(
                    LogisticRegression(C, l1_ratio=share), X, y, cv=KFold(3), scoring="neg_log_loss"
                )
                for share in (0, 0.5, 1)
            ]
            for C in CS
        ]
    )
    np.testing.assert_allclose(model.scores_, expected.transpose(2, 1, 0), atol=1e-4)
    at, share = np.unravel_index(expected.mean(axis=2).argmax(), (4, 3))
    assert (model.C_, model.l1_ratio_) == (CS[at], share / 2)


def test_l1_shares_without_cv_share_one_grid():
    X, y = classes()
    model = LogisticRegressionCV(Cs=4, l1_ratios=[0, 1], **NEW_TABLES).fit(X * 1e-4, y)
    assert model.scores_.shape == (1, 2, len(model.Cs_))
    assert len(model.Cs_) > 4 and model.Cs_[0] < model.C_ < model.Cs_[-1]


@pytest.mark.parametrize("scale", [1e-5, 1e5])
def test_a_count_of_cs_is_extended_but_a_list_is_not(scale):
    X, y = classes()
    model = LogisticRegressionCV(**NEW_TABLES).fit(X * scale, y)
    assert model.Cs_[0] < model.C_ < model.Cs_[-1]
    assert 0.05 < model.C_ * scale**2 < 20
    assert LogisticRegressionCV(Cs=CS).fit(X * scale, y).Cs_.tolist() == CS


@pytest.mark.parametrize("cv", [None, 5, KFold(5)])
def test_a_class_with_one_row_is_fitted(cv, recwarn):
    X, y = classes(rows=40)
    y[0] = 2
    model = LogisticRegressionCV(cv=cv, **NEW_TABLES).fit(X, y)
    assert np.isfinite(model.scores_).all() and model.predict_proba(X).shape == (40, 3)
    assert [warning.category for warning in recwarn] == ([] if cv is None else [DataWarning])


def test_a_table_with_text_is_tuned_saved_and_loaded(tmp_path):
    X, y = classes()
    table = pd.DataFrame({"a": X[:, 0], "kind": np.where(X[:, 1] > 0, "up", "down")})
    model = LogisticRegressionCV(scoring="roc_auc").fit(table, np.array(["no", "yes"])[y])
    model.save(tmp_path / "model.json")
    assert model.terms_ == ["a", "kind=down", "kind=up"]
    np.testing.assert_array_equal(
        load(tmp_path / "model.json").predict_proba(table), model.predict_proba(table)
    )


@pytest.mark.parametrize(
    "chosen",
    [
        {"Cs": 0},
        {"Cs": []},
        {"Cs": [-1]},
        {"alphas": [-1]},
        {"alphas": [1.0], "Cs": [1.0]},
        {"penalty": "elasticnet"},
        {"cv": 1},
        {"cv": []},
        {"l1_ratios": [2]},
        {"cv": [([0, 1], [1, 2])]},
    ],
)
def test_bad_parameters_are_refused(chosen):
    with pytest.raises(InputError):
        LogisticRegressionCV(**chosen).fit(*classes())


@pytest.mark.parametrize("shape", [(60, 8), (25, 24), (20, 70)])
@pytest.mark.parametrize("targets", [(), (3,)])
@pytest.mark.parametrize(
    "chosen",
    [{}, {"fit_intercept": False}, {"alpha_per_target": True}, {"scoring": "neg_mean_absolute_error"}],
)
def test_ridge_leave_one_out_matches_scikit_learn(shape, targets, chosen):
    X, y = numbers(*shape, targets)
    ours, theirs = (
        kind(ALPHAS, store_cv_results=True, **chosen).fit(X, y) for kind in (RidgeCV, peer.RidgeCV)
    )
    for name in ("alpha_", "best_score_", "cv_results_", "coef_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-6, 1e-9, err_msg=name)
    assert RidgeCV(ALPHAS, **chosen).fit(sparse.csr_array(X), y).best_score_ == pytest.approx(
        theirs.best_score_
    )


def test_ridge_with_folds_matches_scikit_learn():
    X, y = numbers()
    for scoring in ("neg_mean_squared_error", "r2"):
        ours, theirs = (kind(ALPHAS, cv=4, scoring=scoring).fit(X, y) for kind in (RidgeCV, peer.RidgeCV))
        assert (ours.alpha_, ours.best_score_) == pytest.approx((theirs.alpha_, theirs.best_score_))


def test_ridge_finds_its_own_grid_in_any_units():
    X, y = numbers()
    plain, scaled = RidgeCV().fit(X, y), RidgeCV().fit(X * 1e6, y * 1e-3 + 1e4)
    assert scaled.alpha_ == pytest.approx(plain.alpha_ * 1e12)
    assert plain.best_score_ == pytest.approx(
        peer.RidgeCV(np.logspace(-3, 3, 200)).fit(X, y).best_score_, 1e-3
    )
    np.testing.assert_array_equal(plain.coef_, Ridge(plain.alpha_).fit(X, y).coef_)


@pytest.mark.parametrize("targets", [(), (3,)])
def test_a_ridge_scorer_sees_all_targets_and_its_predictions_are_stored(targets):
    def worst_row(estimator, X, y):
        return -np.abs(estimator.predict(X) - y).max()

    X, y = numbers(targets=targets)
    for scoring in ("neg_mean_squared_error", worst_row):
        ours, theirs = (
            kind(ALPHAS, scoring=scoring, store_cv_results=True).fit(X, y) for kind in (RidgeCV, peer.RidgeCV)
        )
        for name in ("alpha_", "best_score_", "cv_results_"):
            np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-6, err_msg=name)


@pytest.mark.parametrize("cv", [None, 3])
def test_a_tie_goes_to_the_first_that_is_listed(cv):
    def constant(estimator, X, y):
        return 0.5

    assert RidgeCV(ALPHAS, scoring=constant, cv=cv).fit(*numbers()).alpha_ == ALPHAS[0]
    assert LogisticRegressionCV(Cs=[1, 0.1, 5], scoring=constant, cv=cv).fit(*classes()).C_ == 1


@pytest.mark.parametrize("scoring", [None, "accuracy", "neg_brier_score"])
def test_folds_that_each_lack_a_class_are_used_as_given(scoring):
    X, y = load_iris(return_X_y=True)
    with pytest.warns(DataWarning, match="no training row"):
        model = LogisticRegressionCV(Cs=CS, cv=KFold(3), scoring=scoring, **NEW_TABLES).fit(X, y)
    assert np.isfinite(model.scores_).all() and model.predict_proba(X).shape == (150, 3)
    if scoring != "neg_brier_score":
        np.testing.assert_allclose(model.scores_, 0 if scoring else np.log(np.finfo(float).eps))


@pytest.mark.parametrize("count", [2, 3])
def test_a_class_that_comes_late_is_not_moved_into_the_past(count):
    X, y = classes(count=count)
    y[:60] = np.minimum(y[:60], count - 2)
    with pytest.warns(DataWarning):
        model = LogisticRegressionCV(Cs=CS, cv=TimeSeriesSplit(2), scoring="accuracy", **NEW_TABLES).fit(X, y)
    # With a score for each of two classes, each bears half the effect, and the penalty is halved.
    past = [LogisticRegression(2 * C) if count > 2 else DummyClassifier() for C in CS]
    expected = [each.fit(X[:50], y[:50]).score(X[50:100], y[50:100]) for each in past]
    assert model.scores_[0, 0] == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("scoring", ["neg_brier_score", "f1_macro", get_scorer("neg_log_loss")])
def test_a_scorer_is_told_of_classes_that_its_fold_lacks(scoring):
    X, y = classes(rows=60, count=3)
    labels = np.array(["east", "north", "west", "rare"])[np.append([3, 3], y[2:])]
    model = LogisticRegressionCV(Cs=CS, cv=5, scoring=scoring, **NEW_TABLES).fit(X, labels)
    assert np.isfinite(model.scores_).all()


@pytest.mark.parametrize("scoring", ["f1", "neg_brier_score"])
def test_a_scorer_takes_the_last_of_two_labels_as_positive(scoring):
    X, y = classes()
    found, expected = (
        LogisticRegressionCV(Cs=CS, cv=3, scoring=scoring, **NEW_TABLES).fit(X, labels).scores_
        for labels in (np.array(["no", "yes"])[y], y)
    )
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("wanted", [True, False])
def test_metadata_is_routed_to_the_splitter_and_the_scorer(wanted):
    X, y = classes()
    metadata = {"groups": np.arange(150) // 10, "sample_weight": 1.0 + np.arange(150) % 7}
    with config_context(enable_metadata_routing=True):
        scoring = get_scorer("accuracy").set_score_request(sample_weight=wanted)
        chosen = {"Cs": CS, "cv": GroupKFold(3), "scoring": scoring, **NEW_TABLES}
        ours = LogisticRegressionCV(**chosen).set_fit_request(sample_weight=True)
        make_pipeline(ours).fit(X, y, **metadata)
        np.testing.assert_allclose(ours.scores_, exact_peer(**chosen).fit(X, y, **metadata).scores_)


def test_metadata_needs_routing():
    with pytest.raises(InputError, match="enable_metadata_routing"):
        RidgeCV().fit(*numbers(), colour="red")
