"""Successive halving around Optuna: all trials are screened cheaply, and a few are run in full.

1. Optuna proposes each trial, which is sketched on one inner fold.
2. The best sixth are sketched on the other folds.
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
from harness.search.space import distributions, drawn, inside
from harness.spec.knobs import Params
from harness.spec.schema import Range

_MAX_STRIDE = 4.0
_SKETCH_TREES = 64


@dataclass
class Trial:
    number: int
    params: Params
    sketch: Curve | None = None  # on the first fold
    mean_loss: float = math.nan  # of its sketches on all folds
    curve: Curve | None = None  # of its full run

    @property
    def loss(self) -> float:
        return self.sketch.loss if self.sketch else math.nan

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
    return max(finalists, math.ceil(n_trials / 6)), finalists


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
    if config.trials:
        finalists = search.explore(defaults, seed)
    else:
        finalists = search.trials = [Trial(0, start)]
    winner = search.finish(finalists)
    assert winner.curve is not None
    used = {"rounds": winner.curve.rounds[winner.curve.chosen]} if config.early_stopping else {}
    return Tuning(winner.params | used, search.trials, winner, metric, search.library_seconds)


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
        firsts = iter({repr(s): s for s in starts}.values() if config.adapter is not Custom else ())
        for _ in range(config.trials - 1):
            self._screen(study, next(firsts, None))
        finalists = self._shortlist()
        if finalists and (bolder := self._bolder(finalists[0])):
            return [self._screen(study, bolder), *finalists[: max(1, len(finalists) - 1)]]
        self._screen(study, next(firsts, None))
        return self._shortlist()

    def _screen(self, study: Any, params: Params | None) -> Trial:
        """Sketch these parameters, or else those that Optuna proposes."""
        if params:
            study.enqueue_trial(params)
        asked, n_kept = study.ask(distributions(self.config.space)), self._sizes[0]
        trial = Trial(len(self.trials), drawn(asked.params, self.config.space))
        twin = next((other for other in self.trials if other.params == trial.params), None)
        bar = sorted([other.loss for other in self.trials] + [math.inf] * n_kept)[n_kept - 1]
        trial.sketch = twin.sketch if twin else self._sketch(trial, self.folds[:1], bar)
        study.tell(asked, trial.loss)
        self.trials.append(trial)
        return trial

    def _shortlist(self) -> list[Trial]:
        n_kept, n_finalists = self._sizes
        distinct = {repr(trial.params): trial for trial in reversed(self.trials)}.values()
        kept = sorted(distinct, key=lambda trial: (trial.loss, trial.number))[:n_kept]
        if len(kept) > n_finalists:
            for trial in (trial for trial in kept if math.isnan(trial.mean_loss)):
                rest = self._sketch(trial, self.folds[1:]).loss
                trial.mean_loss = rest + (trial.loss - rest) / len(self.folds)
            kept = sorted(kept, key=lambda trial: trial.mean_loss)[:n_finalists]
        # Small forests flatter large leaves, so a forest's defaults always get a full run.
        first = [] if self.config.adapter.boosted else self.trials[:1]
        return kept + [trial for trial in first if trial not in kept]

    def _bolder(self, leader: Trial) -> Params | None:
        """Long steps flatter low rates, so a leader that kept gaining tries a higher one."""
        if not self.config.adapter.boosted or leader.sketch is None:
            return None
        params = self.defaults | leader.params
        if leader.sketch.rounds[leader.sketch.chosen] * self._stride() < 0.6 * params["rounds"]:
            return None
        rounds = self._extreme("rounds", max)
        changes = {"learning_rate": 1.75 * params["learning_rate"], "rounds": int(rounds)}
        bolder = inside(params | changes, self.config.space)
        return None if any(bolder == trial.params for trial in self.trials) else bolder

    def finish(self, finalists: list[Trial]) -> Trial:
        for fold in self.folds:
            fold.forget_sketches()
        winner, bar = finalists[0], math.inf
        for trial in finalists:
            trial.curve = self._trace(self.folds, trial.params, final=True, bar=bar)
            if trial.complete and trial.curve.loss < bar:
                winner, bar = trial, trial.curve.loss
        return winner

    def _sketch(self, trial: Trial, folds: list[InnerFold], bar: float = math.inf) -> Curve:
        """The curve of a cheap likeness: longer steps and fewer rounds, or a smaller forest."""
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
        return self._trace(folds, params, final=False, bar=bar)

    def _stride(self) -> float:
        """One factor for all trials, so that the likenesses keep their order."""
        lowest, longest = self._extreme("learning_rate", min), self._extreme("rounds", max)
        return max(1, min(_MAX_STRIDE, 0.2 / lowest, longest / 25))

    def _extreme(self, knob: str, end: Any) -> float:
        values = self.config.space.get(knob, [self.defaults[knob]])
        return float(end((values.low, values.high) if isinstance(values, Range) else values))

    def _trace(self, folds: list[InnerFold], params: Params, final: bool, bar: float) -> Curve:
        curve = trace(folds, params, self.metric, final, bar)
        self.library_seconds += curve.seconds
        return curve
