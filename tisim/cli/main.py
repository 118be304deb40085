"""The `tisim` program: picks the command, and turns errors into short messages and exit codes."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from tisim.cli.commands import COMMANDS
from tisim.cli.exits import BAD_INPUT, FAILED, INTERRUPTED, warn
from tisim.cli.importing import imported
from tisim.core.errors import InputError

USAGE = """\
tisim: a Tactile Internet testbed

Usage: tisim COMMAND [KEY=VALUE ...]
       tisim COMMAND --help     list the command's keys
       tisim --version

Commands:
{commands}

Examples:
  tisim run
  tisim run trace=my.csv scenario=ideal scenario.link.delay=5ms scenario.link.loss=1% predictor=hold
  tisim run -m scenario=outage,5g_midband predictor=baseline,dmd,dmd_smv seeds=10 out=results/5g"""


def main() -> int:
    """The entry point: `execute`, with what concerns the whole process."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.argv[1:2] and sys.argv[1] in COMMANDS and not _wants_help(sys.argv[1:]):
        imported("tisim.core.settings:skip_descriptions")()
    try:
        return execute(sys.argv[1:])
    finally:
        # Freezing spares the collections at shutdown, a fifth of a short run. But torch may load Triton,
        # which prints a warning for each of its objects that was never collected.
        if "torch" in sys.modules:
            gc.unfreeze()
        else:
            gc.freeze()


def execute(arguments: Sequence[str]) -> int:
    """Carry out one command line, and return its exit code."""
    try:
        return _dispatch(list(arguments))
    except InputError as error:
        return _stop(f"error: {error}", BAD_INPUT)
    except KeyboardInterrupt as interrupt:
        return _stop(f"interrupted. {interrupt}".strip(), INTERRUPTED)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except (OSError, MemoryError) as error:
        return _stop(f"error: {str(error) or 'out of memory'}", FAILED)


def _wants_help(arguments: Sequence[str]) -> bool:
    return not arguments or arguments[0] == "help" or not {"-h", "--help"}.isdisjoint(arguments)


def _dispatch(arguments: list[str]) -> int:
    wants_help = _wants_help(arguments)
    if "--version" in arguments:
        print("tisim", import_module("importlib.metadata").version("tisim"))
        return 0
    words = [word for word in arguments if not word.startswith("-") and word != "help"]
    if wants_help and not words:
        lines = [f"  {name:10} {command.summary}" for name, command in COMMANDS.items()]
        print(USAGE.format(commands="\n".join(lines)))
        return 0
    command = (words or arguments)[0]
    if arguments[0].startswith("-"):  # the first word may be a flag's value
        command = next((word for word in words if word in COMMANDS), command)
    if command not in COMMANDS:
        raise InputError(f"'{command}' is not a command; the commands are {', '.join(COMMANDS)}")
    if wants_help:
        print(import_module("tisim.cli.help").describe(command))
        return 0
    arguments.remove(command)
    return _perform(command, arguments)


def _perform(name: str, arguments: Sequence[str]) -> int:
    command = COMMANDS[name]
    if command.settings:
        outcome = imported("tisim.cli.with_settings:perform_with_settings")(name, arguments)
    else:
        outcome = imported(command.function)(arguments)
    if isinstance(outcome, Path):
        print(f"Written: {outcome}")
        return 0
    return outcome or 0


def _stop(message: str, code: int) -> int:
    warn(message)
    return code
