"""The records of a study of several datasets, in which each dataset counts once.

A model's error is its loss, or 1 less its score where higher is better.
"""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal

from harness.analysis.estimate import ALPHA, Verdict
from harness.analysis.validation import Number

Trait = Literal["rows", "noise", "categories"]


@dataclass(frozen=True)
class MeanRank:
    model: str
    mean_rank: float
    firsts: int
    win_rate: Number = None  # against every other model on every dataset; a tie is half a win


@dataclass(frozen=True)
class Tally:
    """Two models over the datasets."""

    model: str
    against: str
    wins: int
    losses: int
    ties: int
    p: Number  # None if the datasets are too few for a test
    signed_ranks: float = 0.0  # what the test rests on: a few large losses outweigh small wins
    # Typically, the model's error over the other's. Many failed fits leave it, or `high`, unbounded
    # and so None. The interval excludes 1 exactly when `p` is under 5%.
    relative_error: Number = None
    low: Number = None
    high: Number = None

    @property
    def datasets(self) -> int:
        return self.wins + self.losses + self.ties

    @property
    def win_rate(self) -> float:
        return (self.wins + self.ties / 2) / self.datasets

    @property
    def verdict(self) -> Verdict:
        if self.p is None or self.p >= ALPHA:
            return "inconclusive"
        return "better" if (self.signed_ranks or self.wins - self.losses) > 0 else "worse"


@dataclass(frozen=True)
class RankedLast:
    """A model that has no score on a dataset, because a fit failed."""

    dataset: str
    model: str


@dataclass(frozen=True)
class Ranks:
    datasets: int
    datasets_needed: int  # for even a clean sweep to be significant
    models: list[MeanRank]  # best first
    pairs: list[Tally]
    pooled: Tally | None = None  # the boosters' mean against the baseline
    ranked_last: list[RankedLast] = field(default_factory=list)
    # Where no model finished, or the baseline may have seen the rows.
    datasets_left_out: list[str] = field(default_factory=list)
    models_left_out: list[str] = field(default_factory=list)  # they may have seen the rows

    def tallies(self) -> dict[tuple[str, str], Tally]:
        """By model and rival, both ways round. Only the stored way has a relative error."""
        turned = [
            Tally(p.against, p.model, p.losses, p.wins, p.ties, p.p, -p.signed_ranks)
            for p in self.pairs
        ]
        return {(pair.model, pair.against): pair for pair in turned + self.pairs}

    def against(self, rival: str) -> list[Tally]:
        """Each other model's record, best first."""
        tallies = self.tallies()
        return [tallies[row.model, rival] for row in self.models if row.model != rival]

    def groups(self, most: int) -> list[list[str]]:
        """Of the `most` best models. Two share a group exactly if they are not shown to differ.

        Pairwise tests can skip a model that ranks between two others, so a group can too.
        """
        order = [row.model for row in self.models[:most]]
        alike = {pair for pair, own in self.tallies().items() if own.verdict == "inconclusive"}
        groups: list[list[str]] = []
        for first, last in sorted(combinations(range(len(order)), 2), key=lambda p: p[0] - p[1]):
            ends = order[first], order[last]
            if ends not in alike or any(set(ends) <= set(group) for group in groups):
                continue
            members = set(ends)
            for model in order[first:last] + order:
                if all((model, member) in alike for member in members):
                    members.add(model)
            groups.append([model for model in order if model in members])
        return sorted(groups, key=lambda group: list(map(order.index, group)))


@dataclass(frozen=True)
class TypicalTime:
    """A model's time for one fold, as a geometric mean over the datasets, beside its error."""

    model: str
    relative_error: float  # to the baseline's
    total_seconds: float  # to tune and to fit
    shared_seconds: float  # the part of that which other boosters share


@dataclass(frozen=True)
class Times:
    datasets: int  # on which all of these models finished
    models: list[TypicalTime]

    @property
    def frontier(self) -> list[TypicalTime]:
        """Those that no other beats on both time and error, quickest first."""
        kept: list[TypicalTime] = []
        for own in sorted(self.models, key=lambda m: (m.total_seconds, m.relative_error)):
            if not kept or own.relative_error < kept[-1].relative_error:
                kept.append(own)
        return kept


@dataclass(frozen=True)
class DatasetLead:
    """`lead` and `noise` are shares of the error of a constant prediction."""

    dataset: str
    lead: float  # the baseline's error less boosting's
    rows: int
    noise: float  # the mean of those two errors
    categories: Number  # the share of the features


@dataclass(frozen=True)
class Trend:
    """A line through the leads: against log10 of the rows, or against one of the two shares."""

    trait: Trait
    slope: Number = None  # None if too few datasets differ in the trait
    low: Number = None
    high: Number = None
    intercept: Number = None
    direction: Literal["grows", "shrinks", "inconclusive"] = "inconclusive"


@dataclass(frozen=True)
class Trends:
    model: str  # the one booster, or "boosters" for their mean
    leads: list[DatasetLead]
    trends: list[Trend]


@dataclass(frozen=True)
class Across:
    """What several datasets show besides the ranks."""

    times: Times | None
    tuning: list[Tally]  # each model against itself at its library's defaults
    trends: Trends | None
