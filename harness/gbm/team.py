"""Threads that run one kernel side by side, each knowing its place in the team."""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, Self

import numpy as np

from harness.gbm.intrinsics import atomic_increment, atomic_load, yield_core
from harness.gbm.jit import Array, helper, inlined

BLOCK = 2048  # rows are shared out in blocks, so that no sum depends on the number of threads
_WORTH_A_THREAD = 100_000  # roughly in nanoseconds of work


class Team:
    """Runs `kernel(member, size, *args)` on `size` threads, the calling one included."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.arrivals = np.zeros(1, np.int64)  # the counter behind `meet`
        self._inboxes: list[SimpleQueue[Any]] = []
        self._outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.arrivals[0] = 2**62  # after Ctrl-C, nobody waits for a member that never started
        for inbox in self._inboxes:
            inbox.put(None)

    def size_for(self, work: int) -> int:
        """How many members a job of about `work` nanoseconds can keep busy."""
        return max(1, min(self.size, work // _WORTH_A_THREAD))

    def run(self, size: int, kernel: Callable[..., Any], *args: Any) -> Any:
        """Wait for all members, and return the first one's result."""
        self.arrivals[0] = 0
        for member in range(1, size):
            if member > len(self._inboxes):
                self._inboxes.append(SimpleQueue())
                threading.Thread(target=self._serve, args=self._inboxes[-1:], daemon=True).start()
            self._inboxes[member - 1].put((kernel, (member, size, *args)))
        result = kernel(0, size, *args)
        for _ in range(1, size):
            if error := self._outcomes.get():
                raise error
        return result

    def _serve(self, inbox: SimpleQueue[Any]) -> None:
        for kernel, args in iter(inbox.get, None):
            try:
                kernel(*args)
                self._outcomes.put(None)
            except BaseException as error:
                self.arrivals[0] = 2**62
                self._outcomes.put(error)


@inlined
def my_blocks(member: int, size: int, n_rows: int) -> range:
    """The first row of each block that falls to this member."""
    return range(member * BLOCK, n_rows, size * BLOCK)


@helper
def meet(arrivals: Array, size: int, meeting: Any) -> None:
    """Wait until every member has come to its `meeting`th call, counted from 1."""
    atomic_increment(arrivals)
    spins = 0
    while atomic_load(arrivals) < size * meeting:
        spins += 1
        if spins > 2000:  # the machine is busy: let the member we wait for have this core
            yield_core()
