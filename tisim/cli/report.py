"""`tisim report`: the page of a stored run, sweep or budget."""

from collections.abc import Sequence
from pathlib import Path

from tisim.cli.importing import imported
from tisim.cli.settings import parse_settings
from tisim.core.errors import InputError
from tisim.core.files import expand_home
from tisim.core.folder import new_folder
from tisim.report.labels import listing
from tisim.report.overview import overview
from tisim.report.settings import ReportSettings
from tisim.report.summary import Summary
from tisim.report.terminal import print_overview, show
from tisim.runs.store import Results, read_results
from tisim.runs.sweep import store_merged

_REPORT_KEYS = ("compare=", "reference=", "figure.", "figure=")


def report(arguments: Sequence[str]) -> None:
    from tisim.report.budget import budget_figures, present_budget  # which `tisim run` does without
    from tisim.runs.budget.store import holds_budget

    others, settings = take_report_keys(arguments)
    folders, out = _folders_and_out(others)
    if len(folders) == 1 and not out and holds_budget(folders[0]):
        present_budget(folders[0], budget_figures(settings))
        return
    results = read_results(folders)
    if len(folders) > 1 or (out and out.resolve() != folders[0].resolve()):
        _summary(results, settings).figure(settings.figure)  # A wrong key is refused before the copying.
        results = store_merged(results, out or new_folder("report"))
    present(results, settings, plots=True)


def _summary(results: Results, settings: ReportSettings) -> Summary:
    compare = settings.compare if "compare" in settings.model_fields_set else None
    return Summary(results, settings.reference, compare)


def _folders_and_out(words: Sequence[str]) -> tuple[list[Path], Path | None]:
    """`out=DIR` alone names the folder to report on, so that a run's own key can be pasted."""
    keys = [word for word in words if "=" in word and not Path(word).exists()]
    parse_settings(ReportSettings, "report", [key for key in keys if not key.startswith("out=")])
    if "out=" in keys:
        raise InputError("out: it is empty; name a folder")
    outs = [expand_home(key.removeprefix("out=")) for key in keys if key.startswith("out=")]
    folders = [expand_home(word) for word in words if word not in keys]
    if outs and not folders:
        return outs, None
    if not folders or len(outs) > 1:
        raise InputError(
            "report takes the `out` of a run, sweep or budget: tisim report DIR [DIR ...] [out=NEW]"
        )
    return folders, outs[0] if outs else None


def take_report_keys(arguments: Sequence[str]) -> tuple[list[str], ReportSettings]:
    """The arguments that say how to show results, as settings, after all the others."""
    own = [text for text in arguments if text.lstrip("+").startswith(_REPORT_KEYS)]
    settings = parse_settings(ReportSettings, "report", own) if own else ReportSettings()
    return [text for text in arguments if text not in own], settings


def present(results: Results, settings: ReportSettings, plots: bool) -> None:
    """Print the results, and with `plots` write their page."""
    summary = _summary(results, settings)
    print_overview(overview(summary))
    show(["", f"Metrics: {results.folder / 'metrics.csv'}"], wrap=False)
    if not plots:
        if (page := results.folder / "report.html").exists():
            show([f"Report:  {page} is from an earlier command; `tisim report` draws it anew"], wrap=False)
        return
    write_summary = imported("tisim.report.page:write_summary")  # plots=false does without seaborn
    page = write_summary(results, summary, settings.figure)
    show([f"Report:  {page}"], wrap=False)
    if (figures := results.folder / "figures").is_dir():
        formats = listing([name.upper() for name in summary.figure(settings.figure).formats])
        show([f"Plots:   {figures} ({formats})"], wrap=False)
