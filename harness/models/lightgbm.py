"""LightGBM, through its native interface, which can reuse bins and pause between rounds."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from harness.arrays import Array
from harness.metrics import as_output
from harness.models import lightgbm_native
from harness.models.base import Booster, Cost, Sample, Setup, booster_defaults, huber_delta
from harness.models.calibration import Calibration
from harness.models.scratch_surrogate import ScratchSurrogate
from harness.spec.knobs import Params

_OBJECTIVES = {
    "squared_error": "regression",
    "absolute_error": "regression_l1",
    "huber": "huber",
    "quantile": "quantile",
    "poisson": "poisson",
    "gamma": "gamma",
}
_NAMES = {
    "learning_rate": "learning_rate",
    "subsample": "bagging_fraction",
    "colsample": "feature_fraction",
    "min_samples_leaf": "min_data_in_leaf",
    "l2": "lambda_l2",
}


class LightGBM(Booster):
    defaults: ClassVar[Params] = booster_defaults()
    library_defaults: ClassVar[Params] = {
        "learning_rate": 0.1,
        "rounds": 100,
        "max_depth": None,
        "max_leaves": 31,
        "l2": 0.0,
    }
    losses = tuple(_OBJECTIVES)
    libraries = ("lightgbm",)
    native_file = "model.lightgbm.txt"
    supports_monotonic = True
    surrogate = ScratchSurrogate(softmax_factor="K / (K - 1)")
    cost = Cost(8e-5, 4.5e-9)
    fitted = ("booster",)

    def fit(self, train: Sample) -> None:
        self.booster = self._start(train)
        for _ in range(self.setup.params["rounds"]):
            self.booster.update()
        self.booster.free_dataset()

    def stages(self, train: Sample, watch: Sample, rounds: Sequence[int]) -> Iterator[Array]:
        booster = self._start(train)
        if "lightgbm" not in watch.cache:
            binned = train.cache["lightgbm"]
            watch.cache["lightgbm"] = binned.create_valid(watch.X, watch.y, params=binned.params)
        booster.add_valid(watch.cache["lightgbm"], "watch")
        seen: list[Array] = []

        def look(predictions: Array, _: Any) -> list[Any]:
            seen.append(as_output(predictions, self.setup.n_classes))
            return []

        for done in range(1, rounds[-1] + 1):
            booster.update()
            if done in rounds:
                booster.eval_valid(look)
                yield seen.pop()

    def predict(self, X: Any) -> Array:
        values = self.booster.predict(X, num_threads=self.setup.threads)
        return as_output(values, self.setup.n_classes)

    def save_native(
        self, path: Path, names: list[str], calibration: Calibration | None
    ) -> "LightGBM":
        import lightgbm

        text = self._calibrated_text(calibration) if calibration else self.booster.model_to_string()
        line = f"feature_names={' '.join(names)}"
        text = re.sub(r"(?m)^feature_names=.*", lambda _: line, text, count=1)
        lightgbm.Booster(model_str=text).save_model(path)
        reloaded = LightGBM(self.setup)
        reloaded.booster = lightgbm.Booster(model_file=path)
        return reloaded

    def _calibrated_text(self, calibration: Calibration) -> str:
        """The model's text, with every tree scaled, and the first round's trees shifted."""
        lines = self.booster.model_to_string().splitlines()
        shifts = calibration.score_shifts / self.sigmoid
        if "average_output" in lines:  # `boosting: rf`
            shifts = shifts * self.booster.current_iteration()
        shift, kept = 0.0, []
        for line in lines:
            key, _, text = line.partition("=")
            if key == "Tree":
                shift = shifts[int(text)] if int(text) < len(shifts) else 0.0
            if key in ("leaf_value", "internal_value", "leaf_const", "leaf_coeff"):
                values = calibration.slope * np.array(text.split(), float)
                values += 0.0 if key == "leaf_coeff" else shift  # those are a linear leaf's slopes
                line = f"{key}={' '.join(map(repr, values.tolist()))}"
            if key != "tree_sizes":  # an optional index of the text, which no longer fits
                kept.append(line)
        return "\n".join(kept) + "\n"

    @property
    def sigmoid(self) -> float:
        """The logit of a binary model, in units of its raw score."""
        return float(self.setup.native.get("sigmoid", 1.0)) if self.setup.n_classes == 2 else 1.0

    def _start(self, train: Sample) -> Any:
        import lightgbm

        settings = self._settings(train)
        if "lightgbm" not in train.cache:
            train.cache["lightgbm"] = lightgbm.Dataset(
                train.X, train.y, weight=train.weights, params=settings
            ).construct()
        return lightgbm.Booster(settings, train.cache["lightgbm"])

    def _settings(self, train: Sample) -> Params:
        setup, params = self.setup, self.setup.params
        # Left alone, `num_leaves` would stop any depth at 31 leaves.
        room = min(
            2 ** (params["max_depth"] or 17), 2 + 2 * len(train.y) // params["min_samples_leaf"]
        )
        native = lightgbm_native.with_main_names(setup.native)
        settings = {name: params[knob] for knob, name in _NAMES.items()} | {
            "max_depth": params["max_depth"] or -1,
            "num_leaves": min(params["max_leaves"] or 2**17, room),
            "bagging_freq": 1,  # without it, `bagging_fraction` does nothing
            "feature_pre_filter": False,  # so that any `min_data_in_leaf` can reuse the bins
            "deterministic": True,
            "force_row_wise": not native.get("force_col_wise"),
            "metric": "None",
            "seed": setup.seed,
            "num_threads": setup.threads,
            "verbosity": -1,
        }
        if setup.monotonic:
            settings["monotone_constraints"] = list(setup.monotonic)
        if setup.n_classes > 2:
            settings |= {"objective": "multiclass", "num_class": setup.n_classes}
        elif setup.n_classes:
            settings["objective"] = "binary"
        else:
            settings["objective"] = _OBJECTIVES[params["loss"] or "squared_error"]
            settings["alpha"] = (
                huber_delta(train.y) if params["loss"] == "huber" else setup.quantile
            )
        return settings | native

    @classmethod
    def check(cls, setup: Setup) -> None:
        if setup.native:
            lightgbm_native.check(setup)
