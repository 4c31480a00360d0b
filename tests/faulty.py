"""Estimators that misbehave while a file of a given name exists in the working folder."""

import ctypes
import os
import signal
import time
from pathlib import Path

from sklearn.naive_bayes import GaussianNB


class Faulty(GaussianNB):
    def fit(self, X, y):
        if Path("raise").exists():
            raise ValueError("no good")
        if Path("segfault").exists():
            ctypes.string_at(0)
        if Path("out-of-memory").exists():
            os.kill(os.getpid(), signal.SIGKILL)  # what the kernel does
        while Path("hang").exists():
            Path(f"hanging-{os.getpid()}").touch()
            time.sleep(0.05)
        return super().fit(X, y)
