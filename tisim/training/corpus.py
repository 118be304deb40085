"""The recordings and generated traces behind one or more trainings."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from tisim.clock import SECOND
from tisim.core.errors import InputError
from tisim.core.progress import progress
from tisim.core.trace import Trace
from tisim.predictors.neural.card import DEFAULT_MODES, ModeSettings
from tisim.traces.generate import generate, random_plant
from tisim.traces.load import load_traces
from tisim.training.clips import stretches, varied_clips
from tisim.training.examples import Describer, Examples, ModeSource, gather
from tisim.training.generated import GENERATED_TASKS
from tisim.training.settings import Recipe, TrainSettings
from tisim.training.split import Split, split_traces

SCORING_ROWS = 6000
GENERATED_VALIDATION_CLIPS = 6
TRAINING_STREAM, VALIDATION_STREAM = range(2)
SHAPES_EXAMPLES = {"examples", "generated_share", "transplanted_share", "sparse_share", "set_shares"}


class Corpus:
    """Examples are the same for every seed and predictor, so that their differences are the networks'."""

    def __init__(
        self,
        traces: Sequence[Trace],
        shares: tuple[float, float, float],
        modes: ModeSource | None = None,
        more_sets: Sequence[Sequence[Trace]] = (),
    ) -> None:
        """`traces` and each of `more_sets` are divided by `shares` on their own."""
        sets = [traces, *more_sets]
        self.traces, self.modes = [trace for traces in sets for trace in traces], modes
        splits = [split_traces(traces, shares) for traces in sets]
        self.split = Split(
            *([trace for part in parts for trace in part] for parts in zip(*splits, strict=True))
        )
        self._sets = [stretches(split.training) for split in splits]
        self._training: tuple[Any, Examples | None] = (None, None)
        self._validation: dict[ModeSettings, Examples] = {}
        if self.traces and not (all(self._sets) and stretches(self.split.validation)):
            raise InputError(
                "data: too little: training and validation each need over 200 samples of changing signal"
            )

    @classmethod
    def load(cls, settings: TrainSettings) -> Self:
        reading = settings.read.model_dump(exclude_defaults=True)
        first, *more = [load_traces(source, **reading) for source in settings.sources] or [[]]
        return cls(first, settings.split, more_sets=more)

    @cached_property
    def description(self) -> dict[str, Any]:
        clips = {
            part: [trace.name if trace.generated else Path(trace.name).name for trace in traces]
            for part, traces in self.split._asdict().items()
        }
        digest = hashlib.sha256("".join(trace.digest for trace in self.traces).encode()).hexdigest()
        return {"clips": clips, "sha256": digest, "generated_tasks": list(GENERATED_TASKS)}

    @property
    def learned_digests(self) -> set[str]:
        """Of the traces that train or validate, in whole or in part."""
        learned = {trace.digest for trace in (*self.split.training, *self.split.validation)}
        tested = {trace.digest for trace in self.split.test} - learned
        return {trace.digest for trace in self.traces} - tested

    @cached_property
    def validation_traces(self) -> list[Trace]:
        """Without recordings, generated runs on plants of their own."""
        if self.traces:
            return self.split.validation
        rng = np.random.default_rng(VALIDATION_STREAM)
        tasks = np.resize(GENERATED_TASKS, GENERATED_VALIDATION_CLIPS).tolist()
        return [generate(task, 9 * SECOND, int(rng.integers(2**31)), random_plant(rng)) for task in tasks]

    def training(self, recipe: Recipe, dmd: ModeSettings = DEFAULT_MODES, draw: int = 0) -> Examples:
        """Only the latest examples are kept."""
        key, examples = self._training
        wanted = recipe.model_dump(include=SHAPES_EXAMPLES), _searched(dmd), draw
        if examples is None or key != wanted:
            self._training = (None, None)
            del examples
            rng = np.random.default_rng([TRAINING_STREAM, draw])
            clips = varied_clips(self._sets, recipe, rng)
            with progress("Preparing examples", recipe.examples) as advance:
                parts = Describer(dmd, self.modes).training(clips, recipe.sparse_share, rng)
                examples = gather(parts, recipe.examples, advance)
            self._training = (wanted, examples)
        return examples

    def validation(self, dmd: ModeSettings = DEFAULT_MODES) -> Examples:
        dmd = _searched(dmd)
        if dmd not in self._validation:
            recordings = stretches(self.validation_traces)
            self._validation[dmd] = Describer(dmd, self.modes).scoring(recordings, SCORING_ROWS)
        return self._validation[dmd]


def _searched(dmd: ModeSettings) -> ModeSettings:
    """Without what changes no example."""
    return dmd.model_copy(update={"keep": None})
