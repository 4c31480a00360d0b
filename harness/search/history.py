"""What is kept of a search: its trials and the winner's curves, in the metric's own sign."""

import math
from dataclasses import dataclass
from typing import Literal

from harness.models.pipeline import ModelConfig
from harness.search.tuner import Tuning
from harness.spec.knobs import Params


@dataclass(frozen=True)
class TrialResult:
    trial: int
    state: Literal["complete", "pruned"]
    chosen: bool
    params: Params  # of its full run, if it had one, or else of its screening
    screening_score: float | None
    score: float | None  # of a full run
    rounds: int | None
    screening_params: Params | None = None  # those that gave `screening_score`

    @property
    def seen_by_optuna(self) -> tuple[Params, float | None]:
        """The settings and the score of its screening, or of its full run in an exact search."""
        if self.screening_score is None:
            return self.params, self.score
        return self.screening_params or self.params, self.screening_score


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
    paced: tuple[str, ...] = ()  # the knobs that were set from the trials' curves, not by Optuna
    exact: bool = False


def history_of(tuning: Tuning, config: ModelConfig) -> SearchHistory:
    def score(loss: float) -> float | None:
        return -tuning.metric.sign * loss if math.isfinite(loss) else None

    trials = []
    for number, trial in enumerate(tuning.trials):
        full = trial.curve if trial.complete else None
        trials.append(
            TrialResult(
                trial=number,
                state="complete" if full else "pruned",
                chosen=trial is tuning.winner,
                params=trial.params,
                screening_score=score(trial.screened.loss) if trial.screened else None,
                score=score(full.loss) if full else None,
                rounds=full.best_rounds if full else None,
                screening_params=trial.screened.params if trial.screened else None,
            )
        )
    curves = None
    if tuning.winner and (curve := tuning.winner.curve):
        valid, train = list(map(score, curve.valid)), list(map(score, curve.train))
        curves = LearningCurves(curve.rounds, valid, train)
    return SearchHistory(tuning.metric.name, trials, curves, tuning.paced, config.exact)
