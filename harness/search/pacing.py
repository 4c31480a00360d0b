"""How a trial is sped up for a low-fidelity run, and how a booster's learning rate is set.

A booster needs about the same *distance*, which is rate x rounds, at any small rate, and a lower
rate does better as long as the rounds suffice. So trials are not spent on those two knobs. All are
screened at one rate, and the distance that a trial needed then gives the rate of its full run.
"""

import math
from dataclasses import dataclass
from typing import Any

from harness.models.pipeline import ModelConfig
from harness.search.curves import Curve
from harness.search.folds import InnerFolds
from harness.search.space import extremes, inside
from harness.spec.knobs import Params
from harness.spec.schema import Range, Space

_MOST_SPEED_UP = 4.0
_FASTEST = 5.0  # times the default rate: longer steps would misjudge the other knobs
_LOW_FIDELITY_TREES = 48
# A full run has at least this many rounds, and as many more as bring its rate down to this.
_ENOUGH_ROUNDS, _SMALL_RATE = 200, 0.025
_PACED = ("learning_rate", "rounds")


@dataclass(frozen=True)
class Pace:
    # One of each for all trials, so that their low-fidelity runs keep their order.
    speed_up: float  # divides the rounds
    rate_factor: float
    paced: Params  # the rate and the ceiling of rounds, where Optuna does not propose them

    def low_fidelity(self, params: Params, config: ModelConfig) -> Params:
        """The changes for a cheap run: a higher rate for fewer rounds, or a smaller forest."""
        params = params | self.paced
        if not config.adapter.boosted:
            return (
                {"rounds": min(params["rounds"], _LOW_FIDELITY_TREES)} if config.has_rounds else {}
            )
        counts = [knob for knob in ("rounds", "patience") if params[knob]]
        fewer = {knob: math.ceil(params[knob] / self.speed_up) for knob in counts}
        return fewer | {"learning_rate": round(self.rate_factor * params["learning_rate"], 12)}

    def full_run(self, params: Params, cheap: Curve, config: ModelConfig) -> Params:
        """A proposal, completed with what the curve of its low-fidelity run shows that it needs."""
        if not self.paced:
            return params
        rate, ceiling = self.paced["learning_rate"], self.paced["rounds"]
        if cheap.best_rounds < 0.9 * ceiling / self.speed_up:  # or else it needs the whole distance
            rate = rate_for(cheap.best_rounds * self.rate_factor * rate, ceiling)
        paced = self.paced | {"learning_rate": rate}
        return inside(params | paced, config.space)


def is_paced(config: ModelConfig) -> bool:
    has_more = config.space.keys() - _PACED
    is_range = isinstance(config.space.get("learning_rate"), Range)
    return bool(config.early_stopping and is_range and has_more)


def proposed_space(config: ModelConfig) -> Space:
    left_out = _PACED if is_paced(config) else ()
    return {knob: dimension for knob, dimension in config.space.items() if knob not in left_out}


def highest(knob: str, config: ModelConfig) -> Any:
    """The top of a knob's range, or its one value."""
    only = (config.adapter.defaults | config.fixed)[knob]
    return max(extremes(config.space.get(knob, [only])))


def find_pace(folds: InnerFolds) -> Pace:
    """Where the rate is paced, a pilot run of the defaults shows what distance this data needs."""
    config = folds.config
    if not config.adapter.boosted:
        return Pace(1.0, 1.0, {})
    rate, ceiling = (highest(knob, config) for knob in _PACED)
    paced: Params = {}
    if is_paced(config):
        wanted = {"learning_rate": rate_for(pilot_distance(folds, rate, ceiling), ceiling)}
        rate = inside(wanted, config.space)["learning_rate"]
        paced = {"learning_rate": rate, "rounds": ceiling}
    usual_rate = config.adapter.defaults["learning_rate"]
    speed_up = max(1, min(_MOST_SPEED_UP, _FASTEST * usual_rate / rate, ceiling / 25))
    # A high rate makes deep trees and row sampling look worse than they are, and a short distance
    # makes shallow trees look worse. Where the data needs a long way, each takes half the strain.
    rate_factor = min(speed_up, 2 * max(1, usual_rate / rate)) if paced else speed_up
    return Pace(speed_up, rate_factor, paced)


def pilot_distance(folds: InnerFolds, highest_rate: float, ceiling: int) -> float:
    """How far the defaults go, at a high rate, before they stop gaining on one fold."""
    start = inside(folds.defaults, folds.config.space) | {"rounds": ceiling}
    rate = min(_MOST_SPEED_UP * min(highest_rate, folds.defaults["learning_rate"]), 1.0)
    rounds = folds.trace(start | {"learning_rate": rate}, n_folds=1).best_rounds
    distance = rate * rounds
    if rounds == ceiling and (top := min(highest_rate, 1.0)) > rate:  # the rounds ran out first
        further = top * folds.trace(start | {"learning_rate": top}, n_folds=1).best_rounds
        distance = max(distance, further)
    return float(distance)


def rate_for(distance: float, ceiling: int) -> float:
    rounds = min(max(distance / _SMALL_RATE, _ENOUGH_ROUNDS), ceiling)
    return float(f"{distance / rounds:.2g}")
