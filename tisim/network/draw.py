"""Which of a scenario's possible networks a run meets."""

from hashlib import blake2b
from zlib import crc32

import numpy as np
from pydantic import Field

from tisim.core.settings import Settings

SEQUENCES = 2
"""Seeds take turns among independent sequences, whose disagreement shows what error the runs still have."""
HALVINGS = 14
"""A sequence stays even for 2 to this power seeds, which is more than a job can have."""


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

    def phase(self, name: str) -> float:
        """A number from 0 to 1 that is uniform for each seed, and evenly spread over consecutive seeds.

        Seeds 0 to 15, for example, put two numbers into each eighth of the range, and so do seeds 16 to 31.
        Other names, clips and users are independent. This is van der Corput's sequence with Owen's
        scrambling, taken in an order that is scrambled likewise.
        """
        index, sequence = divmod(self.seed, SEQUENCES)
        key = sequence, name, self.clip, self.user
        part = 0
        for level in range(HALVINGS):
            index, bit = divmod(index, 2)
            shuffled = bit ^ (_uniform(key, "order", level, index) < 0.5)
            half = shuffled ^ (_uniform(key, "half", level, part) < 0.5)
            part = 2 * part + half
        return (part + _uniform(key, self.seed)) / 2**HALVINGS

    def start_in(self, name: str) -> float:
        """How far into the measurement `name` the run begins. Seed 0 plays it from its beginning."""
        if self.start is not None:
            return self.start
        return (self.phase(name) - Draw().phase(name)) % 1


def _uniform(*key: object) -> float:
    """A number from 0 to 1 that depends on `key` alone. A generator for each would take far longer."""
    return int.from_bytes(blake2b(repr(key).encode(), digest_size=4).digest()) / 2**32
