"""Which rows a round sees, and which features a tree or a split sees."""

from typing import Any

import numpy as np

from harness.gbm.jit import Array, inlined


class Sampler:
    def __init__(self, shape: tuple[int, ...], subsample: float, colsample: float, seed: int):
        self._n_rows, n_features = shape
        self._rng = np.random.default_rng(seed)
        self._subsample = subsample
        self._all_rows = np.ones(self._n_rows, np.bool_)
        self._all_features = np.arange(n_features)
        self.n_drawn = max(1, round(colsample * n_features))

    def draw_rows(self) -> Array:
        """A mask that holds each row with probability `subsample`, and at least one row."""
        if self._subsample == 1:
            return self._all_rows
        # Sixteen random bits a row are plenty, and four times as quick to draw as a double.
        bits = self._rng.bit_generator.random_raw(self._n_rows // 4 + 1)
        draws = np.asarray(bits).view(np.uint16)[: self._n_rows]
        in_bag = draws <= int(self._subsample * 2**16)
        return np.asarray(in_bag if in_bag.any() else draws == draws.min())

    def leave_to_splits(self) -> tuple[Array, int]:
        """All the features, and a seed with which each split of a tree draws its own."""
        return self._all_features, int(self._rng.bit_generator.random_raw()) >> 1

    def draw_features(self) -> Array:
        if self.n_drawn == len(self._all_features):
            return self._all_features
        features = self._all_features.copy()
        self._rng.shuffle(features)
        features[: self.n_drawn].sort()
        return features[: self.n_drawn]


@inlined
def next_state(state: Any) -> Any:
    """Knuth's 64-bit linear congruential generator, for draws inside kernels."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@inlined
def random_below(limit: int, state: Any) -> int:
    return int(np.int64(state >> np.uint64(33)) * limit >> 31)
