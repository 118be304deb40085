"""From a name to the user's own code, and back."""

import sys
from functools import partial, reduce
from importlib import invalidate_caches
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tisim.core.blame import Blame
from tisim.core.errors import InputError

_unimportable: dict[str, Any] = {}
"""What `name_of` was given that no import reaches, such as a class that a function defines."""


def allow_local_imports() -> None:
    """Let a name refer to a module in the working directory. Installed packages come first."""
    if (directory := str(Path.cwd())) not in sys.path:
        sys.path.append(directory)


def import_named(name: str, key: str) -> Any:
    """What `my_module.MyClass` or `my_module:MyClass` names. `key` is the setting that holds the name."""
    if name in _unimportable:
        return _unimportable[name]
    if not name.startswith("tisim."):
        allow_local_imports()
        if name.partition(".")[0].partition(":")[0] not in sys.modules:
            invalidate_caches()  # a script may just have written the module
    with Blame(f"{key}: cannot import '{name}'"):
        try:
            return resolve_name(name)
        except (ImportError, AttributeError, ValueError, SyntaxError) as error:
            raise InputError(f"{key}: cannot import '{name}': {error}") from None


def name_of(code: Any) -> str:
    """A name from which `import_named` gives `code` back, so that a config can hold it as text.

    Where no import reaches it, the name is such as "Radio#1", and holds only in this process.
    """
    module, inner = getattr(code, "__module__", ""), getattr(code, "__qualname__", "")
    found = reduce(lambda owner, part: getattr(owner, part, None), inner.split("."), sys.modules.get(module))
    if found is code:
        return f"{module}.{inner}"
    name = next((name for name, known in _unimportable.items() if known is code), None)
    name = name or f"{short_name(code)}#{len(_unimportable) + 1}"
    _unimportable[name] = code
    return name


def short_name(code: Any) -> str:
    """Of a class or a function, or else of the object's class."""
    return getattr(unbound(code), "__name__", type(code).__name__)


def unbound(code: Any) -> Any:
    """The class or function within a `functools.partial`, and anything else as it is."""
    return code.func if isinstance(code, partial) else code


def module_of(name: str) -> str | None:
    """The imported module in which `name` was found; None for a name that holds only in this process."""
    parts = name.replace(":", ".").split(".")
    prefixes = (".".join(parts[:length]) for length in range(len(parts) - 1, 0, -1))
    return next((prefix for prefix in prefixes if prefix in sys.modules), None)
