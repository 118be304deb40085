"""`make bench` must run on a fresh install with the bench extra."""

import ast
import re
import sys
import tomllib
from importlib import import_module
from importlib.metadata import packages_distributions

from benchmarks import commands, engine, library
from benchmarks.timing import ROOT
from tisim.cli.main import execute

FILES = sorted(ROOT.glob("benchmarks/*.py"))
NOT_IN_DEV = {"pysdkit": ["PySDKit"], "chronos": ["chronos-forecasting"]}


def imported_packages(file):
    nodes = list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["bench"]
    declared = {re.split("[<>=]", each)[0].lower() for each in requirements}
    distributions = packages_distributions() | NOT_IN_DEV
    packages = {package for file in FILES for package in imported_packages(file)}
    for package in packages - {"tisim", "benchmarks"}:
        assert declared & {name.lower() for name in distributions[package]}, package


def test_every_benchmark_finds_what_it_imports_from_tisim():
    for file in FILES:
        if file.stem != "__main__":
            assert import_module(f"benchmarks.{file.stem}").__doc__


def test_the_simulation_rows_run_on_a_short_trace(monkeypatch):
    short = library.generated(1)
    monkeypatch.setattr(engine, "generated", lambda seconds: short)
    monkeypatch.setattr(engine, "medians", lambda work, rounds: [len(work())])
    assert {row.seconds for row in engine.simulation()} == {2}


def test_the_demo_row_times_the_makefiles_command(capsys):
    assert execute([*commands.demo_line().split(), "--cfg", "job"]) == 0
    assert "dmd_smv" in capsys.readouterr().out
