"""The project's ways to compile a scalar loop. All release the GIL and cache their code on disk."""

import hashlib
import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import EnumMeta
from pathlib import Path
from pickle import UnpicklingError
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba import config, njit
from numba.core.caching import FunctionCache, NullCache
from numba.extending import is_jitted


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
    kernel: Any = njit(nogil=True, error_model="numpy", **options)(function)
    kernel._cache = _open_cache(kernel) if is_jitted(kernel) else None
    return kernel


class _Cache(FunctionCache):
    """numba watches a kernel's own file. This also watches the kernels and constants compiled into it."""

    def __init__(self, kernel: Any) -> None:
        super().__init__(kernel.py_func)
        self._kernel = kernel

    def _index_key(self, sig: Any, codegen: Any) -> tuple:
        ingredients = "\n".join(_ingredients(self._kernel, (), set()))
        return *super()._index_key(sig, codegen), hashlib.sha256(ingredients.encode()).hexdigest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except (AttributeError, ImportError, EOFError, UnpicklingError):  # damaged, or names a moved class
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs only the next start
            super().save_overload(sig, data)


def _ingredients(value: Any, names: tuple[str, ...], seen: set[int]) -> Iterator[str]:
    """Text that changes whenever `value` would compile differently, in code that mentions `names`."""
    if is_jitted(value):
        yield value.py_func.__qualname__
        if id(value) not in seen:
            seen.add(id(value))
            yield from _kernel_ingredients(value, seen)
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names}"
        yield from _ingredients(value.co_consts, names, seen)
    elif isinstance(value, ModuleType):
        yield from _ingredients(_mentioned(vars(value), names, ModuleType), names, seen)
    elif isinstance(value, tuple):
        for item in value:
            yield from _ingredients(item, names, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, set | frozenset):
        yield repr(sorted(value, key=repr))
    elif isinstance(value, EnumMeta):
        yield repr(list(value))
    elif isinstance(value, type):
        yield f"{value.__qualname__} {getattr(value, '_fields', '')}"
    elif isinstance(value, int | float | complex | str | bytes | slice | np.generic | np.dtype | None):
        yield repr(value)


def _kernel_ingredients(kernel: Any, seen: set[int]) -> Iterator[str]:
    function = kernel.py_func
    names = _names(function.__code__)
    options = tuple(sorted(kernel.targetoptions.items()))
    used = _mentioned(function.__globals__, names)
    yield from _ingredients((function.__code__, function.__defaults__, options, used), names, seen)


def _names(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that `code` reads, in its comprehensions and inner functions too."""
    inner = [name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each)]
    return *code.co_names, *inner


def _mentioned(namespace: dict[str, Any], names: tuple[str, ...], but: type | tuple = ()) -> tuple:
    return tuple(
        namespace[name] for name in names if name in namespace and not isinstance(namespace[name], but)
    )


def _open_cache(kernel: Any) -> Any:
    """Beside the source or in the home folder, as numba chooses; else in the temporary folder; else none."""
    with suppress(RuntimeError):
        return _Cache(kernel)
    options = vars(config)
    chosen = options["CACHE_DIR"]
    try:
        options["CACHE_DIR"] = str(_private_folder())
        return _Cache(kernel)
    except (OSError, RuntimeError):
        return NullCache()
    finally:
        options["CACHE_DIR"] = chosen


def _private_folder() -> Path:
    """Cached code is executed, so a folder that anyone else could write to is refused."""
    if not hasattr(os, "getuid"):  # Windows gives each user a temporary folder
        return Path(tempfile.gettempdir()) / "tisim-kernels"
    folder = Path(tempfile.gettempdir()) / f"tisim-kernels-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o077:
        raise PermissionError(folder)
    return folder
