import pytest

from harness.tracking import backend


@pytest.fixture(autouse=True)
def _no_settings_of_the_users(monkeypatch):
    monkeypatch.delenv("HARNESS_MLFLOW_TRIALS", raising=False)


@pytest.fixture(scope="session")
def blank(tmp_path_factory):
    out = tmp_path_factory.mktemp("blank")
    backend.embedded_uri(out)
    return backend.store_path(out).read_bytes()


@pytest.fixture
def out(folder, blank):
    (out := folder / "my results").mkdir()
    backend.store_path(out).write_bytes(blank)
    return out
