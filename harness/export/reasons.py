"""What each of the user's columns contributes to a row's score, and the largest as reasons."""

from collections.abc import Iterator
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
from scipy import special

from harness.arrays import Array
from harness.errors import InputError
from harness.export.tree_shap import TreeShap
from harness.export.trees import is_logarithmic, trees_of
from harness.models.base import Model
from harness.models.calibration import Calibration
from harness.models.estimator import Estimator
from harness.models.predictor import Predictor

BASE = "(base)"
# Shapley values visit every split for every row: about a CPU minute for 100,000 rows at this size.
MOST_FOREST_SPLITS = 100_000
_CHUNK_ROWS = 8192


class Explainer:
    """A booster's score is what its trees add up to, such as log-odds. A forest's is its output."""

    def __init__(self, predictor: Predictor) -> None:
        self._pipeline, model = predictor.pipeline, predictor.pipeline.model
        if type(model) not in trees_of.registry:
            raise InputError(f"reasons cover the six main models, and not {model.setup.kind}.")
        trees, start = trees_of(model)
        if model.setup.n_classes == 2 and not model.boosted:  # one class's votes say it all
            trees, start = [replace(tree, values=tree.values[:, 1]) for tree in trees], start[1:]
        self._trees, self._binary = TreeShap((trees, start)), model.setup.n_classes == 2
        self._logarithmic = is_logarithmic(model)
        self.columns = [column.name for column in predictor.interface.columns]
        self._owners = _owners(predictor)

    @property
    def affords_shapley(self) -> bool:
        return self._pipeline.model.boosted or self._trees.n_splits <= MOST_FOREST_SPLITS

    @property
    def scale(self) -> str:
        """What the contributions are measured in."""
        model = self._pipeline.model
        if not model.setup.n_classes:
            return "the logarithm of the prediction" if self._logarithmic else "the prediction"
        if not model.boosted:
            return "the probability"
        return "the log-odds" if self._binary else "the raw score"

    def contributions(
        self, features: pd.DataFrame, classes: Array, shapley: bool | None
    ) -> pd.DataFrame:
        """To each row's score for its one of `classes`. A row adds up to that score."""
        values = np.concatenate(list(self._in_chunks(features, classes, shapley)))
        return pd.DataFrame(values, columns=[*self.columns, BASE], copy=False)

    def reasons(
        self, features: pd.DataFrame, classes: Array, count: int, shapley: bool | None = None
    ) -> pd.DataFrame:
        """A row that fewer than `count` columns raise has gaps in the place of the others."""
        places, sizes = [], []
        for chunk in self._in_chunks(features, classes, shapley):
            places.append(np.argsort(-chunk[:, :-1], axis=1, kind="stable")[:, :count].copy())
            sizes.append(np.take_along_axis(chunk, places[-1], axis=1))
        names, table = pd.array(self.columns, dtype="str"), {}
        ranked = zip(np.concatenate(places).T, np.concatenate(sizes).T, strict=True)
        for rank, (place, size) in enumerate(ranked, 1):
            table[f"reason_{rank}"] = names.take(np.where(size > 0, place, -1), allow_fill=True)
            table[f"contribution_{rank}"] = np.where(size > 0, size, np.nan)
        return pd.DataFrame(table)

    def _in_chunks(
        self, features: pd.DataFrame, classes: Array, shapley: bool | None
    ) -> Iterator[Array]:
        shapley = self.affords_shapley if shapley is None else shapley
        X = self._pipeline.preprocessing.matrix(features)
        chunks = [slice(start, start + _CHUNK_ROWS) for start in range(0, len(X), _CHUNK_ROWS)]
        in_threads = joblib.Parallel(-1, backend="threading", return_as="generator")
        explain = joblib.delayed(self._explain)
        yield from in_threads(explain(X[rows], classes[rows], shapley) for rows in chunks)

    def _explain(self, X: Array, classes: Array, shapley: bool) -> Array:
        """(n_rows, n_columns + 1), with the base last."""
        model, steps = self._pipeline.model, self._pipeline.preprocessing
        encoded = self._trees.values(
            model.filled(X) if isinstance(model, Estimator) else X, shapley
        )
        parts = np.zeros((len(X), len(self.columns) + 1, encoded.shape[2]))
        for index, owner in enumerate(self._owners):
            parts[:, owner] += encoded[:, index]
        parts[:, -1] = self._trees.expected
        if self._binary:
            other = np.zeros_like(parts) if model.boosted else -parts
            other[:, -1] += not model.boosted
            parts = np.concatenate([other, parts], axis=2)
        self._require_sum(parts[:100].sum(axis=1), X[:100])
        if not steps.n_labels:
            return self._in_targets_units(parts[:, :, 0])
        if calibration := self._pipeline.calibration:
            parts = (_of_booster if model.boosted else _of_forest)(parts, calibration)
        if self._binary and model.boosted:  # each class's log-odds against the other
            parts = parts - parts[:, :, ::-1]
        return np.asarray(parts[np.arange(len(X)), :, np.searchsorted(steps.classes, classes)])

    def _in_targets_units(self, parts: Array) -> Array:
        steps = self._pipeline.preprocessing
        if self._logarithmic:  # such a target has no offset
            parts[:, -1] += np.log(steps.scale)
            return parts
        parts = parts * steps.scale
        parts[:, -1] += steps.offset
        return parts

    def _require_sum(self, scores: Array, X: Array) -> None:
        """A library's own settings can change how its trees are read, as `reg_sqrt` does."""
        model = self._pipeline.model
        if not model.setup.n_classes:
            scores = np.exp(scores[:, 0]) if self._logarithmic else scores[:, 0]
        elif model.boosted:
            scores = special.softmax(scores, axis=1)
        expected = model.predict(X)
        spread = 1.0 if model.setup.n_classes else expected.std()
        if not np.allclose(scores, expected, rtol=1e-3, atol=1e-3 * (spread or 1.0)):
            raise InputError(
                "reasons do not cover this model's `native` settings: its trees do not add up "
                "to its predictions."
            )


