"""Threads that run one function side by side, each knowing its place in the team.

Waking a Python thread takes longer than many steps of a round. So the helping threads wait in
compiled code, where they watch a *board* for the address of their next job, and go back to Python
only when no job has come for about a millisecond.
"""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from types import FunctionType
from typing import Any, Self

import numpy as np

from harness.gbm.intrinsics import (
    atomic_increment,
    atomic_load,
    atomic_replace,
    job_maker,
    run_job,
    yield_core,
)
from harness.gbm.jit import Array, helper, inlined, kernel

BLOCK = 2048  # rows are shared out in blocks, so that no sum depends on the number of threads
_WORTH_A_THREAD = 10_000  # roughly in nanoseconds of work
_WORTH_A_PYTHON_THREAD = 200_000
_SPINS_BEFORE_YIELDING, _SPINS_BEFORE_LEAVING = 2000, 5000
_NOTICED_SECONDS, _BACK_OFF = 0.002, 10

# Places on the board. The counters lie apart, each in a cache line of its own.
_POSTED, _CODE, _ARGUMENTS, _SIZE, _HELPERS = range(5)
_FINISHED, _ARRIVALS, _BOARD_LENGTH = 16, 32, 48
_CLOSED = -1  # in place of the number of jobs posted: the helpers have left


class Team:
    """Runs `function(member, size, *args)` on `size` threads, the calling one included."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.board = np.zeros(_BOARD_LENGTH, np.int64)
        self._pool = ThreadPoolExecutor(max(1, size - 1))
        self._helpers: list[Future[None]] = []
        self._alone_until = -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.board[_POSTED] = _CLOSED
        self._pool.shutdown(wait=False)

    def size_for(self, work: int) -> int:
        """How many members a shared kernel of about `work` nanoseconds can keep busy."""
        return max(1, min(self.size, work // _WORTH_A_THREAD))

    def run(self, size: int, shared_kernel: Callable[..., Any], *args: Any) -> None:
        """Run a shared kernel on `size` members, or alone while other programs want the cores."""
        if size == 1 or (started := time.perf_counter()) < self._alone_until:
            shared_kernel(self.board, 1, *args)
            return
        used = time.thread_time()
        while not shared_kernel(self.board, size, *args):
            self._call_helpers(max(size - 1, len(self._helpers)))
        now, used = time.perf_counter(), time.thread_time() - used
        # Members that must queue for a core at every meeting are far slower than one alone.
        if (lost := now - started - used) > max(used, _NOTICED_SECONDS):
            self._alone_until = now + _BACK_OFF * lost

    def run_python(self, work: int, function: Callable[..., Any], *args: Any) -> None:
        """Share out about `work` nanoseconds of any function that releases the GIL."""
        self.board[_POSTED] = _CLOSED
        size = max(1, min(self.size, work // _WORTH_A_PYTHON_THREAD))
        others = [self._pool.submit(function, member, size, *args) for member in range(1, size)]
        function(0, size, *args)
        for other in others:
            other.result()

    def _call_helpers(self, count: int) -> None:
        self.board[_POSTED] = _CLOSED
        wait(self._helpers)
        _serve(self.board, 0)  # returns at once, and compiles where an error can be seen
        self.board[:] = 0
        self._helpers = [self._pool.submit(_serve, self.board, 1 + i) for i in range(count)]
        self.board[_HELPERS] = count


ALONE = Team(1)


def shared(function: Callable[..., None]) -> Callable[..., Any]:
    """Compile `function(member, size, *args)` for `Team.run`."""
    # Numba cannot cache a closure over compiled code, so each launcher has globals of its own.
    names = {"__name__": __name__, "_lead": _lead, "_job": job_maker(helper(function))}
    launcher = FunctionType(_launch.__code__, names)
    launcher.__qualname__ = function.__qualname__
    return kernel(launcher)


def _launch(board: Array, size: int, *args: Any) -> bool:
    return _lead(board, size, _job(args))  # type: ignore[name-defined]  # noqa: F821


@helper
def _lead(board: Array, size: int, job: tuple[int, int]) -> bool:
    """Post a job and take part in it. False if there are too few helpers for it."""
    if size > 1:
        posted = atomic_load(board, _POSTED)
        if posted == _CLOSED or board[_HELPERS] < size - 1:
            return False
        board[_CODE], board[_ARGUMENTS] = job
        board[_SIZE], board[_ARRIVALS] = size, 0
        if not atomic_replace(board, _POSTED, posted, posted + 1):
            return False
    run_job(job[0], job[1], 0, size)
    if size > 1:
        _wait_for_all(board, np.int64(_FINISHED), board[_HELPERS] + 1)
    return True


@kernel
def _serve(board: Array, member: int) -> None:
    done = spins = posted = 0
    while posted != _CLOSED:
        posted, spins = atomic_load(board, _POSTED), spins + 1
        if posted > done:
            if member < board[_SIZE]:
                run_job(board[_CODE], board[_ARGUMENTS], member, board[_SIZE])
            _wait_for_all(board, np.int64(_FINISHED), board[_HELPERS] + 1)
            done, spins = posted, 0
        elif spins > _SPINS_BEFORE_LEAVING:
            atomic_replace(board, _POSTED, done, _CLOSED)  # fails if a job has just come
        elif spins > _SPINS_BEFORE_YIELDING:
            yield_core()


@helper
def _wait_for_all(board: Array, counter: Any, size: int) -> None:
    everyone = (atomic_increment(board, counter) // size + 1) * size
    spins = 0
    while atomic_load(board, counter) < everyone:
        spins += 1
        if spins > _SPINS_BEFORE_YIELDING:  # a busy machine: let a late member have this core
            yield_core()


@inlined
def meet(board: Array, size: int) -> None:
    """Wait until every member of the job has come to the same call."""
    if size > 1:
        _wait_for_all(board, np.int64(_ARRIVALS), size)


@inlined
def my_blocks(member: int, size: int, n_rows: int) -> range:
    """The first row of each block that falls to this member."""
    return range(member * BLOCK, n_rows, size * BLOCK)
