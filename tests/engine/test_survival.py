"""Real processes meet real faults. Afterwards the same command must give the same results."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest

import harness
from harness.tracking.settings import PRIVATE, import_mlflow
from tests.helpers import (
    COMMAND,
    cli,
    free_port,
    kill_tree,
    listening,
    loans,
    mlflow_runs,
    running,
    wait_until,
    write_spec,
)

MODELS = ["lightgbm", {"name": "faulty", "model": "tests.faulty:Faulty"}]
RUN = [*COMMAND, "run", "spec.yaml", "--workers", "2"]
STUDY = Path("results/study")


def state(out, uri=None):
    client, runs = mlflow_runs(out, uri=uri)
    names = {run.info.run_id: run.info.run_name for run in runs}
    logged = Counter(
        (
            names.get(r.data.tags.get("mlflow.parentRunId")),
            r.info.run_name,
            r.info.status,
            len(client.get_metric_history(r.info.run_id, "auc")),
        )
        for r in runs
    )
    return logged, [
        Path(out, "study", name).read_bytes() for name in ("folds.csv", "predictions.parquet")
    ]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    home = tmp_path_factory.mktemp("undisturbed")
    loans().to_csv(home / "loans.csv", index=False)
    cli("run", write_spec(home, models=MODELS), "--out", home / "results")
    return state(home / "results")


@pytest.fixture(autouse=True)
def _spec(folder, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    write_spec(folder, models=MODELS)


def resumed():
    assert cli("run", "spec.yaml").exit_code == 0
    return state("results")


def gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, processes))


def test_sigkill_at_twenty_random_moments(undisturbed):
    """Each kill lands a random moment after some stage begins, whatever the machine's speed."""
    rng = random.Random(0)
    stages = [
        STUDY / ".lock",
        STUDY / "cells",
        Path("results/.mlflow.lock"),
        Path("results/mlflow.db"),
        STUDY / "folds.csv",
    ]
    for _ in range(4):
        shutil.rmtree("results", ignore_errors=True)
        for stage in stages:
            with running(RUN) as process:
                wait_until(lambda: stage.exists() and psutil.Process(process.pid).num_threads() > 1)  # noqa: B023
                time.sleep(rng.uniform(0, 0.6))
                workers = psutil.Process(process.pid).children()
                process.kill()
                wait_until(lambda: gone(workers))  # noqa: B023
        assert resumed() == undisturbed


def test_ctrl_c_leaves_no_orphans_and_says_how_to_resume(undisturbed):
    Path("hang").touch()
    with running(
        RUN,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        wait_until(lambda: any(Path().glob("hanging-*")))
        workers = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGINT)
        message = process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert "same command" in message
    assert "Traceback" not in message
    assert gone(workers)
    Path("hang").unlink()
    assert resumed() == undisturbed


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise", "no good"),
        ("segfault", "SIGSEGV"),
        ("out-of-memory", "memory"),
        ("hang", "cell_timeout"),
    ],
)
def test_a_failing_model_costs_only_its_own_cells(folder, undisturbed, fault, cause):
    if fault == "hang":
        cli("run", write_spec(folder, models=MODELS[:1]))  # so that the limit cannot catch it
        write_spec(folder, models=MODELS, cell_timeout=0.5)
    Path(fault).touch()
    assert cli("run", "spec.yaml").exit_code == 1
    results = harness.Results(STUDY)
    assert results.folds.groupby("model")["status"].agg(set).to_dict() == {
        "faulty": {"failed"},
        "lightgbm": {"ok"},
    }
    assert results.failures["error"].str.contains(cause).all()
    assert results.leaderboard.set_index("model")["rank"].isna().to_dict() == {
        "faulty": True,
        "lightgbm": False,
    }
    Path(fault).unlink()
    write_spec(folder, models=MODELS)
    assert resumed() == undisturbed


