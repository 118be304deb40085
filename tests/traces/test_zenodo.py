import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tisim.core.errors import InputError
from tisim.traces.load import load_trace, load_traces
from tisim.traces.zenodo import fetch

TASKS = ["Dry/Drag", "Dry/Tap", "Wet/Tap"]


@pytest.fixture(autouse=True)
def root(site):
    for folder in ("api/records", "records/14924062/files"):
        (site.folder / folder).mkdir(parents=True)
    return site.folder


@pytest.fixture
def archive(root, tmp_path, write_side):
    def pack(kind="zip"):
        for number, task in enumerate(TASKS):
            for side in ("client", "server"):
                write_side(tmp_path / f"all/Data/{task}/{side}.csv", np.arange(9) * 1000, base=number)
        return Path(shutil.make_archive(root / "records/14924062/files/haptic data", kind, tmp_path / "all"))

    return pack


def publish(root, *files, key="key", prefix="md5:"):
    entries = [{key: f.name, "checksum": prefix + hashlib.md5(f.read_bytes()).hexdigest()} for f in files]
    (root / "api/records/14924062").write_text(json.dumps({"files": entries}))


@pytest.mark.parametrize(("kind", "form"), [("zip", {}), ("gztar", {"key": "filename", "prefix": ""})])
def test_fetch_lists_the_tasks_of_an_archive(root, archive, kind, form):
    publish(root, archive(kind), **form)
    assert fetch() == TASKS


def test_loose_files_are_paired_by_name(root, write_side):
    files = [root / f"records/14924062/files/Tap_{side}.csv" for side in ("Client", "Server")]
    for file in files:
        write_side(file, np.arange(9) * 1000)
    publish(root, *files)
    assert fetch() == ["Tap"]


def test_fetched_tasks_are_named_in_full_in_short_or_by_condition(root, archive):
    publish(root, archive())
    fetch()
    assert load_trace("zenodo/Wet/Tap").signals["human"][0, 0, 0] == 2
    assert load_trace("zenodo/drag").name == "zenodo/Dry/Drag"
    assert [trace.name for trace in load_traces("zenodo/Dry")] == ["zenodo/Dry/Drag", "zenodo/Dry/Tap"]
    for task, message in [("Tap", "several tasks.*Dry/Tap, Wet/Tap"), ("Push", "no such task.*Dry/Drag")]:
        with pytest.raises(InputError, match=message):
            load_trace(f"zenodo/{task}")


def test_a_second_fetch_downloads_nothing(root, archive):
    file = archive()
    publish(root, file)
    fetch()
    file.unlink()
    assert fetch() == TASKS


def test_a_damaged_download_is_refused_and_installs_nothing(root, archive):
    file = archive()
    publish(root, file)
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(InputError, match=r"does not match its checksum"):
        fetch()
    with pytest.raises(InputError, match="run `tisim fetch`"):
        load_trace("zenodo/Dry/Tap")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "404"),
        ("<html>Sign in</html>", "not a list of files"),
        ('{"files": []}', "no client/server folders"),
        ('{"files": [{"key": "a/b.zip", "checksum": "md5:0"}]}', "not a plain file name"),
    ],
)
def test_a_wrong_answer_gets_a_message(root, answer, message):
    if answer:
        (root / "api/records/14924062").write_text(answer)
    with pytest.raises(InputError, match=message):
        fetch()


def test_a_rar_archive_is_named_as_the_cause(root):
    (file := root / "records/14924062/files/data.rar").write_bytes(b"Rar!\x1a\x07\x00")
    publish(root, file)
    with pytest.raises(InputError, match=r"data\.rar: downloaded and checked, but tisim cannot unpack RAR"):
        fetch()


def test_one_refusal_of_a_busy_server_does_not_end_it(root, site, archive):
    publish(root, archive())
    site.answers.append((429, {"Retry-After": "3"}))
    assert (fetch(), site.waits) == (TASKS, [3])
    assert all(agent.startswith("tisim/") for agent in site.agents)
