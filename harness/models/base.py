"""The contract between the harness and a model."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from harness.arrays import Array
from harness.errors import InputError
from harness.models.calibration import Calibration
from harness.models.native import check_names
from harness.spec.knobs import Params
from harness.spec.schema import Range, Space


@dataclass(eq=False)
class Sample:
    """Encoded rows. X is float32, finite or NaN; the classes in y are 0 to K - 1, all present."""

    X: Any
    y: Array
    weights: Array | None
    cache: dict[str, Any] = field(default_factory=dict)  # lets trials share binned copies


@dataclass(frozen=True)
class Setup:
    kind: str  # the name in the registry, or package.module:Class
    n_classes: int  # 0 for regression
    params: Params  # a value for each of the model's knobs
    native: Params = field(default_factory=dict)
    seed: int = 0
    threads: int = 1
    device: str = "cpu"
    quantile: float = 0.5
    monotonic: tuple[int, ...] = ()  # by column of X; empty where nothing is constrained

    @property
    def has_usual_loss(self) -> bool:
        return self.params["loss"] in (None, "squared_error", "log_loss")


@dataclass(frozen=True)
class Cost:
    """Rough seconds for one tree at typical settings, or for the fit of a model without trees."""

    each_tree: float
    each_value: float  # of the training rows x features
    measured: bool = True


class Surrogate(ABC):
    """A quick stand-in for a model on the inner folds. It only helps to choose the settings."""

    name: ClassVar[str]  # as a report calls it
    cost: ClassVar[Cost]
    screens_as: ClassVar[str | None] = None  # the kind of model whose screening this one shares

    @abstractmethod
    def can_imitate(self, setup: Setup) -> bool: ...

    @abstractmethod
    def stages(
        self, setup: Setup, train: Sample, watch: Sample, rounds: Sequence[int]
    ) -> Iterator[Array]:
        """Nearly what `Model.stages` would give."""

    def variations(self, params: Params) -> list[Params]:
        """Changes to the best trial that a shared screening cannot have judged for this model."""
        return []

    @abstractmethod
    def warm_up(self) -> None:
        """Pay one-off costs, so that they are not timed as part of a search."""


class Model(ABC):
    """Adapters import their library inside methods, so that planning a run stays quick."""

    defaults: ClassVar[Params] = {}  # the knobs that it has
    space: ClassVar[Space] = {}
    library_defaults: ClassVar[Params | None] = None  # changes that give what its library would
    first_trials: ClassVar[tuple[Params, ...]] = ({},)  # changes to the defaults
    losses: ClassVar[tuple[str, ...]] = ()  # for regression
    libraries: ClassVar[tuple[str, ...]] = ()  # modules whose versions can change a result
    has_knobs: ClassVar[bool] = True  # its params are the shared knobs, not names of its own
    learns: ClassVar[bool] = True  # False for existing scores and fitted models: never exported
    boosted: ClassVar[bool] = False
    surrogate: ClassVar[Surrogate | None] = None
    shares_screening: ClassVar[bool] = False  # it is what other models' surrogates screen as
    supports_monotonic: ClassVar[bool] = False
    # Most libraries set the leaves of these after growing the tree, which undoes the constraint.
    losses_without_monotonic: ClassVar[tuple[str, ...]] = ("absolute_error", "quantile")
    check_is_complete: ClassVar[bool] = False  # `native` values need no trial fit after `check`
    native_file: ClassVar[str | None] = None  # the file name for `save_native`
    refused_in_names: ClassVar[str] = r'[\[\]{}":,\s\x00-\x1f]'  # of the features in that file
    modules: AbstractContextManager[object] | None = None  # where a loaded export's team code is
    cost: ClassVar[Cost] = Cost(0.05, 5e-6, measured=False)
    fitted: ClassVar[tuple[str, ...]] = ()  # the attributes that `fit` leaves for `predict`

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abstractmethod
    def fit(self, train: Sample) -> None:
        """Train for exactly the `rounds` in the setup."""

    @abstractmethod
    def predict(self, X: Any) -> Array:
        """Probabilities (n_rows, n_classes), or values (n_rows,)."""

    def log_probabilities(self, X: Any) -> Array:
        """What a calibration starts from."""
        return np.asarray(np.log(np.maximum(self.predict(X), np.finfo(float).tiny)))

    def stages(self, train: Sample, watch: Sample, rounds: Sequence[int]) -> Iterator[Array]:
        """Predictions for `watch` after each number of rounds, trained only when asked for."""
        self.fit(train)
        yield self.predict(watch.X)

    def out_of_bag(self, train: Sample) -> Array | None:
        """Predictions for the training rows by the parts of the model that did not see them."""
        return None

    def to_state(self) -> dict[str, Any]:
        """What an export keeps: plain data and the library's own objects, but none of ours."""
        return {name: getattr(self, name) for name in self.fitted}

    def restore(self, state: dict[str, Any]) -> None:
        """Take the result of `to_state` in place of a fit."""
        for name in self.fitted:
            setattr(self, name, state[name])

    def save_native(self, path: Path, names: list[str], calibration: Calibration | None) -> "Model":
        """Write the library's own format, calibration included, and return it as read back."""
        raise NotImplementedError

    @classmethod
    def defaults_for(cls, n_classes: int, n_features: int) -> Params:
        return cls.defaults

    @classmethod
    def fit_bytes(cls, fixed: Params, space: Space, n_rows: int, n_classes: int) -> float:
        """The most memory that a fit needs beyond the data; 0 where that is of no account."""
        return 0.0

    @classmethod
    def reads_frames(cls, kind: str, classifies: bool) -> bool:
        """Whether X should be the table of numbers and categories, not yet encoded."""
        return False

    @classmethod
    def check(cls, setup: Setup) -> None:
        """Refuse, before any training, what the library would ignore or fail on."""
        check_names(setup.native, allowed=(), taken=())

    @classmethod
    def check_device(cls) -> None:
        """Refuse `device: cuda` unless it will really be used."""
        raise InputError("only xgboost can run on a GPU.", "device")

    @classmethod
    def outside_code(cls, kind: str) -> tuple[list[Path], list[str]]:
        """Files and distributions, beyond harness and `libraries`, that decide its results."""
        return [], []

    @classmethod
    def team_modules(cls, kind: str) -> dict[str, Path]:
        """The sources, by name, without which an export cannot predict."""
        return {}

    @classmethod
    def bundled_files(cls, kind: str) -> dict[Path, Path]:
        """The team's files that an exported folder carries, by their place in it."""
        return {}

    @classmethod
    def warm_up(cls) -> None:
        """Pay one-off costs, so that they are not timed as part of a fit."""
        for library in cls.libraries:
            importlib.import_module(library)


