"""`Study`: what one revision of a run produced. All judging starts from it alone."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from harness.arrays import Array
from harness.errors import InputError
from harness.explain.effects import Effects
from harness.explain.tracing import Trace
from harness.machine import Machine
from harness.records import as_record, pack, unpack
from harness.search.history import SearchHistory
from harness.spec.knobs import Params, Value
from harness.spec.schema import Spec
from harness.study.manifest import Manifest
from harness.study.protocol import Protocol

STUDY_FORMAT = 1


@dataclass(frozen=True)
class Timing:
    tune_seconds: float
    fit_seconds: float
    predict_seconds: float
    explain_seconds: float
    library_seconds: float  # the part of all those that was spent inside the model's library
    machines: list[Machine]  # two, if the model was refitted elsewhere than it was tuned
    shared_tune_seconds: float = 0.0  # the part of `tune_seconds` that other boosters share


@dataclass(frozen=True, eq=False)
class Cell:
    """One model, tuned and refitted on one outer fold."""

    predictions: Array  # probabilities (n_test, n_classes), or values (n_test,)
    scores: dict[str, float]  # by metric
    training_score: float | None  # of the ranked metric, on the first repeat
    n_train: int
    params: Params
    search: SearchHistory
    effects: Effects | None  # in the first repeat
    out_of_bag: float | None
    timing: Timing

    @property
    def rounds(self) -> int | None:
        return self.params.get("rounds")

    def cost(self, name: str) -> float:
        """`rounds`, or one of its timings."""
        return float(self.rounds or 0) if name == "rounds" else float(getattr(self.timing, name))


@dataclass(frozen=True)
class Failure:
    dataset: str
    model: str
    repeat: int
    fold: int
    task: str
    error: str


@dataclass(frozen=True)
class SweepPoint:
    value: Value
    cells: list[Cell | Failure]


@dataclass(frozen=True, eq=False)
class OnHoldout:
    """The final model, which `harness export` writes."""

    predictions: Array
    scores: dict[str, float]
    params: Params
    sha256: str
    development: dict[str, float] | None = None  # its scores on the rows that it was fitted to


@dataclass(frozen=True, eq=False)
class ModelStudy:
    name: str
    key: str  # changes exactly when one of its results can
    cells: list[Cell | Failure]  # one for each of the protocol's folds
    sweep: list[SweepPoint]
    halves: list[Array]  # by fold of the first repeat: (n_pairs, 2, n_test[, n_classes])
    holdout: OnHoldout | None
    failures: list[Failure]
    # In a suite: the ranked metric at its library's defaults, by fold of the first repeat.
    untuned_scores: list[float] = field(default_factory=list)
    untuned_timings: list[Timing] = field(default_factory=list)

    @property
    def finished(self) -> list[Cell]:
        return whole(self.cells)


def whole(cells: list[Cell | Failure]) -> list[Cell]:
    """All the cells, or none if one failed: a mean over fewer folds would compare with nothing."""
    finished = [cell for cell in cells if isinstance(cell, Cell)]
    return finished if len(finished) == len(cells) else []


@dataclass(frozen=True, eq=False)
class TracedGap:
    """Between the baseline and the best of the other models."""

    winner: str
    loser: str
    trace: Trace


@dataclass(frozen=True, eq=False)
class DatasetStudy:
    protocol: Protocol
    models: dict[str, ModelStudy]  # in order of name
    gap: TracedGap | None
    shifts: dict[str, Array]  # by feature: rows in each bin, in training and in the holdout
    holdout_looks: int | None  # how many specs have been scored on its holdout
    gap_failure: Failure | None = None  # why it has no `gap`, where one was planned

    def out_of_fold(self, model: str) -> Array:
        """A model's predictions for the protocol's `tested` rows."""
        pairs = zip(self.protocol.folds, self.models[model].finished, strict=True)
        return np.concatenate([cell.predictions for fold, cell in pairs if fold.repeat == 0])


@dataclass(frozen=True)
class Unloaded:
    """A dataset of the spec that the run had to do without."""

    name: str
    reason: str


@dataclass(frozen=True, eq=False)
class Study:
    manifest: Manifest
    datasets: list[DatasetStudy]  # those that loaded, in the spec's order
    unloaded: list[Unloaded] = field(default_factory=list)

    @cached_property
    def spec(self) -> Spec:
        return Spec.model_validate(self.manifest.spec)

    @property
    def by_name(self) -> list[DatasetStudy]:
        """In the order of the result files, which does not depend on the spec's."""
        return sorted(self.datasets, key=lambda dataset: dataset.protocol.name)

    def to_bytes(self) -> bytes:
        return pack({"format": STUDY_FORMAT, "study": self})

    @classmethod
    def read(cls, path: Path) -> "Study":
        try:
            header, _ = unpack(path)
        except Exception as error:  # a damaged archive can fail in many ways
            raise InputError(f"cannot read {path} ({error}); run its spec again.") from None
        if header["format"] > STUDY_FORMAT:
            raise InputError(
                f"{path} was written by a later version of harness; upgrade to read it."
            )
        return as_record(cls, header["study"])
