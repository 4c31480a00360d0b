"""Successive halving around Optuna: all trials are screened cheaply, and a few are run in full.

1. Optuna proposes each trial, which gets a low-fidelity run on one inner fold.
2. The best sixth get low-fidelity runs on the other folds.
3. The best two (more in long searches) run as they really are, on all folds. Only these can win.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.arrays import Array
from harness.data.dataset import Dataset
from harness.data.folds import make_folds
from harness.metrics import METRICS, Metric
from harness.models.calibration import Calibration, base_rates
from harness.models.pipeline import ModelConfig
from harness.search.calibrate import BLIND_METRICS, learn_calibration
from harness.search.curves import Curve, InnerFold, trace
from harness.search.space import distributions, drawn, inside
from harness.spec.knobs import Params
from harness.spec.schema import Range

_MAX_SPEED_UP = 4.0
_LOW_FIDELITY_TREES = 64


@dataclass
class Trial:
    number: int
    params: Params
    screening: Curve | None = None  # of its low-fidelity run on the first fold
    mean_loss: float = math.nan  # of its low-fidelity runs on all folds
    curve: Curve | None = None  # of its full run

    @property
    def loss(self) -> float:
        return self.screening.loss if self.screening else math.nan

    @property
    def complete(self) -> bool:
        return self.curve is not None and not self.curve.abandoned


@dataclass(frozen=True)
class Tuning:
    params: Params  # `rounds` is the count to use
    trials: list[Trial]
    winner: Trial | None
    metric: Metric
    library_seconds: float
    calibration: Calibration | None = None  # where the metric is blind to the probabilities' size


def stage_sizes(n_trials: int) -> tuple[int, int]:
    """How many trials reach the second stage, and how many the last."""
    finalists = min(n_trials, max(2, n_trials // 15))
    return max(finalists, math.ceil(n_trials / 6)), finalists


def most_fits(config: ModelConfig, inner_folds: int) -> int:
    """An upper bound on the fits that tuning one model takes, with its refit."""
    if not config.trials:
        return 1 + (inner_folds if config.early_stopping else 0)
    n_kept, n_finalists = stage_sizes(config.trials)
    # The last trial can add one to the second stage, and a forest's defaults one to the third.
    second_stage = (n_kept + 1) * (inner_folds - 1) if n_kept > n_finalists else 0
    full_runs = min(config.trials, n_finalists + (0 if config.adapter.boosted else 1))
    return 1 + config.trials + second_stage + full_runs * inner_folds


def tune(
    data: Dataset, config: ModelConfig, defaults: Params, metric: Metric, n_folds: int, seed: int
) -> Tuning:
    """`data` holds the outer fold's training rows, and nothing else."""
    start = inside(defaults, config.space) if config.adapter.has_knobs else {}
    if not config.trials and not config.early_stopping:
        return Tuning(start, [], None, metric, 0.0)
    splits = make_folds(data, n_folds, seed)[::-1]  # in time order, screen on the latest
    if data.labels and any(len(np.unique(data.y[valid])) < 2 for _, valid in splits):
        metric = METRICS["log_loss"]  # ranking metrics need two classes in every fold
    search = _Search([InnerFold(data, split, config, seed) for split in splits], config, metric)
    if config.trials:
        finalists = search.explore(defaults, seed)
    else:
        finalists = search.trials = [Trial(0, start)]
    winner, outputs = search.finish(finalists)
    assert winner.curve is not None
    used = {"rounds": winner.curve.rounds[winner.curve.chosen]} if config.early_stopping else {}
    calibration = search.calibrate(outputs, data) if metric.name in BLIND_METRICS else None
    params, seconds = winner.params | used, search.library_seconds
    return Tuning(params, search.trials, winner, metric, seconds, calibration)


