"""Sizes beyond which input is refused at once."""

MAX_SAMPLES = 20_000_000
"""Per stream of one trace, read or generated: five and a half hours at 1 kHz."""

MAX_FILE_BYTES = 8 * 2**30

MAX_JOBS = 20_000
"""Per sweep."""

MAX_SEEDS = 10_000
"""Per job."""
