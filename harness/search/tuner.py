"""Successive halving: all trials are screened cheaply, and only the best are run in full.

1. Optuna proposes each trial, which gets a low-fidelity run on one inner fold (`screening.py`).
   Boosters share this stage.
2. The best sixth get low-fidelity runs on all inner folds, as the model's own.
3. The best of those run in full. Only these can win.

An exact search runs every trial in full instead.
"""

import math
from dataclasses import dataclass

from harness.arrays import Array
from harness.metrics import Metric
from harness.models.calibration import Calibration
from harness.models.pipeline import ModelConfig
from harness.search.calibrate import BLIND_METRICS
from harness.search.curves import Curve
from harness.search.folds import InnerFolds
from harness.search.pacing import is_paced
from harness.search.proposals import propose
from harness.search.screening import ScreenedTrial, Screening, n_kept, screen
from harness.search.space import extremes, inside
from harness.spec.knobs import Params
from harness.spec.schema import Range


@dataclass(eq=False)
class Trial:
    params: Params  # of its last run
    screened: ScreenedTrial | None = None
    curve: Curve | None = None  # of its full run

    @property
    def complete(self) -> bool:
        return self.curve is not None and not self.curve.abandoned


@dataclass(frozen=True)
class Tuning:
    params: Params  # `rounds` is the count to use
    trials: list[Trial]
    winner: Trial | None
    metric: Metric
    calibration: Calibration | None = None  # where the metric is blind to the probabilities' size
    paced: tuple[str, ...] = ()


def most_fits(config: ModelConfig, inner_folds: int) -> int:
    """An upper bound on the fits that tuning one model takes, with its refit."""
    if not config.trials:
        return 1 + (inner_folds if config.early_stopping else 0)
    if config.exact:
        return 1 + config.trials * inner_folds
    on_all_folds = n_kept(config.trials)
    if config.has_rounds:
        finalists = _n_finalists(config) + (0 if config.adapter.boosted else 1)
        highest = {knob: extremes(dimension)[-1] for knob, dimension in config.space.items()}
        on_all_folds += min(config.trials, finalists) + len(_variations(highest, config))
    return 1 + 2 * is_paced(config.shared or config) + config.trials + on_all_folds * inner_folds


def tune(folds: InnerFolds, defaults: Params, shared: Screening | None = None) -> Tuning:
    """`defaults` are those of the refit, and `shared` is a screening that was done elsewhere."""
    config = folds.config
    start = inside(defaults, config.space) if config.adapter.has_knobs else {}
    if not config.trials and not config.early_stopping:
        return Tuning(start, [], None, folds.asked_metric)
    final, paced = _Final(folds), tuple[str, ...]()
    if not config.trials:
        trials = [Trial(start)]
        final.run(trials[0])
    elif config.exact:
        trials = _search_exactly(final)
    else:
        screening = shared or screen(folds)
        trials, paced = _halve(final, screening), tuple(screening.pace.paced)
    winner = final.winner
    assert winner is not None
    assert winner.curve is not None
    used = {"rounds": winner.curve.best_rounds} if config.early_stopping else {}
    calibration = folds.calibration(final.outputs) if folds.metric.name in BLIND_METRICS else None
    return Tuning(winner.params | used, trials, winner, folds.metric, calibration, paced)


class _Final:
    """The full runs, and the best of them so far."""

    def __init__(self, folds: InnerFolds) -> None:
        self.folds, self.loss = folds, math.inf
        self.winner: Trial | None = None
        self.outputs: list[Array] = []  # the winner's, on each fold

    def run(self, trial: Trial, may_abandon: bool = False) -> float:
        bar = self.loss if may_abandon else math.inf
        trial.curve, outputs = self.folds.trace_in_full(trial.params, bar)
        self.winner = self.winner or trial
        if trial.complete and trial.curve.loss < self.loss:
            self.winner, self.outputs, self.loss = trial, outputs, trial.curve.loss
        return trial.curve.loss


def _search_exactly(final: _Final) -> list[Trial]:
    folds, trials = final.folds, list[Trial]()

    def loss_of(params: Params) -> float:
        earlier = next((trial.curve for trial in trials if trial.params == params), None)
        trials.append(Trial(params, curve=earlier))
        return earlier.loss if earlier else final.run(trials[-1])

    propose(folds.config.space, folds.first_trials, folds.config.trials, folds.seed, loss_of)
    return trials


def _halve(final: _Final, screening: Screening) -> list[Trial]:
    trials = [Trial(screened.params, screened) for screened in screening.trials]
    finalists = _finalists(final.folds, screening)
    final.folds.forget_low_fidelity()
    for number, params in finalists.items():
        trials[number].params = params
        final.run(trials[number], may_abandon=True)
    return trials


def _finalists(folds: InnerFolds, screening: Screening) -> dict[int, Params]:
    """The trials that deserve a full run, by number, the most promising first."""
    config, pace = folds.config, screening.pace
    kept = _best_screened(screening, config)
    if not config.has_rounds:  # it has no cheaper run than a full one
        return kept
    n_finalists, curves = _n_finalists(config), dict[int, Curve]()

    def run_cheaply(params: Params, rank: int) -> Curve:
        """It is dropped once it cannot reach this rank."""
        losses = sorted([curve.loss for curve in curves.values()] + [math.inf] * rank)
        cheap = params | pace.low_fidelity(folds.defaults | params, config)
        return folds.trace(cheap, bar=losses[rank - 1])

    for number, params in kept.items():
        curves[number] = run_cheaply(params, n_finalists)
    leader = min(curves, key=lambda number: curves[number].loss)
    for params in _variations(kept[leader], config):
        if (curve := run_cheaply(params, rank=1)).loss < curves[leader].loss:
            kept[leader], curves[leader] = params, curve
    best = sorted(curves, key=lambda number: curves[number].loss)[:n_finalists]
    finalists = {number: pace.full_run(kept[number], curves[number], config) for number in best}
    # Few trees favour large leaves, so a forest's defaults always get a full run.
    return finalists if config.adapter.boosted else finalists | {0: screening.trials[0].proposal}


def _best_screened(screening: Screening, config: ModelConfig) -> dict[int, Params]:
    """The best distinct proposals, by number, less any knobs that this model lacks."""
    kept: dict[int, Params] = {}
    for number, trial in sorted(enumerate(screening.trials), key=lambda each: each[1].loss):
        own = {knob: value for knob, value in trial.proposal.items() if knob in config.space}
        if len(kept) < n_kept(config.trials) and own not in kept.values():
            kept[number] = own
    return kept


def _variations(params: Params, config: ModelConfig) -> list[Params]:
    space = {knob: config.space[knob] for knob in params}
    ranged = {knob: value for knob, value in params.items() if isinstance(space[knob], Range)}
    changes = config.surrogate.variations(ranged) if config.surrogate else []
    return [varied for change in changes if (varied := inside(params | change, space)) != params]


def _n_finalists(config: ModelConfig) -> int:
    return max(1 if config.adapter.boosted else 2, config.trials // 30)
