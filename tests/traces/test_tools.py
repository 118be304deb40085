"""Files of Excel, MATLAB v7.3, LabVIEW and ROS."""

import sys
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from tisim.core.errors import InputError
from tisim.formats import opening
from tisim.traces.load import load_trace, load_traces, looks_like_trace

ROWS = list(range(200))


def positions(trace):
    return trace.signals["human"][:, 0, 0].tolist()


@pytest.fixture
def workbook(tmp_path):
    pytest.importorskip("openpyxl")
    pytest.importorskip("python_calamine")

    def write(**sheets):
        with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as book:
            for name, frame in sheets.items():
                frame.to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)
        return tmp_path / "a.xlsx"

    return write


def test_a_workbook_gives_the_sheet_that_has_the_data(frame, workbook):
    trace = load_trace(workbook(About=pd.DataFrame({"gain": [2.5]}), Run=frame))
    np.testing.assert_allclose(trace.signals["robot"].reshape(50, 9), frame.iloc[:, 10:], rtol=1e-15)


def test_of_several_sheets_with_data_one_is_named(frame, workbook):
    path = workbook(A=frame, B=frame[:30])
    with pytest.raises(InputError, match=r"'A', 'B' all hold data.*read\.sheet"):
        load_trace(path)
    assert len(load_trace(path, sheet="B")) == 30
    with pytest.raises(InputError, match="no sheet 'C'; its sheets are A, B"):
        load_trace(path, sheet="C")


def test_a_workbooks_dates_are_times(workbook):
    dates = pd.date_range("2025-01-02 23:59:59.9", periods=200, freq="ms")
    trace = load_trace(workbook(Run=pd.DataFrame({"Time": dates, "human_pos": ROWS})))
    assert (trace.rate, positions(trace)) == (1000, ROWS)


def test_a_stray_cell_far_out_is_refused_before_it_fills_memory(tmp_path, workbook):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="reaches to XFD1000000"):
        load_trace(tmp_path / "a.xlsx")


def test_matlab_7_3_gives_what_version_7_does(tmp_path):
    hdf5storage = pytest.importorskip("hdf5storage")
    joints = np.arange(200)[:, None] + np.arange(7) / 10
    log = {"time_s": np.arange(200) / 500, "human": {"pos": joints, "vel": -joints.T}, "who": "me"}
    variables = {"log": log, "none": np.zeros(0), "poles": np.full(200, 1j)}
    savemat(tmp_path / "old.mat", variables)
    hdf5storage.savemat(str(tmp_path / "new.mat"), variables, store_python_metadata=False)
    new, old = load_traces(tmp_path)
    assert (new.digest, new.rate, new.axes) == (old.digest, 500, tuple("1234567"))
    assert np.array_equal(new.signals["human"][:, 1], -joints)
    with pytest.raises(InputError, match="complex numbers are not real"):
        load_trace(tmp_path / "new.mat", columns={"human_pos_1": "poles"})


