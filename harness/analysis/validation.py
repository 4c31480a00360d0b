"""The part of a `Summary` that a validator reads: samples side by side, back-tests and fairness."""

from dataclasses import dataclass
from typing import Literal

from harness.analysis.estimate import Verdict

Scope = Literal["cv", "holdout"]
Number = float | None  # None, or NaN before it is stored, where a figure is undefined
# `borderline`: outside its own interval, but no further than one of so many grades may be.
Fit = Literal["consistent", "borderline", "underestimated", "overestimated"]


@dataclass(frozen=True)
class Span:
    """A figure with its 95% interval, which it lacks if the rows are too few."""

    value: Number
    low: Number = None
    high: Number = None


@dataclass(frozen=True)
class Gain:
    """What a model gains on the baseline, so that more is better."""

    value: float
    low: float
    high: float
    verdict: Verdict


@dataclass(frozen=True)
class SeenRows:
    """A model that is judged on the holdout alone, since the development rows may flatter it."""

    dataset: str
    model: str
    basis: Literal["fitted", "detected"]
    text: str
    fall: Number = None  # in AUC, from the folds to the holdout
    others_fall: Number = None  # the most that a model which harness trained loses
    p: Number = None


@dataclass(frozen=True)
class UnjudgedGap:
    """A gap on rows that one of its models may have seen. summary.json has it as a comparison."""

    dataset: str
    model: str
    against: str
    metric: str
    difference: float
    low: float
    high: float
    reason: str


@dataclass(frozen=True)
class SampleScores:
    """One model's score on each sample. Only the folds and the holdout are tests."""

    dataset: str
    model: str
    metric: str
    development: Number  # the final model, on the rows that it was fitted to
    cross_validated: Number
    holdout: Number


@dataclass(frozen=True)
class Calibrated:
    """Some rows' mean probability of the positive class, against how often it came."""

    rows: int
    bad: int
    predicted: float
    observed: float
    low: float  # Jeffreys' interval
    high: float
    p: float  # of Jeffreys' test, one-sided: small where the probability is too low
    verdict: Fit


@dataclass(frozen=True)
class Grade(Calibrated):
    grade: int  # from 1, the safest
    lowest: float  # of its probabilities
    highest: float


@dataclass(frozen=True)
class BackTest:
    dataset: str
    model: str
    scope: Scope
    overall: Calibrated
    grades: list[Grade]
    passed: bool | None  # no grade is shown to be off, nor the whole; None on too few rows
    text: str


@dataclass(frozen=True)
class GroupOutcome:
    """All but its score need a binary target."""

    level: str
    rows: int
    score: Span
    accepted: Span | None = None
    ratio: Span | None = None  # of `accepted` to the reference group's
    good_refused: Span | None = None  # the false positive rate
    bad_accepted: Span | None = None  # the false negative rate
    calibration: Calibrated | None = None


@dataclass(frozen=True)
class Fairness:
    """One model, by level of one protected column."""

    dataset: str
    model: str
    column: str
    scope: Scope
    metric: str
    groups: list[GroupOutcome]
    acceptance: Number = None  # of all rows
    reference: str | None = None  # the most accepted of the groups that are not tiny
    least_accepted: str | None = None  # of those groups
