"""A candidate's validation curve: where to read it, and when it has told us enough."""

import math
from bisect import bisect_right
from dataclasses import dataclass, field

from harness.models.pipeline import ModelConfig
from harness.spec.knobs import Params

SHORTEST_DISTANCE = 0.5  # in rate x rounds: a booster has hardly begun before this
_FEWEST_TREES = 4  # the loss of a smaller forest says little


@dataclass
class Curve:
    """Mean losses over the folds, by rounds."""

    rounds: list[int] = field(default_factory=list)
    valid: list[float] = field(default_factory=list)
    train: list[float] = field(default_factory=list)
    chosen: int = -1  # the point that would be used
    abandoned: bool = False  # it could not have caught up

    @property
    def loss(self) -> float:
        return self.valid[self.chosen]

    @property
    def best_rounds(self) -> int:
        return self.rounds[self.chosen]

    def add(self, count: int, loss: float, may_stop: bool) -> None:
        self.rounds.append(count)
        self.valid.append(math.inf if math.isnan(loss) else loss)
        # Of equals, the later is better calibrated.
        if may_stop and self.valid[-1] <= self.loss:
            self.chosen = len(self.valid) - 1


def checkpoints(params: Params, config: ModelConfig, in_full: bool) -> list[int]:
    """Curves are flat near their best, so points a fixed ratio apart lose nothing."""
    if not config.has_rounds:
        return [1]
    first, last = 1, params["rounds"]
    if not in_full:
        boosted = config.adapter.boosted
        first = math.ceil(SHORTEST_DISTANCE / params["learning_rate"]) if boosted else _FEWEST_TREES
    points = [min(first, last)]
    while points[-1] < last:
        points.append(min(last, math.ceil(points[-1] * (1.1 if in_full else 1.25))))
    return points


def should_stop(curve: Curve, params: Params, config: ModelConfig, bar: float) -> bool:
    """Whether the curve has stalled, or is abandoned because it cannot get under `bar`."""
    if not config.adapter.boosted:
        curve.abandoned = _best_case_of_forest(curve, params["rounds"]) > bar
    elif config.early_stopping and curve.chosen >= 0:  # it has come far enough to stop
        rate, improved = params["learning_rate"], curve.rounds[curve.valid.index(curve.loss)]
        # Accuracy stays flat until the first row changes class, and that is no stall.
        has_moved = min(curve.valid) < max(curve.valid)
        patience = (has_moved and params["patience"]) or _patience(rate, improved)
        if curve.rounds[-1] - improved >= patience:
            return True
        curve.abandoned = _best_case_of_booster(curve, rate, params["rounds"]) > bar
    return curve.abandoned


def _patience(learning_rate: float, best_rounds: int) -> float:
    """Small steps, and long descents, get longer to show a gain."""
    return max(10, 1.5 / learning_rate, 0.3 * best_rounds)


def _best_case_of_booster(curve: Curve, learning_rate: float, ceiling: int) -> float:
    """Where the curve would end if each doubling of rounds gained as much as the last one did.

    Once rate x rounds passes 2, gains per doubling shrink, whatever the rate; so this is hopeful.
    """
    count = curve.rounds[-1]
    halfway = bisect_right(curve.rounds, count / 2) - 1
    if count < max(10, 2 / learning_rate):
        return -math.inf
    gain = (min(curve.valid[: halfway + 1]) - curve.loss) / math.log(count / curve.rounds[halfway])
    return curve.loss - gain * math.log(ceiling / count)


def _best_case_of_forest(curve: Curve, ceiling: int) -> float:
    """A forest's loss nears its limit as 1 / trees does 0. This allows half as much gain again."""
    count = curve.rounds[-1]
    if count < 3 * _FEWEST_TREES:
        return -math.inf
    earlier = bisect_right(curve.rounds, count / 3) - 1
    slope = max(0.0, curve.valid[earlier] - curve.loss) / (1 / curve.rounds[earlier] - 1 / count)
    return curve.loss - 1.5 * slope * (1 / count - 1 / ceiling)
