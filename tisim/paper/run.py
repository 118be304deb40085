"""`tisim evaluate`: the paper's experiments, ending in one page."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import pandas as pd

from tisim.core.devices import choose_device
from tisim.core.errors import InputError
from tisim.core.progress import progress
from tisim.core.trace import Trace
from tisim.paper import figures, tables
from tisim.paper.claims import claims_table, cost_claims, finding, quality_claims
from tisim.paper.cost import costs
from tisim.paper.entrants import REFERENCE, Entrant, entrants, train_settings
from tisim.paper.folder import check_free
from tisim.paper.lookahead import lookahead
from tisim.paper.settings import DEFAULT_TRACE, EvaluateSettings
from tisim.paper.sliding import INTERVALS, PERIOD, SLIDE, Clip, clips_of, score
from tisim.report.document import Document
from tisim.traces.load import load_traces
from tisim.training.corpus import Corpus

PAPER = 'Vahedifar and Zhang, "Discrete Mode Decomposition Meets Shapley Value"'


def evaluate(settings: EvaluateSettings) -> Path:
    device = choose_device(settings.device)
    check_free(settings.out, unfinished="models")
    corpus = Corpus.load(train_settings(settings, settings.out))
    tests = _tests(settings, corpus)
    clips = {name: clips_of(traces, settings.periods) for name, traces in tests.items()}
    retrain = bool(settings.data or settings.preset) if settings.retrain is None else settings.retrain
    field, lead = list(entrants(settings, corpus if retrain else None)), settings.networks[0]
    if not retrain:
        _refuse_known_clips(field, tests)
    cost = costs(field)
    scores = {name: _score_all(name, field, own, lead) for name, own in clips.items()}

    findings = [finding(name, table, lead) for name, table in scores.items()]
    document = Document("The paper's experiments, measured", findings, _notes(settings, field, tests, device))
    document.section("Claims")
    for name, table in scores.items():
        document.table(f"claims {name}", f"Quality on {name}.", claims_table(quality_claims(table, lead)))
    document.table(
        "claims cost", f"Cost with the {lead}, on {device}.", claims_table(cost_claims(cost, lead))
    )
    if settings.lookahead:
        document.section("Modes that have seen the future")
        document.paragraph(
            "Decomposing a whole recording before forecasting lets later samples into the modes. No receiver "
            "can do that, so the last input below is not causal and tisim run cannot reach it."
        )
        caption = "PSNR of the plain Transformer by its input: one run each, with the same short training."
        document.table("lookahead", caption, lookahead(settings, corpus.traces, tests))
    for name, table in scores.items():
        _quality_section(document, name, table, lead)
    document.section("Training and mode selection")
    figures.training_curves(document, field)
    tables.shapley_table(document, field)
    document.section("Cost")
    figures.inference_times(document, cost)
    tables.cost_tables(document, cost)
    return document.write(settings.out)


def _tests(settings: EvaluateSettings, corpus: Corpus) -> dict[str, list[Trace]]:
    if not settings.trace and corpus.split.test:
        return {f"the test share of {Path(str(settings.data)).name}": corpus.split.test}
    tests, seen = (
        {},
        {trace.digest for trace in corpus.traces} - {trace.digest for trace in corpus.split.test},
    )
    for source in settings.trace or (DEFAULT_TRACE,):
        reading = {} if source.startswith("generated/") else settings.read.model_dump(exclude_defaults=True)
        traces = load_traces(source, duration=settings.duration, seed=settings.trace_seed, **reading)
        if trained := [trace.name for trace in traces if trace.digest in seen]:
            raise InputError(f"trace: {trained[0]} is also among the training data; score on other clips")
        name = "/".join(Path(source).parts[-2:])
        name += " (generated)" * (any(trace.generated for trace in traces) and "generated" not in name)
        tests[source if name in tests else name] = traces
    return tests


def _refuse_known_clips(field: Sequence[Entrant], tests: dict[str, list[Trace]]) -> None:
    clips = [entrant.card.training["data"]["clips"] for entrant in field if entrant.card]
    known = {name for parts in clips for name in (*parts["training"], *parts["validation"])}
    for trace in chain.from_iterable(tests.values()):
        if Path(trace.name).name.partition("[")[0] in known:
            raise InputError(
                f"trace: the shipped networks learned from a clip named as {trace.name}; use others"
            )


def _score_all(name: str, field: Sequence[Entrant], clips: Sequence[Clip], lead: str) -> pd.DataFrame:
    trials = [
        (entrant, interval)
        for entrant in field
        for interval in (INTERVALS if (entrant.group, entrant.method) == (lead, "dmd_smv") else (PERIOD,))
    ]
    parts = []
    with progress(f"Scoring on {name}", len(trials)) as advance:
        for entrant, interval in trials:
            parts.append(score(entrant.predictor, clips, interval).assign(data=name, **entrant.key))
            advance(1)
    return pd.concat(parts, ignore_index=True)


def _quality_section(document: Document, name: str, scores: pd.DataFrame, lead: str) -> None:
    document.section(f"Quality on {name}")
    figures.by_window(
        document, f"fig3_accuracy {name}", f"Fig. 3: accuracy by W, on {name}.", scores, "accuracy"
    )
    figures.by_slide(
        document, f"fig4_slides {name}", f"Fig. 4: accuracy by slide, {lead}, on {name}.", scores, lead
    )
    caption = f"Fig. 5: dmd_smv ({lead}) by mode-update interval, on {name}."
    figures.by_interval(document, f"fig5_intervals {name}", caption, scores, lead)
    figures.by_window(document, f"fig6_psnr {name}", f"Fig. 6: PSNR by W, on {name}.", scores, "psnr_db")
    usual, varied = (
        scores[scores["interval"] == PERIOD],
        scores.query("group == @lead and predictor == 'dmd_smv'"),
    )
    for stem, caption, rows, across, metric in (
        ("accuracy", "Accuracy (%) by W", usual.query("view == 'window'"), "window", "accuracy"),
        ("psnr", "PSNR (dB) by W", usual.query("view == 'window'"), "window", "psnr_db"),
        (
            "table1_channels",
            "Table I: accuracy (%) by channel",
            usual.query("view == 'channel'"),
            "channel",
            "accuracy",
        ),
        (
            "fit_age",
            f"PSNR (dB) of 100-sample forecasts by update interval, where {SLIDE} is a fresh fit for each",
            varied.query("view == 'horizon'"),
            "interval",
            "psnr_db",
        ),
    ):
        tables.over_runs(document, f"{stem} {name}", f"{caption}, on {name}.", rows, across, metric)


def _notes(
    settings: EvaluateSettings, field: Sequence[Entrant], tests: dict[str, list[Trace]], device: str
) -> list[str]:
    runs = Counter(
        entrant.group for entrant in field if entrant.method == "dmd_smv" and entrant.group != REFERENCE
    )
    training = next(entrant.card for entrant in field if entrant.card).training
    credits = dict.fromkeys(credit for credit in (training["credit"], settings.credit) if credit)
    described = [
        f"{name} ({'generated' if traces[0].generated else 'recorded'}; clips: {len(traces)}, "
        f"seconds: {sum(len(trace) / trace.rate for trace in traces):.0f}, axes: {len(traces[0].axes)})"
        for name, traces in tests.items()
    ]
    return [
        f"Figure and table numbers follow {PAPER}. Its figures appear only in the column marked as quoted.",
        f"Training runs: {', '.join(f'{group} {count}' for group, count in runs.items())}. "
        "± is the standard deviation over runs.",
        f"The networks were trained on {len(training['data']['clips']['training'])} clips and on the "
        f"generated tasks {', '.join(training['data']['generated_tasks'])}. "
        f"They are scored on {' and '.join(described)}.",
        "The paper's data differ: it scores on a Novint Falcon in a virtual scene, after training on ten "
        "data sets, and averages ten runs on GPUs. It does not define accuracy. Errors here are over each "
        f"channel's own range, and times are those of this machine's {device}. A figure that is reached here "
        "may be reached by hold as well.",
        *(f"Recordings: {credit}" for credit in credits),
    ]
