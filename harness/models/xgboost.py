"""XGBoost, through its native interface, which can reuse bins and pause between rounds."""

import json
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from harness.arrays import Array
from harness.errors import InputError
from harness.metrics import as_output
from harness.models.base import Booster, Sample, Setup, booster_defaults, huber_delta
from harness.models.calibration import Calibration, log_softmax
from harness.models.native import check_names, check_needs, names_in
from harness.models.scratch_surrogate import ScratchSurrogate
from harness.spec.knobs import Params

_OBJECTIVES = {
    "squared_error": "reg:squarederror",
    "absolute_error": "reg:absoluteerror",
    "huber": "reg:pseudohubererror",
    "quantile": "reg:quantileerror",
    "poisson": "count:poisson",
    "gamma": "reg:gamma",
}
_NAMES = {
    "learning_rate": "learning_rate",
    "subsample": "subsample",
    "colsample": "colsample_bytree",
    "l2": "reg_lambda",
}
_TAKEN = (
    *_NAMES.values(),
    *("eta", "lambda", "objective", "n_estimators", "max_depth", "max_leaves", "n_jobs", "device"),
    *("early_stopping_rounds", "monotone_constraints", "tree_method", "random_state"),
    *("seed", "nthread", "num_class", "quantile_alpha"),
)
_ALWAYS_WORK = """
    booster gamma min_split_loss min_child_weight max_delta_step sampling_method colsample_bylevel
    colsample_bynode alpha reg_alpha grow_policy max_bin num_parallel_tree interaction_constraints
    base_score multi_strategy max_cached_hist_node verbosity validate_parameters
"""
_NO_GPU = "`device: cuda` needs an NVIDIA GPU, and the `xgboost` package in place of `xgboost-cpu`."


