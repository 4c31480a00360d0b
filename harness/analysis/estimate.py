"""A value with its 95% interval and p-value, and what follows from them."""

import math
from dataclasses import dataclass
from typing import Literal

from scipy import special

from harness.analysis.max_t import Loadings, joint_p, level_for

ALPHA = 0.05
UNBOUNDED = (-math.inf, math.inf)
_POWER = 0.8

Verdict = Literal["better", "worse", "equivalent", "inconclusive"]


@dataclass(frozen=True)
class Estimate:
    """The interval holds the values that `p` does not reject, so the two cannot disagree."""

    value: float
    error: float
    df: float
    family: int = 1  # how many unrelated statements share the 5%
    loadings: Loadings = ()  # of the related statements that share this one's part of it
    # How fast the variance grows as the truth moves down, and up, as in Wilson's interval.
    tails: tuple[float, float] = (0.0, 0.0)
    limits: tuple[float, float] = UNBOUNDED

    @property
    def low(self) -> float:
        return max(self.value - self._reach(self.tails[0]), self.limits[0])

    @property
    def high(self) -> float:
        return min(self.value + self._reach(self.tails[1]), self.limits[1])

    @property
    def _critical(self) -> float:
        """The t statistic at which `p` reaches 5%."""
        level = level_for(ALPHA / self.family, self.loadings)
        return float(-special.stdtrit(self.df, level / 2))

    def p(self, null: float = 0.0) -> float:
        """Two-sided, and adjusted for the family."""
        distance, (below, above) = abs(null - self.value), self.tails
        variance = self.error**2 + distance * (below if null < self.value else above)
        if variance <= 0 or not self.limits[0] <= null <= self.limits[1]:
            return float(distance == 0)
        alone = 2 * float(special.stdtr(self.df, -distance / math.sqrt(variance)))
        return min(1.0, self.family * joint_p(alone, self.loadings))

    def _reach(self, tail: float) -> float:
        shift = self._critical**2 * tail / 2
        return shift + math.hypot(shift, self._critical * self.error)


def verdict(gap: Estimate, sign: int, margin: float | None) -> Verdict:
    """`sign` is 1 where a higher score is better."""
    if margin is not None and -margin < gap.low and gap.high < margin:
        return "equivalent"
    if gap.low > 0 or gap.high < 0:
        return "better" if sign * gap.value > 0 else "worse"
    return "inconclusive"


def rows_to_settle(
    estimate: Estimate, n_rows: int, threshold: float = 0.0, margin: float | None = None
) -> int | None:
    """About how many rows give an 80% chance of a verdict, if the value is the true one.

    A verdict is an interval clear of `threshold`, or inside ±`margin`. `n_rows` gave this estimate,
    and its error is taken to fall with their square root. None if no number would do.
    """
    room = abs(estimate.value - threshold)
    if margin is not None:
        room = max(room, margin - abs(estimate.value))
    if room == 0:
        return None
    reach = max(estimate.value - estimate.low, estimate.high - estimate.value)
    needed = reach + estimate.error * special.ndtri(_POWER)
    rows = max(1.0, n_rows * (needed / room) ** 2)
    step = 10 ** max(0, math.floor(math.log10(rows)) - 1)  # two digits are all that it deserves
    return int(math.ceil(rows / step) * step)
