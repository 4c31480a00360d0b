"""One dataset's results, served as paired scores for any metric, scope and segment."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.analysis.bias_variance import decompose
from harness.analysis.inference import Scores, fold_scores
from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.data.prepare import Prepared
from harness.metrics import Metric, get_metric
from harness.runner.plan import Comparison, Job
from harness.store.run import Run
from harness.text import label_key

COSTS = {
    "rounds": "rounds",
    "tune_seconds": "tuning time",
    "fit_seconds": "fit time",
    "predict_seconds": "prediction time",
}
PARTS = {"bias": "bias² plus noise", "variance": "variance"}
_RESAMPLES = 300
_FEWEST = 10  # groups, and rows of the rarer class, for an interval on a segment or a holdout


@dataclass(frozen=True)
class Question:
    """Which score, on which rows."""

    metric: str
    scope: str = "cv"
    segment: tuple[str, str] | None = None  # a column and one of its levels
    at: tuple[object] | None = None  # a value of the sweep


def segment_labels(prepared: Prepared, column: str) -> pd.Series:
    values = prepared.context[column]
    names = values.astype(object) if values.dtype == "category" else values.map(label_key)
    return names.where(values.notna(), "(missing)").astype("str")


class Evidence:
    def __init__(self, run: Run, comparison: Comparison) -> None:
        self.claimed: dict[tuple[frozenset[str | None], Question], int] = {}  # to the family's size
        self.run, self.comparison, self.prepared = run, comparison, comparison.prepared
        self.name, self.metric, self.data = comparison.name, comparison.metric, self.prepared.data
        self.baseline = run.plan.spec.baseline_name
        self._cache: dict[tuple[str, Question], Scores | None] = {}
        self._members: dict[tuple[str, str], Array] = {}

    @cached_property
    def ranked(self) -> list[str]:
        """The models that finished every fold, best first."""
        means = {
            name: self.metric.sign * np.mean(scores.draws)
            for name in sorted(self.comparison.entries)
            if (scores := self.scores(name, Question(self.metric.name)))
        }
        return sorted(means, key=lambda name: -means[name])

    @property
    def challenger(self) -> str | None:
        """The first model that a claim sets against the baseline, or else the best other one."""
        claimed = [
            claim.model
            for claim in self.run.plan.spec.claims
            if claim.against == self.baseline
            and claim.dataset in (None, self.name)
            and claim.metric in (None, self.metric.name)
        ]
        others = [m for m in claimed + self.ranked if m in self.ranked and m != self.baseline]
        return others[0] if others and self.baseline in self.ranked else None

    def cells(self, model: str) -> list[Job]:
        return self.comparison.entries[model].cells

    def out_of_fold(self, model: str) -> tuple[Array, Array]:
        """The first repeat's test positions and predictions, fold after fold."""
        parts = [self.run.predictions(job) for job in self.cells(model) if job.repeat == 0]
        return np.concatenate([test for test, _ in parts]), np.concatenate([p for _, p in parts])

    def on_holdout(self, model: str) -> Array | None:
        return self.run.holdout_predictions(self.comparison, self.comparison.entries[model])

    def scores(self, model: str, question: Question) -> Scores | None:
        """None where a fit that the answer needs has failed."""
        if (model, question) not in self._cache:
            answer = self._from_holdout if question.scope == "holdout" else self._from_folds
            self._cache[model, question] = answer(model, question)
        return self._cache[model, question]

    def gap(self, model: str, against: str, question: Question) -> Scores | None:
        first, second = self.scores(model, question), self.scores(against, question)
        return first - second if first and second else None

    def metric_for(self, name: str) -> Metric:
        return get_metric(name, self.data.task, self.run.plan.spec.quantile)

    def in_segment(self, data: Dataset, segment: tuple[str, str] | None) -> Array:
        if segment is None:
            return np.ones(len(data), bool)
        if segment not in self._members:
            self._members[segment] = (
                segment_labels(self.prepared, segment[0]) == segment[1]
            ).to_numpy()
        return np.asarray(self._members[segment][data.rows])

    def _from_folds(self, model: str, question: Question) -> Scores | None:
        run, entry, name = self.run, self.comparison.entries[model], question.metric
        cells = entry.sweep[question.at[0]] if question.at else entry.cells
        if not run.ok(cells) or (
            name in (*PARTS, "true_bias") and not (entry.halves and run.ok(entry.halves))
        ):
            return None
        if name in (*PARTS, "true_bias"):
            draws = [
                self._decompose(*pair)[name] for pair in zip(cells, entry.halves, strict=False)
            ]
        elif name in COSTS:
            draws = [run.costs(job)[name] for job in cells]
        elif question.segment is None and name in self.comparison.metrics:
            draws = [run.scores(job)[name] for job in cells]
        else:
            inside, metric = self.in_segment(self.data, question.segment), self.metric_for(name)
            draws = []
            for test, predictions in map(run.predictions, cells):
                rows = test[inside[test]]
                draws.append(
                    metric(self.data.y[rows], predictions[inside[test]], self.data.weights_of(rows))
                )
            if question.segment and not _enough(self.data, np.flatnonzero(inside)):
                draws = []
        return fold_scores(np.array(draws), self.comparison.sizes, self.data)

    def _decompose(self, cell: Job, halves: Job) -> dict[str, float]:
        test, truth = self.run.predictions(cell)[0], self.prepared.context.get("(truth)")
        known = None if truth is None else truth.to_numpy(float)[self.data.rows[test]]
        pairs = self.run.outcomes[halves.key].arrays["predictions"]
        return decompose(self.data.y[test], pairs, self.data.weights_of(test), known)

    def _from_holdout(self, model: str, question: Question) -> Scores | None:
        """Every model meets the same resamples of whole groups, so differences are paired."""
        holdout, predictions = self.prepared.holdout, self.on_holdout(model)
        if holdout is None or predictions is None:
            return None
        rows = np.flatnonzero(self.in_segment(holdout, question.segment))
        units, distinct = pd.factorize(holdout.units[rows])
        y, predictions, metric = (
            holdout.y[rows],
            predictions[rows],
            self.metric_for(question.metric),
        )
        weights = holdout.weights_or_ones[rows]
        rng, n_units = np.random.default_rng(self.run.plan.spec.seed % 2**32), len(distinct)
        draws = [
            metric(
                y,
                predictions,
                weights
                * np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)[units],
            )
            for _ in range(_RESAMPLES if _enough(holdout, rows) else 0)
        ]
        return Scores(np.array(draws), n_units=n_units, observed=metric(y, predictions, weights))


def _enough(data: Dataset, rows: Array) -> bool:
    """With fewer, resamples and folds can agree by luck, and give far too narrow an interval."""
    counts = np.bincount(data.y[rows].astype(np.intp)) if data.labels else np.array([len(rows)] * 2)
    return bool(len(np.unique(data.units[rows])) >= _FEWEST and (counts >= _FEWEST).sum() >= 2)
