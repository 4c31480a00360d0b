"""The words of scikit-learn, XGBoost and LightGBM, with ours for each."""

from typing import Literal

Part = Literal["spec", "cv", "search", "sweep", "claims", "datasets", "models", "params", "native"]


def _by_word(**words: str) -> dict[str, str]:
    """From each of their words, and from our own, to ours."""
    return {word: ours for ours, theirs in words.items() for word in (ours, *theirs.split())}


_KNOBS = _by_word(
    learning_rate="eta shrinkage_rate",
    rounds="""
        n_estimators max_iter num_boost_round num_round num_rounds nrounds num_iterations
        num_iteration num_trees num_tree n_iter iterations
    """,
    max_depth="",
    max_leaves="max_leaf_nodes num_leaves num_leaf max_leaf",
    subsample="max_samples bagging_fraction sub_row bagging",
    colsample="max_features colsample_bytree feature_fraction sub_feature",
    min_samples_leaf="min_child_samples min_data_in_leaf min_data_per_leaf min_data",
    l2="reg_lambda lambda lambda_l2 l2_regularization l2_leaf_reg",
    loss="objective",
    patience="early_stopping_rounds early_stopping_round n_iter_no_change",
)
_MODEL_KEYS = _by_word(
    model="estimator",
    space="param_grid param_distributions search_spaces",
    threads="",
    monotonic="monotonic_cst monotone_constraints",
    device="device_type",
    early_stopping="",
)
# Settings that no knob stands for. They keep their names.
_NATIVE = """
    min_samples_split min_weight_fraction_leaf min_impurity_decrease ccp_alpha class_weight
    bootstrap max_bin max_bins min_child_weight gamma min_split_loss reg_alpha alpha
    max_delta_step colsample_bylevel colsample_bynode grow_policy booster scale_pos_weight
    lambda_l1 min_split_gain min_gain_to_split min_sum_hessian_in_leaf bagging_freq subsample_freq
    feature_fraction_bynode boosting boosting_type is_unbalance extra_trees path_smooth
    interaction_constraints interaction_cst solver l1_ratio fit_intercept
"""

# By the part of the spec in which our key stands. For a stray word, the first part with it wins.
KEYS: dict[Part, dict[str, str]] = {
    "spec": _by_word(
        seed="random_state random_seed",
        metric="scoring eval_metric metrics",
        models="estimators",
        cv="",
    ),
    "cv": _by_word(folds="n_splits nfold n_folds", repeats="n_repeats"),
    "search": _by_word(
        trials="n_iter n_trials", space="param_grid param_distributions search_spaces"
    ),
    "params": _KNOBS,
    "models": _MODEL_KEYS,
    "datasets": _by_word(
        frame="data",
        target="label",
        positive="pos_label",
        weight="sample_weight",
        group="groups",
        categorical="categorical_features categorical_feature",
        monotonic="monotonic_cst monotone_constraints",
        metric="scoring eval_metric",
    ),
    "claims": _by_word(metric="scoring eval_metric"),
    "native": {word: word for word in _NATIVE.split()},
}

_THREADS = "n_jobs nthread nthreads num_threads num_thread"
# For words that have no plain counterpart.
ADVICE = {
    word: advice
    for words, advice in {
        "shuffle stratify stratified": "remove it; folds are shuffled and stratified by default",
        "refit return_train_score oob_score": "remove it; this is always done",
        "verbose silent": "remove it; the libraries are kept quiet",
        "num_class enable_categorical tree_method warm_start": "remove it; the harness sets this",
        "validation_fraction": "remove it; early stopping watches the inner folds",
        "criterion": "write the knob 'loss' for a regression; for classes, put it under `native`",
        _THREADS: "remove it, since fits share all cores; or write 'threads' in the model's entry",
    }.items()
    for word in words.split()
}
# Other words may stand under `native`, and the model's adapter checks them.
NEVER_NATIVE = {*_KNOBS, *_MODEL_KEYS, *_THREADS.split()} - {"loss"}
NATIVE_AFTER_ALL = {
    "linear": ("max_iter", "n_jobs"),
    "catboost": ("max_leaves", "num_leaves", "min_data_in_leaf", "min_child_samples", "objective"),
}
LINEAR = {
    "C": "write the knob 'l2', which is 1 / C",
    "alpha": "write the knob 'l2'",
    "max_iter": "remove it; the harness sets this",
}


def _estimators(*stems: str) -> str:
    return " ".join(f"{stem}Classifier {stem}Regressor" for stem in stems)


MODELS = _by_word(
    random_forest=_estimators("RandomForest"),
    sklearn_gbm=_estimators("GradientBoosting"),
    hist_gbm=_estimators("HistGradientBoosting"),
    xgboost=_estimators("XGB"),
    lightgbm=_estimators("LGBM"),
    catboost=_estimators("CatBoost"),
    adaboost=_estimators("AdaBoost"),
    constant=_estimators("Dummy"),
    linear="LogisticRegression LinearRegression Ridge",
)

# By our key.
VALUES = {
    "metric": _by_word(
        auc="roc_auc roc_auc_ovr roc_auc_score",
        log_loss="neg_log_loss logloss mlogloss binary_logloss multi_logloss",
        brier="neg_brier_score brier_score_loss",
        average_precision="average_precision_score aucpr",
        accuracy="accuracy_score error merror binary_error multi_error",
        mse="neg_mean_squared_error mean_squared_error l2",
        rmse="neg_root_mean_squared_error root_mean_squared_error l2_root",
        mae="neg_mean_absolute_error mean_absolute_error l1",
        r2="r2_score",
        poisson_deviance="neg_mean_poisson_deviance mean_poisson_deviance poisson poisson-nloglik",
        gamma_deviance="neg_mean_gamma_deviance mean_gamma_deviance gamma-deviance",
        pinball="mean_pinball_loss quantile",
        rounds="n_estimators",
        fit_seconds="fit_time",
        predict_seconds="score_time",
    ),
    "loss": _by_word(
        log_loss="binary multiclass binary:logistic multi:softprob multi:softmax deviance",
        squared_error="reg:squarederror regression regression_l2 l2 mse",
        absolute_error="reg:absoluteerror regression_l1 l1 mae",
        huber="reg:pseudohubererror",
        quantile="reg:quantileerror",
        poisson="count:poisson",
        gamma="reg:gamma",
    ),
    "device": _by_word(cuda="gpu"),
}
