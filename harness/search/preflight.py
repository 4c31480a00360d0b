"""A tiny fit, so that `native` values which a library rejects stop the run before it starts."""

import re
import warnings
from dataclasses import replace

import numpy as np

from harness.data.dataset import Dataset
from harness.errors import InputError
from harness.models.base import Sample
from harness.models.pipeline import ModelConfig, TrainingSet
from harness.spec.knobs import Params

_ROWS, _ROUNDS = 300, 2


def try_native(config: ModelConfig, data: Dataset, candidates: list[Params]) -> None:
    """Tune, fit and predict with each candidate, on a few rows in the whole data's encoding."""
    training = TrainingSet.of(data, replace(config, device="cpu", threads=1), seed=0)
    X, y = training.sample.X, training.sample.y
    rows = np.random.default_rng(0).permutation(len(y))[:_ROWS]
    if data.labels:
        rows = np.union1d(rows, np.unique(y, return_index=True)[1])  # every class
    few_rounds = {"rounds": _ROUNDS} if "rounds" in config.adapter.defaults else {}
    for params in candidates:
        sample, watch = (Sample(X[rows], y[rows], None) for _ in range(2))
        model = training.model(params | few_rounds)
        try:
            with warnings.catch_warnings(action="ignore"):
                list(model.stages(sample, watch, [_ROUNDS]))
                model.fit(sample)
                model.predict(watch.X)
        except Exception as error:  # each library has errors of its own
            reason = " ".join(str(error).partition("Stack trace")[0].split())
            reason = re.sub(r"^.*?\.(cc|cpp|h|cu):\d+: ", "", reason)  # a place in its source
            message = f"{config.kind} cannot train with these settings: {reason}"
            raise InputError(message, "native") from None
