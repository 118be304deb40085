"""Logs with other axes, sides and names than three-axis ones of both sides."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from tisim.core.errors import InputError
from tisim.core.trace import Trace
from tisim.traces.load import describe_traces, load_trace, load_traces, looks_like_trace
from tisim.traces.save import save_trace


@pytest.fixture
def rig(csv):
    """Write a log whose column k, counted from 0, holds k + row / 100."""

    def write(names):
        values = np.arange(len(names)) + np.arange(20)[:, None] / 100
        return csv(pd.DataFrame(values, columns=names).assign(time_ms=range(20)))

    return write


def first(trace, channel):
    stream, name = channel.split("_", 1)
    return trace.signals[stream][0].ravel()[trace.channels.index(name)]


def grouped(trace):
    return [" ".join(trace.axes[index] for index in group) for group in trace.groups]


AXES = [
    ["1 2 3 4 5 6 7"],
    [" ".join(map(str, range(16)))],
    ["j1 j2 j3 j4"],
    ["joint1 joint2 joint10"],
    ["x y z", "rx ry rz"],
    ["x y z", "roll pitch yaw", "gripper"],
    ["x y z", "1 2", "qx qy qz qw"],
    ["elbow shoulder"],
]


@pytest.mark.parametrize("groups", AXES, ids=str)
def test_axes_keep_their_names_and_units_stay_apart(rig, tmp_path, groups):
    axes = " ".join(groups).split()
    names = [f"{vector}_{axis}" for vector in ("human_pos", "robot_force") for axis in reversed(axes)]
    trace = load_trace(rig(names))
    assert grouped(trace) == groups
    assert [first(trace, name) for name in names] == list(range(len(names)))
    again = load_trace(save_trace(trace, tmp_path / "again.parquet"))
    assert (again.digest, again.axes, again.absent) == (trace.digest, trace.axes, trace.absent)


@pytest.mark.parametrize(
    ("name", "channel"),
    [
        ("Human Position RX [rad]", "human_pos_rx"),
        ("robot_torque_z", "robot_force_rz"),
        ("human_pos_tx", "human_pos_x"),
        ("robot_force_tx", "robot_force_rx"),
        ("humanAngularVelocityY", "human_vel_ry"),
        ("human_pos[3]", "human_pos_3"),
        ("human_joint_pos_3", "human_pos_3"),
        ("human_joint_3_position", "human_pos_joint3"),
        ("robot_tau7", "robot_force_7"),
        ("human_vel_y_mm_s", "human_vel_y"),
        ("robot_force_N", "robot_force_x"),
        ("Slave Force Z (N)", "robot_force_z"),
        ("/leader/joint_states/position[2]", "human_pos_2"),
        ("/follower/joint_states/wrist_1/effort", "robot_force_wrist_1"),
        ("/master/state/twist/angular/y", "human_vel_ry"),
        ("Fz", "human_force_z"),
    ],
)
def test_a_rigs_own_words_are_understood(rig, name, channel):
    (description,) = describe_traces(rig([name]))
    assert description.columns == {"time_ms": "time_ms", channel: name}


@pytest.mark.parametrize(
    "name", ["desired_pos_x", "human_pos_x_raw", "leader_follower_pos", "temperature", "tx"]
)
def test_a_name_that_says_more_is_not_guessed_at(rig, name):
    path = rig([name])
    assert not looks_like_trace(path)
    with pytest.raises(InputError, match="no column is named like"):
        load_trace(path)


def test_a_force_sensors_letters_are_forces_and_torques(rig):
    assert grouped(load_trace(rig(["Fx", "Fy", "Tx", "Ty"]))) == ["x y", "rx ry"]


def test_our_own_name_outranks_another_spelling_of_it(rig):
    trace = load_trace(rig(["human_pos_x_mm", "human_pos_x"]))
    assert first(trace, "human_pos_x") == 1
    assert "look like signals: human_pos_x_mm" in trace.notes[-1]


def test_a_one_sided_log_needs_no_key_and_says_what_is_absent(rig):
    trace = load_trace(rig(["robot_pos_x", "robot_pos_y"]))
    assert (trace.streams, trace.present("robot").tolist()) == (("robot",), [[1, 1], [0, 0], [0, 0]])
    assert trace.notes == (
        "Only the robot's side was recorded, so only it is replayed.",
        "Absent from the recording, and so not scored: the robot's velocity; the robot's force.",
    )


def test_a_pose_may_have_rotations_that_the_force_lacks_but_not_half_of_them(rig):
    names = ["human_pos_x", "human_pos_rx", "human_pos_ry", "robot_force_x"]
    assert "the robot's force in rx, ry" in load_trace(rig(names)).notes[0]
    with pytest.raises(InputError, match=r"missing column robot_force_ry; read\.partial=true"):
        load_trace(rig([*names, "robot_force_rx"]))


def test_every_unused_signal_is_named_and_bookkeeping_is_not(frame, csv):
    extras = {
        "human_acc_x": 0,
        "EncoderPos2": 3,
        "xs": 0.25,
        "seq": 1,
        "trial": 2,
        "wall_time": 0.5,
        "note": "a",
    }
    (note,) = load_trace(csv(frame.assign(**extras))).notes
    assert note.startswith("Left out, though they look like signals: human_acc_x, EncoderPos2, xs. ")


def test_an_empty_column_is_absent(frame, csv):
    trace = load_trace(csv(frame.filter(regex="time|_x").assign(human_vel_x=np.nan)))
    assert (len(trace), trace.absent, trace.notes[0]) == (
        50,
        {"human_vel_x"},
        "Empty throughout: human_vel_x.",
    )


@pytest.mark.parametrize(
    ("source", "axes", "values"),
    [
        ("q", ("1", "2", "10"), [0, 1, 2]),
        (["q10", 1], ("x", "y"), [2, 0]),
        ("/arm/*/angle", ("elbow", "hip"), [4, 3]),
        ("/arm/angle", ("elbow", "hip"), [4, 3]),
    ],
)
def test_a_mapping_takes_a_stem_a_list_or_a_pattern(rig, source, axes, values):
    path = rig(["q1", "q2", "q10", "/arm/hip/angle", "/arm/elbow/angle", "dq1"])
    trace = load_trace(path, columns={"human_pos": source})
    assert (trace.axes, trace.signals["human"][0, 0].tolist()) == (axes, values)


def test_numbered_axes_can_be_named(rig):
    path = rig([f"human_pos_{number}" for number in range(1, 7)])
    assert grouped(load_trace(path, axes=["x", "y", "z", "rx", "ry", "rz"])) == ["x y z", "rx ry rz"]
    with pytest.raises(InputError, match=r"read\.axes names 2 axes, but there are 6"):
        load_trace(path, axes=["x", "y"])


def test_too_many_axes_are_refused(rig):
    with pytest.raises(InputError, match="65 axes are more than the limit of 64"):
        load_trace(rig([f"human_pos_{number}" for number in range(65)]))


@pytest.mark.parametrize("transposed", [False, True])
def test_an_unused_vector_does_not_turn_the_matrices(tmp_path, transposed):
    q = np.arange(400)[:, None] + np.arange(7) / 10
    savemat(tmp_path / "a.mat", {"q": q.T if transposed else q, "home": np.zeros(7)})
    trace = load_trace(tmp_path / "a.mat", columns={"human_pos": "q_1"}, rate="1kHz")
    assert trace.signals["human"][:, 0, 0].tolist() == list(range(400))


def test_a_description_has_the_columns_as_read_and_as_left_out(frame, csv):
    path = csv(frame.filter(regex="time|robot_force_x").drop(range(10, 30)).assign(grip=0.5))
    (description,) = describe_traces(path)
    assert (description.rows, description.unused, len(description.trace)) == (30, ("grip",), 50)
    (gap,) = (key.partition("=")[2] for key in description.advice if key.startswith("read.max_gap"))
    assert not len(load_trace(path, max_gap=gap).holes)


def test_a_trace_made_by_hand_may_have_one_side_and_many_axes():
    trace = Trace("arm", 500, {"robot": np.ones((9, 3, 7), np.float32)})
    assert (trace.streams, trace.axes[-1], trace.signals["robot"].dtype) == (("robot",), "7", float)


@pytest.mark.parametrize(
    ("signal", "axes", "message"),
    [
        (np.ones((9, 3, 1)) * 1j, (), "not complex"),
        (np.ones((9, 3)), (), r"\(samples, 3, axes\), not \(9, 3\)"),
        (np.ones((9, 3, 2)), ("x", "x"), "2 different names"),
    ],
)
def test_a_trace_made_by_hand_is_checked(signal, axes, message):
    with pytest.raises(InputError, match=message):
        Trace("arm", 500, {"human": signal}, axes=axes)


@pytest.mark.parametrize("name", ["wam_door", "iiwa_guided", "tool_force", "panda_guided", "fr3_follower"])
def test_real_rigs_load_as_they_are_and_come_back_from_saving(shared_data, tmp_path, name):
    trace = load_traces(shared_data / name)[0]
    again = load_trace(save_trace(trace, tmp_path / "again.csv"))
    assert (again.digest, again.absent) == (trace.digest, trace.absent)
