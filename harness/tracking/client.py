"""MLflow's client, made to wait for a server that asks it to slow down."""

import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

_PAUSES = (0.25, 0.5, 1, 2, 4, 8, 16, 32)  # seconds; together they outlast a limit per minute
_LONGEST_PAUSE = 60

Run = Any  # MLflow's record of a run, as it was when it was read


class Client:
    """Has every method of `MlflowClient`. Once `stopped` is set, each of them raises.

    MLflow's own retries cannot tell a busy server from a dead one, so they are off. A request that
    met HTTP 429 was not carried out, so even one that creates a run is safe to send again.
    """

    def __init__(self, client: Any, stopped: threading.Event | None = None) -> None:
        self._client, self._stopped = client, stopped or threading.Event()
        self._refusals = 0  # in a row

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return partial(self._call, getattr(self._client, name))

    def _call(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        while not self._stopped.is_set():
            try:
                result = method(*arguments, **options)
            except Exception as error:
                asked = _wait_asked(error)
                if asked is None or asked > _LONGEST_PAUSE or self._refusals == len(_PAUSES):
                    raise
                self._stopped.wait(max(asked, _PAUSES[self._refusals]))
                self._refusals += 1
            else:
                self._refusals = 0
                return result
        raise InterruptedError("the run was interrupted")

    def runs(self, experiment_id: str, condition: str, deleted_too: bool = False) -> Iterator[Run]:
        """The newest first."""
        from mlflow.entities import ViewType

        kind, token = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY, None
        while True:
            page = self.search_runs([experiment_id], condition, kind, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def attach(self, run: Run, folder: str, files: dict[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in files.items():
                Path(scratch, name).write_bytes(content)
            self.attach_folder(run, folder, Path(scratch))

    def attach_folder(self, run: Run, folder: str, source: Path) -> None:
        """`log_artifacts` remembers where a run kept its files, even after a store has moved."""
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        place = get_artifact_repository(run.info.artifact_uri, self._client.tracking_uri)
        for file in sorted(filter(Path.is_file, source.rglob("*"))):  # each may be asked to wait
            inside = Path(folder, file.parent.relative_to(source)).as_posix()
            self._call(place.log_artifact, str(file), inside)


def _wait_asked(error: Exception) -> float | None:
    """The seconds in the Retry-After of an HTTP 429, or 0 without one. None for any other error."""
    # MLflow's error keeps only the response's body, in which a gateway may say anything.
    *_, (raiser, _) = traceback.walk_tb(error.__traceback__)
    response: Any = raiser.f_locals.get("response")
    if getattr(response, "status_code", None) == 429:
        seconds = response.headers.get("Retry-After", "")
        return float(seconds) if seconds.isdecimal() else 0
    return 0 if "too many 429" in str(error) else None  # urllib3's words, for an artifact


def is_deleted(run: Run) -> bool:
    return bool(run.info.lifecycle_stage == "deleted")
