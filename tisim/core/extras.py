"""Libraries that are installed only on request."""

from importlib import import_module
from types import ModuleType

from tisim.core.errors import InputError


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra brings it. `purpose` is like "a.bag: reading ROS bags"."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"{purpose} needs the extra '{extra}'; in tisim's folder, run: pip install '.[{extra}]'"
        ) from None
