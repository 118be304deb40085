"""Importing the user's own code by name."""

import sys
from importlib import invalidate_caches
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tisim.core.errors import InputError


def allow_local_imports() -> None:
    """Let a name refer to a module in the working directory. Installed packages come first."""
    if (directory := str(Path.cwd())) not in sys.path:
        sys.path.append(directory)


def import_named(name: str, key: str) -> Any:
    """What `my_module.MyClass` or `my_module:MyClass` names. `key` is the setting that holds the name."""
    if not name.startswith("tisim."):
        allow_local_imports()
        if name.partition(".")[0].partition(":")[0] not in sys.modules:
            invalidate_caches()  # a script may just have written the module
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"{key}: cannot import '{name}': {error}") from None
