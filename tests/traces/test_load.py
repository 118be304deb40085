import re

import numpy as np
import pytest

from tisim.core.errors import InputError
from tisim.formats import tables
from tisim.traces.load import clip_names, load_trace, load_traces
from tisim.traces.reading import ReadingSettings
from tisim.traces.save import save_trace

HEADERS = {
    "as they are": str,
    "capitals": str.upper,
    "words": lambda name: name.replace("_", " ").replace("pos", "position").title() + " ",
    "camel case": lambda name: name.title().replace("_", "").replace("TimeS", "TimeSec"),
    "units": lambda name: "Time (s)" if name == "time_s" else f"{name} [m/s]",
}


@pytest.mark.parametrize("respell", HEADERS.values(), ids=HEADERS)
def test_columns_are_found_in_any_order_and_spelling(frame, csv, holds_frame, respell):
    assert holds_frame(load_trace(csv(frame.iloc[:, ::-1].rename(columns=respell).assign(note="ok"))))


def test_a_spreadsheet_export_gives_the_clean_trace(frame, csv, holds_frame):
    options = {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n", "index": True}
    assert holds_frame(load_trace(csv(frame, **options)))


@pytest.mark.parametrize(("name", "scale"), [("time_ms", 1e3), ("t [\u00b5s]", 1e6), ("timestamp_ns", 1e9)])
def test_time_comes_in_any_unit(frame, csv, holds_frame, name, scale):
    frame[name] = ((frame.pop("time_s") + 1.7e9) * scale).round().astype(int)
    assert holds_frame(load_trace(csv(frame)))


def test_a_stated_rate_stands_in_for_the_time_column(frame, csv, holds_frame):
    assert holds_frame(load_trace(csv(frame.drop(columns="time_s")), rate="1kHz"))


def test_a_mapping_names_other_columns(frame, csv, holds_frame):
    theirs = {"time_s": "T", "robot_vel_y": "Slave v"} | {f"human_pos_{axis}": f"m{axis}" for axis in "xyz"}
    columns = {"time_s": "t", "robot_vel_y": "slave_v", "human_pos": "m"}
    assert holds_frame(load_trace(csv(frame.rename(columns=theirs)), columns=columns))


def test_a_mapping_numbers_the_columns_of_a_file_without_a_header(frame, csv, holds_frame):
    columns = {name: number for number, name in enumerate(frame.columns, 1)}
    assert holds_frame(load_trace(csv(frame, "log.txt", header=False, sep=" "), columns=columns))


def test_a_lone_z_axis_keeps_its_name(frame, csv):
    trace = load_trace(csv(frame.filter(regex="time|_z")))
    assert trace.channels == ["pos_z", "vel_z", "force_z"]
    assert trace.signals["robot"][:, 2, 0].tolist() == frame.robot_force_z.tolist()


def test_a_log_of_motion_out_and_force_back_is_complete_enough(frame, csv):
    trace = load_trace(csv(frame.filter(regex="time|human_(pos|vel)_x|robot_force_x")))
    assert trace.absent == {"human_force_x", "robot_pos_x", "robot_vel_x"}
    assert trace.signals["robot"][7, :, 0].tolist() == [0, 0, frame.robot_force_x[7]]


def test_other_gaps_in_the_columns_need_asking_for(frame, csv):
    trace = load_trace(csv(frame.drop(columns="robot_vel_y")), partial=True)
    assert trace.absent == {"robot_vel_y"}
    assert "robot_vel_y" in trace.notes[0]


def test_sides_can_be_swapped(frame, csv):
    trace = load_trace(csv(frame), swap_sides=True)
    assert trace.signals["human"][:, 1, 2].tolist() == frame.robot_vel_z.tolist()


def test_a_hole_is_marked_and_noted(frame, csv):
    trace = load_trace(csv(frame.drop(range(10, 30))))
    assert (len(trace), trace.holes.tolist()) == (50, [[10, 30]])
    assert trace.notes == ("The recording has a hole of 0.02 s from 0.01 s on, which is not scored.",)


def test_repeated_rows_are_counted_in_a_note(frame, csv):
    trace = load_trace(csv(frame.drop([10, 11, 30])))
    assert trace.signals["human"][9:13, 0, 0].tolist() == frame.human_pos_x[[9, 9, 9, 12]].tolist()
    assert "ticks that repeat a row: 3; rows passed over: 0" in trace.notes[0]


def test_blocks_are_joined_in_order(frame, csv, holds_frame, monkeypatch):
    monkeypatch.setattr(tables, "_BLOCK_CHARS", 1000)
    assert holds_frame(load_trace(csv(frame)))


FAULTS = {
    "missing column robot_vel_y; read.partial=true": lambda f: f.drop(columns="robot_vel_y"),
    "set read.columns={robot_vel_y:robt_vel_y}": lambda f: f.rename(columns={"robot_vel_y": "robt_vel_y"}),
    "missing column time_s": lambda f: f.drop(columns="time_s"),
    "column 'Time' has no unit": lambda f: f.rename(columns={"time_s": "Time"}),
    "column 'times' has no unit": lambda f: f.rename(columns={"time_s": "times"}),
    "two different units": lambda f: f.rename(columns={"time_s": "time_s (ms)"}),
    "are both human_pos_x": lambda f: f.assign(HUMAN_POS_X=1),
    "no column is named like": lambda f: f.set_axis(list("abcdefghijklmnopqrs"), axis=1),
    "line 9, column 'human_vel_x': 'lost' is not": lambda f: f.replace(f.human_vel_x[7], "lost"),
    "line 9: time runs backwards, from 0.006 to 0.002": lambda f: f.replace(0.007, 0.002),
    "time stands still": lambda f: f.assign(time_s=1.7e9),
    "only one sample": lambda f: f[:1],
    "no rows of numbers": lambda f: f[:0],
    "s apart, outside the limits": lambda f: f[:2].assign(time_s=[0, 365 * 86400]),
}


@pytest.mark.parametrize(("message", "spoil"), FAULTS.items(), ids=FAULTS)
def test_a_bad_file_is_refused_by_name_and_cause(frame, csv, message, spoil):
    with pytest.raises(InputError, match=rf"trace\.csv.*{re.escape(message)}"):
        load_trace(csv(spoil(frame)))


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        ({"rte": 1000}, "did you mean 'rate'"),
        ({"rate": 0}, "read.rate"),
        ({"rate": "5ms"}, "read.rate: unknown unit"),
        ({"max_gap": 20}, "read.max_gap: 20 has no unit"),
        ({"columns": {"t": "time_s"}}, "'t' is not one of tisim's columns"),
        ({"columns": {"time_s": 0}}, "its number from 1"),
        ({"columns": {"time_s": 20}}, "there are only 19"),
        ({"columns": {"time_s": "clock"}}, "is 'clock', but the columns are time_s"),
        ({"clock_offset": "-1s"}, "only to a client/server folder"),
    ],
)
def test_bad_reading_settings_are_refused(frame, csv, reading, message):
    with pytest.raises(InputError, match=message):
        load_trace(csv(frame), **reading)


