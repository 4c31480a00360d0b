"""One dataset's scores and gaps with their intervals, for any metric, scope and segment.

Every interval comes from here, so one quantity has one interval wherever it is shown.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.analysis.averages import COSTS, averages
from harness.analysis.bias_variance import Parts, decompose
from harness.analysis.design import Design
from harness.analysis.estimate import Estimate
from harness.analysis.families import jointly
from harness.analysis.measure import measure
from harness.analysis.rates import Rates, span
from harness.analysis.seen_rows import seen_rows
from harness.analysis.summary import Averages, Scope
from harness.analysis.uncertainty import Measurement, from_folds
from harness.analysis.validation import SeenRows, Span
from harness.arrays import Array
from harness.data.bands import MAX_LEVELS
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
        self.entry = next(each for each in spec.datasets if each.name == self.name)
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
    def seen(self) -> dict[str, SeenRows]:
        """The models that are judged on the holdout alone."""
        return seen_rows(self.study, self.spec, self.design)

    @cached_property
    def ranked(self) -> list[str]:
        """The finished models that the folds can judge, best first."""
        models = [model for model in self.averages if model not in self.seen]
        return sorted(models, key=lambda name: -self.metric.sign * self.averages[name].mean)

    @cached_property
    def holdout_scores(self) -> dict[str, float]:
        """Of the finished models that met it, best first. A tie goes by the folds."""
        finals = {name: self.study.models[name].holdout for name in [*self.ranked, *self.seen]}
        scores = {
            name: final.scores[self.metric.name]
            for name, final in finals.items()
            if final and name in self.averages
        }
        return dict(sorted(scores.items(), key=lambda item: -self.metric.sign * item[1]))

    def order(self, scope: Scope) -> list[str]:
        """The models that these rows can judge, best first."""
        return self.ranked if scope == "cv" else list(self.holdout_scores)

    @cached_property
    def scope(self) -> Scope:
        """The rows that decide: the holdout, if there is one on which the metric is defined."""
        return "holdout" if any(map(math.isfinite, self.holdout_scores.values())) else "cv"

    @property
    def deciding(self) -> Quantity:
        return Quantity(self.metric.name, self.scope)

    @property
    def standing(self) -> list[str]:
        return self.order(self.scope)

    @property
    def challenger(self) -> str | None:
        """The best model besides the baseline."""
        others = [model for model in self.standing if model != self.baseline]
        return others[0] if others and self.baseline in self.standing else None

    @property
    def finalists(self) -> list[str]:
        """The challenger and the baseline, or else the best model. One of them is recommended."""
        return [self.challenger, self.baseline] if self.challenger else self.standing[:1]

    @cached_property
    def tested(self) -> Context:
        """The rows that `DatasetStudy.out_of_fold` predicts."""
        return self.protocol.rows.take(self.protocol.tested)

    @cached_property
    def on_holdout(self) -> dict[str, Array]:
        """The predictions of the finished models that met it."""
        finals = {name: self.study.models[name].holdout for name in self.holdout_scores}
        return {name: final.predictions for name, final in finals.items() if final}

    @property
    def deciding_rows(self) -> Context:
        holdout = self.protocol.holdout
        return holdout if holdout and self.scope == "holdout" else self.tested

    def deciding_predictions(self, model: str) -> Array:
        return self.on_holdout[model] if self.scope == "holdout" else self.study.out_of_fold(model)

    @cached_property
    def rates(self) -> Rates:
        """On the deciding rows."""
        return Rates(self.deciding_rows)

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
        return "rows, from more groups," if self.protocol.rows.is_grouped else "such rows"

    def levels(self, column: str) -> list[str]:
        """Of a segment or protected column. Every row is in one: the rarest levels share one."""
        names, common = self.protocol.rows.segments[column].names, self._common_levels[column]
        rest = [f"(the other {len(names) - len(common)})"] * (len(common) < len(names))
        return [names[code] for code in common] + rest

    def in_segment(self, rows: Context, segment: tuple[str, str]) -> Array:
        column, level = segment
        if level in rows.segments[column].names:
            return rows.in_segment(segment)
        return ~np.isin(rows.segments[column].codes, self._common_levels[column])

    @cached_property
    def _common_levels(self) -> dict[str, Array]:
        parts, found = [self.protocol.rows, *filter(None, [self.protocol.holdout])], {}
        for column, levels in parts[0].segments.items():
            codes = np.concatenate([part.segments[column].codes for part in parts])
            order = np.argsort(-np.bincount(codes, minlength=len(levels.names)), kind="stable")
            found[column] = np.sort(order if len(order) <= MAX_LEVELS + 1 else order[:MAX_LEVELS])
        return found

    def cells(self, model: str, at: tuple[Value] | None = None) -> list[Cell]:
        own = self.study.models[model]
        return whole(next(p.cells for p in own.sweep if p.value == at[0]) if at else own.cells)

    def parts(self, model: str) -> list[Parts]:
        """Of its squared error, on each fold of the first repeat."""
        pairs = zip(self.protocol.folds, self.study.models[model].halves, strict=False)
        return [decompose(self.protocol.rows.take(fold.test), halves) for fold, halves in pairs]

    def measured(self, model: str, quantity: Quantity) -> Measurement | None:
        """None where a fit that it needs has failed, or the model may have seen the rows."""
        flattered = quantity.scope == "cv" and model in self.seen and quantity.metric not in COSTS
        return None if flattered else self.at_face_value(model, quantity)

    def at_face_value(self, model: str, quantity: Quantity) -> Measurement | None:
        """Whether or not the model has seen the rows, so no verdict may rest on it."""
        if (model, quantity) not in self._measured:
            found = self._on_holdout if quantity.scope == "holdout" else self._on_folds
            self._measured[model, quantity] = found(model, quantity)
        return self._measured[model, quantity]

    def gap_at_face_value(self, model: str, against: str) -> Estimate | None:
        """On the folds, and in no family."""
        own, other = (self.at_face_value(each, self.main) for each in (model, against))
        return (own - other).estimate() if own and other else None

    def difference(self, model: str, against: str, quantity: Quantity) -> Measurement | None:
        first, second = self.measured(model, quantity), self.measured(against, quantity)
        return first - second if first and second else None

    def score(self, model: str, quantity: Quantity) -> Estimate | None:
        measured = self.measured(model, quantity)
        claimed = self._is_claimed(quantity, model)
        return measured.estimate(self.n_claims if claimed else 1) if measured else None

    def span(self, model: str, quantity: Quantity) -> Span:
        """The score, which has a value even where its rows are too few for an interval."""
        claimed = self._is_claimed(quantity, model)
        return span(self.measured(model, quantity), self.n_claims if claimed else 1)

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
        others = [model for model in self.order(quantity.scope) if model != self.baseline]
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
        segment = self.in_segment(rows, quantity.segment) if quantity.segment else None
        metric = self.protocol.metric_for(quantity.metric)
        return measure(metric, rows.y, rows.unequal_weights, predictions, design, segment)
