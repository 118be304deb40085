"""Which figures a report has, by name and in order. One that would show nothing is left out."""

from collections.abc import Callable, Sequence
from functools import partial

from matplotlib.figure import Figure

from tisim.core.errors import InputError
from tisim.metrics.catalog import GAIN, LOOP_METRICS, USER_METRICS
from tisim.report.drawing import details, sharing
from tisim.report.drawing.comparisons import Comparisons
from tisim.report.drawing.panels import Panels, Plot, fitting_columns
from tisim.report.drawing.waveform import waveform
from tisim.report.figure_settings import DIFFERENCES, FigureSettings
from tisim.report.findings import findings
from tisim.report.summary import Summary

Figures = dict[str, Callable[[], Plot | None]]
"""By name, what draws each. It may still find that there is nothing to draw."""

_OF_DIFFERENCES = "Those that lie close together are paired with each other, on a scale of their own."
_LOOP_ERRORS = ("position_error_mm", "force_error_n", "penetration_mm")
_LOOP_CONTACT = ("injected_energy_j", "peak_force_n", "displayed_stiffness_n_per_m")


def sections(summary: Summary, settings: FigureSettings) -> dict[str, Figures]:
    """Per title of a section, its figures. The very first is the lead figure."""
    drawing = Comparisons(summary, settings)
    _check(drawing)

    def varying(name: str, metrics: Sequence[str], caption: str = "", lead: bool = True) -> Figures:
        shown = [each for each in dict.fromkeys(metrics) if each == DIFFERENCES or summary.varies(each)]
        return _compared(drawing, name, shown, caption, lead)

    loop: Figures = {}
    if summary.keys and summary.varies("stable"):
        loop["stable_map"] = partial(drawing.heat_maps, "stable")
    errors = [*_LOOP_ERRORS, DIFFERENCES] if summary.lead in LOOP_METRICS and drawing.close else _LOOP_ERRORS
    loop |= varying("loop_errors", errors, "The loop against the same task on an ideal link.")
    contact = _LOOP_CONTACT if len(summary.keys) < 2 else _LOOP_CONTACT[:1]
    caption = "The energy that the link adds, and what the operator feels."
    loop |= varying("loop_contact", contact, caption, lead=False)
    heading = "Predictors side by side" if summary.compare == "predictor" else f"By {summary.compared.words}"
    if settings.panels:
        first = {heading: _compared(drawing, "predictors", settings.panels, "", True), "Closed loop": loop}
    else:
        packets = {"quality_by_packets": partial(sharing.packets, drawing)}
        compared = varying("predictors", [*_lead_panels(drawing), *summary.extra])
        first = {
            "Closed loop": loop,
            heading: packets | compared if sharing.trades_packets(summary) else compared,
        }
    if summary.has("fairness") and summary.keys:
        caption = "The lowest all-tick PSNR and the most perceptible misses of any user, and Jain's index."
        first["User by user"] = varying("worst_user", list(USER_METRICS), caption, lead=False)
    elif summary.has("fairness"):
        first["User by user"] = {"users": partial(sharing.users, drawing)}
    misses = ["deadline_miss_rate"] if summary.keys or summary.links_differ else []
    return first | {
        "Inside the gaps": {
            "waveform": partial(waveform, drawing),
            "error_by_age": partial(details.ages, drawing),
        },
        "The network": {
            **varying("miss_rates", misses, "Ticks that were not delivered in time.", lead=False),
            "delays": partial(details.delays, drawing),
            "bursts": partial(details.bursts, drawing),
        },
    }


def draw(summary: Summary, name: str | None, settings: FigureSettings) -> Figure:
    """The figure called `name`, or else the first that has something to show. If none has, it says why."""
    figures = {each: plot for part in sections(summary, settings).values() for each, plot in part.items()}
    if name is not None and name not in figures:
        raise InputError(f"plot: '{name}' is not a figure of these results; choose from {', '.join(figures)}")
    for each in figures if name is None else [name]:
        if plot := figures[each]():
            return plot.figure
    if name is not None:
        raise InputError(f"plot: '{name}' would show nothing, since it does not vary in these results")
    with Panels(settings, {"": ""}, {"": ""}, height=0.8) as grid:
        grid.figure.axes[0].set_axis_off()
        grid.figure.text(0.5, 0.5, " ".join(findings(summary)), ha="center", va="center")
    return grid.figure


def _lead_panels(drawing: Comparisons) -> list[str]:
    """The metrics of the lead figure, unless the user chooses."""
    summary = drawing.summary
    lead, close = summary.lead, [DIFFERENCES] if drawing.close else []
    if lead is None or lead in LOOP_METRICS:
        lead, close = "psnr_all_db" if summary.links_differ else "psnr_db", []
    if lead == "psnr_now_db":
        return [lead, "psnr_all_db", *close, "perceptible_miss_rate"]
    has_room = len(summary.keys) < 2 and fitting_columns(drawing.settings) > 2
    gain = [GAIN] if has_room else []
    cost = ["packets_per_s"] if summary.compare.startswith(sharing.OF_THE_SENDER) and not close else []
    return [lead, *gain, *close, "perceptible_miss_rate", *cost]


def _compared(drawing: Comparisons, name: str, metrics: Sequence[str], caption: str, lead: bool) -> Figures:
    """`metrics` in the form that suits the number of swept keys.

    Beside the heat maps of two keys, a `lead` metric also gets curves, which show intervals.
    """
    if not metrics:
        return {}
    if len(drawing.keys) < 2:
        own = (_OF_DIFFERENCES if each == DIFFERENCES else drawing.metric(each).caption for each in metrics)
        caption = caption or " ".join(filter(None, own))
        return {name: partial(drawing.side_by_side, name, caption, metrics)}
    figures: Figures = {}
    for metric in metrics:
        has_map = len(drawing.keys) == 2 and metric != DIFFERENCES
        if (lead and metric == metrics[0]) or not has_map:
            figures[f"{metric}_curves"] = partial(drawing.curves, metric)
        if has_map:
            figures[f"{metric}_map"] = partial(drawing.heat_maps, metric)
    return figures


def _check(drawing: Comparisons) -> None:
    summary, settings = drawing.summary, drawing.settings
    settings.check_panels(summary.extra)
    for name in settings.panels or ():
        if name == DIFFERENCES and not drawing.close:
            raise InputError(f"figure.panels: no values lie close together, so use {GAIN} for '{name}'")
        if name != DIFFERENCES and not summary.has(name):
            known = ", ".join(filter(summary.has, summary.metrics))
            raise InputError(f"figure.panels: these results have no value of '{name}'; choose from {known}")
    if settings.stream and settings.stream not in set(summary.rows["stream"]):
        raise InputError(f"figure.stream: the {settings.stream} sent nothing in these results")
