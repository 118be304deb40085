"""Which of a scenario's possible networks a run meets."""

from zlib import crc32

import numpy as np
from pydantic import Field

from tisim.core.settings import Settings


class Draw(Settings):
    seed: int = Field(0, ge=0)
    clip: int = Field(0, ge=0)
    """The clip's place in its folder, so that each clip meets a network of its own."""
    start: float | None = Field(None, ge=0, lt=1)
    """How far into a measurement the run begins, as a share of its length. By default the seed chooses."""

    def generator(self, name: str, *numbers: int) -> np.random.Generator:
        """The random stream of this name and these numbers, which is independent of all others."""
        key = (crc32(name.encode()), *numbers)
        if self.clip:
            key += (self.clip,)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
