"""Carrying out a command of the table."""

from collections.abc import Sequence
from pathlib import Path

from tisim.cli.commands import COMMANDS
from tisim.cli.importing import imported


def perform(name: str, arguments: Sequence[str]) -> int:
    """Returns the exit code."""
    command = COMMANDS[name]
    if command.settings:
        outcome = imported("tisim.cli.with_settings:perform_with_settings")(name, arguments)
    else:
        outcome = imported(command.function)(arguments)
    if isinstance(outcome, Path):
        print(f"Written: {outcome}")
        return 0
    return outcome or 0
