"""How kernels are compiled and cached."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they need no reference counts, which threads would fight over.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _cache_folder() -> Path | None:
    """A folder named after all our source, since Numba misses an edit to a callee's file."""
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("gbm-harness")
    folder = Path(root, "kernels", hashlib.sha256(source).hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


_CACHE = _cache_folder()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(_CACHE)  # read once, as the cache is enabled
    try:
        return cast(Function, numba.njit(cache=_CACHE is not None, **_OPTIONS)(function))
    finally:
        config.CACHE_DIR = usual


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a helper into the loops that call it, so that they can be vectorised."""
    options = {"no_cpython_wrapper": True, "forceinline": True, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))
