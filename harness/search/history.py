"""What is kept of a search: its trials and the winner's curves, in the metric's own sign."""

import math
from dataclasses import dataclass
from typing import Literal

from harness.search.tuner import Tuning
from harness.spec.knobs import Params


@dataclass(frozen=True)
class TrialResult:
    trial: int
    state: Literal["complete", "pruned"]
    chosen: bool
    params: Params
    screening_score: float | None
    score: float | None  # of a full run
    rounds: int | None


@dataclass(frozen=True)
class LearningCurves:
    rounds: list[int]
    validation: list[float | None]
    train: list[float | None]


@dataclass(frozen=True)
class SearchHistory:
    metric: str  # the spec's, or log-loss where an inner fold held one class
    trials: list[TrialResult]
    curves: LearningCurves | None


def history_of(tuning: Tuning) -> SearchHistory:
    def score(loss: float) -> float | None:
        return -tuning.metric.sign * loss if math.isfinite(loss) else None

    trials = []
    for trial in tuning.trials:
        full = trial.curve if trial.complete else None
        trials.append(
            TrialResult(
                trial=trial.number,
                state="complete" if full else "pruned",
                chosen=trial is tuning.winner,
                params=trial.params,
                screening_score=score(trial.loss),
                score=score(full.loss) if full else None,
                rounds=full.rounds[full.chosen] if full else None,
            )
        )
    curves = None
    if tuning.winner and (curve := tuning.winner.curve):
        valid, train = list(map(score, curve.valid)), list(map(score, curve.train))
        curves = LearningCurves(curve.rounds, valid, train)
    return SearchHistory(tuning.metric.name, trials, curves)
