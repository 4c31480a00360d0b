"""The machine that a timing or a run came from, without its name."""

import os
import platform
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Machine:
    system: str
    architecture: str
    cores: int | None
    memory_gib: int
    processor: str = ""

    def __str__(self) -> str:
        processor = f" ({self.processor})" if self.processor else ""
        return f"{self.system} on {self.architecture}{processor}, {self.cores} cores"


@cache
def this_machine() -> Machine:
    listing = Path("/proc/cpuinfo")  # on Linux, `platform.processor` does not name the model
    named = listing.exists() and re.search(r"model name\s*: (.+)", listing.read_text())
    return Machine(
        system=platform.system(),
        architecture=platform.machine(),
        cores=os.cpu_count(),
        memory_gib=round(psutil.virtual_memory().total / 2**30),
        processor=named[1] if named else platform.processor(),
    )
