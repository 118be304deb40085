"""Carrying out a command of the table."""

import gc
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tisim.cli.commands import COMMANDS
from tisim.cli.exits import interrupted


def perform(name: str, arguments: Sequence[str]) -> int:
    """Returns the exit code."""
    command = COMMANDS[name]
    if command.settings:
        outcome = _with_settings(name, _imported(command.settings), arguments)
    else:
        outcome = _imported(command.function)(arguments)
    if isinstance(outcome, Path):
        print(f"Written: {outcome}")
        return 0
    return outcome or 0


def _with_settings(name: str, model: Any, arguments: Sequence[str]) -> Any:
    settings = _imported("tisim.cli.settings:parse_settings")(model, name, arguments, COMMANDS[name].groups)
    try:
        return _imported(COMMANDS[name].function)(settings)
    except KeyboardInterrupt:
        out = getattr(settings, "out", None)
        raise interrupted(out) if out and Path(out).exists() else KeyboardInterrupt from None


def _imported(name: str) -> Any:
    """What imports create lives to the end, so the garbage collector need never look at it."""
    gc.disable()
    try:
        return resolve_name(name)
    finally:
        gc.freeze()
        gc.enable()