def test_matlab_objects_are_left_out_with_a_word(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as file:
        file["human_pos"], file["fs"], file["force"] = ROWS, 1000, [1, 2]
        file["force"].attrs["MATLAB_object_decode"] = 3
    assert "tables and timeseries, are left out" in load_trace(tmp_path / "a.h5").notes[-1]


def test_an_hdf5_array_that_is_too_large_is_refused_unread(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("human_pos", (10**11,), float, chunks=(1000,))
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        load_trace(tmp_path / "a.h5")


@pytest.mark.parametrize("name", ["a.mat", "a.npz"])
def test_arrays_that_are_packed_too_well_are_refused_unread(tmp_path, monkeypatch, name):
    monkeypatch.setattr(opening, "_ANY_RATIO_BYTES", 1000)
    savemat(tmp_path / "a.mat", {"log": {"human_pos": np.zeros(200_000)}}, do_compression=True)
    np.savez_compressed(tmp_path / "a.npz", human_pos=np.zeros(200_000))
    with pytest.raises(InputError, match="200 times its size"):
        load_trace(tmp_path / name)


def lvm(x_columns, separator="\t", mark=".", segments=1, step=0.001, restart=False):
    """Two channels, laid out as LabVIEW's Write To Measurement File does it."""
    lines = [
        ["LabVIEW Measurement", ""],
        ["Writer_Version", 2],
        ["Separator", {"\t": "Tab", ",": "Comma"}[separator]],
    ]
    lines += [["Decimal_Separator", "."], ["X_Columns", x_columns], ["***End_of_Header***", ""]]
    between = [""] * (x_columns == "Multi")
    for rows in np.array_split(ROWS, segments):
        start = 0 if restart else rows[0]
        header = {"Samples": len(rows), "Date": "2025/01/02", "Time": f"10:11:{13 + rows[0] * step:.19f}"}
        header |= {"X_Dimension": "Time", "X0": f"{start * step:.6E}", "Delta_X": f"{step:.6f}"}
        lines += [
            ["", ""],
            ["Channels", 2, "", ""],
            *([key, x, *between, x, ""] for key, x in header.items()),
        ]
        lines += [
            ["***End_of_Header***", ""],
            ["X_Value", "human_pos", *["X_Value"] * len(between), "robot_force", "Comment"],
        ]
        for row in rows:
            time = "" if x_columns == "No" else f"{(row - rows[0] + start) * step:.6f}"
            lines.append([time, f"{row:.3f}", *[time] * len(between), "1.500", *["started"] * int(row == 0)])
    return "".join(separator.join(map(str, line)) + "\r\n" for line in lines).replace(".", mark)


@pytest.mark.parametrize("x_columns", ["No", "One", "Multi"])
@pytest.mark.parametrize(
    "form",
    [{}, {"separator": ","}, {"mark": ","}, {"segments": 3}, {"segments": 4, "restart": True}],
    ids=str,
)
def test_labview_text_is_read_in_every_layout(tmp_path, x_columns, form):
    (tmp_path / "a.txt").write_text(lvm(x_columns, **form))
    trace = load_trace(tmp_path / "a.txt")
    assert (trace.rate, positions(trace), trace.signals["robot"][7, 2, 0]) == (1000, ROWS, 1.5)


@pytest.mark.parametrize("x_columns", ["No", "One"])
def test_labviews_default_step_is_no_rate(tmp_path, x_columns):
    (tmp_path / "a.lvm").write_text(lvm(x_columns, step=1))
    with pytest.raises(InputError, match=r"read\.rate"):
        load_trace(tmp_path / "a.lvm")
    assert positions(load_trace(tmp_path / "a.lvm", rate="1kHz")) == ROWS


def test_a_bad_labview_cell_is_named_by_its_line(tmp_path):
    (tmp_path / "a.lvm").write_text(lvm("No").replace("\t2.000", "\tlost"))
    with pytest.raises(InputError, match="line 19, column 2: 'lost' is not"):
        load_trace(tmp_path / "a.lvm")


def test_tdms_waveforms_keep_their_own_times(tmp_path):
    nptdms = pytest.importorskip("nptdms")
    with nptdms.TdmsWriter(tmp_path / "a.tdms") as writer:
        for name, step, micros in [("human_pos", 0.001, 0), ("robot_force", 0.002, 10_000)]:
            properties = {"wf_increment": step, "wf_start_time": datetime(2025, 1, 2, microsecond=micros)}
            writer.write_segment([nptdms.ChannelObject("Rig", name, np.arange(200.0), properties)])
    trace = load_trace(tmp_path / "a.tdms")
    assert (trace.rate, positions(trace)) == (1000, ROWS[10:])
    assert trace.signals["robot"][:4, 2, 0].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("stamped", [True, False])
def test_rostopic_output_is_timed_by_its_stamps_if_it_has_any(tmp_path, stamped):
    fields = [f"field.wrench.{vector}.{axis}" for vector in ("force", "torque") for axis in "xyz"]
    lines = [",".join(["%time,field.header.seq,field.header.stamp,field.header.frame_id", *fields])]
    for row in ROWS:
        stamp = 1_700_000_000_000_000_000 + row * 2_000_000
        received = stamp + stamped * (row % 3) * 900_000
        lines.append(f"{received},{row},{stamp * stamped},,0.0,0.0,{row}.0,1.0,0.0,0.0")
    (tmp_path / "wrench.txt").write_text("\n".join(lines))
    trace = load_trace(tmp_path / "wrench.txt", swap_sides=True)
    assert (trace.rate, trace.axes) == (500, ("x", "y", "z", "rx", "ry", "rz"))
    assert trace.signals["robot"][:, 2, 2].tolist() == ROWS


def write_bag(path, storage=None, follower_clock=0):
    """Seven joints at 1 kHz, in an order that changes, and a wrench at 500 Hz, each recorded late."""
    pytest.importorskip("rosbags")
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_typestore

    store = get_typestore(Stores.ROS2_HUMBLE if storage else Stores.ROS1_NOETIC)
    serialise = store.serialize_cdr if storage else store.serialize_ros1
    kinds = {name.rpartition("/")[2]: kind for name, kind in store.types.items()}
    kinds["Time"] = store.types["builtin_interfaces/msg/Time"]

    def header(stamp):
        return kinds["Header"](*[0] * (not storage), kinds["Time"](*divmod(stamp, 10**9)), "")

    plugin = storage and rosbag2.StoragePlugin[storage]
    with rosbag2.Writer(path, version=9, storage_plugin=plugin) if storage else rosbag1.Writer(path) as bag:
        joints = bag.add_connection("/leader/joint_states", "sensor_msgs/msg/JointState", typestore=store)
        wrench = bag.add_connection("/follower/ft", "geometry_msgs/msg/WrenchStamped", typestore=store)
        for row in ROWS:
            stamp = 1_700_000_000 * 10**9 + row * 10**6
            order = np.roll(range(7), row)
            names, none = [f"joint{joint + 1}" for joint in order], np.zeros(0)
            messages = [(joints, kinds["JointState"](header(stamp), names, row + order / 10, none, none))]
            if row % 2 == 0:
                vectors = kinds["Vector3"](0, 0, row), kinds["Vector3"](1, 0, 0)
                load = kinds["WrenchStamped"](header(stamp + follower_clock), kinds["Wrench"](*vectors))
                messages.append((wrench, load))
            for connection, message in messages:
                lag = 0 if follower_clock else row % 3 * 400_000
                bag.write(connection, stamp + lag, serialise(message, connection.msgtype))
    return path


@pytest.mark.parametrize(("name", "storage"), [("a.bag", None), ("run", "SQLITE3"), ("run", "MCAP")])
def test_a_bag_is_read_by_its_stamps_and_its_joints_names(tmp_path, name, storage):
    path = write_bag(tmp_path / name, storage)
    for source in [path, tmp_path, *path.glob("run*")]:
        assert looks_like_trace(source)
        trace = load_trace(source)
        assert (trace.rate, [len(group) for group in trace.groups]) == (1000, [3, 7, 3])
        assert trace.signals["human"][:, 0, trace.axes.index("joint3")].tolist() == [
            row + 0.2 for row in ROWS
        ]
        assert trace.signals["robot"][:, 2, 2].tolist() == [row // 2 * 2 for row in ROWS]


def test_a_bag_stamped_by_two_clocks_is_timed_by_its_recorder(tmp_path):
    path = write_bag(tmp_path / "a.bag", follower_clock=3 * 10**9)
    trace = load_trace(
        path,
        columns={"human_pos": "/leader/joint_states/joint1/position", "robot_force": "ft/wrench/force/z"},
    )
    assert (positions(trace), trace.signals["robot"][-1, 2, 0]) == (ROWS, 198)
    assert any("timed by when they were recorded" in note for note in trace.notes)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [
        ("a.xlsx", "python_calamine", "excel"),
        ("a.h5", "h5py", "hdf5"),
        ("a.tdms", "nptdms", "labview"),
        ("a.bag", "rosbags.highlevel", "ros"),
    ],
)
def test_a_missing_extra_is_named_and_a_damaged_file_gets_a_message(
    tmp_path, monkeypatch, name, module, extra
):
    (tmp_path / name).write_bytes(b"not what its name says, and long enough to be tried")
    with pytest.raises(InputError, match=name):
        load_trace(tmp_path / name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install '\.\[{extra}\]'"):
        load_trace(tmp_path / name)
