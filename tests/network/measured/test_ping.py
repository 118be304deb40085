import pytest
from pytest import approx

from tisim.core.errors import InputError

HEADING = "PING 192.0.2.7 (192.0.2.7) 56(84) bytes of data.\n"


def replies(numbers):
    return "".join(f"64 bytes from 192.0.2.7: icmp_seq={n} ttl=57 time=18.0 ms\n" for n in numbers)


def totals(sent, received):
    return f"\n--- x ping statistics ---\n{sent} packets transmitted, {received} received, 1% packet loss\n"


@pytest.mark.parametrize(
    ("heading", "lost_first"),
    [
        ("PING 2001:db8::7(2001:db8::7) from 2001:db8::1 wwan0: 56 data bytes", 0),
        ("PING 2001:db8::7 (2001:db8::7) from 2001:db8::1 : 56 data bytes", 0),
        ("PING x (2001:db8::7) 56 data bytes", 0),
        ("PING x (192.0.2.7) from 192.0.2.1 eth0: 56(84) bytes of data.", 0),
        ("PING x (192.0.2.7): 56 data bytes", 1),
        ("PING x (192.0.2.7) from 192.0.2.1: 56 data bytes", 1),
        ("PING6(56=40+8+8 bytes) 2001:db8::1 --> 2001:db8::7", 1),
    ],
)
def test_only_a_ping_that_counts_from_0_has_a_probe_0(read, heading, lost_first):
    assert read(f"{heading}\n{replies([1, 2, 3])}").forward == [None] * lost_first + [9] * 3


@pytest.mark.parametrize("top", ["", HEADING + "...\n"])
def test_an_excerpt_with_the_runs_totals_holds_only_its_own_probes(read, top):
    found = read(top + replies(range(1901, 2001)) + totals(2000, 1990))
    assert found.forward == [9] * 100
    assert "counted 1,990 replies to 2,000 probes" in found.note


@pytest.mark.parametrize("numbers", [range(1901, 2001), [*range(65500, 65536), *range(64)]])
@pytest.mark.parametrize("top", ["", HEADING])
def test_an_excerpt_invents_no_probes_before_it(read, top, numbers):
    assert read(top + replies(numbers)).forward == [9] * 100


def test_under_the_heading_a_few_missing_first_probes_are_losses(read):
    assert read(HEADING + replies([4, 5])).forward == [None, None, None, 9, 9]


def test_colours_change_nothing(read):
    assert read(replies(range(1, 21)).replace("18.0", "\x1b[1;32m18.0\x1b[0m", 1)).forward == [9] * 20


def test_totals_that_agree_make_the_missing_ends_losses(read):
    assert read(replies([4, 5]) + totals(6, 2)).forward == [None, None, None, 9, 9, None]


def test_lines_cut_from_the_middle_are_not_taken_for_losses(read):
    with pytest.raises(InputError, match="lines were cut out"):
        read(HEADING + replies([1, 2, 3, 98, 99, 100]) + totals(100, 100))


def test_totals_below_what_the_file_holds_are_reported(read):
    assert "counted 2 replies to 2 probes, but" in read(HEADING + replies([1, 2, 3]) + totals(2, 2)).note


@pytest.mark.parametrize(
    ("reply", "summary"),
    [
        ("64 Bytes von x: icmp_seq={} ttl=64 Zeit=18,0 ms", "4 Pakete übertragen, 2 empfangen, 50% Verlust"),
        ("64 octets de x : icmp_seq={} ttl=64 temps=18.0 ms", "4 paquets transmis, 2 reçus, 50 % perdus"),
        (
            "64 字节,来自 x: icmp_seq={} ttl=64 时间=18.0 毫秒",
            "已发送 4 个包\uff0c 已接收 2 个包, 50% packet loss",
        ),
        (
            "64 バイト応答 x: icmp_seq={} ttl=64 時間=18.0ミリ秒",
            "送信パケット数 4, 受信パケット数 2, 50% packet loss",
        ),
    ],
)
def test_iputils_in_other_languages_is_read_with_its_totals(read, reply, summary):
    found = read(f"{reply.format(1)}\n{reply.format(3)}\n\n{summary}, time 600ms\n")
    assert (found.forward, found.interval) == ([9, None, 9, None], 200e6)


WINDOWS = {
    "english": (
        "Pinging 192.0.2.7 with 32 bytes of data:",
        "Reply from 192.0.2.7: bytes=32 time=18ms TTL=57",
        "Request timed out.",
        "Ping statistics for 192.0.2.7:\n    Packets: Sent = {}, Received = {}, Lost = 1 (25% loss),\n"
        "Approximate round trip times in milli-seconds:\n    Minimum = 18ms, Maximum = 18ms, Average = 18ms",
    ),
    "ipv6": ("Pinging ::1 with 32 bytes of data:", "Reply from ::1: time=18ms", "Request timed out.", ""),
    "french": (
        "Envoi d'une requête 'Ping'  192.0.2.7 avec 32 octets de données\xa0:",
        "Réponse de 192.0.2.7\xa0: octets=32 temps=18 ms TTL=57",
        "Délai d'attente de la demande dépassé.",
        "Statistiques Ping pour 192.0.2.7:\n"
        "    Paquets\xa0: envoyés = {}, reçus = {}, perdus = 1 (perte 25%),",
    ),
    "german": (
        "Ping wird ausgeführt für 192.0.2.7 mit 32 Bytes Daten:",
        "Antwort von 192.0.2.7: Bytes=32 Zeit=18ms TTL=57",
        "Zeitüberschreitung der Anforderung.",
        "Ping-Statistik für 192.0.2.7:\n    Pakete: Gesendet = {}, Empfangen = {}, Verloren = 1\n"
        "    (25% Verlust),\nCa. Zeitangaben in Millisek.:\n"
        "    Minimum = 18ms, Maximum = 18ms, Mittelwert = 18ms",
    ),
    "russian": (
        "Обмен пакетами для 192.0.2.7 по 32 байт:",
        "Ответ от 192.0.2.7: число байт=32 время=18\u043c\u0441 TTL=57",
        "Превышен интервал ожидания для запроса.",
        "Статистика Ping для 192.0.2.7:\n    Пакетов: отправлено = {}, получено = {}, потеряно = 1",
    ),
    "chinese": (
        "正在 Ping 192.0.2.7 具有 32 字节的数据:",
        "来自 192.0.2.7 的回复: 字节=32 时间=18ms TTL=57",
        "请求超时。",
        "192.0.2.7 的 Ping 统计信息:\n"
        "    数据包: 已发送 = {}\uff0c已接收 = {}\uff0c丢失 = 1 (25% 丢失)\uff0c",
    ),
}
ENGLISH_HEADING, REPLY, TIMEOUT, SUMMARY = WINDOWS["english"]


