"""Each study runs in an empty folder."""

import pytest

from tisim.runs import job as jobs


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def ran(monkeypatch):
    """The predictor and seed of each run that is simulated."""
    runs, labels = [], jobs._labels

    def watch(job, result, run):
        runs.append((job.config["predictor"]["name"], run.seed))
        return labels(job, result, run)

    monkeypatch.setattr(jobs, "_labels", watch)
    return runs
