"""The scratch GBM as a surrogate for a slower booster, whose habits it takes on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from harness.arrays import Array
from harness.models.base import Cost, Sample, Setup, Surrogate
from harness.models.scratch_gbm import ScratchGBM
from harness.spec.knobs import Params


@dataclass(frozen=True)
class ScratchSurrogate(Surrogate):
    """Its fields are the ways in which a library differs from the scratch GBM."""

    name: ClassVar[str] = "the scratch GBM"
    cost: ClassVar[Cost] = ScratchGBM.cost
    screens_as: ClassVar[str] = "scratch_gbm"

    columns_by_split: bool = False  # it draws columns for each split, not for each tree
    first_order_splits: bool = False
    min_hessian: float = 0.0  # of a leaf
    # What it multiplies the Hessians by, with K classes and K above 2.
    softmax_factor: Literal["1", "2", "K / (K - 1)"] = "1"

    def can_imitate(self, setup: Setup) -> bool:
        """Each library has a version of its own of every other loss."""
        return setup.has_usual_loss and not setup.native and setup.device == "cpu"

    def stages(
        self, setup: Setup, train: Sample, watch: Sample, rounds: Sequence[int]
    ) -> Iterator[Array]:
        # A library that lacks one of these knobs behaves as if it had this value.
        params: Params = {"subsample": 1.0, "min_samples_leaf": 1, "l2": 0.0} | setup.params
        # Larger Hessians act as a lower rate and lower penalties do.
        factor = self._hessian_factor(setup.n_classes)
        params |= {name: params[name] / factor for name in ("learning_rate", "l2")}
        model = ScratchGBM(replace(setup, params=params))
        model.habits = {
            "columns_by_split": self.columns_by_split,
            "first_order_splits": self.first_order_splits and setup.n_classes > 0,
            "min_hessian": self.min_hessian / factor,
        }
        return model.stages(train, watch, rounds)

    def variations(self, params: Params) -> list[Params]:
        """A tree that draws for each split still meets every column, so it can bear fewer."""
        if self.columns_by_split and "colsample" in params:
            return [{"colsample": 0.4 * params["colsample"]}]
        return []

    def _hessian_factor(self, n_classes: int) -> float:
        if n_classes <= 2:
            return 1.0
        return {"1": 1.0, "2": 2.0, "K / (K - 1)": n_classes / (n_classes - 1)}[self.softmax_factor]

    def warm_up(self) -> None:
        ScratchGBM.warm_up()
