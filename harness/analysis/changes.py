"""`Changes`: what became of each model between two revisions, and whether that passes a gate."""

from dataclasses import dataclass, field
from typing import Literal

from harness.analysis.estimate import Verdict
from harness.analysis.pairing import Pairing
from harness.analysis.summary import Lead, Number, Scope
from harness.metrics import METRICS
from harness.study.edits import Edit

CHANGES_FORMAT = 1

ChangeVerdict = (
    Verdict | Literal["unchanged", "diverged", "added", "vanished", "failed", "not compared"]
)


@dataclass(frozen=True)
class Change:
    dataset: str
    scope: Scope
    model: str
    metric: str
    verdict: ChangeVerdict
    old: Number = None  # on the paired rows, where rows are paired
    new: Number = None
    difference: Number = None  # new minus old
    low: Number = None
    high: Number = None
    p: Number = None

    @property
    def gain(self) -> Lead | None:
        """The difference, turned so that more is better whatever the metric."""
        if self.difference is None or self.low is None or self.high is None:
            return None
        return Lead.of(self.difference, self.low, self.high, METRICS[self.metric].sign)


@dataclass(frozen=True)
class Footing:
    """How the two sides of a dataset's folds, or of its holdout, were set against each other."""

    dataset: str
    scope: Scope
    pairing: Pairing
    old_name: str  # of the dataset
    old_metric: str  # that the old side was tuned for
    reweighted: bool


@dataclass(frozen=True)
class Gate:
    by: float
    outcome: Literal["passed", "failed", "undecided"]
    reasons: list[Change]  # those that failed it, or else those that left it undecided


@dataclass(frozen=True)
class Compared:
    name: str
    revision: str
    commit: str | None
    guessed: bool = False  # it was taken for the previous revision from the times of files


@dataclass(frozen=True)
class Changes:
    format: int
    old: Compared
    new: Compared
    edits: list[Edit]
    footings: list[Footing]
    changes: list[Change]
    gate: Gate | None = None
    unloaded: list[str] = field(default_factory=list)  # the datasets that `new` had to do without


def deciding(changes: list[Change]) -> list[Change]:
    """A holdout's interval is about two particular fits, which a new seed alone can tell apart.
    So it counts only for a model that is not judged on the folds."""
    on_folds = {(each.dataset, each.model) for each in changes if each.scope == "cv"}
    return [c for c in changes if c.scope == "cv" or (c.dataset, c.model) not in on_folds]


def gate(changes: list[Change], by: float) -> Gate:
    counted = deciding(changes)

    def fails(change: Change) -> bool:
        if change in counted and (gain := change.gain):
            return (gain.high < 0 or change.verdict == "diverged") and gain.value < -by
        return change.verdict in ("failed", "vanished")

    if reasons := list(filter(fails, changes)):
        return Gate(by, "failed", reasons)
    unjudged = [each for each in counted if each.verdict == "not compared"]
    return Gate(by, "undecided" if unjudged else "passed", unjudged)
