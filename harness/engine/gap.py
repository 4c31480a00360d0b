"""The tasks that trace a gap. They are planned last, once it is known which two models matter."""

import time
from dataclasses import dataclass, replace

from harness.data.dataset import Dataset
from harness.data.folds import make_folds
from harness.engine.probes import Probe
from harness.engine.selection import Half
from harness.engine.task import ResultOf, Task
from harness.engine.training import Fit, Predict
from harness.explain.effects import shares
from harness.explain.shapley import MOST_FEATURES
from harness.explain.tracing import Predictions, Trace, trace
from harness.seeds import seed_for


def half_refit(whole: Fit, pair: int, side: int, calibrated: bool) -> Predict:
    """The tuned model, on one side of a random split of its training rows."""
    seed = whole.encode.seed
    rows = replace(whole.encode.rows, half=Half(seed_for(seed, "halves", pair), side))
    encode = replace(whole.encode, rows=rows, seed=seed_for(seed, pair, side))
    return Predict(Fit(encode, whole.tune, calibrated))


@dataclass(frozen=True, eq=False)
class Gather(Task[Predictions]):
    """One model's predictions in the first repeat."""

    folds: tuple[Predict, ...]
    halves: tuple[Predict, ...]

    def run(self, data: Dataset, result_of: ResultOf) -> Predictions:
        folds = [result_of(each).values for each in self.folds]
        return Predictions(folds, [result_of(each).values for each in self.halves])


@dataclass(frozen=True, eq=False)
class TraceGap(Task[Trace]):
    stores = Trace

    data: str  # a fingerprint; it has the features of both models
    winner: Gather
    loser: Gather
    probes: tuple[Probe, ...]  # of both, to say which features are worth a look

    def run(self, data: Dataset, result_of: ResultOf) -> Trace:
        encode = self.winner.folds[0].fit.encode
        assert encode.rows.fold
        tests = [
            test for _, test in make_folds(data, len(self.winner.folds), encode.rows.fold.seed)
        ]
        used = shares([result_of(probe).effects for probe in self.probes])
        features = data.features[list(used)[:MOST_FEATURES]]
        blur_of = {probe.fit.key: result_of(probe).blur for probe in self.probes}
        blurs = [blur_of.get(each.fit.key) for each in self.loser.folds]
        models = result_of(self.winner), replace(result_of(self.loser), blurs=blurs)
        started = time.perf_counter()
        found = trace(features, data.weights_or_ones, data.units, tests, *models, encode.seed)
        return replace(found, seconds=time.perf_counter() - started)
