"""Finding netem's arguments in a tc command, or in what `tc qdisc show` prints with any of -s, -d, -r, -j."""

import json
import re
import unicodedata
from typing import Any

from tisim.core.errors import InputError

_NETEM = re.compile(r"(?<![\w./-])netem(?![\w./@-])")
_HANDLE = re.compile(r"\s+\w+:\S*(\s+(root|offloaded|(dev|parent|refcnt)\s+\S+))*")
_NEXT = re.compile(r"\bqdisc\s+\w+\s+\w+:|(;|&&)?\s*(sudo\s+)?\btc\s")
"""Where another qdisc's line, or another command, begins."""
_COUNTERS = re.compile(r"\bsent \d+ bytes.*?\)|\brate \S+ \d+pps|\bbacklog \S+ \d+p( requeues \d+)?")
_LABELS = re.compile(r"\b(p|r|1-h|1-k|p13|p31|p32|p23|p14|packetoverhead|cellsize|celloverhead)\s+(?=[-\d])")
"""tc prints these before values that it reads by position."""
_PROMPT = re.compile(r"(?m)^(\[.*\]|\S*)[$#>][ \t\r]*$")
"""A shell's, copied with the output."""
_SHAPER = re.compile(r"\b(tbf|htb|hfsc|cake)\b")


def is_printed(text: str) -> bool:
    """Whether tc wrote this, rather than a user."""
    return re.search(r'qdisc\s+netem\s|"kind"', text) is not None


def netem_arguments(text: str) -> str:
    """The arguments of the one netem in `text`, in lower case, as they would be typed."""
    text = unicodedata.normalize("NFKC", text).lower()  # Pasted text has no-break spaces.
    text = re.sub(r"\\\r?\n|(?m:(^|\s)#(?!.*\btc\s).*$)", " ", text)  # continued lines, and comments
    text = _PROMPT.sub(" ", text)
    if re.fullmatch(r"\s*\S+\.(txt|log|out|json)\s*", text):
        raise InputError('expected the text itself, not a file\'s name; write netem="$(cat FILE)"')
    count = len(_NETEM.findall(text))
    if count > 1:
        raise InputError(f"this holds {count} netem lines; give one, or set forward.netem and backward.netem")
    if shaper := _SHAPER.search(text):
        raise InputError(f"{shaper[0]} is not modelled; give netem's line alone, and add the rate to it")
    if text.lstrip().startswith(("[", "{")):
        return _from_json(text)
    if not count:
        if "qdisc" in text:
            raise InputError("none of these qdiscs is netem")
        return text
    before, arguments = _NETEM.split(text)
    if "qdisc" not in before and re.search(r"\b(delay|loss|rate|limit)\s+\d", before):
        raise InputError("options stand before the word netem; give one line")
    if handle := _HANDLE.match(arguments):
        arguments = arguments[handle.end() :]
    arguments = _NEXT.split(arguments)[0]
    return _LABELS.sub("", _COUNTERS.sub("", " ".join(arguments.split())))


def _from_json(text: str) -> str:
    try:
        printed = json.loads(text)
        qdiscs = printed if isinstance(printed, list) else [printed]
        options = next(qdisc["options"] for qdisc in qdiscs if qdisc["kind"] == "netem")
        return " ".join(_spell(name, value) for name, value in options.items() if value)
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError):
        raise InputError("this JSON is not what `tc -j qdisc show` prints for netem") from None


def _spell(name: str, value: Any) -> str:
    """An option of tc's JSON, which counts in seconds, fractions and bytes a second, as it is typed."""
    if not isinstance(value, dict):
        return name if value is True else f"{name} {value}"
    if name == "delay":
        return f"delay {value['delay']}s {value.get('jitter', 0)}s {100 * value.get('correlation', 0):g}%"
    if name == "rate":
        rate, *overheads = value.values()
        return " ".join([f"rate {rate}bps", *map(str, overheads)])
    return " ".join([name.replace("-", " "), *(f"{100 * share:g}%" for share in value.values())])
