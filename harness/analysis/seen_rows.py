"""Which models that harness did not train may know the development rows' outcomes.

A score that was built on those rows does better on them than on the holdout. So does an honest one
when the world drifts, but then the models that harness trained lose too. It is accused only if it
clearly falls, and clearly falls further than any of them. benchmarks/seen_rows.py has the error
rates.
"""

import math
from dataclasses import dataclass

import numpy as np

from harness.analysis.design import Design
from harness.analysis.estimate import Estimate
from harness.analysis.measure import measure
from harness.analysis.uncertainty import Measurement
from harness.analysis.validation import SeenRows
from harness.arrays import Array
from harness.metrics import METRICS, as_output
from harness.spec.schema import Spec
from harness.study.protocol import Context, Description
from harness.study.study import DatasetStudy

LEVEL = 0.01  # of the test that it falls further than the others
_FALL_LEVEL = 0.05  # of the test that it falls at all
_MOST_SKILL = 3.0  # times another model's: one that is weaker still says little about drift


@dataclass(frozen=True)
class Ranking:
    """A model's AUC, which no shift in the level of the target or of the scores can move."""

    on_folds: Measurement
    on_holdout: Measurement

    @property
    def fall(self) -> float:
        return self.on_folds.value - self.on_holdout.value

    def __sub__(self, other: "Ranking") -> "Ranking":
        return Ranking(self.on_folds - other.on_folds, self.on_holdout - other.on_holdout)

    @property
    def skill(self) -> float:
        return self.on_folds.value - 0.5

    def p_of_fall(self, allowed: float = 0.0) -> float:
        """That it falls by more than `allowed`. The samples share no row: Welch's test."""
        before, after = self.on_folds.estimate(), self.on_holdout.estimate()
        if before is None or after is None or not self.fall > allowed:
            return 1.0
        error = math.hypot(before.error, after.error)
        df = 1 / sum((each.error / error) ** 4 / each.df for each in (before, after))
        return Estimate(self.fall, error, df).p(allowed) / 2


def seen_rows(study: DatasetStudy, spec: Spec, design: Design) -> dict[str, SeenRows]:
    protocol, found = study.protocol, {}
    for entry in spec.models:
        if entry.may_have_seen_rows:
            text = (
                f"{entry.name} was fitted elsewhere and may have seen the development rows, so it "
                "is judged on the holdout alone."
            )
            found[entry.name] = SeenRows(protocol.name, entry.name, "fitted", text)
    met = [name for name, model in study.models.items() if model.finished and model.holdout]
    trained = [name for name in met if protocol.about.models[name].learns]
    if suspects := [name for name in met if name not in (*trained, *found)]:
        others = [_ranking(study, name, design) for name in trained]
        for name in suspects:
            own = _ranking(study, name, design)
            if (p := p_of_having_seen(own, others)) < LEVEL:
                found[name] = _detected(protocol.about, name, own, _worst(others), p)
    return found


def p_of_having_seen(own: Ranking, others: list[Ranking]) -> float:
    p, worst = own.p_of_fall(), _worst(others)
    if worst is None or p >= _FALL_LEVEL:
        return p
    gap = own - worst
    # Drift takes a share of each model's skill, so a better score has more to lose.
    more_skill = min(own.skill / worst.skill, _MOST_SKILL) - 1 if worst.skill > 0 else 0.0
    allowed = max(more_skill, 0) * max(worst.fall, 0)
    if gap.on_folds.design.ordered:  # an ageing score was already losing ground in the last folds
        folds = gap.on_folds.folds[np.isfinite(gap.on_folds.folds)]
        allowed += max(0.0, folds.mean() - folds[-2:].mean())
    return gap.p_of_fall(allowed)


def _worst(others: list[Ranking]) -> Ranking | None:
    return max(others, key=lambda other: other.fall, default=None)


def _ranking(study: DatasetStudy, model: str, design: Design) -> Ranking:
    own, protocol = study.models[model], study.protocol
    assert own.holdout
    assert protocol.holdout

    def auc(rows: Context, predictions: list[Array], design: Design) -> Measurement:
        y = rows.y
        if not protocol.about.labels:  # how well it tells the upper half from the lower
            median = np.median(y)
            y = 1.0 * (y > median if y.max() > median else y == median)
            predictions = [as_output(each, 2) for each in predictions]
        return measure(METRICS["auc"], y, rows.unequal_weights, predictions, design)

    return Ranking(
        auc(protocol.rows, [cell.predictions for cell in own.finished], design),
        auc(protocol.holdout, [own.holdout.predictions], Design.holdout(protocol.holdout.units)),
    )


def _detected(
    about: Description, model: str, own: Ranking, worst: Ranking | None, p: float
) -> SeenRows:
    others = ""
    if worst:
        lost = f"more than {worst.fall:.3f}" if round(worst.fall, 3) > 0 else "anything"
        others = f", while no trained model loses {lost}"
    auc = "AUC" if about.labels else "AUC for the target's upper half"
    text = (
        f"{model} seems to have seen the development rows: its {auc} falls from "
        f"{own.on_folds.value:.3f} on the folds to {own.on_holdout.value:.3f} on the holdout"
        f"{others}. So it is judged on the holdout alone."
    )
    return SeenRows(about.name, model, "detected", text, own.fall, worst.fall if worst else None, p)
