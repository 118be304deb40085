"""Which of a scenario's possible networks a run meets."""

from zlib import crc32

import numpy as np
from pydantic import Field

from tisim.core.settings import Settings


class Draw(Settings):
    seed: int = Field(0, ge=0)
    clip: int = Field(0, ge=0)
    """The clip's place in its folder, so that each clip meets a network of its own."""
    user: int = Field(0, ge=0)
    """Likewise among the users of a shared bottleneck, each of whom has a link of their own after it."""
    start: float | None = Field(None, ge=0, lt=1)
    """How far into a measurement the run begins, as a share of its length. By default the seed chooses."""

    def generator(self, name: str, *numbers: int) -> np.random.Generator:
        """The random stream of this name and these numbers, which is independent of all others."""
        key = (crc32(name.encode()), *numbers)
        if self.clip or self.user:
            key += (self.clip, self.user) if self.user else (self.clip,)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
