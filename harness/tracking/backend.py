"""Where MLflow keeps its runs: the server in MLFLOW_TRACKING_URI, or a file beside the results."""

import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from filelock import FileLock

from harness.errors import InputError
from harness.files import write_atomically
from harness.tracking.settings import borrowed_mlflow, import_mlflow
from harness.user_cache import cached

_PASSWORDS = (r"//[^:/]*:(.+)@", r"//[^:/]*:([^@]+)@", r"(?i)(?:password|pwd)(?:=|%3D)([^&;]+)")
_LOCATIONS = {"experiments": "artifact_location", "runs": "artifact_uri"}


def server_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def web_address() -> str | None:
    """The server's address without its credentials, if it is one that a browser can open."""
    found = re.match(r"(?i)(https?://)(?:.*@)?([^?#]*)", server_uri() or "")
    return "".join(found.groups()).rstrip("/") if found else None


def experiment_name(spec_name: str) -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME") or spec_name


def without_password(text: str) -> str:
    found = [match for pattern in _PASSWORDS for match in re.findall(pattern, server_uri() or "")]
    plain = {decode(secret) for secret in found for decode in (unquote, unquote_plus)}
    secrets = {*found, *plain, *map(quote, plain), *map(quote_plus, plain)}
    secrets.add(os.environ.get("MLFLOW_TRACKING_PASSWORD", ""))
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def cause_of(error: Exception) -> str:
    """One short line that is safe to print."""
    return without_password(str(error)).partition("\n")[0][:300]


def artifact_root(out: Path) -> str:
    return (out.resolve() / "mlartifacts").as_uri()


def store_path(out: Path) -> Path:
    return out.resolve() / "mlflow.db"


def embedded_uri(out: Path) -> str:
    """Create or migrate the store if need be, and point its artifacts at where it now is."""
    path = store_path(out)
    uri = _uri(path)
    with FileLock(out / ".mlflow.lock"), borrowed_mlflow() as mlflow:
        if not path.exists():
            write_atomically(path, cached(f"mlflow/{mlflow.__version__}.db", _blank_store))
        with closing(sqlite3.connect(path, timeout=60)) as database:
            if _is_outdated(database, path):
                _migrate(database, path)
            if _has_known_locations(database):
                with database:
                    _follow_move(database, artifact_root(out))
            else:
                _set_aside_moved(uri, artifact_root(out))
    return uri


def _uri(path: Path) -> str:
    """Only SQLAlchemy knows whether its version wants the path quoted."""
    from sqlalchemy.engine import URL, make_url

    uri = URL.create("sqlite", database=path.as_posix()).render_as_string()
    if make_url(uri).database != path.as_posix():
        raise InputError(f"SQLAlchemy before 2.1 cannot open {path}; upgrade it, or avoid the '?'.")
    return uri


def _blank_store() -> bytes:
    """MLflow replays every migration to make one, and can never open it if that is interrupted.

    So it is made once, aside. Its artifacts follow it to a results folder, as after any move.
    """
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "mlflow.db")
        SqlAlchemyStore(_uri(draft), artifact_root(draft.parent)).engine.dispose()
        return draft.read_bytes()


def _is_outdated(database: sqlite3.Connection, path: Path) -> bool:
    mlflow = import_mlflow()
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations

    migrations = ScriptDirectory(db_migrations.__path__[0])
    (revision,) = database.execute("select version_num from alembic_version").fetchone()
    if revision not in {script.revision for script in migrations.walk_revisions()}:
        raise InputError(
            f"a newer MLflow than this one ({mlflow.__version__}) wrote {path}; "
            "upgrade MLflow, or move that file away to start a new log."
        )
    return bool(revision != migrations.get_current_head())


def _migrate(database: sqlite3.Connection, path: Path) -> None:
    """An interrupted migration ruins a store, so migrate a copy. It returns in one transaction."""
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "mlflow.db")
        with closing(sqlite3.connect(draft)) as copy:
            database.backup(copy)
            command = [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", _uri(draft)]
            upgrade = subprocess.run(command, capture_output=True, text=True)
            if upgrade.returncode:
                cause = upgrade.stderr.strip().rpartition("\n")[2]
                raise InputError(f"MLflow cannot migrate {path}, which is unchanged: {cause}")
            copy.backup(database)


def columns_of(database: sqlite3.Connection, table: str) -> set[str]:
    return {name for (name,) in database.execute("select name from pragma_table_info(?)", [table])}


def _has_known_locations(database: sqlite3.Connection) -> bool:
    return all(
        {"experiment_id", column} <= columns_of(database, table)
        for table, column in _LOCATIONS.items()
    )


def _moved(location: str, root: str) -> str | None:
    """Where an experiment's artifacts are now, if its results folder was moved or copied."""
    before, found, rest = location.rpartition("/mlartifacts")
    then, now = (unquote(uri).removeprefix("file://") for uri in (before + found, root))
    return root + rest if found and then != now else None


def _follow_move(database: sqlite3.Connection, root: str) -> None:
    """MLflow records artifacts' absolute locations, so a copy would write to the original."""
    experiments = database.execute("select experiment_id, artifact_location from experiments")
    for number, location in experiments.fetchall():
        if moved := _moved(location, root):
            for table, column in _LOCATIONS.items():
                database.execute(
                    f"update {table} set {column} = replace({column}, ?, ?) "
                    "where experiment_id = ?",
                    (location, moved, number),
                )


def _set_aside_moved(uri: str, root: str) -> None:
    """MLflow's client cannot change a location, so each spec logs to a new experiment instead."""
    mlflow = import_mlflow()
    client = mlflow.MlflowClient(uri)
    for experiment in client.search_experiments(mlflow.entities.ViewType.ALL, max_results=50_000):
        number = experiment.experiment_id
        suffix = f" (moved, {number})"
        if _moved(experiment.artifact_location, root) and not experiment.name.endswith(suffix):
            if experiment.lifecycle_stage == "deleted":
                client.restore_experiment(number)
            client.rename_experiment(number, experiment.name + suffix)
