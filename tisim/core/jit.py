"""The project's ways to compile a scalar loop. All release the GIL and cache their code on disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from numba import config, njit
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from tisim.core.kernel_folders import kernel_folder


def exact(function: Callable) -> Any:
    """Arithmetic in the order written."""
    return _kernel(function, fastmath=False)


def vectorised(function: Callable) -> Any:
    """Sums may be reordered to use SIMD. Results still repeat on one machine."""
    return _kernel(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def lean(function: Callable) -> Any:
    """As `exact`, for a loop that makes no array. It counts no references, which would cost more than it."""
    return _kernel(function, fastmath=False, _nrt=False)


def inlined(function: Callable) -> Any:
    """As `lean`, for a small step of another kernel's loop."""
    return _kernel(function, fastmath=False, _nrt=False, forceinline=True)


def _kernel(function: Callable, **options: Any) -> Any:
    kernel: Any = njit(nogil=True, error_model="numpy", pipeline_class=_Compiler, **options)(function)
    if folder := kernel_folder(function.__module__, vars(config)["CACHE_DIR"]):
        with _caching_in(folder), suppress(RuntimeError):  # which numba raises if it can write nowhere
            kernel._cache = _ForgivingCache(function)
    return kernel


@contextmanager
def _caching_in(folder: Path) -> Iterator[None]:
    """A cache reads numba's setting when it is made. The user's own kernels keep the setting as it was."""
    settings = vars(config)
    before = settings["CACHE_DIR"]
    settings["CACHE_DIR"] = str(folder)
    try:
        yield
    finally:
        settings["CACHE_DIR"] = before


class _SelfContainedCode(JITCodeLibrary):
    """Machine code that calls its own copies of other kernels, so its bits do not depend on the cache.

    numba copies a called kernel into its caller and optimises it again there, which can reorder a sum.
    Left alone, it then runs the original if that was compiled in this process, and the copy otherwise.
    """

    def _finalize_final_module(self) -> None:
        copies = [each for each in self._final_module.functions if each.linkage.name == "linkonce_odr"]
        for copy in copies:
            copy.linkage = "internal"
        super()._finalize_final_module()
        for copy in copies:  # A caller of this kernel still shares them with its other callees.
            copy.linkage = "linkonce_odr"


class _Compiler(Compiler):
    def compile_extra(self, func: Callable) -> Any:
        self.state.library = _SelfContainedCode(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class _ForgivingCache(FunctionCache):
    """numba's cache, except that a damaged file or a full disk costs a compilation and not the run."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except (AttributeError, ImportError, EOFError, UnpicklingError):  # damaged, or names a moved class
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)
