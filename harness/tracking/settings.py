"""MLflow takes its settings from the environment. Set harness's, and give the caller's back."""

import importlib
import logging
import os
import threading
from contextlib import AbstractContextManager
from typing import Any

PRIVATE = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "1", "MLFLOW_MODEL_CATALOG_URI": ""}
# Left alone, MLflow waits four minutes for a dead server. client.py waits for a busy one.
_IMPATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}
_REQUIRED = {
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # each run's link holds the password
    "MLFLOW_UV_AUTO_DETECT": "false",  # an export would take in the working folder's uv project
}
_LOGGERS = ("mlflow", "alembic")


def import_mlflow() -> Any:
    """MLflow, with harness's settings. They last, unless this is inside `borrowed_mlflow`."""
    _set_variables()
    import mlflow

    for name in _LOGGERS:  # its warnings can quote a URI, password and all
        logging.getLogger(name).setLevel(logging.ERROR)
    return mlflow


def _set_variables() -> None:
    for name, value in (PRIVATE | _IMPATIENT).items():
        os.environ.setdefault(name, value)
    os.environ.update(_REQUIRED)


class _Loan:
    """Settings belong to the whole process, so the last thread to finish puts them back."""

    def __init__(self) -> None:
        self._lock, self._borrowers = threading.Lock(), 0

    def __enter__(self) -> Any:
        with self._lock:
            if not self._borrowers:
                self._variables = {k: os.environ.get(k) for k in PRIVATE | _IMPATIENT | _REQUIRED}
                self._levels = {name: logging.getLogger(name).level for name in _LOGGERS}
                _set_variables()
                importlib.import_module("mlflow")  # the first import gives its loggers a level
                for name, level in self._levels.items():
                    self._levels[name] = level or logging.getLogger(name).level
            self._borrowers += 1
            return import_mlflow()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._borrowers -= 1
            if self._borrowers:
                return
            for name, value in self._variables.items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value
            for name, level in self._levels.items():
                logging.getLogger(name).setLevel(level)


_LOAN = _Loan()


def borrowed_mlflow() -> AbstractContextManager[Any]:
    """`import_mlflow` for one block, after which the caller's settings and loggers are back."""
    return _LOAN
