"""The paper's part of the page: its claims, figures and tables."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from tisim.core.progress import progress
from tisim.paper import figures, tables
from tisim.paper.candidates import RANKED, REFERENCES, Candidate
from tisim.paper.claims import claims_table, cost_claims, modes_sentence, quality_claims
from tisim.paper.cost import of_whole_streams
from tisim.paper.pairing import Pairing
from tisim.paper.sliding import INTERVALS, ClipScorer, Scores, long_table
from tisim.report.document import Document

PAPER = 'Vahedifar and Zhang, "Discrete Mode Decomposition Meets Shapley Value"'


def present_experiments(
    document: Document,
    networks: Sequence[Candidate],
    scorers: dict[str, ClipScorer],
    scores: dict[str, dict[Candidate, Scores]],
    costs: pd.DataFrame,
) -> None:
    """The claims are set against the first of `networks`. The two mappings are by set of recordings."""
    lead, settings = networks[0].group, document.settings
    network_costs = costs.drop(RANKED, level="group")
    tables_by_data = {data: long_table(own) for data, own in scores.items()}
    gains = {data: _gain_of_modes(Pairing(scorers[data].clips), own, lead) for data, own in scores.items()}
    document.sentences.append(modes_sentence(gains, lead))
    document.notes += _notes(networks)
    updated = next(candidate for candidate in networks if candidate.name == "dmd_smv")
    for data, table in tables_by_data.items():
        returning = {}
        with progress(f"Update intervals on {data}", len(INTERVALS)) as advance:
            for interval in INTERVALS:
                returning[interval] = scorers[data].returning(updated, interval)
                advance(1)
        through_outage = {
            candidate.name: own.through_outage
            for candidate, own in scores[data].items()
            if (candidate.group, candidate.run) == (lead, 0)
            or (candidate.group == RANKED and candidate.name in REFERENCES)
        }
        document.section(f"The paper's experiments on {data}")
        caption = f"Its claims, and the {lead} here. ± is the standard deviation over training runs."
        document.table(f"claims {data}", caption, claims_table(quality_claims(table, returning, lead)))
        slides = pd.concat([own.assign(predictor=name) for name, own in through_outage.items()])
        document.add_figure(figures.accuracy_and_time(settings, data, table, network_costs))
        document.add_figure(figures.through_outage(settings, data, slides))
        document.add_figure(figures.by_update_interval(settings, data, returning))
        document.add_figure(figures.psnr(settings, data, table))
        tables.by_channel(document, data, table)
    document.section("The paper's costs")
    claims = cost_claims(of_whole_streams(network_costs).loc[[lead]].droplevel("group"))
    document.table("claims cost", f"Its claims, and the {lead} here.", claims_table(claims))
    tables.cost_tables(document, network_costs)
    document.section("Training and mode selection")
    document.add_figure(figures.training_curves(settings, networks))
    tables.shapley_table(document, networks)


def _gain_of_modes(pairing: Pairing, scores: dict[Candidate, Scores], group: str) -> tuple[float, float]:
    ours, theirs = (
        {each.run: own.squares for each, own in scores.items() if (each.group, each.name) == (group, name)}
        for name in ("dmd_smv", "baseline")
    )
    return pairing.overall([(ours[run], theirs[run]) for run in ours if run in theirs])


def _notes(networks: Sequence[Candidate]) -> list[str]:
    runs = Counter(candidate.group for candidate in networks if candidate.name == "dmd_smv")
    data = next(candidate.card for candidate in networks if candidate.card).training["data"]
    return [
        f"Figure and table numbers follow {PAPER}. Its own figures appear only in the columns marked as "
        "quoted. It scores other data, on GPUs, and does not define accuracy, so a figure that hold "
        "reaches here as well says nothing of its method.",
        "The networks of its experiments have no memory beyond their window, unlike those that are ranked. "
        f"They were trained on {len(data['clips']['training'])} clips and on the "
        f"generated tasks {', '.join(data['generated_tasks'])}. "
        f"Training runs: {', '.join(f'{group} {count}' for group, count in runs.items())}.",
    ]
