import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, ensemble, metrics
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import parametrize_with_checks

from harness.gbm import GBMClassifier, GBMRegressor
from harness.gbm.losses import REGRESSION_LOSSES


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@parametrize_with_checks([GBMClassifier(n_estimators=30), GBMRegressor(n_estimators=30)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_squared_error_matches_scikit_learn(rng):
    X = rng.integers(0, 50, (800, 6)).astype(float)
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 500 + rng.normal(size=800)
    for shape in ({"max_depth": 4}, {"max_depth": None, "max_leaves": 7}):
        ours = GBMRegressor(n_estimators=30, min_samples_leaf=5, **shape).fit(X, y)
        theirs = ensemble.GradientBoostingRegressor(
            n_estimators=30,
            min_samples_leaf=5,
            max_depth=shape["max_depth"],
            max_leaf_nodes=shape.get("max_leaves"),
        ).fit(X, y)
        np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_one_log_loss_tree_matches_hist_gradient_boosting(rng, n_classes):
    X = rng.integers(0, 50, (3000, 5)).astype(float)
    y = np.digitize(X[:, 0] + X[:, 1] + rng.normal(0, 20, 3000), [40, 65][: n_classes - 1])
    X[rng.random(X.shape) < 0.1] = np.nan
    shared = {"max_depth": 3, "learning_rate": 1.0, "l2_regularization": 1.0}
    ours = GBMClassifier(n_estimators=1, **shared).fit(X, y)
    theirs = ensemble.HistGradientBoostingClassifier(max_iter=1, **shared).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


def test_mean_gradient_leaves_learn_log_loss_slowly():
    X, y = datasets.make_classification(3000, 20, n_informative=10, random_state=42)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=42)
    for leaves, auc, log_loss in (("gradient", 0.961, 0.320), ("newton", 0.974, 0.210)):
        model = GBMClassifier(n_estimators=200, max_depth=3, min_samples_leaf=1, leaf_values=leaves)
        p = model.fit(X, y).predict_proba(X_test)[:, 1]
        assert metrics.roc_auc_score(y_test, p) == pytest.approx(auc, abs=0.006)
        assert metrics.log_loss(y_test, p) == pytest.approx(log_loss, abs=0.02)


@pytest.mark.parametrize(
    ("rate", "mae"), [(1, 53.5), (0.3, 49.1), (0.1, 47.5), (0.03, 47.3), (0.01, 49.6)]
)
def test_shrinkage_on_diabetes(rate, mae):
    X, X_test, y, y_test = train_test_split(
        *datasets.load_diabetes(return_X_y=True), test_size=0.2, random_state=0
    )
    model = GBMRegressor(learning_rate=rate, max_depth=3, min_samples_leaf=1).fit(X, y)
    best = min(np.abs(y_test - stage).mean() for stage in model.staged_predict(X_test))
    assert best == pytest.approx(mae, rel=0.03)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_any_thread_count_gives_the_same_bits(rng, n_classes):
    X = rng.normal(size=(120_000, 11))
    y = X[:, 0] * X[:, 1] + rng.standard_t(2, len(X))
    y = np.digitize(y, [0, 1][: n_classes - 1]) if n_classes else y
    X[::7, 2], weights = np.nan, rng.exponential(size=len(X))
    kind = GBMClassifier if n_classes else GBMRegressor
    outputs = []
    for n_jobs in (1, 2, 3):
        model = kind(
            n_estimators=4,
            subsample=0.7,
            colsample=0.8,
            max_leaves=20,
            n_jobs=n_jobs,
            random_state=0,
        )
        model.fit(X, y, weights)
        outputs.append((model.predict_proba if n_classes else model.predict)(X).tobytes())
    assert len(set(outputs)) == 1


def test_a_huge_outlier_does_not_drown_the_signal(rng):
    X = rng.normal(size=(5000, 2))
    y = np.sign(X[:, 0])
    y[0], X[:, 1] = 1e13, np.arange(5000) > 0
    model = GBMRegressor(n_estimators=3, learning_rate=1, min_samples_leaf=1).fit(X, y)
    assert np.abs(model.predict(X) - y)[1:].mean() < 0.02


def test_light_rows_are_learned_beside_heavy_ones(rng):
    X = rng.integers(0, 20, (4000, 2)).astype(float)
    y, heavy = X[:, 0], X[:, 1] < 10
    y = np.where(heavy, 3.0, y)
    model = GBMRegressor().fit(X, y, np.where(heavy, 1e9, 1.0))
    assert np.abs(model.predict(X) - y).max() < 0.1


def test_one_positive_in_ten_thousand(rng):
    X = rng.normal(size=(400_000, 3))
    y = rng.random(len(X)) < 1e-4 * np.exp(2 * X[:, 0] - 2)
    model = GBMClassifier(n_estimators=50, max_depth=3).fit(X[:200_000], y[:200_000])
    p = model.predict_proba(X[200_000:])[:, 1]
    assert metrics.roc_auc_score(y[200_000:], p) > 0.85
    assert metrics.log_loss(y[200_000:], p) < 0.0015


def test_twenty_million_rows(rng):
    X = rng.integers(0, 4, (20_000_000, 1), np.uint8).astype(np.float32)
    model = GBMRegressor(n_estimators=1, learning_rate=1).fit(X, 1e9 * X[:, 0].astype(float))
    np.testing.assert_allclose(model.predict(np.arange(4.0)[:, None]), 1e9 * np.arange(4), atol=1)


@pytest.mark.parametrize("loss", REGRESSION_LOSSES)
def test_each_loss_learns_and_obeys_monotonic_constraints(rng, loss):
    X = pd.DataFrame(rng.uniform(0, 3, (2000, 3)), columns=["up", "down", "free"])
    y = np.exp(X["up"] / 2 + np.sin(5 * X["up"]) / 3 - X["down"] / 2 + rng.normal(0, 0.3, 2000))
    model = GBMRegressor(
        loss=loss,
        monotonic_cst={"up": 1, "down": -1},
        subsample=0.8,
        record_curves=True,
        random_state=0,
    )
    model.fit(X, y, rng.uniform(0.5, 2, 2000))
    assert model.train_loss_[-1] < model.train_loss_[0] - 0.02
    for name, direction in (("up", 1), ("down", -1)):
        paths = np.array(
            [model.predict(X[:100].assign(**{name: value})) for value in np.linspace(0, 3, 40)]
        )
        assert (direction * np.diff(paths, axis=0) >= 0).all()


def test_quantile_loss_covers_its_share(rng):
    X = rng.random((20_000, 2))
    y = X[:, 0] * rng.exponential(size=len(X))
    model = GBMRegressor(loss="quantile", alpha=0.8, max_depth=2).fit(X[:10_000], y[:10_000])
    assert (y <= model.predict(X))[10_000:].mean() == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize("loss", ["huber", "absolute_error"])
def test_robust_losses_resist_heavy_tails(rng, loss):
    X = rng.normal(size=(3000, 2))
    y = 2 * X[:, 0] + rng.standard_cauchy(3000)
    errors = [
        np.abs(GBMRegressor(loss=name, max_depth=3).fit(X, y).predict(X) - 2 * X[:, 0]).mean()
        for name in (loss, "squared_error")
    ]
    assert errors[0] < errors[1] / 2


def test_categories_split_as_sets_and_are_matched_by_name(rng):
    X = pd.DataFrame({"city": pd.Categorical(rng.choice(list("abcdef"), 600))})
    y = X["city"].isin(["a", "c", "f"]).astype(float)
    model = GBMRegressor(n_estimators=1, max_depth=1, learning_rate=1).fit(X, y)
    new = model.predict(pd.DataFrame({"city": ["f", "b", "unseen", None]}))
    np.testing.assert_allclose(new[:2], [1, 0], atol=1e-9)
    assert new[2] == new[3]
    assert model.format_tree().startswith("city in {")


def test_missing_values_learn_their_side(rng):
    x = np.where(rng.random(900) < 0.2, np.nan, rng.integers(-5, 5, 900))
    for missing_means in (0.0, 1.0):
        y = np.where(np.isnan(x), missing_means, x > 0)
        model = GBMRegressor(n_estimators=1, max_depth=1, learning_rate=1).fit(x[:, None], y)
        np.testing.assert_allclose(model.predict(x[:, None]), y, atol=1e-9)
        assert model.format_tree().startswith(
            "x0 <= 0.5" + ("?" if missing_means else " or missing?")
        )


def test_early_stopping_cuts_back_to_the_best_round(tmp_path):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    model = GBMClassifier(n_estimators=500, learning_rate=0.3, patience=7)
    model.fit(X[::2], y[::2], X_val=X[1::2], y_val=y[1::2])
    stages = list(model.staged_predict_proba(X[1::2]))
    assert model.n_estimators_ == len(stages) == model.validation_loss_.argmin() + 1
    assert len(model.validation_loss_) == len(model.train_loss_) == model.n_estimators_ + 7
    assert metrics.log_loss(y[1::2], stages[-1]) == pytest.approx(model.validation_loss_.min())
    joblib.dump(model, tmp_path / "model")
    assert (joblib.load(tmp_path / "model").predict_proba(X[1::2]) == stages[-1]).all()
    assert model.set_params(random_state=0).fit(X, y).n_estimators_ < 500


def test_importances_find_the_signal(rng):
    X = rng.normal(size=(2000, 4))
    importances = GBMRegressor().fit(X, X[:, 2] + rng.normal(0, 0.1, 2000)).feature_importances_
    assert importances[2] > 0.95
    assert importances.sum() == pytest.approx(1)
