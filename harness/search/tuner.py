"""Successive halving around Optuna: all trials are screened cheaply, and a few are run in full.

1. Optuna proposes each trial, which is sketched on one inner fold.
2. The best fifth are sketched on the other folds.
3. The best two (more in long searches) run as they really are, on all folds. Only these can win.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.dataset import Dataset
from harness.data.folds import make_folds
from harness.metrics import METRICS, Metric
from harness.models.custom import Custom
from harness.models.pipeline import ModelConfig
from harness.search.curves import Curve, InnerFold, trace
from harness.search.space import distributions, inside
from harness.spec.knobs import Params
from harness.spec.schema import Range

_MAX_STRIDE = 4.0
_SKETCH_TREES = 64


@dataclass
class Trial:
    number: int
    params: Params
    sketch: float = math.nan  # the loss on the first fold; lower is better
    sketches: float = math.nan  # and over all folds
    curve: Curve | None = None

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


def stage_sizes(n_trials: int) -> tuple[int, int]:
    """How many trials reach the second stage, and how many the last."""
    finalists = min(n_trials, max(2, n_trials // 15))
    return max(finalists, math.ceil(n_trials / 5)), finalists


def tune(
    data: Dataset, config: ModelConfig, defaults: Params, metric: Metric, n_folds: int, seed: int
) -> Tuning:
    """`data` holds the outer fold's training rows, and nothing else."""
    start = {} if config.adapter is Custom else inside(defaults, config.space)
    if not config.trials and not config.early_stopping:
        return Tuning(start, [], None, metric, 0.0)
    splits = make_folds(data, n_folds, seed)[::-1]  # in time order, screen on the latest
    if data.labels and any(len(np.unique(data.y[valid])) < 2 for _, valid in splits):
        metric = METRICS["log_loss"]  # ranking metrics need two classes in every fold
    search = _Search([InnerFold(data, split, config, seed) for split in splits], config, metric)
    trials = search.screen(defaults, seed) if config.trials else [Trial(0, start)]
    winner = search.finish(search.shortlist(trials))
    assert winner.curve is not None
    used = {"rounds": winner.curve.rounds[winner.curve.chosen]} if config.early_stopping else {}
    return Tuning(winner.params | used, trials, winner, metric, search.library_seconds)


class _Search:
    def __init__(self, folds: list[InnerFold], config: ModelConfig, metric: Metric) -> None:
        self.folds, self.config, self.metric = folds, config, metric
        self.defaults = folds[0].training.defaults
        self.library_seconds = 0.0

    def screen(self, defaults: Params, seed: int) -> list[Trial]:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        config, n_kept = self.config, stage_sizes(self.config.trials)[0]
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        starts = [inside(defaults | change, config.space) for change in config.adapter.first_trials]
        for index, start in enumerate(starts if config.adapter is not Custom else []):
            if start not in starts[:index]:
                study.enqueue_trial(start)
        trials: list[Trial] = []
        space = distributions(config.space)
        for number in range(config.trials):
            asked = study.ask(space)
            trial = Trial(number, dict(asked.params))
            twin = next((other for other in trials if other.params == trial.params), None)
            bar = sorted([t.sketch for t in trials] + [math.inf] * n_kept)[n_kept - 1]
            trial.sketch = twin.sketch if twin else self._sketch(trial, self.folds[:1], bar)
            study.tell(asked, trial.sketch)
            trials.append(trial)
        return trials

    def shortlist(self, trials: list[Trial]) -> list[Trial]:
        n_kept, n_finalists = stage_sizes(len(trials))
        distinct = {repr(trial.params): trial for trial in reversed(trials)}.values()
        kept = sorted(distinct, key=lambda trial: (trial.sketch, trial.number))[:n_kept]
        if len(kept) > n_finalists:
            for trial in kept:
                rest = self._sketch(trial, self.folds[1:])
                trial.sketches = rest + (trial.sketch - rest) / len(self.folds)
            kept = sorted(kept, key=lambda trial: trial.sketches)[:n_finalists]
        # Small forests flatter large leaves, so a forest's defaults always get a full run.
        if not self.config.adapter.boosted and trials[0] not in kept:
            kept.append(trials[0])
        return kept

    def finish(self, finalists: list[Trial]) -> Trial:
        winner, bar = finalists[0], math.inf
        for trial in finalists:
            trial.curve = self._trace(self.folds, trial.params, final=True, bar=bar)
            if trial.complete and trial.curve.loss < bar:
                winner, bar = trial, trial.curve.loss
        return winner

    def _sketch(self, trial: Trial, folds: list[InnerFold], bar: float = math.inf) -> float:
        """The loss of a cheap likeness: longer steps and fewer rounds, or a smaller forest."""
        params = self.defaults | trial.params
        if self.config.adapter.boosted:
            stride = self._stride()
            params["learning_rate"] = min(
                stride * params["learning_rate"], max(1.0, params["learning_rate"])
            )
            params["rounds"] = math.ceil(params["rounds"] / stride)
            params["patience"] = params["patience"] and math.ceil(params["patience"] / stride)
        elif "rounds" in self.config.adapter.defaults:
            params["rounds"] = min(params["rounds"], _SKETCH_TREES)
        return self._trace(folds, params, final=False, bar=bar).loss

    def _stride(self) -> float:
        """One factor for all trials, so that the likenesses keep their order."""

        def extreme(knob: str, end: Any) -> float:
            values = self.config.space.get(knob, [self.defaults[knob]])
            return float(end((values.low, values.high) if isinstance(values, Range) else values))

        return max(
            1, min(_MAX_STRIDE, 0.2 / extreme("learning_rate", min), extreme("rounds", max) / 25)
        )

    def _trace(self, folds: list[InnerFold], params: Params, final: bool, bar: float) -> Curve:
        curve = trace(folds, params, self.metric, final, bar)
        self.library_seconds += curve.seconds
        return curve
