"""How kernels are compiled and cached."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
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


class _HelperCode(JITCodeLibrary):  # type: ignore[misc]
    """Code that is optimised and assembled only as part of a kernel.

    Numba would do both again at every level of calls, which doubles the time of the first compile.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        defined = [(f, f.linkage) for f in self._final_module.functions if not f.is_declaration]
        for function, _ in defined:
            function.linkage = "available_externally"  # a definition that yields no machine code
        super()._finalize_final_module()
        for function, linkage in defined:
            function.linkage = linkage


class _SeparateCode(_HelperCode):
    """Code that is never inlined, so that its loops have all the registers to themselves."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration and not function.linkage:
                function.attributes.add("noinline")
        super().add_ir_module(module)


class _HelperCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        code = _HelperCode if self.state.flags.forceinline else _SeparateCode
        self.state.library = code(self.state.targetctx.codegen(), "helper")
        return super().define_pipelines()


_HELPER = {"no_cpython_wrapper": True, "pipeline_class": _HelperCompiler, **_OPTIONS}


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(forceinline=False, **_HELPER)(function))


def inlined(function: Function) -> Function:
    """Compile a helper into the loops that call it, so that they can be vectorised."""
    return cast(Function, numba.njit(forceinline=True, **_HELPER)(function))
