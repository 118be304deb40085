"""One function per command. Each imports what it needs, so that none pays for the others."""

import gc
import shlex
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tisim.core.errors import InputError

THIN = {
    "train": ("tisim.training.settings:TrainSettings", "tisim.training.run:train"),
    "evaluate": ("tisim.paper.settings:EvaluateSettings", "tisim.paper.run:evaluate"),
    "decompose": ("tisim.paper.settings:DecomposeSettings", "tisim.paper.modes:plot_modes"),
}
"""Commands whose keys are the fields of a settings class, and the function that takes it."""


def perform(command: str, arguments: Sequence[str]) -> int:
    """Returns the exit code."""
    if command in THIN:
        _thin(command, arguments)
        return 0
    module = f"tisim.cli.{command}" if command in ("run", "budget") else __name__
    return _imported(f"{module}:{command}")(arguments) or 0


def _imported(name: str) -> Any:
    """What imports create lives to the end, so the garbage collector need never look at it."""
    gc.disable()
    try:
        return resolve_name(name)
    finally:
        gc.freeze()
        gc.enable()


def interrupted(out: Path) -> KeyboardInterrupt:
    return KeyboardInterrupt(f"The same command with out={shlex.quote(str(out))} resumes it.")


def report(arguments: Sequence[str]) -> None:
    if len(arguments) != 1:
        raise InputError("report takes one folder, the `out` of a run or a sweep: tisim report DIR")
    from tisim.cli.run import write_page
    from tisim.report.terminal import print_summary
    from tisim.runs.store import read_results

    text = arguments[0]
    folder = Path(text if Path(text).exists() else text.removeprefix("out=")).expanduser()
    print_summary(read_results(folder))
    write_page(folder)


def fetch(arguments: Sequence[str]) -> None:
    if arguments:
        raise InputError(f"fetch takes no arguments, and was given '{arguments[0]}'")
    from tisim.traces import zenodo

    tasks = zenodo.fetch()
    print(f"The data set is in {zenodo.cache_folder()}. Its tasks:")
    print("\n".join(f"  {shlex.quote(f'trace=zenodo/{task}')}" for task in tasks))


def _thin(command: str, arguments: Sequence[str]) -> None:
    from tisim.cli.settings import parse_settings

    model, function = THIN[command]
    settings = parse_settings(resolve_name(model), command, arguments)
    try:
        print(f"Written: {resolve_name(function)(settings)}")
    except KeyboardInterrupt:
        raise interrupted(settings.out) if settings.out.exists() else KeyboardInterrupt from None
