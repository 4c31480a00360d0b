"""Where MLflow keeps its runs: the server in MLFLOW_TRACKING_URI, or a file beside the results."""

import logging
import os
import re
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from filelock import FileLock

from harness.store.files import write_atomically

VIEW = "models"  # the name of the saved view of the runs table
PRIVATE = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "1", "MLFLOW_MODEL_CATALOG_URI": ""}
# Left alone, MLflow waits four minutes for a dead server, and may create a run twice by retrying.
_IMPATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}


def import_mlflow() -> Any:
    for name, value in (PRIVATE | _IMPATIENT).items():
        os.environ.setdefault(name, value)
    import mlflow

    for name in ("mlflow", "alembic"):  # its warnings can quote a URI, password and all
        logging.getLogger(name).setLevel(logging.ERROR)
    return mlflow


def server_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def without_password(text: str) -> str:
    match = re.match(r"[^/]*//[^:/]*:(.+)@", server_uri() or "")
    secrets = [match[1], unquote(match[1])] if match else []
    for secret in filter(None, [*secrets, os.environ.get("MLFLOW_TRACKING_PASSWORD")]):
        text = text.replace(secret, "***")
    return text


def artifact_root(out: Path) -> str:
    return (out.resolve() / "mlartifacts").as_uri()


def store_path(out: Path) -> Path:
    return out.resolve() / "mlflow.db"


def embedded_uri(out: Path) -> str:
    """Create the store if need be, and point its artifacts at where the folder now is."""
    path = store_path(out)
    with FileLock(out / ".mlflow.lock"):
        if not path.exists():
            _create(path)
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            _follow_move(database, artifact_root(out))
    return _uri(path)


def _uri(path: Path) -> str:
    return f"sqlite:///{quote(path.as_posix(), safe='/:')}"


def _create(path: Path) -> None:
    """Build it aside: MLflow can never open a store whose creation was interrupted."""
    import_mlflow()
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "mlflow.db")
        SqlAlchemyStore(_uri(draft), artifact_root(path.parent)).engine.dispose()
        write_atomically(path, draft.read_bytes())


def _follow_move(database: sqlite3.Connection, root: str) -> None:
    """MLflow records artifacts' absolute locations, so a copy would write to the original."""
    for number, location in database.execute(
        "select experiment_id, artifact_location from experiments"
    ).fetchall():
        before, found, rest = location.rpartition("/mlartifacts")
        if found and unquote(before + found).removeprefix("file://") != unquote(root).removeprefix(
            "file://"
        ):
            for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                database.execute(
                    f"update {table} set {column} = replace({column}, ?, ?) where "
                    f"experiment_id = ?",
                    (location, root + rest, number),
                )
