"""The usual script, with the other four models in place of LightGBM and XGBoost."""

import usual_script
from sklearn import ensemble

from harness.gbm import GBMClassifier, GBMRegressor


def make_model(name, classify, learning_rate, n_estimators, max_depth, subsample):
    shared = {"learning_rate": learning_rate, "max_depth": max_depth, "random_state": 0}
    task = "Classifier" if classify else "Regressor"
    if name == "random_forest":  # as many trees as harness grows, on all cores
        forest = getattr(ensemble, f"RandomForest{task}")
        return forest(
            300, max_depth=2 * max_depth, max_samples=subsample, n_jobs=-1, random_state=0
        )
    if name == "hist_gbm":
        hist = getattr(ensemble, f"HistGradientBoosting{task}")
        return hist(max_iter=n_estimators, max_leaf_nodes=None, early_stopping=False, **shared)
    ours = GBMClassifier if classify else GBMRegressor
    exact = getattr(ensemble, f"GradientBoosting{task}")
    kind = {"scratch_gbm": ours, "sklearn_gbm": exact}[name]
    return kind(n_estimators=n_estimators, subsample=subsample, **shared)


usual_script.make_model = make_model
usual_script.main()
