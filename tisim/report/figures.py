"""Which figures a report has, by name and in order. One that would show nothing is left out."""

from collections.abc import Callable, Sequence
from functools import partial

from tisim.core.errors import InputError
from tisim.report.comparisons import Comparisons
from tisim.report.details import add_ages, add_bursts, add_delays
from tisim.report.document import Document
from tisim.report.labels import GAIN, LOOP_METRICS, METRICS, USER_METRICS
from tisim.report.panels import fitting_columns
from tisim.report.sharing_figures import add_packets, add_users, trades_packets
from tisim.report.summary import Summary
from tisim.report.waveform import add_waveform

Figures = dict[str, Callable[[], None]]
"""By name, what adds each to the document. It may still find that there is nothing to draw."""

_CAPTIONS = {
    "psnr_db": "PSNR is over the missed ticks.",
    "psnr_all_db": "All-tick PSNR also counts how many ticks are missed, so it compares links.",
    "psnr_now_db": "PSNR with waiting is against the sender's latest sample, so it compares deadlines.",
    GAIN: "The gain is the paired difference in PSNR.",
}
_LOOP_ERRORS = ("position_error_mm", "force_error_n", "penetration_mm")
_LOOP_CONTACT = ("injected_energy_j", "peak_force_n", "displayed_stiffness_n_per_m")


def sections(document: Document, summary: Summary) -> dict[str, Figures]:
    """Per title of a section, its figures. The very first is the lead figure."""
    _check(document, summary)
    chosen, drawing = document.settings.panels, Comparisons(document, summary)

    def compared(name: str, metrics: Sequence[str], caption: str = "", lead: bool = True) -> Figures:
        shown = list(filter(summary.varies, dict.fromkeys(metrics)))[: fitting_columns(document.width)]
        return _compared(drawing, name, shown, caption, lead)

    loop: Figures = {}
    if summary.keys and summary.varies("stable"):
        loop["stable_map"] = partial(drawing.heat_maps, "stable")
    loop |= compared("loop_errors", _LOOP_ERRORS, "The loop against the same task on an ideal link.")
    contact = _LOOP_CONTACT if len(summary.keys) < 2 else _LOOP_CONTACT[:1]
    loop |= compared(
        "loop_contact", contact, "The energy that the link adds, and what the operator feels.", False
    )
    if chosen:
        predictors = _compared(drawing, "predictors", chosen, "", lead=True)
        first = {"Predictors side by side": predictors, "Closed loop": loop}
    else:
        predictors = compared("predictors", _panels(document, summary))
        if trades_packets(summary):
            predictors = {"quality_by_packets": partial(add_packets, drawing), **predictors}
        first = {"Closed loop": loop, "Predictors side by side": predictors}
    if summary.has("fairness") and summary.keys:
        caption = "The lowest all-tick PSNR and the most perceptible misses of any user, and Jain's index."
        first["User by user"] = compared("worst_user", list(USER_METRICS), caption, lead=False)
    elif summary.has("fairness"):
        first["User by user"] = {"users": partial(add_users, drawing)}
    misses = ["deadline_miss_rate"] if summary.keys else []
    return first | {
        "Inside the gaps": {
            "waveform": partial(add_waveform, document, summary),
            "error_by_age": partial(add_ages, document, summary),
        },
        "The network": {
            **compared("miss_rates", misses, "Ticks that were not delivered in time.", lead=False),
            "delays": partial(add_delays, document, summary),
            "bursts": partial(add_bursts, document, summary),
        },
    }


def _panels(document: Document, summary: Summary) -> list[str]:
    """The metrics of the predictors' figure, unless the user chooses."""
    lead = summary.lead
    if lead is None or lead in LOOP_METRICS:
        lead = "psnr_all_db" if summary.links_differ else "psnr_db"
    if lead == "psnr_now_db":
        return [lead, "psnr_all_db", "perceptible_miss_rate"]
    if len(summary.keys) < 2 and fitting_columns(document.width) > 2:
        return [lead, GAIN, "perceptible_miss_rate"]
    return [lead, "perceptible_miss_rate"]


def _compared(drawing: Comparisons, name: str, metrics: Sequence[str], caption: str, lead: bool) -> Figures:
    """`metrics` in the form that suits the number of swept keys.

    Beside the heat maps of two keys, a `lead` metric also gets curves, which show intervals.
    """
    if not metrics:
        return {}
    if len(drawing.keys) < 2:
        caption = caption or " ".join(_CAPTIONS[metric] for metric in metrics if metric in _CAPTIONS)
        return {name: partial(drawing.side_by_side, name, caption, metrics)}
    figures: Figures = {}
    for metric in metrics:
        if (lead and metric == metrics[0]) or len(drawing.keys) > 2:
            figures[f"{metric}_curves"] = partial(drawing.curves, metric)
        if len(drawing.keys) == 2:
            figures[f"{metric}_map"] = partial(drawing.heat_maps, metric)
    return figures


def _check(document: Document, summary: Summary) -> None:
    settings = document.settings
    if empty := [name for name in settings.panels or () if not summary.has(name)]:
        known = ", ".join(filter(summary.has, METRICS))
        raise InputError(f"figure.panels: these results have no value of '{empty[0]}'; choose from {known}")
    if settings.stream and settings.stream not in set(summary.rows["stream"]):
        raise InputError(f"figure.stream: the {settings.stream} sent nothing in these results")
