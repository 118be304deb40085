import importlib
import os
import sys
import tempfile

import numba
import pytest

from tisim.core import kernel_folders

SOURCES = {
    "__init__": "",
    "caller": """
from demo import callee
from demo.constants import (
    OFFSET,
)
from tisim.core.jit import exact

@exact
def outer(x):
    return callee.inner(x) + OFFSET
""",
    "callee": """
from tisim.core.jit import exact

@exact
def inner(x):
    return 2 * x
""",
    "constants": "import demo.sizes\nOFFSET = demo.sizes.SIZE",
    "sizes": "SIZE = 10",
    "report": "from demo.caller import outer",
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Imports kernels anew, with any files replaced. Gives `outer(1)`, and whether it was cached."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (tmp_path / "demo").mkdir()

    def start(**replaced):
        for name, text in (SOURCES | replaced).items():
            file = tmp_path / f"demo/{name}.py"
            if not file.exists() or file.read_text() != text:  # an older numba goes by the time of writing
                file.write_text(text)
            sys.modules.pop(f"demo.{name}".removesuffix(".__init__"), None)
        for remembered in (kernel_folders.kernel_folder, kernel_folders._imports, kernel_folders._source):
            remembered.cache_clear()
        importlib.invalidate_caches()
        outer = importlib.import_module("demo.report").outer
        return outer(1), bool(outer.stats.cache_hits)

    return start


def test_a_kernel_is_compiled_again_when_a_file_that_it_depends_on_changes(start):
    assert start() == (12, False)
    assert start(report=SOURCES["report"] + "\nTITLE = 'new'") == (12, True)
    assert start(callee=SOURCES["callee"].replace("2 * x", "3 * x")) == (13, False)
    assert start(sizes="SIZE = 20") == (22, False)
    assert start() == (12, True)
    assert numba.config.CACHE_DIR == ""


def test_only_the_latest_versions_are_kept(start, tmp_path):
    for size in range(6):
        start(sizes=f"SIZE = {size}")
    assert len(list(tmp_path.glob("demo/__pycache__/*/demo.caller/*"))) == kernel_folders.KEPT_VERSIONS
    assert start(sizes="SIZE = 5") == (7, True)


def test_numbas_own_variable_chooses_the_place(start, tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "chosen"))
    start()
    assert {file.relative_to(tmp_path).parts[0] for file in tmp_path.rglob("*.nbi")} == {"chosen"}


@pytest.mark.parametrize("content", [b"", b"cdemo.constants\nRenamed\n."])
def test_a_cache_that_no_longer_loads_is_replaced(start, tmp_path, content):
    start()
    next(tmp_path.rglob("caller*.nbi")).write_bytes(content)
    assert [start(), start()] == [(12, False), (12, True)]


@pytest.fixture
def read_only(start, tmp_path, monkeypatch):
    """Files stand where the cache folders would be made, which stops root too."""
    (tmp_path / "demo/__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "demo/__pycache__"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_a_read_only_install_with_a_read_only_home_caches_in_the_temporary_folder(start, read_only):
    assert [start(), start()] == [(12, False), (12, True)]


def test_a_folder_that_others_can_write_to_is_not_trusted(start, read_only, tmp_path):
    folder = tmp_path / f"tisim-kernels-{os.getuid()}"
    folder.mkdir()
    folder.chmod(0o777)
    assert [start(), start()] == [(12, False), (12, False)]
    assert not list(folder.iterdir())
