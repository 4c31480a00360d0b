"""`Summary`: every figure and verdict that the report, the console and MLflow show."""

from dataclasses import dataclass, field
from typing import Literal

from harness.analysis.across import Across, Ranks
from harness.analysis.estimate import Verdict
from harness.analysis.validation import (
    BackTest,
    Fairness,
    Gain,
    SampleScores,
    SeenRows,
    Span,
    UnjudgedGap,
)
from harness.analysis.validation import Number as Number
from harness.analysis.validation import Scope as Scope
from harness.analysis.why import Driver, GapDetails, GapSource, Profile
from harness.machine import Machine
from harness.spec.knobs import Params, Value
from harness.spec.schema import Claim, Costs
from harness.study.protocol import Description
from harness.study.study import Failure, Unloaded

ClaimVerdict = Literal["supported", "refuted", "inconclusive", "not judged"]
Basis = Literal[
    "beats_baseline",
    "baseline_best",
    "undecided",
    "within_margin",
    "too_few",
    "not_compared",
    "none_finished",
]


@dataclass(frozen=True)
class Averages:
    """Over a model's outer folds."""

    mean: float  # of the metric that is tuned and ranked
    std: float
    scores: dict[str, Number]  # by metric
    rounds: float
    tune_seconds: float
    fit_seconds: float
    predict_seconds: float
    shared_tune_seconds: float = 0.0  # the part of `tune_seconds` that other boosters share


@dataclass(frozen=True)
class Standing:
    """A line of the leaderboard, which rests on the folds.

    A model with a failed fold has no rank and no score, nor has one that may have seen the rows.
    """

    dataset: str
    model: str
    metric: str
    rank: int | None
    folds: int  # that finished
    of: int
    averages: Averages | None = None
    low: Number = None
    high: Number = None


