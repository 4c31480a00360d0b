"""Slow results that are the same in every run, kept in the user's cache folder."""

from collections.abc import Callable
from contextlib import suppress

import platformdirs

from harness.files import write_atomically


def cached(name: str, make: Callable[[], bytes]) -> bytes:
    """`name` must change with all that decides the content. A read-only cache only costs time."""
    path = platformdirs.user_cache_path("gbm-harness") / name
    with suppress(OSError):
        return path.read_bytes()
    from filelock import FileLock  # a served model does without it

    content = make()
    with suppress(OSError), FileLock(path.with_name(".lock")):
        write_atomically(path, content)
    return content
