from functools import cache

import numpy as np
import pytest

from harness.errors import InputError
from harness.models.pipeline import TrainingSet
from harness.search.resolving import resolve
from harness.spec.loading import load_spec
from tests.helpers import loans, prepared, spec_of


@cache
def table():
    return prepared(loans(), "status")


def config_of(kind, native, **params):
    model = {"name": kind, "native": native, "params": {"rounds": 8, **params}}
    dataset = {"name": "data", "frame": loans(), "target": "status"}
    spec, _ = load_spec(spec_of(datasets=[dataset], models=[model]))
    return resolve(spec.models[0], spec, table())[0]


def predictions(kind, native):
    data = table().data
    config = config_of(kind, native, subsample=0.6)
    return TrainingSet.of(data, config, seed=0).fit({}).predict(data.features)


@pytest.mark.parametrize(
    ("kind", "base", "setting"),
    [
        ("lightgbm", {}, {"subsample_freq": 4}),
        ("lightgbm", {}, {"random_state": 5}),
        ("lightgbm", {"boosting_type": "dart"}, {"rate_drop": 0.9, "skip_drop": 0}),
        ("xgboost", {"booster": "dart"}, {"rate_drop": 0.5}),
        ("catboost", {}, {"max_bin": 3}),
        ("catboost", {}, {"loss_function": "Focal:focal_alpha=0.5;focal_gamma=2"}),
        ("catboost", {}, {"boost_from_average": False}),
    ],
)
def test_a_setting_that_is_accepted_takes_effect(kind, base, setting):
    assert not np.allclose(predictions(kind, base | setting), predictions(kind, base))


def test_lightgbm_can_build_histograms_by_column():
    by_column = predictions("lightgbm", {"force_col_wise": True})
    np.testing.assert_allclose(by_column, predictions("lightgbm", {}))


@pytest.mark.parametrize(
    ("kind", "native", "words"),
    [
        ("lightgbm", {"metric": "auc"}, "cannot take effect"),
        ("lightgbm", {"cat_smooth": 3}, "cannot take effect"),
        ("lightgbm", {"rate_drop": 0.5}, "boosting: dart"),
        ("lightgbm", {"reg_alpha": 1, "lambda_l1": 2}, "one setting"),
        ("lightgbm", {"monotone_penalty": 2}, "monotonic"),
        ("lightgbm", {"max_bin": 1}, "max_bin"),
        ("lightgbm", {"feature_contri": [1, 1]}, "feature_contri"),
        ("xgboost", {"missing": -1}, "cannot take effect"),
        ("xgboost", {"rate_drop": 0.5}, "booster: dart"),
        ("xgboost", {"gamma": -1}, "gamma|min_split_loss"),
        ("xgboost", {"booster": "gblinear"}, "cannot train"),
        ("catboost", {"od_wait": 5}, "cannot take effect"),
        ("catboost", {"min_child_samples": 50}, "grow_policy"),
        ("catboost", {"max_bin": 9, "border_count": 9}, "only one"),
        ("random_forest", {"bootstrap": False, "oob_score": True}, "bootstrap"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_before_training(kind, native, words):
    with pytest.raises(InputError, match=words) as refusal:
        config_of(kind, native)
    assert refusal.value.place[0] == "native"


@pytest.mark.parametrize(
    ("kind", "word", "knob"),
    [("catboost", "n_estimators", "rounds"), ("hist_gbm", "n_iter_no_change", "patience")],
)
def test_a_setting_that_has_a_knob_is_sent_to_it(kind, word, knob):
    with pytest.raises(InputError, match=rf"native\.{word}: .*'{knob}'"):
        config_of(kind, {word: 3})