def _owners(predictor: Predictor) -> list[int]:
    """For each column that the trees see, the number of the user's column that it is made of."""
    interface, pipeline = predictor.interface, predictor.pipeline
    numbers = {
        feature: number
        for number, column in enumerate(interface.columns)
        for feature in column.features_among(interface.features)
    }
    owners = [
        numbers[code.name] for code in pipeline.preprocessing.codes or [] for _ in code.outputs
    ]
    return owners + [owners[index] for index in _flagged(pipeline.model)]


def _flagged(model: Model) -> list[int]:
    """The columns that are followed by a flag for their gaps."""
    return list(model.gappy) if isinstance(model, Estimator) else []


def _of_booster(parts: Array, calibration: Calibration) -> Array:
    parts = calibration.slope * parts
    parts[:, -1] += calibration.intercepts
    return parts


def _of_forest(parts: Array, calibration: Calibration) -> Array:
    """Pass the parts through each step of the calibration by its secant from the base to the row.

    The parts of a sum u become those of log(u) on division by the logarithmic mean of its two ends.
    """
    ends = np.stack([parts[:, -1], parts.sum(axis=1)])
    logs = np.log(np.maximum(ends, 0) + max(calibration.smoothing, 1e-12))
    logits = calibration.slope * logs + calibration.intercepts
    of_logits = calibration.slope * parts[:, :-1] / _logarithmic_mean(logs)[:, None]
    log_totals = special.logsumexp(logits, axis=2, keepdims=True)
    shares = _logarithmic_mean(logits) / _logarithmic_mean(log_totals)
    of_logs = of_logits - (of_logits * shares[:, None]).sum(axis=2, keepdims=True)
    calibrated = logits - log_totals
    return np.concatenate(
        [of_logs * _logarithmic_mean(calibrated)[:, None], np.exp(calibrated[0, :, None])], axis=1
    )


def _logarithmic_mean(logs: Array) -> Array:
    """(b - a) / (log b - log a), given log a and log b."""
    return np.asarray(np.exp(logs.max(axis=0)) * special.exprel(-np.ptp(logs, axis=0)))
