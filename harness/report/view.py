"""One dataset's part of the summary, arranged for writing about."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from harness.metrics import METRICS, Metric
from harness.report.blocks import interval, number

Record = dict[str, Any]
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
    dataset: Record
    baseline: str
    board: dict[str, Record]  # by model, best first
    pairs: list[Record]
    holdout: dict[str, Record]
    colours: dict[str, str]

    @property
    def name(self) -> str:
        return str(self.dataset["name"] + " (synthetic)" * self.dataset["synthetic"])

    @property
    def metric(self) -> Metric:
        return METRICS[self.dataset["metric"]]

    @property
    def details(self) -> Record:
        return self.dataset["details"] or {}

    @property
    def ranked(self) -> list[str]:
        return [model for model, row in self.board.items() if row["rank"]]

    @property
    def drawn(self) -> dict[str, Record]:
        """Diagnostics of as many models as have colours of their own."""
        return {model: self.details["models"][model] for model in self.ranked[:MAX_DRAWN]}

    @property
    def gaps(self) -> dict[str, Record]:
        """Each model against the baseline."""
        return {pair["model"]: pair for pair in self.pairs if pair["against"] == self.baseline}

    def number(self, value: float | None, signed: bool = False) -> str:
        return number(value, signed, self._scale)

    def interval(self, low: float | None, high: float | None, signed: bool = False) -> str:
        return interval(low, high, signed, self._scale)

    def gap(self, pair: Record | None) -> str:
        if not pair:
            return "n/a"
        return (
            f"{self.number(pair['difference'], True)} "
            f"({self.interval(pair['low'], pair['high'], True)})"
        )

    @property
    def _scale(self) -> float | None:
        best = self.board[self.ranked[0]]["mean"] if self.ranked else None
        return 0.5 if self.metric.sign > 0 else best


def views(summary: Record, colours: dict[str, str]) -> list[View]:
    parts: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for key in ("leaderboard", "comparisons", "holdout"):
        for record in summary[key]:
            parts[record["dataset"]][key].append(record)
    return [
        View(
            dataset=dataset,
            baseline=summary["baseline"],
            board={row["model"]: row for row in parts[dataset["name"]]["leaderboard"]},
            pairs=parts[dataset["name"]]["comparisons"],
            holdout={row["model"]: row for row in parts[dataset["name"]]["holdout"]},
            colours=colours,
        )
        for dataset in summary["datasets"]
    ]