def windows(*lines):
    return "\n".join(["", *lines, ""]).replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("language", "encoding"),
    [
        *((language, encoding) for language in WINDOWS for encoding in ("utf-8", "utf-16")),
        *[("french", "cp850"), ("german", "cp850"), ("russian", "cp866"), ("chinese", "gbk")],
    ],
)
def test_a_windows_timeout_lasts_4_s_in_any_language(read, language, encoding):
    heading, reply, timeout, summary = WINDOWS[language]
    found = read(windows(heading, reply, timeout, reply, reply, "", summary.format(4, 3)).encode(encoding))
    assert (found.forward, found.interval) == ([9, None, None, None, None, 9, 9], 1e9)
    assert "4 probes of 1s each, 25.00% lost" in found.note
    assert "counted" not in found.note


def test_replay_interval_spaces_windows_probes_evenly(read):
    assert read(windows(REPLY, TIMEOUT, REPLY), replay_interval="1s").forward == [9, None, 9]


@pytest.mark.parametrize(
    ("error", "received"),
    [("Hardware error.", 2), ("General failure.", 2), ("Reply from 192.0.2.1: TTL expired in transit.", 4)],
)
def test_any_windows_error_is_a_loss_that_takes_no_wait(read, error, received):
    banner = "(c) Some Corporation. All rights reserved.\nC:\\>ping 192.0.2.7"
    text = windows(banner, ENGLISH_HEADING, REPLY, error, error, REPLY, SUMMARY.format(4, received), "Done.")
    assert read(text).forward == [9, None, None, 9]


def test_windows_totals_along_the_way_do_not_end_the_run(read):
    lines = [REPLY, SUMMARY.format(1, 1), "Control-Break", "No resources.", REPLY, SUMMARY.format(3, 2)]
    found = read(windows(ENGLISH_HEADING, *lines))
    assert found.forward == [9, None, 9]
    assert "counted" not in found.note


def test_windows_totals_check_the_reading(read):
    with pytest.raises(InputError, match=r"counted 2 replies to 5 probes, but .* only 0 of the lost"):
        read(windows(REPLY, REPLY, SUMMARY.format(5, 2)))
    assert "counted 9 replies to 9 probes, but" in read(windows(REPLY, REPLY, SUMMARY.format(9, 9))).note


def test_under_1_ms_is_half_of_it_however_the_unit_is_cut(read):
    assert read(windows("Respuesta desde 192.0.2.7: bytes=32 tiempo<1m TTL=128")).forward == [0.25]


@pytest.mark.parametrize(
    "text",
    [
        HEADING + "From 192.0.2.1 icmp_seq=1 Destination Host Unreachable\n" + totals(1, 0),
        HEADING + totals(3, 0),
        windows(ENGLISH_HEADING, TIMEOUT, TIMEOUT),
        windows(WINDOWS["french"][0], WINDOWS["french"][2], WINDOWS["french"][3].format(1, 0)),
        "x : [0], timed out (NaN avg, 100% loss)\n",
        "x : xmt/rcv/%loss = 5/0/100%\n",
        "x : - - -\n",
    ],
)
def test_a_log_with_no_reply_says_so(read, text):
    with pytest.raises(InputError, match="no probe was answered"):
        read(text)


def test_a_quiet_run_asks_for_the_replies(read):
    with pytest.raises(InputError, match="without -q"):
        read(HEADING + totals(3, 3))


def test_fping_keeps_its_losses_with_or_without_a_line_for_each(read, samples):
    text = (samples / "fping.txt").read_text()
    silent = "".join(line for line in text.splitlines(keepends=True) if "timed out" not in line)
    listed = "127.0.0.1 : 0.023 0.051 0.042 - - - 0.048 0.051\n"
    for form in (text, silent, listed):
        assert read(form).forward == [0.0115, 0.0255, 0.021, None, None, None, 0.024, 0.0255]


def test_one_of_fpings_targets_is_chosen_by_name(read, samples):
    with pytest.raises(InputError, match=r"set replay_flow.*127\.0\.0\.2 \(5 packets\)"):
        read(samples / "fping_two_targets.txt")
    found = read(samples / "fping_two_targets.txt", replay_flow="127.0.0.2")
    assert (found.forward[0], found.interval) == (0.054, approx(20e6, rel=0.02))
