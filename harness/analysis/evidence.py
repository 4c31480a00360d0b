"""One dataset's results, served as paired scores for any metric, scope and segment."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.analysis.averages import COSTS, averages
from harness.analysis.bias_variance import decompose
from harness.analysis.inference import Scores, fold_scores
from harness.analysis.summary import Averages, Scope
from harness.arrays import Array
from harness.spec.knobs import Value
from harness.spec.schema import Spec
from harness.study.protocol import Context
from harness.study.study import Cell, DatasetStudy, whole

PARTS = {"bias": "bias² plus noise", "variance": "variance"}
_RESAMPLES = 300
_FEWEST = 10  # groups, and rows of the rarer class, for an interval on a segment or a holdout


@dataclass(frozen=True)
class Measure:
    """Which score, on which rows."""

    metric: str
    scope: Scope = "cv"
    segment: tuple[str, str] | None = None  # a column and one of its levels
    at: tuple[Value] | None = None  # a value of the sweep


class Evidence:
    def __init__(self, study: DatasetStudy, spec: Spec) -> None:
        self.claimed: dict[tuple[frozenset[str | None], Measure], int] = {}  # to the family's size
        self.study, self.spec, self.protocol = study, spec, study.protocol
        self.name, self.metric = self.protocol.name, self.protocol.metric
        self.baseline = spec.baseline_name
        self._cache: dict[tuple[str, Measure], Scores | None] = {}

    @cached_property
    def averages(self) -> dict[str, Averages]:
        """Of the models that finished every fold."""
        finished = {name: model.finished for name, model in self.study.models.items()}
        return {
            name: averages(cells, self.metric.name) for name, cells in finished.items() if cells
        }

    @cached_property
    def ranked(self) -> list[str]:
        """Those models, best first."""
        return sorted(self.averages, key=lambda name: -self.metric.sign * self.averages[name].mean)

    @property
    def challenger(self) -> str | None:
        """The first model that a claim sets against the baseline, or else the best other one."""
        claimed = [
            claim.model
            for claim in self.spec.claims
            if claim.against == self.baseline
            and claim.dataset in (None, self.name)
            and claim.metric in (None, self.metric.name)
        ]
        others = [m for m in claimed + self.ranked if m in self.ranked and m != self.baseline]
        return others[0] if others and self.baseline in self.ranked else None

    @cached_property
    def tested(self) -> Context:
        """The rows that `DatasetStudy.out_of_fold` predicts."""
        return self.protocol.rows.take(self.protocol.tested)

    @cached_property
    def on_holdout(self) -> dict[str, Array]:
        """The predictions of the ranked models that met it."""
        finals = {name: self.study.models[name].holdout for name in self.ranked}
        return {name: final.predictions for name, final in finals.items() if final}

    def cells(self, model: str, at: tuple[Value] | None = None) -> list[Cell]:
        own = self.study.models[model]
        return whole(next(p.cells for p in own.sweep if p.value == at[0]) if at else own.cells)

    def scores(self, model: str, measure: Measure) -> Scores | None:
        """None where a fit that the answer needs has failed."""
        if (model, measure) not in self._cache:
            answer = self._from_holdout if measure.scope == "holdout" else self._from_folds
            self._cache[model, measure] = answer(model, measure)
        return self._cache[model, measure]

    def gap(self, model: str, against: str, measure: Measure) -> Scores | None:
        first, second = self.scores(model, measure), self.scores(against, measure)
        return first - second if first and second else None

    def _from_folds(self, model: str, measure: Measure) -> Scores | None:
        cells, name = self.cells(model, measure.at), measure.metric
        rows, folds = self.protocol.rows, self.protocol.folds
        if not cells:
            return None
        if name in (*PARTS, "true_bias"):
            if not (halves := self.study.models[model].halves):
                return None
            tests = (rows.take(fold.test) for fold in folds)
            draws = [getattr(decompose(*pair), name) for pair in zip(tests, halves, strict=False)]
        elif name in COSTS:
            draws = [cell.cost(name) for cell in cells]
        elif measure.segment is None and name in self.protocol.metrics:
            draws = [cell.scores[name] for cell in cells]
        else:
            inside, metric, draws = (
                rows.in_segment(measure.segment),
                self.protocol.metric_for(name),
                [],
            )
            for fold, cell in zip(folds, cells, strict=True):
                own = fold.test[inside[fold.test]]
                draws.append(
                    metric(rows.y[own], cell.predictions[inside[fold.test]], rows.weights[own])
                )
            if measure.segment and not self._enough(rows.take(inside)):
                draws = []
        return fold_scores(np.array(draws), folds, rows)

    def _from_holdout(self, model: str, measure: Measure) -> Scores | None:
        """Every model meets the same resamples of whole groups, so differences are paired."""
        holdout, final = self.protocol.holdout, self.study.models[model].holdout
        if holdout is None or final is None:
            return None
        inside, metric = (
            holdout.in_segment(measure.segment),
            self.protocol.metric_for(measure.metric),
        )
        rows, predictions = holdout.take(inside), final.predictions[inside]
        units, n_units = pd.factorize(rows.units)[0], rows.n_units
        rng, draws = np.random.default_rng(self.spec.seed % 2**32), []
        for _ in range(_RESAMPLES if self._enough(rows) else 0):
            drawn = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
            draws.append(metric(rows.y, predictions, rows.weights * drawn[units]))
        observed = metric(rows.y, predictions, rows.weights)
        return Scores(np.array(draws), n_units=n_units, observed=observed)

    def _enough(self, rows: Context) -> bool:
        """With fewer, resamples and folds can agree by luck, and make an interval too narrow."""
        if (
            self.protocol.about.labels
            and (np.bincount(rows.y.astype(np.intp)) >= _FEWEST).sum() < 2
        ):
            return False
        return rows.n_units >= _FEWEST
