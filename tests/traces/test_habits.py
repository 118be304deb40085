"""Logs as other people's programs write them."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tisim.core.errors import InputError
from tisim.paper import modes
from tisim.traces.load import describe_traces, load_trace

ROW = np.arange(300)


@pytest.mark.parametrize(
    ("names", "channels"),
    [
        ("x vx fx", "human_pos_x human_vel_x human_force_x"),
        ("px qx qw", "human_pos_x human_pos_qx human_pos_qw"),
        ("tx ty qw", "human_pos_x human_pos_y human_pos_qw"),
        ("pos_x yaw", "human_pos_x human_pos_yaw"),
        ("master_x slave_x slave_fx", "human_pos_x robot_pos_x robot_force_x"),
        ("pos_x_master Fx_slave vel_slave_x", "human_pos_x robot_force_x robot_vel_x"),
        ("q0 dq0 tau_J0", "human_pos_0 human_vel_0 human_force_0"),
        ("leader_joint_1 follower_joint_1", "human_pos_joint1 robot_pos_joint1"),
        ("ee_pos_x ee_force_x", "human_pos_x human_force_x"),
        ("/robot/pose/position/x", "robot_pos_x"),
        ("/MTMR/measured_cp/pose/position/x /PSM1/measured_cf/wrench/force/x", "human_pos_x robot_force_x"),
        ("pos_x x /imu/linear_acceleration/y", "human_pos_x"),
        ("actual_q_0 actual_TCP_force_0", "human_pos_0"),
    ],
)
def test_a_rigs_short_and_reordered_names_are_read(csv, names, channels):
    (found,) = describe_traces(csv(pd.DataFrame({"time_ms": ROW} | dict.fromkeys(names.split(), ROW / 7))))
    assert found.columns == {"time_ms": "time_ms"} | dict(zip(channels.split(), names.split(), strict=False))


@pytest.mark.parametrize(
    "times",
    [
        {"timestamp": 1_700_000_000 + ROW / 200},
        {"timestamp": 1_700_000_000 * 10**9 + ROW * 5_000_000},
        {"elapsed_time_s": ROW / 200},
        {"millis": ROW * 5},
        {"header.stamp.sec": 1_700_000_000 + ROW // 200, "header.stamp.nanosec": ROW % 200 * 5_000_000},
        {"time_sec": ROW // 200, "time_usec": ROW % 200 * 5000},
        {"time_s": ROW / 200, "time_ms": ROW * 5},
    ],
    ids=" ".join,
)
def test_times_are_found_under_other_names_and_in_two_parts(csv, times):
    trace = load_trace(csv(pd.DataFrame(times | {"human_pos_x": ROW}).drop(index=range(100, 150))))
    assert (trace.rate, trace.holes.tolist()) == (200, [[100, 150]])
    assert trace.signals["human"][150:, 0, 0].tolist() == ROW[150:].tolist()


def save(frame, path):
    if path.suffix == ".npz":
        np.savez(path, **{name: np.array(column.tolist()) for name, column in frame.items()})
    else:
        {".csv": frame.to_csv, ".parquet": frame.to_parquet}[path.suffix](path, index=False)
    return path


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".npz"])
def test_no_signal_is_left_out_without_a_word(tmp_path, suffix):
    signals = {"grip": np.maximum(ROW - 200, 0) / 7, "adc": (500 * np.sin(ROW / 9)).astype(int)}
    signals |= {"yaw_rate": ROW / 7, "index_force": ROW / 7}
    frame = pd.DataFrame({"time_ms": ROW, "human_pos_x": ROW, "trial": ROW // 100, "n": ROW} | signals)
    trace = load_trace(save(frame, tmp_path / f"log{suffix}"))
    assert "look like signals: grip, adc, yaw_rate, index_force." in trace.notes[-1]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".npz"])
@pytest.mark.parametrize("lag", [0, 0.4])
def test_rows_of_two_devices_are_two_streams(tmp_path, suffix, lag):
    frame = pd.DataFrame(
        {"time_ms": ROW // 2 + lag * (ROW % 2), "device": ["master", "slave"] * 150, "pos": ROW}
    )
    trace = load_trace(save(frame, tmp_path / f"log{suffix}"))
    assert trace.rate == 1000
    assert trace.signals["human"][:, 0, 0].tolist() == ROW[::2].tolist()
    assert trace.signals["robot"][:, 0, 0].tolist() == ROW[1::2].tolist()


def test_rows_of_joints_are_axes(csv):
    trace = load_trace(csv(pd.DataFrame({"time_ms": ROW // 5, "joint": ROW % 5 + 1, "position": ROW})))
    assert trace.axes == tuple(f"joint{number}" for number in "12345")
    assert trace.signals["human"][:, 0].ravel().tolist() == ROW.tolist()


def test_senders_that_name_no_side_must_be_chosen(csv):
    path = csv(pd.DataFrame({"time_ms": ROW // 2, "arm": ["left", "right"] * 150, "pos": ROW}))
    with pytest.raises(InputError, match=r"'left/pos'.*'right/pos'"):
        load_trace(path)
    assert load_trace(path, columns={"robot_pos": "right/pos"}).signals["robot"][1, 0, 0] == 3


def test_labels_that_last_do_not_part_the_rows(csv):
    frame = pd.DataFrame({"time_ms": ROW, "name": np.repeat(["a", "b", "a"], 100), "id": ROW, "pos": ROW})
    assert len(load_trace(csv(frame))) == 300
    both = pd.DataFrame({"time_ms": ROW, "id": ROW % 2, "human_pos": ROW, "robot_pos": ROW})
    assert len(load_trace(csv(both))) == 300


def test_visual_cs_nan_is_a_hole(csv):
    frame = pd.DataFrame({"time_ms": ROW, "human_pos_x": np.where(ROW == 7, "-nan(ind)", "1")})
    assert load_trace(csv(frame)).holes.tolist() == [[7, 8]]


@pytest.mark.parametrize("turn", [2 * np.pi, 360])
def test_orientations_are_made_continuous(csv, turn):
    yaw = ROW / 100 * turn
    quaternion = np.array([0 * ROW, 0 * ROW, np.sin(ROW / 30), np.cos(ROW / 30)])
    logged = dict(zip(["qx", "qy", "qz", "qw"], quaternion * np.sign(quaternion[3]), strict=True))
    logged |= {"yaw": (yaw + turn / 2) % turn - turn / 2, "roll": 5.0 * (ROW % 2)}
    trace = load_trace(csv(pd.DataFrame({"time_ms": ROW} | logged)))
    assert np.allclose(trace.signals["human"][:, 0].T, [logged["roll"], yaw, *quaternion])


def test_an_empty_time_column_is_named(csv):
    path = csv(pd.DataFrame({"human_pos_x": ROW, "time_s": np.nan, "human_vel_x": ROW}))
    with pytest.raises(InputError, match="time column is empty"):
        load_trace(path)
    assert len(load_trace(path, rate=500)) == 300


def test_a_pose_with_a_hole_is_decomposed_by_default(csv):
    frame = pd.DataFrame({"time_ms": ROW, "x": ROW / 1e6, "yaw": ROW / 300}).drop(index=range(50, 100))
    trace = load_trace(csv(frame))
    ticks = modes._ticks(trace, SimpleNamespace(start=0, samples=2048))
    assert ticks.tolist() == list(range(100, 300))
    assert list(modes._channels(trace, "human", None, ticks)) == ["pos_x", "pos_yaw"]


def test_a_labview_loop_with_a_header_for_each_sample_is_timed_by_them(tmp_path):
    header = "Channels\t1\nDate\t2025/01/02\nTime\t10:45:{:09.6f}\nX0\t0\nDelta_X\t1.000000\n"
    rows = (header.format(n / 100) + f"X_Value\tForce\tComment\n0.000000\t{n}.5\n\n" for n in range(20))
    (tmp_path / "loop.lvm").write_text("LabVIEW Measurement\n" + "".join(rows))
    trace = load_trace(tmp_path / "loop.lvm")
    assert (len(trace), trace.rate) == (20, 100)