def test_reading_settings_survive_being_stored():
    settings = ReadingSettings.parse({"rate": "2kHz", "max_gap": "20ms", "clock_offset": "-1.5s"})
    assert (settings.rate, settings.max_gap, settings.clock_offset) == (2000, 20_000_000, -1_500_000_000)
    assert ReadingSettings.parse(settings.model_dump(mode="json")) == settings


def test_a_missing_file_is_named():
    with pytest.raises(InputError, match=r"nowhere\.csv: no such file"):
        load_trace("nowhere.csv")


def test_a_folder_gives_its_clips_in_order(frame, csv, tmp_path):
    for name, rows in [("b.CSV", 20), ("a.csv", 10), ("._a.csv", 0), ("LICENSE.txt", 0)]:
        csv(frame[:rows], name)
    assert [len(trace) for trace in load_traces(tmp_path)] == [10, 20]
    with pytest.raises(InputError, match="a folder of 2 clips"):
        load_trace(tmp_path)


def test_a_folder_of_folders_is_not_pooled(frame, csv, tmp_path):
    for part in ("train", "test"):
        (tmp_path / part).mkdir()
        csv(frame, f"{part}/a.csv")
    with pytest.raises(InputError, match="name one of its folders: test, train"):
        clip_names(tmp_path)


def test_a_generated_trace_has_its_duration_and_refuses_reading_settings():
    trace = load_trace("generated/tapping", duration="50ms")
    assert (trace.name, len(trace), trace.generated) == ("generated/tapping", 50, True)
    with pytest.raises(InputError, match=r"read\.rate applies to files"):
        load_trace("generated/tapping", rate=500)
    with pytest.raises(InputError, match="duration: 30 has no unit"):
        load_trace("generated/tapping", duration=30)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_saved_generated_trace_comes_back_exactly_and_as_generated(tmp_path, suffix):
    trace = load_trace("generated/tapping", duration="200ms")
    again = load_trace(save_trace(trace, tmp_path / f"out{suffix}"))
    assert (again.digest, again.generated) == (trace.digest, True)


def test_saving_keeps_holes_axes_and_absent_columns(frame, csv, tmp_path):
    trace = load_trace(csv(frame.filter(regex="time|human_(pos|vel)_z|robot_force_z").drop(range(10, 30))))
    again = load_trace(save_trace(trace, tmp_path / "out.csv"))
    assert (again.digest, again.axes, again.absent) == (trace.digest, ("z",), trace.absent)
    assert (again.holes.tolist(), again.generated) == ([[10, 30]], False)


@pytest.mark.parametrize(("name", "message"), [("a.mat", "saved as .csv"), ("no/a.csv", "cannot be written")])
def test_saving_refuses_a_bad_path(frame, csv, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        save_trace(load_trace(csv(frame)), tmp_path / name)


@pytest.mark.parametrize(("folder", "clips", "rate"), [("lever/train", 37, 1000), ("arm", 2, 500)])
def test_real_recordings_are_read_row_for_row(shared_data, folder, clips, rate):
    traces = load_traces(shared_data / folder)
    assert [(trace.rate, trace.notes) for trace in traces] == [(rate, ())] * clips
    rows = np.loadtxt(traces[0].name, delimiter=",", skiprows=1)
    assert np.array_equal(traces[0].signals["robot"][:, -1, -1], rows[:, -1])


def test_a_trace_prints_as_one_line():
    shown = repr(load_trace("generated/tapping", duration="2s"))
    assert shown == "<Trace generated/tapping: 2,000 samples at 1000 Hz, of human and robot, on x, y, z>"
