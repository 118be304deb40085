"""The recordings and generated traces behind one or more trainings."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from tisim.core.errors import InputError
from tisim.core.progress import progress
from tisim.core.trace import Trace
from tisim.traces.load import load_traces
from tisim.training.examples import (
    GENERATED_TASKS,
    Examples,
    ModeSource,
    gather,
    generated_stretches,
    scoring_examples,
    stretches,
    training_examples,
)
from tisim.training.settings import Recipe, TrainSettings
from tisim.training.split import split_traces

SCORING_ROWS = 3000
GENERATED_VALIDATION_CLIPS = 12
TRAINING_STREAM, VALIDATION_STREAM = range(2)


class Corpus:
    """Examples are the same for every seed and predictor, so that their differences are the networks'."""

    def __init__(
        self, traces: Sequence[Trace], shares: tuple[float, float, float], modes: ModeSource | None = None
    ) -> None:
        self.traces, self.shares, self.modes = traces, shares, modes
        self.split = split_traces(traces, shares)
        self._recordings = [stretches(part) for part in self.split]
        self._training: tuple[Any, Examples | None] = (None, None)
        if traces and not all(self._recordings[:2]):
            raise InputError(
                "data: too little: training and validation each need over 200 samples of changing signal"
            )

    @classmethod
    def load(cls, settings: TrainSettings) -> Self:
        reading = settings.read.model_dump(exclude_defaults=True)
        return cls(load_traces(settings.data, **reading) if settings.data else [], settings.split)

    @cached_property
    def description(self) -> dict[str, Any]:
        clips = {
            part: [trace.name if trace.generated else Path(trace.name).name for trace in traces]
            for part, traces in self.split._asdict().items()
        }
        digest = hashlib.sha256("".join(trace.digest for trace in self.traces).encode()).hexdigest()
        return {"clips": clips, "sha256": digest, "generated_tasks": list(GENERATED_TASKS)}

    def training(self, recipe: Recipe) -> Examples:
        key, examples = self._training
        wanted = recipe.examples, recipe.generated_share, recipe.transplanted_share
        if examples is None or key != wanted:
            rng = np.random.default_rng(TRAINING_STREAM)
            self._training = (None, None)
            with progress("Preparing examples", recipe.examples) as advance:
                parts = training_examples(self._recordings[0], recipe, rng, self.modes)
                examples = gather(parts, recipe.examples, advance)
            self._training = (wanted, examples)
        return examples

    @cached_property
    def validation(self) -> Examples:
        generated = generated_stretches(np.random.default_rng(VALIDATION_STREAM))
        recordings = self._recordings[1] or list(islice(generated, GENERATED_VALIDATION_CLIPS))
        return scoring_examples(recordings, SCORING_ROWS, self.modes)

    @cached_property
    def test(self) -> Examples | None:
        return (
            scoring_examples(self._recordings[2], SCORING_ROWS, self.modes) if self._recordings[2] else None
        )
