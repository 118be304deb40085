"""Sizes beyond which input is refused at once."""

MAX_SAMPLES = 20_000_000
"""Per stream of one trace, read or generated: five and a half hours at 1 kHz."""

MAX_FILE_BYTES = 8 * 2**30

MAX_JOBS = 20_000
"""Per sweep."""

MAX_SEEDS = 10_000
"""Per job."""

MAX_NESTING = 32
"""Levels of lists and groups in a YAML file, a dotted key or a value."""

MAX_YAML_BYTES = 16 * 2**20

MAX_CONFIG_FILES = 100
"""That one config may build on, through `defaults:`."""

MAX_ALIASED_VALUES = 20_000
"""That the aliases of one YAML file may stand for."""

MAX_USERS = 10_000
"""On one shared link."""
