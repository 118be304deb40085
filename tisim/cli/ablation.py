"""`tisim train -m`: a training per combination of the values, and one report that compares them."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tisim.api import sweep
from tisim.cli.compose import Request
from tisim.cli.exits import FAILED
from tisim.cli.launch import hydra_launcher
from tisim.cli.ray import prepare_ray, run_isolated
from tisim.cli.report import present
from tisim.core.folder import claimed
from tisim.core.trace import Trace
from tisim.report.settings import ReportSettings
from tisim.report.terminal import show
from tisim.runs.combinations import combinations, swept_keys
from tisim.runs.folder import QUEUE
from tisim.runs.store import MANIFEST, read_manifest
from tisim.training.corpus import Corpus
from tisim.training.run import train
from tisim.training.settings import TrainSettings

MODELS, COMPARISON = "models", "comparison"
COMPARED = {"scenario": "outage", "seeds": 5, "device": "cpu"}
"""The keys of the run that compares the trained folders."""


def ablate(request: Request, jobs: list[TrainSettings], arguments: Sequence[str]) -> int:
    """Train into out/models/, where the same command resumes, and compare them in out/comparison/."""
    if not prepare_ray(request.hydra):
        return run_isolated(["train", *arguments])
    root = jobs[0].out
    names = _folder_names(request)
    jobs = [
        job.model_copy(update={"out": root / MODELS / name}) for job, name in zip(jobs, names, strict=True)
    ]
    clips = _held_out(jobs)
    with claimed(root, clashes=lambda name: name not in (MODELS, QUEUE) and not name.startswith(COMPARISON)):
        launcher = hydra_launcher(request.hydra, root, {job.device for job in jobs})
        folders = launcher([partial(_train, job) for job in jobs])
        traces = {"trace": [clips]} if clips else {}
        results = sweep(COMPARED | traces, predictor=["hold", *folders], out=_comparison_folder(root, names))
        present(results, ReportSettings(), plots=True)
    show([f"Trained: {root / MODELS}"], wrap=False)
    return 0 if (results.jobs["status"] == "done").all() else FAILED


def _train(settings: TrainSettings) -> Path:
    print(f"{settings.out.name}:", flush=True)
    return train(settings)


def _comparison_folder(root: Path, names: list[str]) -> Path:
    """With more values listed, the finished trainings serve again, and the earlier comparison stays."""
    folder, number = root / COMPARISON, 1
    while (folder / MANIFEST).exists():
        compared = {job["values"].get("predictor") for job in read_manifest(folder)["jobs"]}
        if compared == {"hold", *names}:
            break
        number += 1
        folder = root / f"{COMPARISON}_{number}"
    return folder


def _folder_names(request: Request) -> list[str]:
    """Such as "dmd.keep=2 network=lstm". They label the predictors in the report."""
    swept, names = swept_keys(request.grid), []
    for choices in combinations(request.grid):
        name = " ".join(f"{key}={choices[key].text}" for key in swept)
        names.append(re.sub(r"[^\w.=%+ -]+", "_", name)[-120:].strip("."))
    if len({name.lower() for name in names}) < len(names):
        return [f"{number} {name}" for number, name in enumerate(names, 1)]
    return names


def _held_out(jobs: list[TrainSettings]) -> list[Trace]:
    """The test clips that the trainings share. Reading them finds bad data before any training starts."""
    distinct = {job.model_dump_json(include={"data", "read", "split"}): job for job in jobs if job.data}
    tests = [{trace.digest: trace for trace in Corpus.load(job).split.test} for job in distinct.values()]
    return (
        [trace for digest, trace in tests[0].items() if all(digest in each for each in tests)]
        if tests
        else []
    )
