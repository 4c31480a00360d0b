"""The first stage of a search: each of Optuna's trials gets a low-fidelity run on one fold."""

import math
from dataclasses import dataclass

from harness.search.folds import InnerFolds
from harness.search.pacing import Pace, find_pace, proposed_space
from harness.search.proposals import propose
from harness.spec.knobs import Params


@dataclass(frozen=True)
class ScreenedTrial:
    proposal: Params  # Optuna's
    params: Params  # those that ran
    loss: float


@dataclass(frozen=True)
class Screening:
    pace: Pace
    trials: list[ScreenedTrial]


def n_kept(n_trials: int) -> int:
    """How many trials go on to the next stage."""
    return min(n_trials, max(2, math.ceil(n_trials / 6)))


def screen(folds: InnerFolds) -> Screening:
    config, pace = folds.config, find_pace(folds)
    trials: list[ScreenedTrial] = []

    def run(proposal: Params) -> ScreenedTrial:
        params = proposal | pace.low_fidelity(folds.defaults | proposal, config)
        losses = sorted([trial.loss for trial in trials] + [math.inf] * config.trials)
        curve = folds.trace(params, n_folds=1, bar=losses[n_kept(config.trials) - 1])
        cut_short = {"rounds": curve.rounds[-1]} if curve.abandoned else {}
        return ScreenedTrial(proposal, params | cut_short, curve.loss)

    def loss_of(proposal: Params) -> float:
        earlier = next((trial for trial in trials if trial.proposal == proposal), None)
        trials.append(earlier or run(proposal))
        return trials[-1].loss

    propose(proposed_space(config), folds.first_trials, config.trials, folds.seed, loss_of)
    return Screening(pace, trials)
