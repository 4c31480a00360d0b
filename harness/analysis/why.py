"""The part of a `Summary` that says why: the sources of a gap, and what drives each model."""

from dataclasses import dataclass
from typing import Literal

SourceKind = Literal[
    "scale", "curve", "interaction", "smoothing", "variance", "small_effects", "unexplained"
]
Direction = Literal["rising", "falling", "mixed"]


@dataclass(frozen=True)
class GapSource:
    """What `against` would recover of its gap to `model`, the winner. The shares sum to 1."""

    dataset: str
    model: str
    against: str
    kind: SourceKind
    features: list[str]
    share: float
    low: float
    high: float
    metric: str
    gain: float  # that share of the gap, in the metric's units


@dataclass(frozen=True)
class Driver:
    dataset: str
    model: str
    feature: str
    share: float  # of all absolute contributions
    direction: Direction | None  # of the prediction as a number rises, where there is one
    # The places that it may hold among the model's features, given how shares vary between folds.
    best_rank: int | None = None
    worst_rank: int | None = None


@dataclass(frozen=True)
class Profile:
    """Some means, by band of a feature. Bands with too few rows are left out."""

    feature: str
    bands: list[float] | list[str]  # each one's median, or its level
    label: str | None  # the class whose probability this is
    means: dict[str, list[float]]  # by model
    observed: list[float] | None = None
    where: str | None = None  # the rows, if not all of them


@dataclass(frozen=True)
class GapDetails:
    winner: str
    loser: str
    variances: dict[str, float]  # by model, as squared error at half the training size
    outcomes: list[list[Profile]]  # for each source, in order; empty where it has no figure
