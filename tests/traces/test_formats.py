import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from tisim.core.errors import InputError
from tisim.formats import opening
from tisim.traces.load import load_trace
from tisim.traces.names import VECTORS
from tisim.traces.readers import base, parquet


def vectors(frame):
    return {name: frame[name].to_numpy() for name in frame}


def matrices(frame):
    return {"time_s": frame.time_s.to_numpy()} | {
        name: frame.filter(like=name).to_numpy() for name in VECTORS
    }


def sides(frame):
    signals = {side: frame.filter(like=side).to_numpy().reshape(-1, 3, 3) for side in ("human", "robot")}
    return signals | {"fs": 1000}


def nested(frame):
    groups = matrices(frame)
    log = {side: {q: groups[f"{side}_{q}"] for q in ("pos", "vel", "force")} for side in ("human", "robot")}
    return {"log": log | {"time_s": groups["time_s"], "operator": "A", "gains": [1.0, 2.0]}}


LAYOUTS = {
    "vectors": vectors,
    "column vectors": lambda frame: {name: x[:, None] for name, x in vectors(frame).items()},
    "N by 3": matrices,
    "3 by N": lambda frame: {name: x.T for name, x in matrices(frame).items()},
    "N by 3 by 3 and a rate": sides,
    "records": lambda frame: {"data": frame.to_records(index=False)},
}


def save(path, variables):
    savemat(path, variables) if path.suffix == ".mat" else np.savez(path, **variables)
    return path


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_arrays_are_read_in_the_shapes_people_save(frame, holds_frame, tmp_path, suffix, layout):
    assert holds_frame(load_trace(save(tmp_path / f"a{suffix}", layout(frame))))


def test_nested_structs_are_read(frame, holds_frame, tmp_path):
    assert holds_frame(load_trace(save(tmp_path / "a.mat", nested(frame))))


@pytest.mark.parametrize("rows", [2, 3, 4])
def test_a_short_matrix_is_not_transposed(frame, tmp_path, rows):
    trace = load_trace(save(tmp_path / "a.mat", matrices(frame[:rows])))
    assert trace.signals["human"][:, 0, 1].tolist() == frame.human_pos_y[:rows].tolist()


def test_a_mapping_reaches_matrices_and_their_columns(frame, holds_frame, tmp_path):
    variables = matrices(frame) | {"scope": frame.to_numpy()}
    variables["xm"] = variables.pop("human_pos")
    del variables["time_s"]
    columns = {"time_s": "scope_1", "human_pos": "xm"}
    trace = load_trace(save(tmp_path / "a.mat", {"run": variables}), columns=columns)
    assert holds_frame(trace, notes=1)
    assert "Left out, though they look like signals: run.scope_2, run.scope_3" in trace.notes[0]


TIMES = {
    "seconds": lambda f: f,
    "float32": lambda f: f.astype({"time_s": "float32"}),
    "an index": lambda f: f.set_index("time_s"),
    "durations": lambda f: f.assign(time_s=pd.to_timedelta(f.index, unit="ms")),
    "dates": lambda f: f.drop(columns="time_s").assign(
        time=pd.date_range("2024-05-01", periods=50, freq="ms", tz="UTC")
    ),
}


@pytest.mark.parametrize("retime", TIMES.values(), ids=TIMES)
def test_parquet_is_read_with_any_kind_of_time(frame, holds_frame, tmp_path, retime, monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 16)
    retime(frame).assign(note="text").to_parquet(tmp_path / "a.parquet")
    assert holds_frame(load_trace(tmp_path / "a.parquet"))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([*range(20), np.inf, *range(29)], "row 21, column 'robot_pos_y': inf is not a finite number"),
        (["high"] * 50, "column 'robot_pos_y': values such as 'high' are not real numbers"),
    ],
)
def test_a_bad_parquet_value_is_named(frame, tmp_path, values, message, monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 16)
    frame.assign(robot_pos_y=values).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match=message):
        load_trace(tmp_path / "a.parquet")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.zeros(49), "'robot_pos_y' has 49 samples, but 'time_s' has 50"),
        (np.full(50, 1j), "complex numbers are not real"),
        (np.full(50, np.inf), "row 1, column 'robot_pos_y': inf"),
        (np.full(50, 1.0, object), r"pickled objects are never loaded \(robot_pos_y\)"),
    ],
)
def test_a_bad_array_is_named(frame, tmp_path, values, message):
    with pytest.raises(InputError, match=message):
        load_trace(save(tmp_path / "a.npz", vectors(frame) | {"robot_pos_y": values}))


def test_a_pickled_extra_is_passed_over(frame, holds_frame, tmp_path):
    assert holds_frame(load_trace(save(tmp_path / "a.npz", vectors(frame) | {"settings": {"gain": 2}})))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400), "not a readable .mat file"),
        ("a.mat", b"", "not a readable .mat file"),
        ("a.npz", b"time_s,a\n", "not a readable .npz file"),
        ("a.parquet", b"PAR1 cut short", "not a readable .parquet file"),
        ("a.csv.gz", b"\x1f\x8b\x08 cut short", "not a readable .gz file"),
        ("a.xlsx", b"PK", "not a readable .xlsx file"),
    ],
    ids=range(6),
)
def test_an_unreadable_file_gets_a_message(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_trace(tmp_path / name)


@pytest.mark.parametrize(("module", "limit"), [(base, "MAX_SAMPLES"), (opening, "MAX_FILE_BYTES")])
def test_a_file_beyond_a_limit_is_refused(frame, tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 49)
    frame.to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match="than the limit"):
        load_trace(tmp_path / "a.parquet")
