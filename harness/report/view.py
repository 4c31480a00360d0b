"""One dataset's part of the summary, arranged for writing about."""

from dataclasses import dataclass, field
from itertools import cycle

from harness.analysis.summary import (
    Averages,
    Comparison,
    DatasetSummary,
    Diagnosis,
    HoldoutScore,
    Lead,
    Recommendation,
    Standing,
    Summary,
)
from harness.analysis.validation import BackTest, Fairness, SampleScores, SeenRows
from harness.analysis.why import Driver, GapSource
from harness.metrics import METRICS, Metric
from harness.numerals import interval, number, score_scale

MAX_DRAWN = 12

# Okabe and Ito's colours, then Paul Tol's muted ones: both are made for colour-blind readers.
_USUAL = {
    "random_forest": "#009E73",
    "lightgbm": "#0072B2",
    "xgboost": "#D55E00",
    "scratch_gbm": "#CC79A7",
    "hist_gbm": "#E69F00",
    "sklearn_gbm": "#56B4E9",
}
_OTHERS = ("#000000", "#882255", "#999933", "#332288", "#888888", "#44AA99")


def colours_for(models: list[str]) -> dict[str, str]:
    free = [colour for name, colour in _USUAL.items() if name not in models]
    spare = cycle([*_OTHERS[:1], *free, *_OTHERS[1:]])
    return {model: _USUAL.get(model) or next(spare) for model in models}


@dataclass(frozen=True)
class View:
    dataset: DatasetSummary
    baseline: str
    recommendation: Recommendation
    pooled: Comparison | None
    board: dict[str, Standing]  # by model, best first
    pairs: list[Comparison]
    holdout: dict[str, HoldoutScore]
    holdout_pairs: list[Comparison]
    colours: dict[str, str]
    gap_sources: list[GapSource] = field(default_factory=list)
    drivers: dict[str, list[Driver]] = field(default_factory=dict)  # by model, largest first
    holdout_pooled: Comparison | None = None
    seen: dict[str, SeenRows] = field(default_factory=dict)  # by model
    samples: list[SampleScores] = field(default_factory=list)
    back_tests: list[BackTest] = field(default_factory=list)
    fairness: list[Fairness] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.dataset.name + " (synthetic)" * self.dataset.synthetic

    @property
    def metric(self) -> Metric:
        return METRICS[self.dataset.metric]

    @property
    def rests_on_holdout(self) -> bool:
        return self.recommendation.scope == "holdout"

    @property
    def standing(self) -> list[str]:
        """The models that the deciding rows judge, best first."""
        on_folds = [model for model, row in self.board.items() if row.averages]
        return list(self.holdout) if self.rests_on_holdout else on_folds

    @property
    def ranked(self) -> dict[str, Averages]:
        """The models that the folds judge, in the order of the deciding rows."""
        rows = [self.board[model] for model in (*self.standing, *self.board)]
        return {row.model: row.averages for row in rows if row.averages}

    @property
    def drawn(self) -> dict[str, Diagnosis]:
        """Diagnostics of as many models as have colours of their own."""
        details = self.dataset.details
        return dict(list(details.models.items())[:MAX_DRAWN]) if details else {}

    @property
    def gaps(self) -> dict[str, Comparison]:
        """Each model against the baseline."""
        return {pair.model: pair for pair in self.pairs if pair.against == self.baseline}

    @property
    def holdout_gaps(self) -> dict[str, Comparison]:
        return {pair.model: pair for pair in self.holdout_pairs if pair.against == self.baseline}

    @property
    def deciding_gaps(self) -> dict[str, Comparison]:
        return self.holdout_gaps if self.rests_on_holdout else self.gaps

    @property
    def deciding_pooled(self) -> Comparison | None:
        return self.holdout_pooled if self.rests_on_holdout else self.pooled

    @property
    def challenge(self) -> Comparison | None:
        """The gap of the best model besides the baseline, on the rows that decide."""
        gaps = self.deciding_gaps
        return next((gaps[model] for model in self.standing if model in gaps), None)

    def number(self, value: float | None, signed: bool = False) -> str:
        return number(value, signed, self.scale)

    def interval(self, low: float | None, high: float | None, signed: bool = False) -> str:
        return interval(low, high, signed, self.scale)

    def lead(self, pair: Comparison | None, labelled: bool = False) -> str:
        """Gaps are shown as leads, so that more is always better."""
        return lead_text(pair.lead(self.metric.sign), self.scale, labelled) if pair else "n/a"

    @property
    def scale(self) -> float | None:
        best = self.recommendation.best
        if best is None:
            return score_scale(None, self.metric.sign)
        score = self.holdout[best].score if self.rests_on_holdout else self.ranked[best].mean
        return score_scale(score, self.metric.sign)


def lead_text(lead: Lead, like: float | None, labelled: bool = False) -> str:
    span = "95% interval " * labelled + interval(lead.low, lead.high, True, like)
    return f"{number(lead.value, True, like)} ({span})"


def views(summary: Summary) -> list[View]:
    colours = colours_for(list(summary.datasets[0].models))
    pooled = {gap.dataset: gap for gap in summary.pooled}
    later = {gap.dataset: gap for gap in summary.holdout_pooled}
    by_name = {
        each.name: View(
            *(each, summary.baseline, chosen, pooled.get(each.name), {}, [], {}, [], colours),
            holdout_pooled=later.get(each.name),
        )
        for each, chosen in zip(summary.datasets, summary.recommendations, strict=True)
    }
    for standing in summary.leaderboard:
        by_name[standing.dataset].board[standing.model] = standing
    for score in summary.holdout:
        by_name[score.dataset].holdout[score.model] = score
    for pair in summary.comparisons:
        by_name[pair.dataset].pairs.append(pair)
    for pair in summary.holdout_comparisons:
        by_name[pair.dataset].holdout_pairs.append(pair)
    for source in summary.gap_sources:
        by_name[source.dataset].gap_sources.append(source)
    for driver in summary.drivers:
        by_name[driver.dataset].drivers.setdefault(driver.model, []).append(driver)
    for seen in summary.seen_rows:
        by_name[seen.dataset].seen[seen.model] = seen
    for scores in summary.samples:
        by_name[scores.dataset].samples.append(scores)
    for test in summary.back_tests:
        by_name[test.dataset].back_tests.append(test)
    for outcomes in summary.fairness:
        by_name[outcomes.dataset].fairness.append(outcomes)
    return list(by_name.values())