def test_a_full_disk(undisturbed):
    full = subprocess.run(
        RUN,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert full.returncode == 1
    assert "same command" in full.stderr
    assert "Traceback" not in full.stderr
    assert resumed() == undisturbed


def test_damaged_cells_a_moved_folder_and_a_deleted_experiment(undisturbed):
    cli("run", "spec.yaml", "--out", "old place?")
    shutil.move("old place?", "results")
    truncated, flipped, *_ = sorted((STUDY / "cells").glob("*.npz"))
    truncated.write_bytes(truncated.read_bytes()[:500])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 0xFF
    flipped.write_bytes(content)
    client, (run, _) = mlflow_runs("results", level="model")
    client.delete_experiment(run.info.experiment_id)
    assert resumed() == undisturbed
    assert len(client.list_artifacts(run.data.tags["report_run"], run.data.tags["revision"])) == 3
    assert not Path("old place?").exists()


def test_two_runs_on_one_folder(undisturbed):
    with running(RUN) as first, running(RUN) as second:
        assert (first.wait(), second.wait()) == (0, 0)
    assert state("results") == undisturbed


def test_an_mlflow_server_that_is_down_then_dies_midway(folder, undisturbed, monkeypatch):
    port = free_port()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter%402@127.0.0.1:{port}")
    server = [
        *COMMAND[:2],
        "mlflow",
        "server",
        "--port",
        port,
        "--workers",
        1,
        "--backend-store-uri",
        "sqlite:///server.db",
    ]
    env = (
        os.environ
        | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_TRACKING_URI": ""}
        | PRIVATE
    )
    Path("hang").touch()
    with running(server, env=env) as dying:
        wait_until(lambda: listening(port))
        alone = [*RUN[:-1], 1]  # with a core to spare, the log starts at once
        with running(alone, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
            client = import_mlflow().MlflowClient(f"http://127.0.0.1:{port}")
            wait_until(lambda: client.get_experiment_by_name("study"))
            kill_tree(dying)
            Path("hang").unlink()
            output = process.communicate()[0]
    down = cli("run", "spec.yaml")
    assert (process.returncode, down.exit_code) == (0, 0)
    assert all(
        "next run will complete" in text and "hunter" not in text for text in (output, down.output)
    )
    with running(server, env=env):
        wait_until(lambda: listening(port))
        logged = cli("run", "spec.yaml")
        exported = cli("export", STUDY, "--model", "lightgbm", "--output", "model")
        assert (logged.exit_code, exported.exit_code) == (0, 0)
        assert "hunter" not in logged.output + exported.output
        assert state("results", f"http://127.0.0.1:{port}") == undisturbed
    assert not any(b"hunter" in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_dask_gives_the_same_bytes_survives_a_killed_worker_and_refuses_other_versions(
    folder, undisturbed
):
    port, elsewhere = free_port(), folder / "elsewhere"
    elsewhere.mkdir()
    address, dask = f"tcp://127.0.0.1:{port}", [*COMMAND[:2], "dask"]
    worker = [
        *dask,
        "worker",
        address,
        "--host",
        "127.0.0.1",
        "--nthreads",
        1,
        "--no-nanny",
        "--no-dashboard",
    ]
    with running(
        [
            *dask,
            "scheduler",
            "--host",
            "127.0.0.1",
            "--port",
            port,
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
    ):
        Path("hang").touch()
        with running(worker) as doomed, running([*RUN, "--scheduler", address]) as process:
            wait_until(lambda: any(Path().glob("hanging-*")))
            kill_tree(doomed)
            with running(worker, cwd=elsewhere):
                assert process.wait(180) == 0
        assert state("results") == undisturbed

        (elsewhere / "lightgbm-0.1.dist-info").mkdir()
        (elsewhere / "lightgbm-0.1.dist-info/METADATA").write_text("Name: lightgbm\nVersion: 0.1\n")
        with running(
            worker, env=os.environ | {"PYTHONPATH": f"{elsewhere}:{os.environ['PYTHONPATH']}"}
        ):
            refused = cli("run", "spec.yaml", "--out", "again", "--scheduler", address)
        assert (refused.exit_code, "lightgbm 0.1" in refused.output) == (2, True)
