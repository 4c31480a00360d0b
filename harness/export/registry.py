"""Add an exported folder to MLflow's model registry, as a version of the run that justifies it."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.errors import InputError
from harness.study.manifest import Manifest
from harness.tracking import backend
from harness.tracking.client import Client, Run
from harness.tracking.owner import Owner
from harness.tracking.records import KEY
from harness.tracking.settings import import_mlflow


class Registration:
    """Making one finds the run, so that a slip is known before anything is trained or written."""

    def __init__(
        self, name: str, folder: Path, manifest: Manifest, dataset: str, model: str, key: str | None
    ) -> None:
        """`key` names the model's results, which can outlast a revision. 0.2.0 stored none."""
        if not re.fullmatch(r"[^\s/:@?#%]([^/:@?#%]{0,200}[^\s/:@?#%])?", name):
            raise InputError(
                f"models:/{name}/1 would not load; register a name with none of / : @ ? # %."
            )
        out, server = folder.resolve().parent, backend.server_uri()
        self.name = name
        self._tags = {"revision": manifest.revision, "dataset": dataset, "model": model}
        self._uri = server or (
            backend.embedded_uri(out) if backend.store_path(out).exists() else ""
        )
        condition = f"tags.`{KEY}` = '{key}'" if key else f"tags.revision = '{manifest.revision}'"
        owner = Owner(folder, manifest.spec["name"], server is not None)
        with _reported():
            run = self._find_run(manifest.spec["name"], condition, owner) if self._uri else None
        if run is None:
            raise InputError(
                f"MLflow has no run of {model} on {dataset} at revision {manifest.revision}. Set "
                "MLFLOW_TRACKING_URI and MLFLOW_EXPERIMENT_NAME as they were for the run, or run "
                "its spec again, which logs it without training."
            )
        self._run = run

    @property
    def place(self) -> str:
        return backend.without_password(self._uri)

    def add(self, bundle: Path, sha256: str, description: str) -> str:
        """Returns the URI that loads the new version."""
        from mlflow.exceptions import MlflowException

        client, place = self._client, f"models/{uuid.uuid4().hex[:12]}"
        with _reported():
            client.attach_folder(self._run, place, bundle)
            try:
                client.create_registered_model(self.name)
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
            # By way of the run, whose location follows a results folder that is moved.
            version = client.create_model_version(
                self.name,
                f"runs:/{self._run.info.run_id}/{place}",
                self._run.info.run_id,
                self._tags | {"sha256": sha256},
                description=description,
            )
        return f"models:/{self.name}/{version.version}"

    def _find_run(self, spec_name: str, condition: str, owner: Owner) -> Run | None:
        self._client = client = Client(import_mlflow().MlflowClient(self._uri, self._uri))
        names = dict.fromkeys([backend.experiment_name(spec_name), spec_name])
        experiments = [e.experiment_id for e in map(client.get_experiment_by_name, names) if e]
        condition = f"tags.level = 'model' and {condition}"
        runs = client.search_runs(experiments, condition, max_results=50_000) if experiments else []
        own = [
            run
            for run in runs
            if all(run.data.params.get(key) == self._tags[key] for key in ("dataset", "model"))
        ]

        def fitness(run: Run) -> tuple[bool, bool]:
            """On a shared server, a colleague's folder may have the same results."""
            return owner.owns(run.data.tags, spec_name), run.data.tags.get("current") == "yes"

        return max(own, key=fitness, default=None)


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each store and each kind of artifact storage has its own errors
        raise RuntimeError(f"MLflow failed: {backend.cause_of(error)}") from None
