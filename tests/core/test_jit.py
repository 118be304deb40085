import importlib
import os
import sys
import tempfile

import pytest

CALLER = """
import demo_callee
from demo_constants import OFFSET
from tisim.core.jit import exact

@exact
def outer(x):
    return demo_callee.inner(x) + OFFSET
"""
CALLEE = """
from tisim.core.jit import exact

@exact
def inner(x):
    return 2 * x
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Imports the kernels anew. Gives `outer(1)`, and whether it came from the cache."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")

    def start(callee=CALLEE, constants="OFFSET = 10"):
        for name, text in {"demo_caller": CALLER, "demo_callee": callee, "demo_constants": constants}.items():
            file = tmp_path / f"{name}.py"
            if not file.exists() or file.read_text() != text:  # an older numba goes by the time of writing
                file.write_text(text)
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        outer = importlib.import_module("demo_caller").outer
        return outer(1), bool(outer.stats.cache_hits)

    return start


def test_a_kernel_is_compiled_again_exactly_when_something_in_it_changed(start):
    assert start() == (12, False)
    assert start(CALLEE + "\nUNUSED = 1", "OFFSET = 10\nOTHER = 1") == (12, True)
    assert start(CALLEE.replace("2 * x", "3 * x")) == (13, False)
    assert start(constants="OFFSET = 20") == (22, False)


@pytest.mark.parametrize("content", [b"", b"cdemo_constants\nRenamed\n."])
def test_a_cache_that_no_longer_loads_is_replaced(start, tmp_path, content):
    start()
    next(tmp_path.glob("__pycache__/demo_caller*.nbi")).write_bytes(content)
    assert [start(), start()] == [(12, False), (12, True)]


@pytest.fixture
def read_only(tmp_path, monkeypatch):
    """Files stand where the cache folders would be made, which stops root too."""
    (tmp_path / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_a_read_only_install_with_a_read_only_home_caches_in_the_temporary_folder(start, read_only):
    assert [start(), start()] == [(12, False), (12, True)]


def test_a_temporary_folder_that_others_can_write_to_is_not_trusted(start, read_only, tmp_path):
    folder = tmp_path / f"tisim-kernels-{os.getuid()}"
    folder.mkdir()
    folder.chmod(0o777)
    assert start() == (12, False)
    assert not list(folder.iterdir())
