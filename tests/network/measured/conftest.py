from pathlib import Path

import numpy as np
import pytest

from tisim.network.scenario.scenario import parse_scenario


@pytest.fixture(scope="session")
def samples():
    """Written on loopback by irtt 0.9 (less its system_info), iputils ping, fping 5.1, tcpdump, dumpcap
    and tshark 4.0, and by ns-3.37. The captures show irtt through a relay that drops requests 5 and 6.
    """
    return Path(__file__).parent / "samples"


@pytest.fixture
def replay(send, write):
    """The delays of the first ticks over a measurement with this content."""

    def replay(text, *keys, ticks=8, name="link.csv", **options):
        return send(f"link.replay={write(text, name)}", *keys, ticks=ticks, **options).tolist()

    return replay


class Read:
    def __init__(self, scenario):
        self.scenario, self.note = scenario, scenario.notes[0]
        self.forward, self.backward = (
            self._delays(link.measured) for link in (scenario.forward, scenario.backward)
        )
        self.interval = scenario.forward.measured.interval

    @staticmethod
    def _delays(probes):
        """In ms, and None where lost."""
        return np.where(probes.lost, None, probes.delay / 1e6).tolist()


@pytest.fixture
def read(write):
    """How one file or two are read. Each is a path, or the content to write."""

    def read(*files, **keys):
        paths = [
            file if isinstance(file, Path) else write(file, f"link{n}.log") for n, file in enumerate(files)
        ]
        return Read(parse_scenario({"link": {"replay": list(map(str, paths)), **keys}}, "test"))

    return read
