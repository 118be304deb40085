"""`tisim live`: the jobs of `tisim run`, played over real sockets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from tisim.cli.compose import Request, compose_request
from tisim.cli.exits import FAILED, INTERRUPTED, warn
from tisim.cli.overrides import single_values
from tisim.cli.report import present
from tisim.cli.run import conclude, job_configs, plan_request, split_own_keys
from tisim.cli.settings import settings_from
from tisim.cli.show_config import show_config
from tisim.core.errors import InputError
from tisim.core.folder import new_folder
from tisim.core.keys import without
from tisim.live.connection import PeerGone
from tisim.live.run import run_live
from tisim.live.settings import EndSettings
from tisim.network.draw import Draw
from tisim.report.settings import ReportSettings
from tisim.report.terminal import show
from tisim.runs.combinations import Choice, swept_keys
from tisim.runs.folder import claimed_for_results, discard
from tisim.runs.inputs import job_scenario, simulate_options
from tisim.runs.job import store_job
from tisim.runs.plan import Job
from tisim.runs.schedule import Run, list_runs
from tisim.runs.spreadsheet import write_csv
from tisim.runs.store import PACKETS
from tisim.runs.sweep import collect, prepare
from tisim.simulation.result import Result
from tisim.simulation.setup import Setup

TEXT_KEYS = ("out", "listen", "peer", "key")
REAL_PATH = "real_path"
"""The scenario's name where none is laid over the path."""


def live(arguments: Sequence[str]) -> int:
    request, shown = split_own_keys(compose_request("run", arguments, TEXT_KEYS.__contains__), ReportSettings)
    request, settings = _split_end_keys(request)
    if request.flags.cfg:
        show_config(request, job_configs(request))
        return 0
    jobs, out, plots = plan_request(request)
    shown.check(jobs)
    for job in jobs:
        job.config["live"] = {"side": settings.side}
    root, series = out or new_folder("live"), _Series(settings)
    with claimed_for_results(root, None):  # a measurement is never resumed or added to
        try:
            series.play(root, prepare(root, jobs, swept_keys(request.grid)))
        finally:
            if not series.logs:
                discard(root)
        code = conclude(collect(root), partial(present, settings=shown, plots=plots))
    more = f" and {len(series.logs) - 1} more" if len(series.logs) > 1 else ""
    show([f"Packets: {series.logs[0]}{more}"], wrap=False)
    if series.troubles:
        warn(f"{'; '.join(series.troubles)}. What had been measured is kept.")
        return INTERRUPTED if series.was_interrupted else FAILED
    return code


def _split_end_keys(request: Request) -> tuple[Request, EndSettings]:
    """With a `side`, the path is the network, and a scenario is laid over it only on request."""
    grid = without(request.grid, EndSettings.model_fields)
    settings = settings_from(EndSettings, {key: request.grid[key] for key in request.grid if key not in grid})
    if request.hydra and any("launcher" in override for override in request.hydra.overrides.hydra):
        raise InputError("Hydra's launchers belong to `tisim run`; live runs go one after another")
    if not request.multirun:
        single_values(grid, "add -m to sweep over them")
    if settings.side and "scenario" not in request.typed and _values(grid["scenario"]) == ["outage"]:
        grid["scenario"] = [Choice("ideal", "ideal")]
        grid.setdefault("scenario.name", [Choice(REAL_PATH, REAL_PATH)])
    if _values(grid["seeds"]) == [None]:  # covering a measured link could take hours of real time
        grid["seeds"] = [Choice("1", 1)]
    return replace(request, grid=grid), settings


def _values(choices: list[Choice]) -> list:
    return [choice.value for choice in choices]


class _Series:
    """Plays runs in turn, up to the first that meets trouble."""

    def __init__(self, settings: EndSettings) -> None:
        self._settings = settings
        self.logs: list[Path] = []
        self.troubles: list[str] = []
        self.was_interrupted = False

    def play(self, root: Path, jobs: list[Job]) -> None:
        for job in jobs:
            results = self._results(job, root / job.folder)
            if first := next(results, None):
                scenario = job_scenario(job.config, job.inputs)
                store_job(job, root / job.folder, job.traces(), scenario, chain([first], results))

    def _results(self, job: Job, folder: Path) -> Iterator[tuple[Run, Result]]:
        """Trouble before a run has begun is an error, unless an earlier one has left something to keep."""
        runs = list_runs(job.traces(), job.config["seed"], job.config["seeds"])
        for number, run in enumerate(runs, 1):
            if self.troubles:
                return
            name = PACKETS if number == 1 else PACKETS.replace(".", f"_{number}.")
            try:
                result = self._played(job, run, folder / name)
            except (InputError, PeerGone, KeyboardInterrupt) as error:
                if not self.logs:
                    raise
                self.was_interrupted = isinstance(error, KeyboardInterrupt)
                self.troubles = [str(error) or "interrupted"]
                return
            if number > 1:  # only each trace's first run has its notes stored
                job.notes += [f"Run {number}: {note}" for note in result.provenance["live"]["notes"]]
            yield run, result

    def _played(self, job: Job, run: Run, log: Path) -> Result:
        options = simulate_options(job.config)
        trace, scenario = job.traces()[run.clip], job_scenario(job.config, job.inputs)
        setup = Setup(trace, scenario, job.predictor, Draw(**run._asdict()), **options)
        outcome = run_live(setup, self._settings, say=lambda line: print(line, flush=True))
        write_csv(outcome.packets, log)
        self.logs.append(log)
        self.troubles, self.was_interrupted = outcome.troubles, outcome.was_interrupted
        return outcome.result
