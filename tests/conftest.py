import os

import pytest
from hypothesis import settings

from tests.helpers import loans

os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side
settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _no_server_of_the_users(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME", raising=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder that holds loans.csv."""
    loans().to_csv(tmp_path / "loans.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path
