"""One dataset's scores and gaps with their intervals, for any metric, scope and segment.

Every interval comes from here, so one quantity has one interval wherever it is shown.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from harness.analysis.averages import COSTS, averages
from harness.analysis.bias_variance import Parts, decompose
from harness.analysis.design import Design
from harness.analysis.estimate import Estimate
from harness.analysis.families import jointly
from harness.analysis.measure import measure
from harness.analysis.summary import Averages, Scope
from harness.analysis.uncertainty import Measurement, from_folds
from harness.arrays import Array
from harness.spec.knobs import Value
from harness.spec.schema import Spec
from harness.study.protocol import Context
from harness.study.study import Cell, DatasetStudy, whole

PARTS = {"bias": "bias²", "variance": "variance"}


@dataclass(frozen=True)
class Quantity:
    """Which score, on which rows."""

    metric: str
    scope: Scope = "cv"
    segment: tuple[str, str] | None = None  # a column and one of its levels
    at: tuple[Value] | None = None  # a value of the sweep


Claimed = tuple[frozenset[str], Quantity]  # one model's score, or the gap between two


class Evidence:
    def __init__(
        self, study: DatasetStudy, spec: Spec, claimed: Collection[Claimed] = (), n_claims: int = 1
    ) -> None:
        """What is `claimed` was named beforehand, and shares its 5% with the claims alone."""
        self.study, self.spec, self.protocol = study, spec, study.protocol
        self.name, self.metric = self.protocol.name, self.protocol.metric
        self.baseline, self.main = spec.baseline_name, Quantity(self.metric.name)
        self._claimed, self.n_claims = claimed, n_claims
        self._measured: dict[tuple[str, Quantity], Measurement | None] = {}
        self._gaps: dict[tuple[Quantity, int], dict[str, Estimate]] = {}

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
        """The best model besides the baseline."""
        others = [model for model in self.ranked if model != self.baseline]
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

    @cached_property
    def design(self) -> Design:
        folds = self.protocol.folds
        return Design(
            tests=[fold.test for fold in folds],
            n_train=[fold.n_train for fold in folds],
            repeats=[fold.repeat for fold in folds],
            units=self.protocol.rows.units,
            ordered=self.protocol.about.timed,
        )

    @property
    def knows_truth(self) -> bool:
        return self.protocol.rows.truth is not None and self.protocol.about.task != "multiclass"

    def n_rows(self, quantity: Quantity) -> int:
        """Of the holdout, or of the data outside it."""
        holdout = self.protocol.holdout
        return len(holdout if holdout and quantity.scope == "holdout" else self.protocol.rows)

    @property
    def more_data(self) -> str:
        """What "about N" counts. More rows of the same groups or periods would not help."""
        if self.protocol.about.timed:
            return "rows, over a longer time,"
        grouped = self.protocol.rows.n_units < 0.9 * len(self.protocol.rows)
        return "rows, from more groups," if grouped else "such rows"

    def cells(self, model: str, at: tuple[Value] | None = None) -> list[Cell]:
        own = self.study.models[model]
        return whole(next(p.cells for p in own.sweep if p.value == at[0]) if at else own.cells)

    def parts(self, model: str) -> list[Parts]:
        """Of its squared error, on each fold of the first repeat."""
        pairs = zip(self.protocol.folds, self.study.models[model].halves, strict=False)
        return [decompose(self.protocol.rows.take(fold.test), halves) for fold, halves in pairs]

    def measured(self, model: str, quantity: Quantity) -> Measurement | None:
        """None where a fit that it needs has failed."""
        if (model, quantity) not in self._measured:
            found = self._on_holdout if quantity.scope == "holdout" else self._on_folds
            self._measured[model, quantity] = found(model, quantity)
        return self._measured[model, quantity]

    def difference(self, model: str, against: str, quantity: Quantity) -> Measurement | None:
        first, second = self.measured(model, quantity), self.measured(against, quantity)
        return first - second if first and second else None

    def score(self, model: str, quantity: Quantity) -> Estimate | None:
        measured = self.measured(model, quantity)
        claimed = self._is_claimed(quantity, model)
        return measured.estimate(self.n_claims if claimed else 1) if measured else None

    def gap(self, model: str, against: str, quantity: Quantity, family: int) -> Estimate | None:
        """One of `family` unrelated gaps."""
        difference = self.difference(model, against, quantity)
        claimed = self._is_claimed(quantity, model, against)
        return difference.estimate(self.n_claims if claimed else family) if difference else None

    def gaps_to_baseline(self, quantity: Quantity, family: int = 1) -> dict[str, Estimate]:
        """They hold together, as one of `family` such sets."""
        if (quantity, family) not in self._gaps:
            self._gaps[quantity, family] = self._joint_gaps(quantity, family)
        return self._gaps[quantity, family]

    def _joint_gaps(self, quantity: Quantity, family: int) -> dict[str, Estimate]:
        others = [model for model in self.ranked if model != self.baseline]
        differences = {m: d for m in others if (d := self.difference(m, self.baseline, quantity))}
        gaps = jointly(differences, family)
        for model in gaps:
            if self._is_claimed(quantity, model, self.baseline):
                gaps[model] = differences[model].estimate(self.n_claims) or gaps[model]
        return gaps

    def _is_claimed(self, quantity: Quantity, *models: str) -> bool:
        return (frozenset(models), quantity) in self._claimed

    def _on_folds(self, model: str, quantity: Quantity) -> Measurement | None:
        cells, name = self.cells(model, quantity.at), quantity.metric
        if not cells:
            return None
        if name in COSTS:
            return from_folds([cell.cost(name) for cell in cells], self.design, (0.0, math.inf))
        if name in PARTS:
            part = "true_bias" if name == "bias" and self.knows_truth else name
            values = [getattr(parts, part) for parts in self.parts(model)]
            return (
                from_folds(values, self.design, (min([0.0, *values]), math.inf)) if values else None
            )
        predictions = [cell.predictions for cell in cells]
        return self._measure(quantity, self.protocol.rows, predictions, self.design)

    def _on_holdout(self, model: str, quantity: Quantity) -> Measurement | None:
        rows, final = self.protocol.holdout, self.study.models[model].holdout
        if rows is None or final is None:
            return None
        return self._measure(quantity, rows, [final.predictions], Design.holdout(rows.units))

    def _measure(
        self, quantity: Quantity, rows: Context, predictions: list[Array], design: Design
    ) -> Measurement:
        segment = rows.in_segment(quantity.segment) if quantity.segment else None
        metric = self.protocol.metric_for(quantity.metric)
        return measure(metric, rows.y, rows.unequal_weights, predictions, design, segment)
