"""For the sweep over `features`: keep only those that matter most in a fold's training rows."""

from dataclasses import dataclass, replace

import numpy as np

from harness.data.dataset import Dataset
from harness.engine.task import ResultOf, Task
from harness.engine.training import Encode, Encoded
from harness.models.encoding import learn_codes

RANKER = "scratch_gbm"


@dataclass(frozen=True)
class FeatureRanking:
    features: list[str]  # the most useful first


@dataclass(frozen=True, eq=False)
class RankFeatures(Task[FeatureRanking]):
    """By the gain of a quick booster's splits. Every model gets the same ranking."""

    stores = FeatureRanking

    encode: Encode  # for its rows, its seed and the ranker's versions

    def run(self, data: Dataset, result_of: ResultOf) -> FeatureRanking:
        from harness.gbm import GBMClassifier, GBMRegressor

        train, seed = self.encode.rows.of(data, self.encode.seed)[0], self.encode.seed
        codes, X = learn_codes(train, seed)
        gains = np.zeros(X.shape[1])
        if np.ptp(train.y):
            booster = (GBMClassifier if train.labels else GBMRegressor)(
                n_estimators=100, learning_rate=0.1, max_depth=4, random_state=seed, n_jobs=1
            )
            gains = booster.fit(X, train.y, sample_weight=train.weights).feature_importances_
        owners = [index for index, code in enumerate(codes) for _ in code.outputs]
        order = np.argsort(-np.bincount(owners, gains, len(codes)), kind="stable")
        return FeatureRanking([codes[index].name for index in order])


@dataclass(frozen=True, eq=False)
class EncodeBest(Encode):
    ranking: RankFeatures
    count: int

    def run(self, data: Dataset, result_of: ResultOf) -> Encoded:
        best = data.features.columns.isin(result_of(self.ranking).features[: self.count])
        return super().run(replace(data, features=data.features.loc[:, best]), result_of)
