"""`tisim report`: the page, figures and tables of a stored run or sweep."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from tisim.core.errors import InputError
from tisim.core.progress import progress
from tisim.report.document import Document
from tisim.report.drawing.contents import sections
from tisim.report.figure_settings import FigureSettings
from tisim.report.labels import counted, listing
from tisim.report.overview import overview
from tisim.report.summary import Summary
from tisim.report.tables import add_tables
from tisim.runs.store import Results, as_folder, read_results
from tisim.runs.sweep import store_merged


def write_report(
    folder: str | PathLike[str] | Results,
    reference: Any = None,
    figure: Mapping[str, Any] | FigureSettings | None = None,
    compare: str | None = None,
    out: str | PathLike[str] | None = None,
) -> Path:
    """Write report.html, figures/ and tables/ into the folder of a run or sweep; returns the page.

    `reference`, `figure`, `compare` and `out` are the keys of those names. Merged results need `out`.
    """
    settings = FigureSettings.parse(figure or {}, "figure")
    results = folder if isinstance(folder, Results) else read_results(Path(folder))
    is_merged = Path(results.manifest["jobs"][0]["folder"]).is_absolute()
    if out and (is_merged or as_folder(out, "out").resolve() != results.folder.resolve()):
        Summary(results, reference, compare).figure(settings)  # A wrong key is refused before the copying.
        results = store_merged(results, as_folder(out, "out"))
    elif is_merged:
        raise InputError("out: merged results have no folder of their own; name a new one")
    return write_summary(results, Summary(results, reference, compare), settings)


def write_summary(results: Results, summary: Summary, settings: FigureSettings) -> Path:
    """`write_report`, for a caller that has the summary already."""
    settings, shown = summary.figure(settings), overview(summary)
    document = Document.opening_with(shown, settings)
    planned = sections(summary, settings)
    if not summary.compares and not summary.keys:  # A lone curve compares nothing.
        del planned["Inside the gaps"]["error_by_age"]
    with progress("Writing the report", sum(map(len, planned.values()))) as advance:
        for heading, figures in planned.items():
            document.section(heading)
            for draw in figures.values():
                document.add_figure(draw())
                advance(1)
    document.section("Tables")
    add_tables(document, summary)
    _runs(document, results)
    document.notes = [*shown.notes_on(document.tables), *shown.input_notes]
    return document.write(results.folder)


def _runs(document: Document, results: Results) -> None:
    document.section("Runs")
    jobs = results.jobs
    unfinished = jobs[jobs["status"] != "done"].drop(columns="folder")
    if len(unfinished):
        document.table("unfinished jobs", "Jobs without a result.", unfinished)
    packages = results.provenance["packages"]
    document.paragraph(
        f"{counted(len(jobs) - len(unfinished), 'job')} finished, with "
        f"{listing([f'{name} {version}' for name, version in packages.items()])}. "
        "Each job's provenance.json holds its resolved config and the hashes of its inputs."
    )
