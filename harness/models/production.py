"""Score a dataset's rows with a model that was fitted elsewhere, as it is."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.columns import ColumnReader
from harness.data.frames import as_harness_reads, as_pandas_reads, spelt_as, with_categories
from harness.data.grid import RawTable
from harness.data.prepare import Prepared
from harness.data.remarks import Remark
from harness.errors import InputError, listed
from harness.metrics import METRICS, as_output
from harness.models.outside import encoder_levels, input_names
from harness.models.predictor import Predictor
from harness.spec.schema import ModelSpec, Reading
from harness.text import label_key

_BACKWARDS = 0.45  # an AUC that chance does not explain on any dataset worth validating


@dataclass(frozen=True)
class Scored:
    outputs: pd.DataFrame  # by source row: a column for each of the data's classes, or else one
    remarks: list[Remark]


def score_rows(model: Any, entry: ModelSpec, prepared: Prepared) -> Scored:
    """Every row that is used, the holdout's too."""
    scorer = _Scorer(model, entry, prepared)
    return Scored(scorer.outputs(), list(dict.fromkeys(scorer.remarks)))


@dataclass
class _Scorer:
    model: Any
    entry: ModelSpec
    prepared: Prepared
    remarks: list[Remark] = field(default_factory=list)

    def outputs(self) -> pd.DataFrame:
        source, data, holdout = self.prepared.source, self.prepared.data, self.prepared.holdout
        assert source is not None
        classes = self._classes()
        used = np.sort(np.concatenate([data.rows, holdout.rows if holdout else data.rows[:0]]))
        parts, start = [], 0
        for table in source.parts or (source,):
            own = used[(used >= start) & (used < start + len(table.frame))] - start
            start += len(table.frame)
            rows = table.frame.iloc[own].reset_index(drop=True)
            parts.append(self._predict(RawTable(rows, [], [], table.separator, table.typed)))
        outputs = pd.DataFrame(np.concatenate(parts).reshape(len(used), -1), used, dtype=float)
        if (broken := ~np.isfinite(outputs).all(axis=1)).any():
            raise InputError(f"its prediction for data row {broken.idxmax() + 1} is not finite.")
        if outputs.shape[1] > 1:
            outputs = self._in_order_of_labels(outputs, classes)
        return outputs.rename(columns=str)

    def _classes(self) -> list[object]:
        """Its own labels, once it is clear that it suits the target."""
        model, labels = self.model, self.prepared.data.labels
        if isinstance(model, Predictor):
            classes: list[object] = list(model.interface.labels)
        else:
            classes = list(getattr(model, "classes_", ()))
            if labels and not classes and hasattr(model, "predict_proba"):
                raise InputError("it has no `classes_`, so it is not a fitted classifier.")
        if bool(classes) != bool(labels):
            wanted = "classifier" if labels else "regressor"
            raise InputError(f"this target needs a fitted {wanted}, which it is not.")
        if len(classes) > len(labels):
            raise InputError(
                f"it predicts the classes {listed(classes)}, but the target has {listed(labels)}."
            )
        ranks = len(labels) == 2 and hasattr(model, "decision_function")
        if labels and not (hasattr(model, "predict_proba") or ranks):
            raise InputError("it gives no probabilities, since it has no `predict_proba`.")
        return classes

    def _predict(self, table: RawTable) -> Array:
        if isinstance(self.model, Predictor):
            keys = self.prepared.spec.model_dump(include=set(Reading.model_fields))
            features = self.model.interface.features_of(table, Reading.model_validate(keys))
            self._say(table.warnings, warning=True)
            self._check_inputs([column.name for column in self.model.interface.columns])
            return np.asarray(self.model.pipeline.predict(features))
        names, errors = self._columns(table), []
        for read in (as_pandas_reads, with_categories, as_harness_reads):
            try:
                frame = read(table, self.prepared.spec, names.values()).set_axis(names, axis=1)
                for name, levels in encoder_levels(self.model).items():
                    if name in names and frame[name].dtype != "category":
                        frame[name] = spelt_as(table.frame[names[name]], frame[name], levels)
                outputs = self._call(frame)
            except Exception as error:  # the model's own code can fail in any way
                errors.append(f"{type(error).__name__}: {' '.join(str(error).split())[:300]}")
            else:
                if read is as_harness_reads and (codes := self.prepared.spec.missing):
                    self._say([f"It is given gaps in place of {listed(codes)}."], warning=True)
                return outputs
        raise InputError(f"it cannot score {self.prepared.spec.name}. {errors[0]}")

    def _call(self, frame: pd.DataFrame) -> Array:
        wanted = ("predict_proba", "decision_function") * bool(self.prepared.data.labels)
        method = next(name for name in (*wanted, "predict") if hasattr(self.model, name))
        # On several threads, a forest adds up its trees in any order, and no rerun would agree.
        with joblib.parallel_config("sequential"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X has feature names|X does not have valid feature")
            return np.asarray(getattr(self.model, method)(frame))

    def _columns(self, table: RawTable) -> dict[str, str]:
        """The table's name for each column that the model takes, in the model's order."""
        model, spec, reader = self.model, self.prepared.spec, ColumnReader(table, Reading())
        target = reader.find(str(spec.target))
        if (names := input_names(model)) is None:
            names = self.entry.features or self._unnamed_columns(table, target)
        # LightGBM writes a space in a name as an underscore.
        by_key = {label_key(name).replace(" ", "_"): name for name in table.frame}
        found = {
            name: name if name in table.frame else by_key.get(label_key(name).replace(" ", "_"), "")
            for name in names
        }
        if absent := [name for name in names if not found[name]]:
            raise InputError(f"it needs columns that are not in the data: {listed(absent)}.")
        self._check_inputs(found.values())
        return found

    def _check_inputs(self, names: Iterable[str]) -> None:
        spec, given = self.prepared.spec, set(map(label_key, names))
        if label_key(spec.target) in given:
            self._say([f"It is given the target, '{spec.target}'; check that it ignores it."], True)
        if protected := [name for name in spec.protected if label_key(name) in given]:
            self._say([f"It is given protected columns: {listed(protected)}."])

    def _unnamed_columns(self, table: RawTable, target: str) -> list[str]:
        others = [name for name in table.frame if name != target]
        if (count := getattr(self.model, "n_features_in_", None)) is None:
            return others  # its own first step picks what it needs
        for names in ([column.name for column in self.prepared.columns], others):
            if len(names) == count:
                self._say([f"It does not name its columns, so it is given {listed(names)}."])
                return names
        raise InputError(
            f"it was fitted to {count} unnamed columns; list them, in order, under `features`."
        )

    def _in_order_of_labels(self, outputs: pd.DataFrame, classes: list[object]) -> pd.DataFrame:
        data = self.prepared.data
        own = outputs.loc[data.rows].to_numpy()
        if (places := _places_by_name(classes, data.labels)) is None:
            places = _places_by_fit(own, data.y, len(data.labels))
            pairs = [
                f"'{c}' means '{data.labels[k]}'" for c, k in zip(classes, places, strict=True)
            ]
            self._say([f"Going by the development rows, its class {listed(pairs)}."])
        outputs = outputs.set_axis(places, axis=1).reindex(columns=range(len(data.labels)))
        outputs[:] = as_output(outputs.fillna(0.0).to_numpy(), len(data.labels))
        if (auc := METRICS["auc"](data.y, outputs.loc[data.rows].to_numpy())) < _BACKWARDS:
            self._say([f"It ranks rows backwards (AUC {auc:.2f}); check its labels."], True)
        return outputs

    def _say(self, texts: list[str], warning: bool = False) -> None:
        for text in texts:
            said = f"{self.entry.name}: {text}"
            self.remarks.append(
                Remark("warning", f"Warning: {said}") if warning else Remark("note", said)
            )


def _places_by_name(classes: list[object], labels: tuple[str, ...]) -> list[int] | None:
    for key in (str, label_key):
        known = {key(label): place for place, label in enumerate(labels)}
        places = [known[key(own)] for own in classes if key(own) in known]
        if len(set(places)) == len(classes):
            return places
    return None


def _places_by_fit(probabilities: Array, y: Array, n_labels: int) -> list[int]:
    """Whether 1 meant `bad` or `good` is the author's secret, but the predictions give it away."""
    from scipy.optimize import linear_sum_assignment

    means = pd.DataFrame(probabilities).groupby(y).mean().reindex(range(n_labels), fill_value=0.0)
    return list(map(int, linear_sum_assignment(means.to_numpy().T, maximize=True)[1]))
