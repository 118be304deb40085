"""Importing a command's code quickly."""

import gc
from pkgutil import resolve_name
from typing import Any


def imported(name: str) -> Any:
    """What imports create lives to the end, so the garbage collector need never look at it."""
    gc.disable()
    try:
        return resolve_name(name)
    finally:
        gc.freeze()
        gc.enable()