class XGBoost(Booster):
    defaults: ClassVar[Params] = booster_defaults("min_samples_leaf")
    library_defaults: ClassVar[Params] = {"learning_rate": 0.3, "rounds": 100, "max_depth": 6}
    losses = tuple(_OBJECTIVES)
    libraries = ("xgboost",)
    native_file = "model.xgboost.json"
    refused_in_names = r"[\[\]<\x00-\x1f]"
    supports_monotonic = True
    surrogate = ScratchSurrogate(min_hessian=1.0, softmax_factor="2")
    cost = 1.5
    fitted = ("booster",)

    def fit(self, train: Sample) -> None:
        booster = self._start(train)
        for index in range(self.setup.params["rounds"]):
            booster.update(train.cache["xgboost"], index)
        self.booster = booster.reset()
        self.booster.set_param("device", "cpu")  # rows to score arrive in main memory

    def stages(self, train: Sample, watch: Sample, rounds: Sequence[int]) -> Iterator[Array]:
        import xgboost

        if "xgboost" not in watch.cache:
            watch.cache["xgboost"] = xgboost.DMatrix(watch.X, nthread=self.setup.threads)
        booster = self._start(train, watch.cache["xgboost"])
        for index in range(rounds[-1]):
            booster.update(train.cache["xgboost"], index)
            if index + 1 in rounds:  # it remembers the earlier rounds' sums
                values = booster.predict(watch.cache["xgboost"], validate_features=False)
                yield as_output(values, self.setup.n_classes)

    def predict(self, X: Any) -> Array:
        return as_output(self.booster.inplace_predict(X), self.setup.n_classes)

    def log_probabilities(self, X: Any) -> Array:
        """From the raw scores, since its float32 probabilities are coarse near 1."""
        scores = np.array(self.booster.inplace_predict(X, predict_type="margin"), np.float64)
        return log_softmax(scores if scores.ndim == 2 else np.outer(scores, [0, 1]))

    def save_native(
        self, path: Path, names: list[str], calibration: Calibration | None
    ) -> "XGBoost":
        import xgboost

        saved = self._calibrated_json(calibration) if calibration else self.booster.save_raw("json")
        booster = xgboost.Booster(model_file=saved)
        booster.feature_names = names
        booster.save_model(path)
        reloaded = XGBoost(self.setup)
        reloaded.booster = xgboost.Booster(model_file=path)
        return reloaded

    def _calibrated_json(self, calibration: Calibration) -> bytearray:
        """The model with every leaf scaled, and its starting score scaled and shifted."""
        from scipy.special import expit, logit

        model, slope = json.loads(self.booster.save_raw("json")), calibration.slope
        for tree in tree_model(model)["trees"]:
            leaves = np.array(tree["left_children"]) < 0  # a leaf's condition is its value
            factors = {"split_conditions": np.where(leaves, slope, 1), "base_weights": slope}
            for key, factor in (factors | {"leaf_weights": slope}).items():
                if key in tree:
                    tree[key] = (np.array(tree[key]) * factor).tolist()
        header, shifts = model["learner"]["learner_model_param"], calibration.score_shifts
        start = np.array(json.loads(header["base_score"]))
        binary = self.setup.n_classes == 2  # then it is stored as a probability
        start = expit(slope * logit(start) + shifts) if binary else slope * start + shifts
        header["base_score"] = json.dumps(start.tolist())
        return bytearray(json.dumps(model).encode())

    def _start(self, train: Sample, *watched: Any) -> Any:
        import xgboost

        if self.setup.device == "cuda" and not _has_gpu():
            raise RuntimeError(_NO_GPU)
        if "xgboost" not in train.cache:
            train.cache["xgboost"] = xgboost.QuantileDMatrix(
                train.X,
                train.y,
                weight=train.weights,
                nthread=self.setup.threads,
                max_bin=self.setup.native.get("max_bin"),
            )
        return xgboost.Booster(self._settings(train), [train.cache["xgboost"], *watched])

    def _settings(self, train: Sample) -> Params:
        setup, params = self.setup, self.setup.params
        settings = {name: params[knob] for knob, name in _NAMES.items()} | {
            "max_depth": params["max_depth"] or 0,
            "seed": setup.seed,
            "seed_per_iteration": True,  # boosters that take turns share one generator
            "nthread": setup.threads,
            "device": setup.device,
        }
        if params["max_leaves"]:
            settings |= {"max_leaves": params["max_leaves"], "grow_policy": "lossguide"}
        if setup.monotonic:
            settings["monotone_constraints"] = setup.monotonic
        if setup.n_classes > 2:
            settings |= {"objective": "multi:softprob", "num_class": setup.n_classes}
        elif setup.n_classes:
            settings["objective"] = "binary:logistic"
        else:
            settings["objective"] = _OBJECTIVES[params["loss"] or "squared_error"]
        if params["loss"] == "huber":
            settings |= {"huber_slope": huber_delta(train.y), "base_score": np.median(train.y)}
        if params["loss"] == "quantile":
            settings["quantile_alpha"] = setup.quantile
        return settings | setup.native

    @classmethod
    def check(cls, setup: Setup) -> None:
        if not setup.native:
            return
        import xgboost

        needs = {
            "`booster: dart`": (
                setup.native.get("booster") == "dart",
                "rate_drop skip_drop one_drop sample_type normalize_type",
            ),
            "`loss: huber`": (setup.params["loss"] == "huber", "huber_slope"),
            "a binary target": (setup.n_classes == 2, "scale_pos_weight"),
        }
        allowed = names_in(_ALWAYS_WORK, needs)
        check_names(setup.native, allowed, _TAKEN, unused=xgboost.XGBModel().get_params())
        check_needs(setup.native, needs)

    @classmethod
    def check_device(cls) -> None:
        if not _has_gpu():
            raise InputError(_NO_GPU, "device")


def tree_model(saved: dict[str, Any]) -> dict[str, Any]:
    """The part of a model's JSON that holds its trees, which dart nests one level deeper."""
    booster = saved["learner"]["gradient_booster"]
    return dict(booster.get("gbtree", booster)["model"])


@cache
def _has_gpu() -> bool:
    """Without one, XGBoost only warns and trains on the CPU."""
    import xgboost

    try:
        with warnings.catch_warnings(action="ignore"):
            booster = xgboost.train({"device": "cuda"}, xgboost.DMatrix(np.eye(2), [0, 1]), 1)
    except xgboost.core.XGBoostError:
        return False
    return bool(json.loads(booster.save_config())["learner"]["generic_param"]["device"] != "cpu")
