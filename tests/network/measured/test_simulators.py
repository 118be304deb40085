import pytest

from tisim.core.errors import InputError

ARRIVALS = {1: 0.004, 2: 0.005, 4: 0.006}
"""The delay of each packet that arrives, of six that are sent 10 ms apart from 1 s on."""


def vector(number, module, name, rows, unit=None):
    declaration = f"vector {number} {module} {name} ETV\nattr title x\n" + (
        f"attr unit {unit}\n" * bool(unit)
    )
    return declaration + "".join(
        f"{number}\t{event}\t{time:.6f}\t{value}\n" for event, (time, value) in enumerate(rows)
    )


def arrivals(value):
    return [(1 + n / 100 + delay, value(n, delay)) for n, delay in ARRIVALS.items()]


VEC = "version 3\nrun General-0-20240101-10:00:00-1\nattr network Net\nconfig network Net\n\n"
DELAYS = vector(0, "Net.b.app[0]", "endToEndDelay:vector", arrivals(lambda n, delay: delay), "s")
NUMBERS = vector(1, "Net.b.app[0]", "rcvdPkSeqNo:vector", arrivals(lambda n, delay: n))
SENT = vector(2, "Net.a.app[0]", '"packetSent:vector(packetBytes)"', [(1 + n / 100, 100) for n in range(6)])
QUEUE = vector(3, "Net.a.eth[0].queue", "queueingDelay:vector", [(1, 0.5), (2, 0.5)])


@pytest.mark.parametrize(
    ("others", "delays"),
    [(SENT + QUEUE, [None, 4, 5, None, 6, None]), (NUMBERS, [None, 4, 5, None, 6]), ("", [4, 5, None, 6])],
)
def test_omnet_losses_come_from_the_sender_the_numbers_or_the_rhythm(read, others, delays):
    found = read(VEC + others + DELAYS)
    assert (found.forward, found.interval) == (delays, 10e6)


def test_omnet_says_when_it_cannot_show_losses(read):
    found = read(VEC + "vector 0 Net.b endToEndDelay\n0 1.0 0.004\n0 1.013 0.004\n0 1.044 0.004\n")
    assert found.forward == [4, 4, 4]
    assert "shows no losses" in found.note


def test_one_of_several_omnet_vectors_is_chosen_by_name_and_keeps_its_unit(read):
    text = VEC + DELAYS + QUEUE + vector(4, "Net.c.app[0]", "rtt:vector", [(1.008, 8), (2.006, 6)], "ms")
    with pytest.raises(InputError, match=r"several flows.*Net\.b\.app\[0\] endToEndDelay"):
        read(text)
    assert read(text, replay_flow="Net.c").forward == [4, 3]
    assert read(text, replay_flow="queueingDelay").forward == [500, 500]


def test_scavetools_export_is_read_like_the_vectors(read):
    text = (
        "run,type,module,name,attrname,attrvalue,vectime,vecvalue\nr,runattr,,,network,Net,,\n"
        'r,vector,Net.b,endToEndDelay:vector,,,"1.014 1.025 1.046","0.004 0.005 0.006"\n'
        "r,attr,Net.b,endToEndDelay:vector,unit,s,,\n"
    )
    assert read(text).forward == [4, 5, None, 6]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (VEC + NUMBERS, "no vector of delays"),
        (VEC + DELAYS + "0\t9\t2.0\n", "lacks"),
        (VEC * 2, "several runs"),
        (VEC, "no vector"),
    ],
)
def test_omnet_files_without_whole_delays_are_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_ns3s_log_shows_the_losses_at_both_ends_where_the_client_logs_too(read, samples):
    text = (samples / "ns3.log").read_text()
    delays = [None if number in (0, 3, 9) else 3.6864 for number in range(10)]
    assert (read(text).forward, read(text).interval) == (delays, 10e6)
    assert read("\n".join(line for line in text.splitlines() if "RX" in line)).forward == delays[:9]


def test_one_of_ns3s_senders_is_chosen_by_its_address(read):
    line = (
        "TraceDelay: RX 1012 bytes from 10.1.1.{} Sequence Number: {} Uid: 7 "
        "TXtime: +2{}00000000.0ns RXtime: +3000000000.0ns Delay: +{}000000.0ns\n"
    )
    text = "".join(line.format(host, n, n, host) for n in range(3) for host in (1, 12))
    with pytest.raises(InputError, match="several flows"):
        read(text)
    assert read(text, replay_flow="10.1.1.1").forward == [1, 1, 1]
