"""Which tool wrote a file, told by its content."""

import re
from pathlib import Path

from tisim.formats.opening import open_bytes
from tisim.formats.tables import TableFile, open_table, table_of
from tisim.formats.text import CONSOLE_ENCODINGS, TABLE_ENCODINGS, find_text
from tisim.formats.workbook import WORKBOOKS

PCAPNG = b"\x0a\x0d\x0d\x0a"
_CAPTURES = (PCAPNG, *map(bytes.fromhex, ("a1b2c3d4", "d4c3b2a1", "a1b23c4d", "4d3cb2a1")))
_HEAD_CHARS = 1 << 16

_SIGNS = {
    "irtt": r"\A\s*\{",
    "tc": r"^[ \t]*qdisc netem ",
    "ns3": r"TraceDelay:? [RT]X ",
    "omnet": r"^[ \t]*version \d\s+run |^[ \t]*vector\s+\d+\s+\S+\s+\S|(?i:\bvecvalue\b)",
    "fping": r": \[\d+\], |: xmt/rcv/|^ *[\w.:-]+ +:( +(\d+[.,]\d+|\d{3,}|-)){2,}(\s*$| +\S*\Z)",
    "ping": r"(?i:icmp_[rs]eq[= ]\d|\bseq=\d+ |(?<!, )\bttl=\d|\d packets transmitted"
    r"|^--- .{0,99}ping.{0,99} ---|^[ \t]*request timed? ?out|: \w+ ?[=<]\d+ ?(ms|\u043c\u0441)"
    r"|\w ?= ?\d+\W+\w+ ?= ?\d+\W+\w+ ?= ?\d+\s*\(.*%)",
}
"""A pattern that the start of each tool's output holds."""
_PLAIN_ROW = re.compile(r"\n(?:[a-z]+,)?[-\d.,;\t ]+(?=\n)")


def recognise(path: Path) -> TableFile | str:
    """The table that the file holds, or else "capture" or the tool in _SIGNS that wrote it."""
    if path.suffix.lower() in WORKBOOKS:
        return open_table(path)
    with open_bytes(path) as content:
        if content.read(4) in _CAPTURES:
            return "capture"
    text = find_text(path, CONSOLE_ENCODINGS)
    with text.open() as file:
        head = file.read(_HEAD_CHARS).replace("\xa0", " ")
    head = _PLAIN_ROW.sub("", head)  # No sign is in them, and the search is quicker without.
    tool = next((tool for tool, sign in _SIGNS.items() if re.search(sign, head, re.MULTILINE)), None)
    return tool or table_of(text.among(TABLE_ENCODINGS))
