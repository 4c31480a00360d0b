"""Workers' processes that start before the spec is read."""

import joblib
import psutil
import pytest

from harness.engine import worker
from tests.helpers import cli, write_spec


@pytest.fixture
def launched(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    launch, processes = worker._launch, []

    def watched(*first_imports):
        processes.append(launch(*first_imports))
        return processes[-1]

    monkeypatch.setattr(worker, "_launch", watched)
    return processes


def test_a_run_uses_the_early_process_and_finds_the_teams_code_in_it(folder, launched):
    (home := folder / "team").mkdir()
    (folder / "loans.csv").rename(home / "loans.csv")
    (home / "ours.py").write_text("from sklearn.dummy import DummyClassifier as Guess\n")
    spec = write_spec(home, models=[{"name": "guess", "model": "ours:Guess"}])
    assert cli("run", spec, "--workers", 1).exit_code == 0
    (only,) = launched
    assert "harness.gbm" in only.args
    assert not psutil.pid_exists(only.pid)


@pytest.mark.parametrize(("options", "n_started"), [([], 3), (["--scheduler", "unused"], 0)])
def test_a_refused_spec_leaves_no_process(folder, launched, options, n_started):
    assert cli("run", write_spec(folder, models=["nonesuch"]), *options).exit_code == 2
    assert [psutil.pid_exists(each.pid) for each in launched] == [False] * n_started
