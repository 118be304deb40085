import os
import re
import shlex
import subprocess
import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from pkgutil import resolve_name
from threading import Thread

import pytest

import tisim
from tisim.cli.main import execute

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
RELEASED = sorted(ROOT.glob("tests/released/manual/*.txt"))
"""The examples of release 0.1.0's manual, which must keep working as they are."""
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
ONLY_TISIM = re.compile(r"(tisim [^\n|&;<>$()\\]*\n)+")
"""Commands that need nothing of a shell. They run in this process, which spares a second each."""


def examples(page):
    return EXAMPLE.findall(page.read_text(encoding="utf-8"))


def fetches(page):
    return any("tisim fetch" in code for _, code in examples(page))


def pages_to_run():
    """A released page is left out if today's manual has all its examples, in pages that never skip."""
    current = {example for page in PAGES if not fetches(page) for example in examples(page)}
    released = [page for page in RELEASED if not current.issuperset(examples(page))]
    return [page for page in PAGES + released if examples(page)]


def name(page):
    return str(page.relative_to(ROOT))


@pytest.fixture
def mirror(page, request, tmp_path_factory, monkeypatch):
    """Every download goes to loopback. A page that fetches is served the lever's files, or else skips."""
    if fetches(page):
        folder = request.getfixturevalue("shared_data") / "lever" / "source"
    else:
        folder = tmp_path_factory.mktemp("nothing")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for variable in ("TISIM_LEVER", "TISIM_ZENODO"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("TISIM_CACHE", str(tmp_path_factory.mktemp("cache")))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield
        server.shutdown()


@pytest.mark.parametrize("page", pages_to_run(), ids=name)
def test_the_examples_run(page, mirror, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "__main__"}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        elif ONLY_TISIM.fullmatch(code):
            for line in code.splitlines():
                assert execute(shlex.split(line, comments=True)[1:]) == 0, line
        else:
            done = subprocess.run(["bash", "-e", "-c", code], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [*PAGES, ROOT / "reports/README.md"], ids=name)
def test_the_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def documented_names():
    return set(re.findall(r"`(tisim(?:\.\w+)+)", (ROOT / "docs/python.md").read_text(encoding="utf-8")))


def test_the_python_reference_has_every_public_name():
    assert {f"tisim.{public}" for public in tisim.__all__} <= documented_names()


def test_every_name_in_the_python_reference_exists():
    for dotted in documented_names():
        assert resolve_name(dotted) is not None


def test_the_front_page_leads_to_every_page():
    front = ROOT / "docs/README.md"
    linked = {
        front.parent / target for target in re.findall(r"\]\((.*?)\)", front.read_text(encoding="utf-8"))
    }
    assert set(ROOT.glob("docs/**/*.md")) - linked == {front}
