"""CatBoost, from the `catboost` extra. It gets the same encoded categories as the others."""

import importlib.util
import inspect
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from harness.arrays import Array
from harness.errors import missing_extra
from harness.models.base import Booster, Cost, Sample, Setup, booster_defaults
from harness.models.calibration import base_rates, smoothed_log
from harness.models.estimator import Estimator
from harness.models.native import check_names, check_needs, names_in
from harness.spec.knobs import Params

_ALIASES_OF_TAKEN = """
    eta max_depth colsample_bylevel random_state reg_lambda n_estimators num_boost_round num_trees
    early_stopping_rounds verbose silent task_type
"""
_ALWAYS_WORK = """
    border_count max_bin feature_border_type per_float_feature_quantization nan_mode random_strength
    random_score_type leaf_estimation_method boosting_type grow_policy score_function max_leaves
    num_leaves sampling_frequency boost_from_average feature_weights penalties_coefficient
    first_feature_use_penalties per_object_feature_penalties ignored_features langevin
    diffusion_temperature posterior_sampling used_ram_limit allow_const_label class_weights
    auto_class_weights scale_pos_weight loss_function objective sparse_features_conflict_fraction
"""


class CatBoost(Estimator, Booster):
    defaults: ClassVar[Params] = booster_defaults("max_leaves", "min_samples_leaf")
    losses = ("squared_error", "absolute_error", "quantile")
    libraries = ("catboost",)
    supports_monotonic = True
    rounds_name = "iterations"
    cost = Cost(5e-4, 10e-9)

    def _class_and_settings(self, n_features: int) -> tuple[Any, dict[str, Any]]:
        from catboost import CatBoostClassifier, CatBoostRegressor

        setup, params = self.setup, self.setup.params
        settings = {
            "iterations": params["rounds"],
            "learning_rate": params["learning_rate"],
            "depth": params["max_depth"] or 16,
            "bootstrap_type": "Bernoulli",
            "subsample": params["subsample"],
            "rsm": params["colsample"],
            "l2_leaf_reg": params["l2"],
            "leaf_estimation_iterations": 1,  # its default changes with the number of rounds
            "monotone_constraints": list(setup.monotonic) or None,
            "model_shrink_rate": 0,
            "random_seed": setup.seed,
            "thread_count": setup.threads,
            "logging_level": "Silent",
            "allow_writing_files": False,
        }
        own_loss = setup.native.get("loss_function") or setup.native.get("objective")
        if setup.n_classes <= 2 and own_loss in (None, "Logloss", "CrossEntropy"):
            settings["boost_from_average"] = True  # left alone, a classifier starts at 0.5
        if setup.n_classes:
            return CatBoostClassifier, settings
        losses = {"absolute_error": "MAE", "quantile": f"Quantile:alpha={setup.quantile}"}
        return CatBoostRegressor, settings | {"loss_function": losses.get(params["loss"], "RMSE")}

    def fit(self, train: Sample) -> None:
        super().fit(train)
        metadata = self.estimator.get_metadata()
        for stamp in ("model_guid", "train_finish_time", "training"):  # each fit has its own
            del metadata[stamp]

    def _fit(self, train: Sample) -> None:
        """With more than two classes it has no `boost_from_average`, so it is given the start."""
        if self.setup.n_classes <= 2:
            super()._fit(train)
            return
        y = train.y.astype(np.intp)
        start = smoothed_log(base_rates(y, train.weights))
        baseline = np.tile(start, (len(y), 1))
        self.estimator.fit(train.X, y, sample_weight=train.weights, baseline=baseline)
        self.estimator.set_scale_and_bias(1.0, start.tolist())

    def _staged(self, X: Any, rounds: Sequence[int]) -> Iterator[Array]:
        method = self.estimator.predict_proba if self.setup.n_classes else self.estimator.predict
        return (method(X, ntree_end=count, thread_count=self.setup.threads) for count in rounds)

    @classmethod
    def check(cls, setup: Setup) -> None:
        if importlib.util.find_spec("catboost") is None:
            raise missing_extra("catboost", "catboost")
        if not setup.native:
            return
        kind, settings = cls(setup)._class_and_settings(1)
        known = inspect.signature(kind).parameters
        needs = {
            "`grow_policy: Depthwise` or `Lossguide`": (
                setup.native.get("grow_policy") in ("Depthwise", "Lossguide"),
                "min_data_in_leaf min_child_samples",
            ),
            "`boosting_type: Ordered`": (
                setup.native.get("boosting_type") == "Ordered",
                "approx_on_full_history fold_len_multiplier fold_permutation_block has_time",
            ),
        }
        taken = {*settings, *_ALIASES_OF_TAKEN.split()} - {"boost_from_average"}
        if "loss_function" in taken:
            taken.add("objective")
        check_names(setup.native, known.keys() & names_in(_ALWAYS_WORK, needs), taken, unused=known)
        check_needs(setup.native, needs)
