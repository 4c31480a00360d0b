"""Stores from other versions of MLflow, and passwords in its messages."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness.tracking import backend, bulk, ui
from harness.tracking.settings import import_mlflow
from tests.helpers import cli, free_port, mlflow_runs
from tests.tracking.studies import logged, small


def sql(out, *statements):
    with closing(sqlite3.connect(backend.store_path(out))) as database, database:
        return [database.execute(statement).fetchall() for statement in statements][-1]


def test_an_older_store_is_migrated_whole_or_not_at_all(out, monkeypatch):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    store = backend.store_path(out)
    sql(
        out,
        "insert into experiments (name, artifact_location, lifecycle_stage) "
        "values ('study', 'elsewhere', 'active')",
    )
    command.downgrade(_get_alembic_config(f"sqlite:///{store}"), "-2")
    old = store.read_bytes()

    def interrupted(command, **options):
        sql(Path(command[-1].removeprefix("sqlite:///")).parent, "drop table runs")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "run", interrupted)
        with pytest.raises(KeyboardInterrupt):
            backend.embedded_uri(out)
    assert store.read_bytes() == old
    assert list(ui.links(out, free_port())) == ["study"]


def test_new_stores_are_copies_of_one_blank_with_their_own_artifacts(folder, blank, monkeypatch):
    built = []
    monkeypatch.setattr(backend, "_blank_store", lambda: built.append(1) or blank)
    # No cache can be made below a file.
    for name, cache, n_built in [("a", "cache", 1), ("b", "cache", 1), ("c", "loans.csv", 2)]:
        monkeypatch.setenv("XDG_CACHE_HOME", str(folder / cache))
        backend.embedded_uri(out := folder / name)
        default = sql(out, "select artifact_location from experiments")
        assert (default, len(built)) == ([(f"{backend.artifact_root(out)}/0",)], n_built)


def test_a_newer_store_is_left_alone(out):
    sql(out, "update alembic_version set version_num = 'ffffffffffff'")
    before, refused = (
        backend.store_path(out).read_bytes(),
        cli("ui", "--out", out, "--port", free_port()),
    )
    assert (refused.exit_code, "upgrade MLflow" in refused.output) == (2, True)
    assert backend.store_path(out).read_bytes() == before


def test_unknown_tables_are_written_by_mlflows_client(out, monkeypatch):
    assert bulk.knows_schema(backend.store_path(out))
    sql(out, "alter table metrics add column unit text")
    monkeypatch.setattr("harness.tracking.writer.insert_children", None)
    logged(small(), out)
    assert [run.info.status for run in mlflow_runs(out)[1]] == ["FINISHED"] * 8
    assert {path.name for path in Path().iterdir()} == {"loans.csv", out.name}


def test_a_moved_store_with_unknown_tables_starts_its_experiments_anew(out, monkeypatch):
    client = import_mlflow().MlflowClient(backend.embedded_uri(out))
    client.create_experiment("here", f"{backend.artifact_root(out)}/1")
    client.create_experiment("study", f"{backend.artifact_root(Path('original'))}/2")
    monkeypatch.setattr(backend, "columns_of", lambda database, table: set())
    for _ in range(2):
        backend.embedded_uri(out)
    assert {e.name for e in client.search_experiments()} == {"Default", "here", "study (moved, 2)"}


@pytest.mark.parametrize(
    "uri",
    [
        "http://me:hunter%402@127.0.0.1:1",
        "postgresql+psycopg2://me:hunter@2@127.0.0.1:1/runs",
        "mysql://:hunter%402@127.0.0.1:1/runs?user=me@work",
        "postgresql://127.0.0.1:1/runs?user=me&password=hunter%402",
        "mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3Dhunter%402",
    ],
)
def test_a_password_is_masked_in_any_spelling(uri, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    masked = backend.without_password(f"cannot reach {uri} with hunter@2 or hunter%402")
    assert "hunter" not in masked
    assert masked.startswith(f"cannot reach {uri.partition(':')[0]}")