class Booster(Model, ABC):
    """What boosters share, so that none is favoured by its starting point or its space."""

    boosted = True
    space: ClassVar[Space] = {
        "learning_rate": Range(low=0.01, high=0.3, log=True),
        "rounds": Range(low=100, high=1000),
        "max_depth": Range(low=2, high=8),
        "subsample": Range(low=0.5, high=1.0),
        "colsample": Range(low=0.2, high=1.0),
        "min_samples_leaf": Range(low=2, high=100, log=True),
        "l2": Range(low=0.01, high=30.0, log=True),
    }
    first_trials: ClassVar[tuple[Params, ...]] = (
        {},
        {"learning_rate": 0.03, "max_depth": 3, "subsample": 0.7, "colsample": 0.5},
        {"learning_rate": 0.04, "max_depth": 8, "subsample": 0.8, "colsample": 0.7},
        {
            "learning_rate": 0.02,
            "max_depth": 6,
            "subsample": 0.8,
            "colsample": 0.3,
            "min_samples_leaf": 5,
        },
    )


def booster_defaults(*lacking: str) -> Params:
    defaults = {
        "learning_rate": 0.05,
        "rounds": 1000,
        "max_depth": 5,
        "max_leaves": None,
        "subsample": 1.0,
        "colsample": 1.0,
        "min_samples_leaf": 20,
        "l2": 1.0,
        "loss": None,  # log-loss for classes, squared error for numbers
        "patience": None,
    }
    return {knob: value for knob, value in defaults.items() if knob not in lacking}


def huber_delta(y: Array) -> float:
    """Huber's usual 1.345 robust standard deviations, for libraries that want a fixed bend."""
    deviations = np.abs(y - np.median(y))
    return float(1.345 * 1.4826 * (np.median(deviations) or deviations.mean() or 1))
