"""From trained weights to a finished folder."""

from pathlib import Path
from typing import Any

from tisim.core.errors import InputError
from tisim.core.trace import Trace
from tisim.predictors.load import load_predictor
from tisim.predictors.neural.card import (
    DIGEST_DIGITS,
    FORMAT,
    GRAPH,
    NEAR_GRAPH,
    WEIGHTS,
    Card,
    read_card,
    sha256,
    write_card,
)
from tisim.predictors.neural.nets.export import export_graphs
from tisim.predictors.neural.nets.forecaster import load_forecaster
from tisim.predictors.neural.predictor import Neural
from tisim.predictors.timing import measure_compute_time
from tisim.simulation.offline import PERIOD, clips_of, score
from tisim.training.selection import forecast_flops
from tisim.training.trainer import Trainer

PERIODS = 200
"""Of each side, on which a folder is scored."""


def publish(trainer: Trainer, folder: Path, training: dict[str, Any], origin: Neural | None) -> Card:
    """`training` is what the card says of how the weights came about. The scores are added here."""
    architecture, corpus = trainer.forecaster.architecture, trainer.corpus
    trainer.result().save(folder)
    forecaster = load_forecaster(folder, architecture)
    export_graphs(forecaster, folder)
    learned = {digest[:DIGEST_DIGITS] for digest in corpus.learned_digests}
    curve = {key: [float(f"{epoch[key]:.6g}") for epoch in trainer.curve] for key in trainer.curve[0]}
    card = Card(
        format=FORMAT,
        architecture=architecture,
        compute_time_ns=0,
        weights_sha256=sha256(folder / WEIGHTS),
        graph_sha256=sha256(folder / GRAPH),
        near_graph_sha256=sha256(folder / NEAR_GRAPH) if architecture.memory else None,
        parameters=sum(parameter.numel() for parameter in forecaster.parameters()),
        flops=forecast_flops(architecture),
        shapley_db=trainer.shapley_db,
        learned_traces=tuple(sorted(learned.union(origin.card.learned_traces if origin else ()))),
        training=training | {"best_epoch": trainer.best_epoch, "curve": curve},
    )
    write_card(folder, card)
    scores = _scores("validation", folder, corpus.validation_traces) | _scores(
        "test", folder, corpus.split.test
    )
    if origin:
        scores |= _scores("initial_validation", origin.folder, corpus.validation_traces)
    write_card(folder, card.model_copy(update={"training": card.training | scores}))
    store_compute_time(folder)
    return read_card(folder)


def store_compute_time(folder: Path) -> None:
    """Put a predictor's CPU time, which other work on the machine does not inflate, into its card."""
    measured = measure_compute_time(load_predictor(folder, device="cpu"))
    write_card(folder, read_card(folder).model_copy(update={"compute_time_ns": measured}))


def _scores(part: str, folder: Path, traces: list[Trace]) -> dict[str, float]:
    """Nothing for a part that is too short to score."""
    try:
        clips = clips_of(traces, PERIODS) if traces else []
    except InputError:
        clips = []
    if not clips:
        return {}
    row = score(folder, clips, [PERIOD], "cpu")[["psnr_db", "accuracy", "perceptible"]].iloc[0]
    return {f"{part}_{name}": round(float(value), 4) for name, value in row.dropna().items()}


def ended_worse(card: Card) -> bool:
    """Whether fine-tuning has lowered the validation PSNR, as a lower loss at times does."""
    before, after = (card.training.get(f"{part}_psnr_db", 0) for part in ("initial_validation", "validation"))
    return card.training["best_epoch"] > 0 and round(after, 2) < round(before, 2)  # as they are printed


def score_lines(card: Card) -> list[str]:
    """The card's scores as a person reads them."""
    tuned = "initial_validation_psnr_db" in card.training
    titles = {
        "initial_validation": "Validation before",
        "validation": "Validation after" if tuned else "Validation",
        "test": "Test",
    }
    lines = []
    for part, title in titles.items():
        if f"{part}_psnr_db" in card.training:
            line = f"{title}: PSNR {card.training[f'{part}_psnr_db']:.2f} dB"
            line += f", accuracy {card.training[f'{part}_accuracy']:.2f}%"
            if (felt := card.training.get(f"{part}_perceptible")) is not None:
                line += f", perceptible errors {felt:.1%}"
            lines.append(f"{line} over forecasts of {PERIOD} samples")
    if tuned and card.training["best_epoch"] == 0:
        lines.append("Training did not improve on that, so the weights are the initial ones")
    return lines
