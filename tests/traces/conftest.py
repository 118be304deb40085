from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread
from time import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tisim.traces.names import VECTORS


@pytest.fixture
def frame():
    """Fifty rows at 1 kHz on three axes, in which every value is different."""
    names = [f"{group}_{axis}" for group in VECTORS for axis in "xyz"]
    values = np.random.default_rng(0).normal(size=(50, 18))
    return pd.DataFrame({"time_s": np.arange(50) / 1000} | dict(zip(names, values.T, strict=True)))


@pytest.fixture
def holds_frame(frame):
    """Whether a trace is exactly that of `frame`."""
    expected = frame.to_numpy()[:, 1:].reshape(50, 2, 3, 3)

    def check(trace, notes=0):
        signals = np.stack([trace.signals["human"], trace.signals["robot"]], axis=1)
        return trace.rate == 1000 and len(trace.notes) == notes and np.array_equal(signals, expected)

    return check


@pytest.fixture
def csv(tmp_path):
    def write(frame, name="trace.csv", **options):
        frame.to_csv(tmp_path / name, **{"index": False} | options)
        return tmp_path / name

    return write


@pytest.fixture
def write_side():
    """Write a client or server file whose column k holds `base + row + k / 10`."""

    def write(path, micros, base=0):
        values = base + np.arange(len(micros))[:, None] + np.arange(9) / 10
        table = pd.DataFrame(values, columns=list("abcdefghi")).assign(PacketRate=1000)
        table.insert(0, "Timestamp", micros)
        path.parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(path, index=False)

    return write


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder served on loopback in the place of both data sets' hosts. `answers` are given first."""
    site = SimpleNamespace(folder=tmp_path / "site", answers=[], agents=[], waits=[])
    site.folder.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            self.directory = site.folder
            site.agents.append(self.headers["User-Agent"])
            if not site.answers:
                return super().do_GET()
            status, headers = site.answers.pop(0)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            return self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for mirror in ("TISIM_ZENODO", "TISIM_LEVER"):
            monkeypatch.setenv(mirror, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("TISIM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(sleep=site.waits.append, time=time))
        yield site
        server.shutdown()
