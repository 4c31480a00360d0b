"""A child process that runs tasks, so that a crash or a hang costs one job and no more."""

import contextlib
import functools
import gc
import importlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING

import psutil

from harness.models.team_modules import TeamModules, outside_path

if TYPE_CHECKING:
    from harness.data.dataset import Dataset
    from harness.engine.jobs import Batch, Outcome
    from harness.models.base import Model, Surrogate

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Ctrl-C is for the parent, which then ends its workers.
_PROGRAM = """import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)
from harness.engine.worker import serve; serve()"""
_PARENT_CHECK_SECONDS = 0.2
_MOST_SPARES = 3  # a run may turn out to need none
_NEARLY_ALWAYS_NEEDED = ("harness.engine.training", "harness.gbm")

_spares: "list[subprocess.Popen[bytes]]" = []


@contextlib.contextmanager
def head_start(workers: int | None) -> Iterator[None]:
    """Start a few workers' processes on the cores that are idle while the parent reads a spec."""
    import joblib

    wanted = _MOST_SPARES if workers is None else min(workers, _MOST_SPARES)
    try:
        for _ in range(min(wanted, joblib.cpu_count() - 1)):
            _spares.append(_launch(*_NEARLY_ALWAYS_NEEDED))
        yield
    finally:
        while _spares:
            _end(_spares.pop())


class Worker:
    """The parent's handle. It starts a fresh interpreter, which never imports the user's script."""

    def __init__(self, home: Path | None = None) -> None:
        self._home = home
        self._process: subprocess.Popen[bytes] | None = None
        self._holds: str | None = None  # the fingerprint of the data that the child has
        self._closed = False

    def run(self, batch: "Batch", data: "Dataset", timeout: float | None) -> "Outcome":
        from harness.engine.jobs import Outcome

        is_new, process = self._process is None, self._process or self._start()
        assert process.stdin
        assert process.stdout
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            process.kill()

        timer = threading.Timer(timeout or 0, expire)
        timer.daemon = True
        try:
            if is_new:
                _send(self._home, process.stdin)
            _send((batch, None if self._holds == batch.data else data), process.stdin)
            self._holds = batch.data
            pickle.load(process.stdout)  # imports and compilation are over; the clock starts
            if timeout:
                timer.start()
            outcome: Outcome = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            cause = f"ran past cell_timeout ({timeout:g} s)" if expired.is_set() else _fate(process)
            self._stop()
            return Outcome(error=cause)
        finally:
            timer.cancel()
        if expired.is_set():
            self._stop()
        return outcome

    def kill(self) -> None:
        """End it for good, without waiting."""
        self._closed = True
        if process := self._process:
            process.kill()

    def close(self) -> None:
        self.kill()
        self._stop()

    def _start(self) -> "subprocess.Popen[bytes]":
        try:
            process = _spares.pop()
        except IndexError:
            process = _launch()
        self._process = process
        if self._closed:
            process.kill()
        return process

    def _stop(self) -> None:
        process, self._process, self._holds = self._process, None, None
        if process is not None:
            _end(process)


def _launch(*first_imports: str) -> "subprocess.Popen[bytes]":
    path = os.pathsep.join(map(os.path.abspath, outside_path()))
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM, str(os.getpid()), *first_imports],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ONE_THREAD | {"PYTHONPATH": path},
    )


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with contextlib.suppress(OSError), process:
        pass  # leaving closes the pipes and waits


def _fate(process: "subprocess.Popen[bytes]") -> str:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(5)
    status = process.returncode or 0
    if status >= 0:
        return f"the worker process ended with status {status}"
    name = signal.Signals(-status).name
    return f"the worker process died of {name}" + (
        ", as when memory runs out" * (name == "SIGKILL")
    )


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def serve() -> None:
    """The child's side."""
    gc.set_threshold(100_000)  # collecting would double the time of imports
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the replies
    parent, *first_imports = sys.argv[1:]
    threading.Thread(target=_end_with, args=[int(parent)], daemon=True).start()
    for name in first_imports:
        importlib.import_module(name)
    try:
        with TeamModules(pickle.load(sys.stdin.buffer)):
            _answer(sys.stdin.buffer, replies)
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        os._exit(1)  # the parent is gone


def _end_with(pid: int) -> None:
    """Leave no orphan, even in the middle of a fit.

    This polls, because on Windows a thread that waits on stdin can hang the import of SciPy.
    """
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_PARENT_CHECK_SECONDS)
    os._exit(1)


def _answer(requests: IO[bytes], replies: IO[bytes]) -> None:
    from threadpoolctl import threadpool_limits

    data = None
    while True:
        batch, new_data = pickle.load(requests)
        data = data if new_data is None else new_data
        with contextlib.suppress(Exception):  # the batch itself will meet and report the fault
            _warm_up(batch.config.adapter, batch.config.trials > 0, batch.config.surrogate)
        _send("started", replies)
        threads, started = batch.config.threads, time.perf_counter()
        with threadpool_limits(threads, "openmp") if threads > 1 else contextlib.nullcontext():
            outcome = batch.run(data)
        _send(replace(outcome, seconds=time.perf_counter() - started), replies)
        gc.collect()


@functools.cache
def _warm_up(adapter: "type[Model]", tuned: bool, surrogate: "Surrogate | None") -> None:
    adapter.warm_up()
    if surrogate:
        surrogate.warm_up()
    if tuned:
        importlib.import_module("optuna")
    gc.freeze()  # later collections skip what is here to stay
