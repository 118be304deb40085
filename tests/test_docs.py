import os
import re
import shlex
import subprocess
import sys
from functools import cache, partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from pkgutil import resolve_name
from threading import Thread

import pytest

import tisim
from tisim.cli.main import execute

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
RELEASED = [
    *sorted(ROOT.glob("tests/released/manual/*/*.txt")),
    *sorted(ROOT.glob("tests/released/manual/*.txt")),
]
"""The examples of each release's manual, which must keep working. Those of 0.1.0 have no folder."""
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
ONLY_TISIM = re.compile(r"(tisim [^\n|&;<>$()\\]*\n)+")
"""Commands that need nothing of a shell. They run in this process, which spares a second each."""


@cache
def examples(page):
    """Pairs of a language and its code. Each line of a block that has only tisim commands is an example."""
    found = []
    for language, code in EXAMPLE.findall(page.read_text(encoding="utf-8")):
        if language == "sh" and ONLY_TISIM.fullmatch(code):
            found += [("tisim", tuple(shlex.split(line, comments=True)[1:])) for line in code.splitlines()]
        else:
            found.append((language, code))
    return found


@cache
def fetches(page):
    return "tisim fetch" in "".join(code for _, code in EXAMPLE.findall(page.read_text(encoding="utf-8")))


def examples_of_released_pages_alone():
    """For each released page, the examples that no other page runs.

    A page that fetches may be skipped, so its examples count only for other pages that fetch.
    """
    alone = {}
    for index, page in enumerate(RELEASED):
        others = [other for other in PAGES + RELEASED[:index] if fetches(page) or not fetches(other)]
        run_elsewhere = {example for other in others for example in examples(other)}
        if left := [example for example in examples(page) if example not in run_elsewhere]:
            alone[page] = left
    return alone


RELEASED_ALONE = examples_of_released_pages_alone()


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


@pytest.fixture
def run(mirror, tmp_path_factory, monkeypatch):
    """A function that runs examples in order, in a new folder."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def run_examples(chosen):
        monkeypatch.chdir(tmp_path_factory.mktemp("examples"))
        names = {"__name__": "__main__"}
        for language, code in chosen:
            if language == "python":
                exec(code, names)
            elif language == "tisim":
                assert execute(code) == 0, code
            else:
                done = subprocess.run(["bash", "-e", "-c", code], capture_output=True, text=True)
                assert done.returncode == 0, done.stderr

    return run_examples


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name)
def test_the_examples_run(page, run):
    run(examples(page))


@pytest.mark.parametrize("page", RELEASED_ALONE, ids=name)
def test_the_examples_that_left_the_manual_still_run(page, run):
    """They are tried alone first, and then with the examples before them, whose files they may need."""
    left = RELEASED_ALONE[page]
    try:
        run(left)
    except Exception:
        whole = examples(page)
        run(whole[: whole.index(left[-1]) + 1])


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


def test_the_page_of_keys_is_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/write_keys.py", tmp_path / "keys.md"], check=True)
    written, stored = (path.read_text("utf-8") for path in (tmp_path / "keys.md", ROOT / "docs/keys.md"))
    assert stored == written, "run: python scripts/write_keys.py"
