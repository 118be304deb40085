"""Carrying out a command whose keys are the fields of a settings class."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tisim.cli.commands import COMMANDS
from tisim.cli.exits import interrupted
from tisim.cli.importing import imported
from tisim.cli.settings import ONE, settings_from, settings_request
from tisim.cli.show_config import show_config
from tisim.core.errors import InputError
from tisim.runs.combinations import combinations, swept_keys


def perform_with_settings(name: str, arguments: Sequence[str]) -> Any:
    command = COMMANDS[name]
    model = imported(str(command.settings))
    request = settings_request(model, name, arguments)
    is_sweep = bool(command.sweep) and request.multirun and bool(swept_keys(request.grid))
    if request.hydra and request.hydra.runtime.choices["hydra/launcher"] != "basic" and not is_sweep:
        raise InputError(f"hydra/launcher has no effect here: this {name} is a single job")
    advice = "add -m to sweep over them" if command.sweep else ONE
    grids = [request.grid]
    if is_sweep:
        grids = [{key: [choice] for key, choice in each.items()} for each in combinations(request.grid)]
    jobs = [settings_from(model, grid, groups=command.groups, advice=advice) for grid in grids]
    if request.flags.cfg:
        return show_config(request, [_as_config(job, command.groups) for job in jobs])
    try:
        if is_sweep:
            return imported(str(command.sweep))(request, jobs, arguments)
        return imported(command.function)(jobs[0])
    except KeyboardInterrupt:
        out = getattr(jobs[0], "out", None)
        raise interrupted(out) if out and Path(out).exists() else KeyboardInterrupt from None


def _as_config(settings: Any, groups: Sequence[str]) -> dict[str, Any]:
    config = settings.model_dump(mode="json", exclude={"scenario"} & set(groups))
    if "scenario" in groups:
        config["scenario"] = {"name": settings.scenario.name} | settings.scenario.resolved()
    return config
