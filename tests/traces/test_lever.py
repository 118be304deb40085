import hashlib
import shutil
from email.utils import formatdate
from time import time

import numpy as np
import pytest
from scipy.io import savemat

from tisim.cli.fetch import fetch
from tisim.core.errors import InputError
from tisim.traces import lever
from tisim.traces.data_sets import find_set
from tisim.traces.load import load_trace, load_traces

CLIPS = ["test/m1_f_rigid", "test/m2_a_rigid", "train/m1_a_foam"]


@pytest.fixture
def mirror(site, monkeypatch):
    """Three made-up workspaces in the place of the real list."""
    listed = {}
    for number, clip in enumerate(CLIPS):
        ramp = np.arange(100.0)[:, None] + [0, 1000]
        scopes = {"scope": [ramp, 3 * ramp + number], "env_est1": [ramp[:, ::-1], ramp]}
        structs = {
            name: np.array([(x,) for x in each], [("values", object)]) for name, each in scopes.items()
        }
        savemat(file := site.folder / f"{number}.mat", {name: {"signals": x} for name, x in structs.items()})
        listed[clip] = lever.Workspace(
            file.name, file.stat().st_size, hashlib.sha256(file.read_bytes()).hexdigest()
        )
    monkeypatch.setattr(lever, "workspaces", lambda: listed)
    return site


def test_fetching_converts_gives_credit_and_makes_the_names_work(mirror, capsys):
    fetch(["lever"])
    assert "Linda Feenstra and Christopher Ohara" in capsys.readouterr().out
    trace = load_trace("lever/test/m1_f_rigid")
    assert (trace.name, trace.rate, len(trace)) == ("lever/test/m1_f_rigid", 1000, 50)
    assert trace.signals["human"][1, :, 0].tolist() == [0.15, 0.15, 80]
    assert trace.signals["robot"][1, :, 0].tolist() == [75.15, 75.15, 40080]
    assert [trace.name for trace in load_traces("lever/test")] == [f"lever/{clip}" for clip in CLIPS[:2]]
    assert load_trace("lever/test/m1_f_rigid.csv").digest == trace.digest


def test_a_second_fetch_asks_for_nothing(mirror):
    lever.fetch()
    lever.fetch()
    assert len(mirror.agents) == 3
    assert all(agent.startswith("tisim/") for agent in mirror.agents)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lever/test/m1_f_rigid", "not on this machine yet; run `tisim fetch lever`"),
        ("lever/train", "run `tisim fetch lever`"),
        ("lever", "name lever/test, lever/train"),
        ("lever/test/m1_f_riigd", "did you mean lever/test/m1_f_rigid"),
    ],
)
def test_a_name_that_cannot_be_read_says_what_to_do(site, name, message):
    with pytest.raises(InputError, match=message):
        load_traces(name)
    assert not site.agents


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.unlink(), "404"),
        (lambda file: file.write_bytes(file.read_bytes()[:-1] + b"x"), "does not match its checksum"),
        (lambda file: file.write_bytes(bytes(10**6)), "sends more than"),
    ],
)
def test_a_bad_file_spares_the_others_and_leaves_its_part_incomplete(mirror, spoil, cause):
    spoil(mirror.folder / "0.mat")
    with pytest.raises(
        InputError, match=f"lever/test/m1_f_rigid from .*{cause}.*Ready to use: lever/test/m2"
    ):
        lever.fetch()
    assert len(load_traces("lever/train")) == 1
    with pytest.raises(InputError, match="1 of its 2 clips are not on this machine"):
        load_traces("lever/test")


def test_a_busy_server_is_given_the_time_that_it_asks_for(mirror):
    mirror.answers += [
        (429, {"Retry-After": "7"}),
        (503, {"Retry-After": formatdate(time() + 60, usegmt=True)}),
    ]
    mirror.answers += [(502, {"Retry-After": "soon"}), (200, {"Content-Length": "999"})]
    assert lever.fetch("train") == CLIPS[2:]
    assert mirror.waits == [7, pytest.approx(60, abs=10), 2]


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([(429, {"Retry-After": "3600"})], "asks for a wait of 60 minutes"),
        ([(503, {})] * 5, "503.*in 5 attempts"),
        ([(200, {"Content-Length": "999"})] * 5, "broke off, in 5 attempts"),
    ],
)
def test_a_server_that_stays_busy_ends_the_fetch(mirror, answers, message):
    mirror.answers += answers
    with pytest.raises(InputError, match=message):
        lever.fetch()
    assert len(mirror.agents) == len(answers)


def test_scripts_find_a_set_in_their_folder_or_fetched_and_skip_any_other(mirror, tmp_path, capsys):
    (tmp_path / "arm").mkdir()
    assert [find_set(name, tmp_path) for name in ("arm", "wam_door", "lever/train")] == [
        tmp_path / "arm",
        None,
        None,
    ]
    assert [line.split(":")[0] for line in capsys.readouterr().err.splitlines()] == [
        "Skipping wam_door",
        "Skipping lever/train",
    ]
    lever.fetch()
    assert find_set("lever", tmp_path) == lever.folder()
    assert find_set("lever/train", tmp_path) == lever.folder() / "train"
    assert find_set("lever/test/m2_a_rigid", tmp_path) == lever.folder() / "test/m2_a_rigid.csv"


@pytest.mark.parametrize("clip", CLIPS[:2])
def test_real_workspaces_give_the_reference_clips(site, shared_data, clip):
    shutil.copytree(
        shared_data / "lever/source", site.folder, dirs_exist_ok=True, copy_function=shutil.copyfile
    )
    lever.fetch(clip)
    assert lever.clip_files(clip)[clip].read_bytes() == (shared_data / f"lever/{clip}.csv").read_bytes()
