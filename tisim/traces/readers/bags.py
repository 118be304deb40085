"""ROS 1 and ROS 2 bags, read by rosbags. A column is a topic's field, such as "/leader/pose/position/x"."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.extras import import_extra
from tisim.core.trace import MAX_AXES
from tisim.formats.opening import decoding
from tisim.traces.readers.base import Batch, Columns, Series, interleave
from tisim.traces.readers.text import is_running

BAGS = (".bag", ".mcap", ".db3")

_SKIPPED_TYPES = ("rosgraph_msgs/", "rcl_interfaces/", "diagnostic_msgs/", "tf2_msgs/", "tf/")
_SAMPLE_MESSAGES = 20
_CLOCK_AGREEMENT = SECOND // 20
"""If two topics' delays from stamp to reception differ by more than this, different clocks stamped them."""


def is_bag_folder(path: Path) -> bool:
    """ROS 2 records into a folder."""
    return (path / "metadata.yaml").is_file() and any(x for ending in BAGS for x in path.glob(f"*{ending}*"))


@dataclass
class _Topic:
    values: dict[int, array]
    received: array = field(default_factory=lambda: array("q"))
    stamped: array = field(default_factory=lambda: array("q"))


class Bag(Columns):
    clock = (0, 1.0)

    def __init__(self, path: Path) -> None:
        self.path = path
        self.kind = "ROS 1 bag" if path.suffix.lower() == ".bag" else "ROS 2 bag"
        self._fields: list[tuple[str, str]] = [("", "time")]
        """Each column's topic, and its field there."""
        unknown = []
        with self._open() as bag:
            for topic, info in sorted(bag.topics.items()):
                if info.msgtype not in bag.typestore.fielddefs:
                    unknown.append(topic)
                elif not info.msgtype.startswith(_SKIPPED_TYPES):
                    self._fields += [(topic, name) for name in _field_names(bag, info.connections)]
        self.names = tuple(topic + name for topic, name in self._fields)
        if unknown:
            self.unread = f"; the bag does not define the messages of {', '.join(unknown)}"
            self.notes = (f"Left out, as the bag does not define their messages: {', '.join(unknown)}.",)

    def blocks(self, columns: Sequence[int]) -> Iterator[Batch]:
        topics = self._read([column for column in columns if column])
        stamped = _share_a_clock(topics)
        if not stamped:
            self.notes += (
                "Messages are timed by when they were recorded, for want of stamps from one clock.",
            )
        times = [np.array(topic.stamped if stamped else topic.received) for topic in topics]
        origin = min(each[0] for each in times)
        series = []
        for topic, each in zip(topics, times, strict=True):
            values = {column: self._floats(np.array(x), column) for column, x in topic.values.items()}
            series.append(Series((each - origin) / SECOND, values))
        return interleave(series)

    def place(self, row: int) -> str:
        return f"message {row + 1}"

    def _read(self, columns: Sequence[int]) -> list[_Topic]:
        topics: dict[str, _Topic] = defaultdict(lambda: _Topic({}))
        for column in columns:
            topics[self._fields[column][0]].values[column] = array("d")
        with self._open() as bag:
            connections = [each for each in bag.connections if each.topic in topics]
            self._check_rows(sum(each.msgcount for each in connections))
            for connection, received, data in bag.messages(connections):
                message = bag.deserialize(data, connection.msgtype)
                numbers = dict(_numbers(message))
                topic = topics[connection.topic]
                topic.received.append(received)
                topic.stamped.append(_stamp(message))
                for column, values in topic.values.items():
                    values.append(numbers.get(self._fields[column][1], np.nan))
        return list(topics.values())

    @contextmanager
    def _open(self) -> Iterator[Any]:
        """ROS 2 bags before Iron do not define their messages, and get the standard ones."""
        highlevel = import_extra("rosbags.highlevel", "ros", f"{self.path}: reading ROS bags")
        from rosbags.typesys import Stores, get_typestore

        standard = None if self.path.suffix == ".bag" else get_typestore(Stores.ROS2_HUMBLE)
        with decoding(self.path), highlevel.AnyReader([self.path], default_typestore=standard) as bag:
            if not bag.message_count:
                raise InputError(f"{self.path}: the bag holds no messages")
            yield bag


def _field_names(bag: Any, connections: Sequence[Any]) -> list[str]:
    """From the first few messages, since several publishers may each send some of the joints."""
    names: dict[str, float] = {}
    for _, (connection, _, data) in zip(range(_SAMPLE_MESSAGES), bag.messages(connections), strict=False):
        names |= _numbers(bag.deserialize(data, connection.msgtype))
    return list(names)


def _numbers(value: Any, path: str = "") -> Iterator[tuple[str, float]]:
    """Every number under its path. Joints go by their names, since their order may change."""
    if isinstance(value, int | float | np.number):
        yield path, float(value)
    elif isinstance(value, list | np.ndarray):
        if len(value) <= MAX_AXES:
            for index, item in enumerate(value.tolist() if isinstance(value, np.ndarray) else value):
                yield from _numbers(item, f"{path}/{index}")
    elif getattr(value, "__msgtype__", "") == "sensor_msgs/msg/JointState" and value.name:
        for quantity in ("position", "velocity", "effort"):
            for joint, number in zip(value.name, getattr(value, quantity), strict=False):
                yield f"{path}/{joint}/{quantity}", number
    elif is_dataclass(value):
        for member in fields(value):
            if member.name.islower() and member.name not in ("header", "layout", "covariance"):
                yield from _numbers(getattr(value, member.name), f"{path}/{member.name}")


def _stamp(message: Any) -> int:
    stamp = getattr(getattr(message, "header", None), "stamp", None)
    return stamp.sec * SECOND + stamp.nanosec if stamp else 0


def _share_a_clock(topics: Sequence[_Topic]) -> bool:
    lags = [np.median(np.subtract(topic.received, topic.stamped)) for topic in topics]
    return all(is_running(np.array(topic.stamped)) for topic in topics) and np.ptp(lags) <= _CLOCK_AGREEMENT
