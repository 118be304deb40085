"""Which tool wrote a file, told by its content."""

import re
from pathlib import Path

from tisim.formats.opening import open_bytes
from tisim.formats.text import CONSOLE_ENCODINGS, find_text
from tisim.formats.workbook import WORKBOOKS

PCAPNG = b"\x0a\x0d\x0d\x0a"
_CAPTURES = (PCAPNG, *map(bytes.fromhex, ("a1b2c3d4", "d4c3b2a1", "a1b23c4d", "4d3cb2a1")))
_HEAD_CHARS = 1 << 16

_SIGNS = {
    "irtt": r"\A\s*\{",
    "ns3": r"TraceDelay:? [RT]X ",
    "omnet": r"^\s*version \d\s+run |^\s*vector\s+\d+\s+\S+\s+\S|\bvectime\W+vecvalue\b",
    "fping": r": \[\d+\], |: xmt/rcv/|^ *[\w.:-]+ +:( +(\d+[.,]\d+|\d{3,}|-)){2,}(\s*$| +\S*\Z)",
    "ping": r"(?i:icmp_[rs]eq[= ]\d|\bseq=\d+ |(?<!, )\bttl=\d|\d packets transmitted|^--- .*ping.* ---"
    r"|^\s*request timed? ?out|: \w+ ?[=<]\d+ ?(ms|\u043c\u0441)"
    r"|\w ?= ?\d+\W+\w+ ?= ?\d+\W+\w+ ?= ?\d+\s*\(.*%)",
}
"""A pattern that the start of each tool's output holds."""
_PLAIN_ROW = re.compile(r"\n[-\d.,;\t ]+(?=\n)")


def kind_of(path: Path) -> str:
    """One of "capture", "table" and the tools in _SIGNS."""
    if path.suffix.lower() in WORKBOOKS:
        return "table"
    with open_bytes(path) as file:
        if file.read(4) in _CAPTURES:
            return "capture"
    with find_text(path, CONSOLE_ENCODINGS).open() as file:
        head = file.read(_HEAD_CHARS).replace("\xa0", " ")
    head = _PLAIN_ROW.sub("", head)  # No sign is in them, and the search is quicker without.
    return next((kind for kind, sign in _SIGNS.items() if re.search(sign, head, re.MULTILINE)), "table")
