"""Which rows a round sees, and which features a tree sees."""

import numpy as np

from harness.gbm.jit import Array


class Sampler:
    def __init__(self, shape: tuple[int, ...], subsample: float, colsample: float, seed: int):
        self._n_rows, n_features = shape
        self._rng = np.random.default_rng(seed)
        self._subsample = subsample
        self._all_rows = np.ones(self._n_rows, np.bool_)
        self._all_features = np.arange(n_features)
        self._n_drawn = max(1, round(colsample * n_features))

    def draw_rows(self) -> Array:
        """A mask that holds each row with probability `subsample`, and at least one row."""
        if self._subsample == 1:
            return self._all_rows
        # Sixteen random bits a row are plenty, and four times as quick to draw as a double.
        bits = self._rng.bit_generator.random_raw(self._n_rows // 4 + 1)
        draws = np.asarray(bits).view(np.uint16)[: self._n_rows]
        in_bag = draws <= int(self._subsample * 2**16)
        return np.asarray(in_bag if in_bag.any() else draws == draws.min())

    def draw_features(self) -> Array:
        if self._n_drawn == len(self._all_features):
            return self._all_features
        features = self._all_features.copy()
        self._rng.shuffle(features)
        features[: self._n_drawn].sort()
        return features[: self._n_drawn]
