import hashlib
import json
import shutil
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import numpy as np
import pytest

from tisim.core.errors import InputError
from tisim.traces.load import load_trace, load_traces
from tisim.traces.zenodo import fetch

TASKS = ["Dry/Drag", "Dry/Tap", "Wet/Tap"]


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """A folder served on loopback in Zenodo's place."""
    root = tmp_path / "site"
    for folder in ("api/records", "records/14924062/files"):
        (root / folder).mkdir(parents=True)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("TISIM_ZENODO", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("TISIM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield root
        server.shutdown()


@pytest.fixture
def archive(site, tmp_path, write_side):
    def pack(kind="zip"):
        for number, task in enumerate(TASKS):
            for side in ("client", "server"):
                write_side(tmp_path / f"all/Data/{task}/{side}.csv", np.arange(9) * 1000, base=number)
        return Path(shutil.make_archive(site / "records/14924062/files/haptic data", kind, tmp_path / "all"))

    return pack


def publish(site, *files, key="key", prefix="md5:"):
    entries = [{key: f.name, "checksum": prefix + hashlib.md5(f.read_bytes()).hexdigest()} for f in files]
    (site / "api/records/14924062").write_text(json.dumps({"files": entries}))


@pytest.mark.parametrize(("kind", "form"), [("zip", {}), ("gztar", {"key": "filename", "prefix": ""})])
def test_fetch_lists_the_tasks_of_an_archive(site, archive, kind, form):
    publish(site, archive(kind), **form)
    assert fetch() == TASKS


def test_loose_files_are_paired_by_name(site, write_side):
    files = [site / f"records/14924062/files/Tap_{side}.csv" for side in ("Client", "Server")]
    for file in files:
        write_side(file, np.arange(9) * 1000)
    publish(site, *files)
    assert fetch() == ["Tap"]


def test_fetched_tasks_are_named_in_full_in_short_or_by_condition(site, archive):
    publish(site, archive())
    fetch()
    assert load_trace("zenodo/Wet/Tap").signals["human"][0, 0, 0] == 2
    assert load_trace("zenodo/drag").name == "zenodo/Dry/Drag"
    assert [trace.name for trace in load_traces("zenodo/Dry")] == ["zenodo/Dry/Drag", "zenodo/Dry/Tap"]
    for task, message in [("Tap", "several tasks.*Dry/Tap, Wet/Tap"), ("Push", "no such task.*Dry/Drag")]:
        with pytest.raises(InputError, match=message):
            load_trace(f"zenodo/{task}")


def test_a_second_fetch_downloads_nothing(site, archive):
    file = archive()
    publish(site, file)
    fetch()
    file.unlink()
    assert fetch() == TASKS


def test_a_damaged_download_is_refused_and_installs_nothing(site, archive):
    file = archive()
    publish(site, file)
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
def test_a_wrong_answer_gets_a_message(site, answer, message):
    if answer:
        (site / "api/records/14924062").write_text(answer)
    with pytest.raises(InputError, match=message):
        fetch()
