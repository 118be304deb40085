from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

LOG = "seq,sent_ms,rtt_ms,speed\n0,0,24,1\n1,10,0,1\n2,20,0,1\n3,30,32,1\n"


def write_trace(name, **columns):
    time = np.arange(500) / 500
    frame = pd.DataFrame({"time_s": time, **{column: np.sin(9 * time) for column in columns.values()}})
    Path(name).parent.mkdir(exist_ok=True)
    frame.drop(range(200, 250)).to_csv(name, index=False)


def is_drawn(folder):
    with Image.open(Path(folder, "inspect.png")) as image:
        colours = np.asarray(image.convert("RGB"), int)
    return (colours[..., 2] - colours[..., 0] > 100).sum() > 200


def test_a_link_log_shows_its_columns_rate_loss_and_delay(tisim):
    Path("a=b.csv").write_text(LOG)
    outcome = tisim("inspect a=b.csv out=seen")
    facts = ["is a link log", "round trip from rtt_ms", "100 Hz", "1 burst of up to 20 ms", "12 ms to 16 ms"]
    assert all(fact in outcome.out for fact in [*facts, "not used: speed", "scenario.link.replay_columns"])
    assert is_drawn("seen")


def test_a_trace_shows_its_columns_rate_and_holes(tisim):
    write_trace("rig.csv", a="human_pos_x", b="robot_force_x", c="remark")
    outcome = tisim("inspect rig.csv out=seen")
    facts = ["is a trace", "500 Hz", "100 ms at 0.4 s", "Not used  remark", "read.max_gap"]
    assert all(fact in outcome.out for fact in facts)
    assert is_drawn("seen")


@pytest.mark.parametrize("text", ["delay_ms,count\n1,5\n2,9\n3,1\n", "1\n5\n5\n300\n", "rtt_ms\n4\n"])
def test_every_kind_of_link_is_drawn(tisim, text):
    Path("link.txt").write_text(text)
    assert tisim("inspect link.txt out=seen").code == 0
    assert is_drawn("seen")


@pytest.mark.parametrize(
    ("line", "fact"),
    [
        ("bare.csv 'replay_columns=[seq,rtt_ms]' replay_interval=5ms", "200 Hz"),
        (
            "scenario.link.replay=bare.csv 'scenario.link.replay_columns=[seq,owd_ms]' link.clock_offset=1ms",
            "3 ms to",
        ),
        ("trace=bare.csv 'read.columns={human_pos_x:2}' read.rate=250Hz", "250 Hz"),
        ("near.csv far.csv", "33.33% lost"),
        ("'replay=[near.csv,far.csv]'", "33.33% lost"),
    ],
)
def test_the_reading_keys_are_taken_as_run_takes_them(tisim, line, fact):
    Path("bare.csv").write_text("".join(f"{n},{4 + n % 3}\n" for n in range(99)))
    Path("near.csv").write_text("seq,sent_ms\n0,0\n1,10\n2,20\n")
    Path("far.csv").write_text("seq,received_ms\n0,5\n2,25\n")
    assert fact in tisim(f"inspect {line} plots=false").out
    assert not Path("outputs").exists()


def test_a_bad_clip_does_not_hide_the_rest_of_a_folder(tisim):
    write_trace("clips/a.csv", a="human_pos_x")
    write_trace("clips/c.csv", a="robot_force_x")
    Path("clips/b.csv").write_text("time_s,human_pos_x\n0,oops\n")
    outcome = tisim("inspect clips out=seen")
    assert (outcome.code, "b.csv" in outcome.err) == (2, True)
    assert "folder of 2 traces" in outcome.out
    assert is_drawn("seen")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "takes a file"),
        ("nothing.csv", "no such file"),
        ("odd.csv", "As a link log"),
        ("odd.csv read.rate=1kHz replay_interval=1ms", "read.* is for one trace"),
        ("odd.csv replay_intervall=1ms", "did you mean 'replay_interval'"),
    ],
)
def test_what_cannot_be_inspected_gets_its_cause(tisim, line, cause):
    Path("odd.csv").write_text("a,b\n1,2\n3,4\n")
    outcome = tisim(f"inspect {line}")
    assert (outcome.code, cause in outcome.err) == (2, True)


def test_a_run_on_two_captures_does_not_resume_once_either_changes(tisim, run):
    Path("near.csv").write_text("seq,sent_ms\n0,0\n1,10\n2,20\n")
    Path("far.csv").write_text("seq,received_ms\n0,5\n2,25\n")
    keys = "'scenario.link.replay=[near.csv,far.csv]' scenario.deadline=10ms"
    assert float(run(keys)["loss_rate"][0]) == pytest.approx(1 / 3, abs=0.01)
    again = f"run duration=1s plots=false predictor=hold {keys} out=out"
    assert tisim(again).code == 0
    Path("far.csv").write_text("seq,received_ms\n0,5\n2,26\n")
    assert "far.csv" in tisim(again).err


def test_what_tc_prints_may_be_pasted_on_the_command_line(tisim):
    printed = "qdisc netem 1: root loss 100%\n Sent 0 bytes 0 pkt (dropped 0, overlimits 0 requeues 0)"
    outcome = tisim(f"run duration=1s plots=false predictor=hold 'scenario.link.netem={printed}' out=out")
    assert "never prints" in outcome.out
    assert pd.read_csv("out/metrics.csv")["loss_rate"].tolist() == [1, 1]