@dataclass(frozen=True)
class Lead:
    """A gap, turned so that more is better whatever the metric."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, difference: float, low: float, high: float, sign: int) -> "Lead":
        return cls(sign * difference, *sorted((sign * low, sign * high)))


@dataclass(frozen=True)
class Comparison:
    dataset: str
    model: str
    against: str
    metric: str
    difference: float  # the model's score minus the other's
    low: float
    high: float
    p: float
    verdict: Verdict
    family: int  # how many statements share its 5%
    rows_to_settle: int | None = None

    def lead(self, sign: int) -> Lead:
        return Lead.of(self.difference, self.low, self.high, sign)


@dataclass(frozen=True)
class Recommendation:
    dataset: str
    model: str | None  # None if no model finished
    contenders: list[str]  # the models that may be the best
    text: str
    basis: Basis
    best: str | None  # by score
    possible_lead: Number = None  # where the data cannot decide
    rows_to_settle: int | None = None
    scope: Scope = "cv"  # the rows that it rests on


@dataclass(frozen=True)
class JudgedClaim:
    text: str
    dataset: str
    claim: Claim  # with its metric filled in
    verdict: ClaimVerdict
    outlook: str | None
    quantity: Literal["score", "lead", "ratio", "difference"] | None = None
    estimate: Number = None
    low: Number = None
    high: Number = None
    p: Number = None


@dataclass(frozen=True)
class HoldoutScore:
    dataset: str
    model: str
    n: int
    score: Number
    low: Number
    high: Number
    scores: dict[str, Number]
    params: Params
    sha256: str


@dataclass(frozen=True)
class Finding:
    kind: Literal["rounds_ceiling", "overfits", "range_edge", "heavy_tail"]
    text: str


@dataclass(frozen=True)
class Curves:
    rounds: list[int]
    validation: list[Number]
    train: list[Number]
    chosen: int
    metric: str


@dataclass(frozen=True)
class Reliability:
    """By tenth of the predictions; with many classes, confidence and accuracy."""

    predicted: list[float]
    observed: list[float]
    spread: list[float]

    @property
    def largest_miss(self) -> float:
        return max(abs(p - o) for p, o in zip(self.predicted, self.observed, strict=True))


@dataclass(frozen=True)
class Roc:
    hits: list[Number]
    alarms: list[Number]


@dataclass(frozen=True)
class Diagnosis:
    curves: Curves | None
    calibration: Reliability
    roc: Roc | None
    knobs: dict[str, float]
    typical: Params
    out_of_bag: Number
    findings: list[Finding]


@dataclass(frozen=True)
class BiasVariance:
    model: str
    bias: float  # squared, plus noise
    variance: float
    true_bias: Number  # squared, where the truth is known
    bias_gap: Comparison | None = None
    variance_gap: Comparison | None = None


@dataclass(frozen=True)
class SweepScore:
    model: str
    value: Value
    score: float
    low: float
    high: float
    rounds: float
    tune_seconds: float
    fit_seconds: float
    predict_seconds: float
    at_ceiling: bool = False  # of its rounds


@dataclass(frozen=True)
class SweepAnswer:
    model: str
    best: Value
    worse: list[Value]  # the values that are shown not to be the best
    first: Value
    last: Value
    change: float  # of its score, from the first value to the last
    change_gap: Comparison | None  # that change against the baseline's


@dataclass(frozen=True)
class SegmentScore:
    scope: Scope
    column: str
    level: str
    rows: int
    model: str
    score: Number
    low: Number
    high: Number
    gap: Comparison | None


@dataclass(frozen=True)
class Period:
    scope: Scope
    period: str
    rows: int
    scores: dict[str, Number]


@dataclass(frozen=True)
class Stability:
    """The population stability index, from the training rows to the holdout."""

    scores: dict[str, float]
    features: dict[str, float]


@dataclass(frozen=True)
class Cases:
    """Some of the rows that were decided."""

    rows: int
    share: float
    bad: int
    bad_rate: Number
    low: Number = None  # of the bad rate
    high: Number = None


@dataclass(frozen=True)
class ModelDecisions:
    model: str
    gini: Number
    at_acceptance: Cases
    curve: list[Cases]
    cost: Number = None  # per case, at its own cut-off of least cost
    at_least_cost: Cases | None = None
    swap_in: Cases | None = None
    swap_out: Cases | None = None
    gini_low: Number = None
    gini_high: Number = None
    fewer_bad: Gain | None = None  # in the bad rate, at the spec's acceptance
    loss: Span | None = None  # per case, at the spec's acceptance
    saving: Gain | None = None
    least_loss: Span | None = None  # `cost`, with its interval
    least_saving: Gain | None = None
    cut_off: Number = None  # the highest probability that the final model accepts


@dataclass(frozen=True)
class Decisions:
    scope: Scope
    acceptance: float
    costs: Costs | None
    rates: list[float]
    models: list[ModelDecisions]
    equal_volume: bool = False  # 0.2.0 only aimed at the acceptance


@dataclass(frozen=True)
class Details:
    models: dict[str, Diagnosis]
    best_possible: Number
    gap: GapDetails | None
    effects: list[Profile]  # of the best model's top features, with its rival's
    bias_variance: list[BiasVariance]
    sweep: list[SweepScore]
    sweep_answers: list[SweepAnswer]
    segments: list[SegmentScore]
    periods: list[Period]
    drift: Stability | None
    decision: Decisions | None
    gap_failure: Failure | None = None


@dataclass(frozen=True, kw_only=True)
class DatasetSummary(Description):
    challenger: str | None
    holdout_looks: int | None
    details: Details | None


@dataclass(frozen=True)
class Summary:
    format: int
    name: str
    baseline: str
    recommendations: list[Recommendation]
    leaderboard: list[Standing]
    comparisons: list[Comparison]
    pooled: list[Comparison]  # the boosters' mean against the baseline, by dataset
    gap_sources: list[GapSource]  # where the gap to the baseline is shown to be real
    drivers: list[Driver]
    claims: list[JudgedClaim]
    ranks: Ranks | None
    holdout: list[HoldoutScore]
    holdout_comparisons: list[Comparison]
    failures: list[Failure]
    datasets: list[DatasetSummary]
    machines: list[Machine]  # that the timings came from
    unloaded: list[Unloaded] = field(default_factory=list)
    intervals: Literal["rows", "corrected_t"] = "rows"  # 0.2.0 used the corrected t
    across: Across | None = None
    holdout_pooled: list[Comparison] = field(default_factory=list)
    seen_rows: list[SeenRows] = field(default_factory=list)
    unjudged: list[UnjudgedGap] = field(default_factory=list)
    samples: list[SampleScores] = field(default_factory=list)
    back_tests: list[BackTest] = field(default_factory=list)
    fairness: list[Fairness] = field(default_factory=list)
