"""A plan together with the outcomes that it has so far."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from harness.arrays import Array
from harness.models.predictor import Predictor
from harness.runner.plan import Comparison, Entry, Job, Plan, rows_for
from harness.runner.tasks import Outcome
from harness.seeds import digest

PHASES = ("tune", "fit", "predict", "explain", "library")


class Run:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.outcomes: dict[str, Outcome] = {}  # by key
        self._scores: dict[tuple[str, str], dict[str, float]] = {}
        self._holdout: dict[tuple[str, str], Array] = {}

    def ok(self, jobs: Iterable[Job]) -> bool:
        return all(job.key in self.outcomes and not self.outcomes[job.key].error for job in jobs)

    def values(self, job: Job) -> dict[str, Any]:
        return self.outcomes[job.key].values

    def predictions(self, job: Job) -> tuple[Array, Array]:
        """A cell's test positions, and its predictions for them."""
        arrays = self.outcomes[job.key].arrays
        return arrays["test"], arrays["predictions"]

    def scores(self, job: Job) -> dict[str, float]:
        """A finished cell's score under every metric."""
        if (job.dataset, job.key) not in self._scores:
            comparison = self.plan.comparisons[job.dataset]
            data, (test, predictions) = comparison.prepared.data, self.predictions(job)
            y, weights = data.y[test], data.weights_of(test)
            self._scores[job.dataset, job.key] = {
                name: metric(y, predictions, weights) for name, metric in comparison.metrics.items()
            }
        return self._scores[job.dataset, job.key]

    def costs(self, job: Job) -> dict[str, float]:
        values = self.values(job)
        seconds = {f"{phase}_seconds": values["seconds"].get(phase, 0.0) for phase in PHASES}
        return {"rounds": values["rounds"] or 0, **seconds}

    def row(self, job: Job) -> dict[str, Any]:
        """A cell's line in folds.csv."""
        comparison, outcome = self.plan.comparisons[job.dataset], self.outcomes[job.key]
        n_train, n_test = comparison.sizes[job.repeat * self.plan.spec.cv.folds + job.fold]
        params = json.dumps(outcome.values.get("params", {}), sort_keys=True)
        return job.names | {
            "status": "failed" if outcome.error else "ok",
            "n_train": outcome.values.get("n_train", n_train),
            "n_test": n_test,
            "rounds": outcome.values.get("rounds"),
            "params": params,
            **(dict.fromkeys(comparison.metrics) if outcome.error else self.scores(job)),
        }

    def model_bytes(self, entry: Entry) -> bytes:
        return self.outcomes[entry.final.key].arrays["model"].tobytes()

    def model_hash(self, entry: Entry) -> str:
        return hashlib.sha256(self.model_bytes(entry)).hexdigest()

    def holdout_predictions(self, comparison: Comparison, entry: Entry) -> Array | None:
        """By the very bytes that `harness export` writes."""
        prepared = comparison.prepared
        if prepared.holdout is None or not self.ok([entry.final]):
            return None
        if (comparison.name, entry.name) not in self._holdout:
            model = next(model for model in self.plan.spec.models if model.name == entry.name)
            features = rows_for(model, prepared, prepared.holdout).features
            pipeline = Predictor.from_bytes(self.model_bytes(entry)).pipeline
            self._holdout[comparison.name, entry.name] = pipeline.predict(features)
        return self._holdout[comparison.name, entry.name]

    def failures(self) -> list[dict[str, Any]]:
        halves = [job for _, entry in self.plan.entries() for job in entry.halves]
        return [
            job.names | {"task": str(job), "error": error}
            for job in self.plan.jobs() + halves
            if (error := self.outcomes[job.key].error)
        ]

    def entry_key(self, comparison: Comparison, entry: Entry) -> str:
        """Changes exactly when some score of this model on this dataset can."""
        holdout = comparison.prepared.holdout
        keys = [job.key for job in comparison.jobs_of(entry)]
        return digest(comparison.name, entry.name, keys, holdout and holdout.fingerprint)
