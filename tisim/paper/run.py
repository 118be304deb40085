"""`tisim evaluate`: predictors ranked on recordings, and the paper's experiments, on one page."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from tisim.core.devices import check_device
from tisim.core.errors import InputError, visible
from tisim.core.folder import claimed
from tisim.core.progress import progress
from tisim.core.trace import Trace
from tisim.core.wording import significant
from tisim.paper.candidates import (
    METHODS,
    RANKED,
    Candidate,
    paper_candidates,
    ranked_candidates,
    train_settings,
)
from tisim.paper.cost import costs
from tisim.paper.experiments import present_experiments
from tisim.paper.ranking import Standings
from tisim.paper.settings import DEFAULT_TRACE, EvaluateSettings
from tisim.paper.sliding import ClipScorer, Scores, long_table
from tisim.report.document import Document
from tisim.report.drawing.theme import theme
from tisim.report.keys import Key
from tisim.report.labels import counted, listing, with_origin
from tisim.runs.spreadsheet import write_csv
from tisim.simulation.offline import clips_of, step_of
from tisim.traces.load import load_traces

if TYPE_CHECKING:
    from tisim.training.corpus import Corpus

MOST_THREADS = 4

Tests = dict[str, list[Trace]]
"""Each set of recordings, by its label."""


def evaluate(settings: EvaluateSettings) -> Path:
    """Write the page, print its opening sentences, and return its path."""
    check_device(settings.device)
    with theme(settings.figure):  # refuses a missing font or style before the work
        pass
    with claimed(settings.out, clashes=lambda name: name != "models"):
        document, scores = _evaluated(settings)
        page = document.write(settings.out)
        write_csv(scores, settings.out / "scores.csv")
    print(*map(visible, document.sentences), sep="\n")
    return page


def _evaluated(settings: EvaluateSettings) -> tuple[Document, pd.DataFrame]:
    ranked = ranked_candidates(settings)
    reference = _reference(settings, ranked)
    drawn = [*(candidate.name for candidate in ranked), *(METHODS if settings.runs_paper else ())]
    settings.figure.for_values(Key.of("predictor", drawn))  # refuses an unknown name before the work
    corpus = _corpus(settings)
    tests = _tests(settings, corpus)
    scorers = {
        data: ClipScorer(clips_of(traces, settings.periods), settings.device)
        for data, traces in tests.items()
    }
    networks = _networks(settings, corpus, tests)
    if networks and settings.retrains:
        ranked += [
            candidate.ranked_as_retrained()
            for candidate in networks
            if (candidate.group, candidate.run) == (networks[0].group, 0)
        ]
    candidates = [*ranked, *networks]
    scores = {data: _score_all(data, scorer, candidates) for data, scorer in scorers.items()}
    cost = costs(candidates, settings.device)

    document = Document(
        "Forecasts, measured", [], _notes(settings, candidates, tests, scores), settings.figure
    )
    forecast_ms = cost["forecast_ms"].xs(RANKED).groupby("predictor").mean()
    mentioned = []
    for data, own in scores.items():
        ranking = Standings(
            data, scorers[data].clips, {candidate: own[candidate] for candidate in ranked}, reference
        )
        document.sentences.append(ranking.finding())
        ranking.present(document, forecast_ms)
        mentioned += [ranking.best, *ranking.named]
    times = [f"{significant(forecast_ms[name], 2)} ms with {name}" for name in dict.fromkeys(mentioned)]
    document.sentences.append(f"On this machine a nine-channel forecast takes {listing(times)}.")
    if networks:
        present_experiments(document, networks, scorers, scores, cost)
    if corpus and settings.looks_ahead:
        _present_lookahead(document, settings, corpus.traces, tests)
    return document, pd.concat([long_table(own).assign(data=data) for data, own in scores.items()])


def _reference(settings: EvaluateSettings, ranked: Sequence[Candidate]) -> str:
    wanted = settings.reference or ("mixture" if settings.predictor else "hold")
    for candidate in ranked:
        if wanted in (candidate.name, candidate.source):
            return candidate.name
    raise InputError(
        f"reference: '{wanted}' is not one of {', '.join(candidate.name for candidate in ranked)}"
    )


def _corpus(settings: EvaluateSettings) -> "Corpus | None":
    """None where nothing needs one, which spares loading torch."""
    if not (settings.data or settings.looks_ahead or (settings.runs_paper and settings.retrains)):
        return None
    from tisim.training.corpus import Corpus

    return Corpus.load(train_settings(settings, settings.out))


def _tests(settings: EvaluateSettings, corpus: "Corpus | None") -> Tests:
    if not settings.trace and corpus and corpus.split.test:
        name = f"the test share of {Path(str(settings.data)).name}"
        return {with_origin(name, any(trace.generated for trace in corpus.split.test)): corpus.split.test}
    seen = set()
    if corpus:
        seen = {trace.digest for trace in corpus.traces} - {trace.digest for trace in corpus.split.test}
    tests: Tests = {}
    for source in dict.fromkeys(settings.trace or [DEFAULT_TRACE]):
        reading = {} if source.startswith("generated/") else settings.read.model_dump(exclude_defaults=True)
        traces = load_traces(source, duration=settings.duration, seed=settings.trace_seed, **reading)
        if trained := [trace.name for trace in traces if trace.digest in seen]:
            raise InputError(f"trace: {trained[0]} is also among the training data; score on other clips")
        generated = any(trace.generated for trace in traces)
        short = with_origin("/".join(Path(source).parts[-2:]), generated)
        tests[with_origin(source, generated) if short in tests else short] = traces
    return tests


def _networks(settings: EvaluateSettings, corpus: "Corpus | None", tests: Tests) -> list[Candidate]:
    if not settings.runs_paper:
        return []
    if settings.retrains:
        return list(paper_candidates(settings, corpus))
    shipped = list(paper_candidates(settings, None))
    for trace in chain.from_iterable(tests.values()):
        if any(candidate.trained_on(trace) for candidate in shipped):
            raise InputError(
                f"trace: the shipped networks learned from {trace.name}; use others, or paper=false"
            )
    return shipped


def _score_all(data: str, scorer: ClipScorer, candidates: Sequence[Candidate]) -> dict[Candidate, Scores]:
    """The paper's networks share the cores. The others take turns, as a user's may not bear threads."""
    pool, scores = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)), {}
    try:
        pending = {
            candidate: pool.submit(scorer, candidate) for candidate in candidates if candidate.group != RANKED
        }
        with progress(f"Scoring on {data}", len(candidates)) as advance:
            for candidate in candidates:
                scores[candidate] = pending[candidate].result() if candidate in pending else scorer(candidate)
                advance(1)
    finally:
        pool.shutdown(cancel_futures=True)
    return scores


def _present_lookahead(
    document: Document, settings: EvaluateSettings, training: Sequence[Trace], tests: Tests
) -> None:
    from tisim.paper.lookahead import lookahead

    document.section("Modes that have seen the future")
    document.paragraph(
        "Decomposing a whole recording before forecasting lets later samples into the modes. No receiver "
        "can do that, so the last input below is not causal and tisim run cannot reach it."
    )
    caption = (
        "PSNR of the plain Transformer by its input: one run each, with the same short training. "
        "It is training's own score, per channel, so compare these rows only with one another."
    )
    document.table("lookahead", caption, lookahead(settings, training, tests))


def _notes(
    settings: EvaluateSettings,
    candidates: Sequence[Candidate],
    tests: Tests,
    scores: dict[str, dict[Candidate, Scores]],
) -> list[str]:
    devices = {device for own in scores.values() for each in own.values() for device in each.devices}
    credits = [candidate.card.training["credit"] for candidate in candidates if candidate.card] + [
        settings.credit
    ]
    return [
        "There is no link: every sample before a forecast is known. Errors are vector lengths over each "
        f"quantity's range, averaged in dB over clips and streams. The device: {listing(sorted(devices))}.",
        *(f"{data}: {_described(traces)}." for data, traces in tests.items()),
        *dict.fromkeys(note for traces in tests.values() for trace in traces for note in trace.notes),
        *(f"Recordings: {credit}" for credit in dict.fromkeys(credits) if credit),
    ]


def _described(traces: Sequence[Trace]) -> str:
    kind = "generated" if any(trace.generated for trace in traces) else "recorded"
    seconds = sum(len(trace) / trace.rate for trace in traces)
    rates = listing([f"{rate:,}" for rate in sorted({round(trace.rate) for trace in traces})])
    streams = sorted({stream for trace in traces for stream in trace.streams})
    sides = "both sides" if len(streams) > 1 else f"the {streams[0]}'s side alone"
    steps = " or ".join(counted(step, "sample") for step in sorted(set(map(step_of, traces))))
    clips = counted(len(traces), f"{kind} clip")
    return f"{clips}, {seconds:.0f} s at {rates} Hz, {sides}; a step is {steps}"
