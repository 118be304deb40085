"""`tisim report`: the page of a stored run or sweep."""

from collections.abc import Sequence
from pathlib import Path

from tisim.core.errors import InputError
from tisim.report.terminal import print_summary, show
from tisim.runs.store import read_results


def report(arguments: Sequence[str]) -> None:
    if len(arguments) != 1:
        raise InputError("report takes one folder, the `out` of a run or a sweep: tisim report DIR")
    text = arguments[0]
    folder = Path(text if Path(text).exists() else text.removeprefix("out=")).expanduser()
    print_summary(read_results(folder))
    write_page(folder)


def write_page(folder: Path) -> None:
    from tisim.report.page import write_report  # loads matplotlib, which plots=false does without

    page = write_report(folder)
    show([f"Report:  {page}", f"Plots:   {folder / 'figures'} (PNG and PDF)"], wrap=False)