class _Search:
    def __init__(self, folds: list[InnerFold], config: ModelConfig, metric: Metric) -> None:
        self.folds, self.config, self.metric = folds, config, metric
        self.defaults = folds[0].training.defaults
        self.trials: list[Trial] = []
        self.library_seconds = 0.0
        self._sizes = stage_sizes(config.trials)

    def explore(self, defaults: Params, seed: int) -> list[Trial]:
        """Spend the budget, and return the trials that deserve a full run."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        config = self.config
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        starts = [inside(defaults | change, config.space) for change in config.adapter.first_trials]
        firsts = iter({repr(s): s for s in starts}.values() if config.adapter.has_knobs else ())
        for _ in range(config.trials - 1):
            self._screen(study, next(firsts, None))
        finalists = self._shortlist()
        if finalists and (faster := self._at_higher_rate(finalists[0])):
            return [self._screen(study, faster), *finalists[: max(1, len(finalists) - 1)]]
        self._screen(study, next(firsts, None))
        return self._shortlist()

    def _screen(self, study: Any, params: Params | None) -> Trial:
        """Add a trial of these parameters, or else of those that Optuna proposes."""
        if params:
            study.enqueue_trial(params)
        asked, n_kept = study.ask(distributions(self.config.space)), self._sizes[0]
        trial = Trial(len(self.trials), drawn(asked.params, self.config.space))
        twin = next((other for other in self.trials if other.params == trial.params), None)
        bar = sorted([other.loss for other in self.trials] + [math.inf] * n_kept)[n_kept - 1]
        trial.screening = (
            twin.screening if twin else self._run_low_fidelity(trial, self.folds[:1], bar)
        )
        study.tell(asked, trial.loss)
        self.trials.append(trial)
        return trial

    def _shortlist(self) -> list[Trial]:
        n_kept, n_finalists = self._sizes
        distinct = {repr(trial.params): trial for trial in reversed(self.trials)}.values()
        kept = sorted(distinct, key=lambda trial: (trial.loss, trial.number))[:n_kept]
        if len(kept) > n_finalists:
            for trial in (trial for trial in kept if math.isnan(trial.mean_loss)):
                rest = self._run_low_fidelity(trial, self.folds[1:]).loss
                trial.mean_loss = rest + (trial.loss - rest) / len(self.folds)
            kept = sorted(kept, key=lambda trial: trial.mean_loss)[:n_finalists]
        # Few trees favour large leaves, so a forest's defaults always get a full run.
        first = [] if self.config.adapter.boosted else self.trials[:1]
        return kept + [trial for trial in first if trial not in kept]

    def _at_higher_rate(self, leader: Trial) -> Params | None:
        """The leader at a higher learning rate, if it was still gaining near its last round.

        Low-fidelity runs multiply the rate, which makes low rates look better than they are.
        """
        if not self.config.adapter.boosted or leader.screening is None:
            return None
        params = self.defaults | leader.params
        if (
            leader.screening.rounds[leader.screening.chosen] * self._speed_up()
            < 0.6 * params["rounds"]
        ):
            return None
        rounds = self._extreme("rounds", max)
        changes = {"learning_rate": 1.75 * params["learning_rate"], "rounds": int(rounds)}
        faster = inside(params | changes, self.config.space)
        return None if any(faster == trial.params for trial in self.trials) else faster

    def finish(self, finalists: list[Trial]) -> tuple[Trial, list[Array]]:
        """The winner of the full runs, and its output on each fold."""
        for fold in self.folds:
            fold.forget_low_fidelity()
        winner, winners_outputs, bar = finalists[0], list[Array](), math.inf
        for trial in finalists:
            trial.curve, outputs = self._trace(self.folds, trial.params, final=True, bar=bar)
            if trial.complete and trial.curve.loss < bar:
                winner, winners_outputs, bar = trial, outputs, trial.curve.loss
        return winner, winners_outputs

    def calibrate(self, outputs: list[Array], data: Dataset) -> Calibration | None:
        """From the folds whose models know every class, as the refit will."""
        rates = base_rates(data.y, data.weights)
        folds = [
            fold.validated(output)
            for fold, output in zip(
                self.folds, outputs, strict=False
            )  # none, if no run had a score
            if output.shape[1] == len(rates)
        ]
        boosted = self.config.adapter.boosted
        return learn_calibration(folds, rates, self.metric, boosted) if folds else None

    def _run_low_fidelity(
        self, trial: Trial, folds: list[InnerFold], bar: float = math.inf
    ) -> Curve:
        """A cheap stand-in for the trial: a higher rate for fewer rounds, or a smaller forest."""
        params = self.defaults | trial.params
        if self.config.adapter.boosted:
            speed_up = self._speed_up()
            params["learning_rate"] = min(
                speed_up * params["learning_rate"], max(1.0, params["learning_rate"])
            )
            params["rounds"] = math.ceil(params["rounds"] / speed_up)
            params["patience"] = params["patience"] and math.ceil(params["patience"] / speed_up)
        elif "rounds" in self.config.adapter.defaults:
            params["rounds"] = min(params["rounds"], _LOW_FIDELITY_TREES)
        return self._trace(folds, params, final=False, bar=bar)[0]

    def _speed_up(self) -> float:
        """One factor for all trials, so that their low-fidelity runs keep their order."""
        lowest, longest = self._extreme("learning_rate", min), self._extreme("rounds", max)
        return max(1, min(_MAX_SPEED_UP, 0.2 / lowest, longest / 25))

    def _extreme(self, knob: str, end: Any) -> float:
        values = self.config.space.get(knob, [self.defaults[knob]])
        return float(end((values.low, values.high) if isinstance(values, Range) else values))

    def _trace(
        self, folds: list[InnerFold], params: Params, final: bool, bar: float
    ) -> tuple[Curve, list[Array]]:
        curve, outputs = trace(folds, params, self.metric, final, bar)
        self.library_seconds += curve.seconds
        return curve, outputs
